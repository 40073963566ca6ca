// Package server is "bellows serve": it takes webhooks, ticks, answers operators, and reports its readiness and metrics.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bellows-autoscaler/bellows/functions/gcp/pull"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/definitions"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// stopWait is how long a stopping server lets its work finish. It covers a resize call.
const stopWait = 25 * time.Second

const writeTimeout = time.Minute

// Options describe a server.
type Options struct {
	// Config is the policy at the start. Reload reads it again, on SIGHUP.
	Config *config.Config
	Reload func() (*config.Config, error)
	Store  store.Store
	// Shared is set if other servers may use the store, and so share the ticks.
	Shared bool
	Tick   time.Duration
	// Listen is served over TLS if CertFile is set.
	Listen, CertFile, KeyFile string
	// The admin routes are closed if AdminToken is empty, and the policy gives no team a token.
	WebhookToken, AdminToken string
	// Subscriptions are the Pub/Sub subscriptions to pull from.
	Subscriptions []string
	Log           *slog.Logger
	Version       string
}

type server struct {
	Options
	policy *config.File
	stored *definitions.Source
	engine *engine.Engine
	// counted holds the groups that the metrics know of.
	counted   atomic.Pointer[config.Config]
	metrics   *metrics
	readiness readiness
}

func newServer(o Options) *server {
	s := &server{Options: o, policy: config.NewFile(o.Config), readiness: readiness{lastTick: time.Now()}}
	options := engine.Options{Log: o.Log, Tick: o.Tick, OnResult: s.countEvaluation, OnResize: s.countResize}
	if o.Shared {
		options.SharedTick = o.Tick
	}
	s.stored = definitions.ForDeployment(s.policy, o.Store)
	s.engine = engine.New(s.stored, o.Store, options)
	s.metrics = newMetrics(s)
	s.usePolicy(o.Config)
	return s
}

// Run serves until ctx ends, or until the listener or a subscription fails.
func Run(ctx context.Context, o Options) error {
	s := newServer(o)
	if s.adminClosed() {
		s.Log.Info("the page and the admin routes are closed, since BELLOWS_ADMIN_TOKEN is not set")
	}
	// The signal stays caught while the server stops, when it would otherwise cut a resize short.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	listener, err := listen(o)
	if err != nil {
		return err
	}
	s.Log.Info("listening", "address", listener.Addr().String(), "tls", o.CertFile != "", "groups", len(o.Config.Groups), "version", o.Version)
	return s.run(ctx, listener, hangups)
}

func listen(o Options) (net.Listener, error) {
	if o.CertFile == "" {
		return net.Listen("tcp", o.Listen)
	}
	certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("loading the TLS certificate: %w", err)
	}
	return tls.Listen("tcp", o.Listen, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
}

// run serves until ctx ends, and then lets the requests and evaluations under way finish.
func (s *server) run(ctx context.Context, listener net.Listener, hangups <-chan os.Signal) error {
	web := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       15 * time.Second,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	grace, endGrace := context.WithCancel(context.WithoutCancel(ctx))
	defer endGrace()
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	tasks.Go(func() error { return s.tickUntil(ctx, grace) })
	tasks.Go(func() error {
		s.followUntil(ctx)
		return nil
	})
	for _, name := range s.Subscriptions {
		tasks.Go(func() error { return pull.Receive(ctx, name, s.engine.Submit, s.Log) })
	}

	s.reloadOnHangup(ctx, hangups)
	s.Log.Info("stopping")
	defer time.AfterFunc(stopWait, endGrace).Stop()
	unfinished := web.Shutdown(grace)
	err := tasks.Wait()
	if errors.Join(unfinished, s.engine.Drain(grace)) != nil {
		s.Log.Warn("stopped with work unfinished, which the next tick will take up")
	}
	return err
}

// tickUntil starts a tick at each interval until stop ends. A tick that a slow
// group drags out does not hold back the next, up to a few at once.
func (s *server) tickUntil(stop, work context.Context) error {
	const maxOverlap = 3
	var ticks errgroup.Group
	ticks.SetLimit(maxOverlap)
	repeat(stop, s.Tick, func() {
		ticks.TryGo(func() error {
			began := time.Now()
			report := s.engine.Tick(work)
			s.recordTick(report, time.Since(began))
			return nil
		})
	})
	return ticks.Wait()
}

// repeat calls do at once and then at each interval, until ctx ends.
func repeat(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// reloadOnHangup loads the policy and ticks at each signal, until ctx ends.
func (s *server) reloadOnHangup(ctx context.Context, hangups <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		cfg, err := s.Reload()
		s.recordReload(err)
		if err != nil {
			s.metrics.policyLoaded.Set(0)
			s.Log.Error("policy not reloaded; the old one stays in force", "error", err)
			continue
		}
		s.usePolicy(cfg)
		s.Log.Info("policy reloaded", "groups", len(cfg.Groups))
		_ = s.engine.Submit(ctx, event.Payload{Tick: &event.Tick{}}) // Only storing an alarm can fail.
	}
}

func (s *server) usePolicy(cfg *config.Config) {
	s.policy.Store(cfg)
	s.metrics.policyLoaded.Set(1)
	s.countGroups()
	for _, warning := range cfg.Warnings {
		s.Log.Warn("policy warning", "warning", warning.String())
	}
	for _, d := range cfg.Notify {
		if err := d.Receiver.Check(); err != nil {
			s.Log.Warn("notifications will wait until their secret can be read", "to", d.Name, "error", err)
		}
	}
}
