package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/terminal"
	"github.com/bellows-autoscaler/bellows/functions/gcp/pull"
	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/definitions"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/store"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

// notifyWait is how long a command waits for its notifications before it exits.
const notifyWait = 10 * time.Second

func (a *app) invokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "invoke FILE|-",
		Short:   "Handle one payload, as a deployed function would",
		Example: "  bellows invoke alarm.json --config bellows.yaml --store sqlite:bellows.db",
		Args:    cobra.ExactArgs(1),
	}
	formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		payload, err := readPayload(cmd, args[0])
		if err != nil {
			return err
		}
		return a.handle(cmd, payload)
	}
	return cmd
}

func (a *app) tickCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tick",
		Short:   "Evaluate every group once, as a deployed function would",
		Long:    "Evaluates every group once. A group that a live server or function runs under another policy is left to it, and the command exits 1.",
		Example: "  bellows tick\n  bellows tick --dry-run --config edited.yaml\n  bellows tick --store dynamodb://bellows --format json",
		Args:    cobra.NoArgs,
	}
	formatFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "show what this policy would do now to sizes and members, and write nothing anywhere")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *dryRun {
			return a.dryRun(cmd)
		}
		return a.handle(cmd, event.Payload{Tick: &event.Tick{}})
	}
	return cmd
}

// dryRun is handle for a tick that changes nothing. It logs no decision, since none is made.
func (a *app) dryRun(cmd *cobra.Command) error {
	cfg, s, err := a.deployment(cmd.Context(), builtin.Reads)
	if errors.Is(err, store.ErrAbsent) {
		printNotes(cmd, "warning: ", err.Error()+", so this is what a first tick would do; name the one in use with --store or BELLOWS_STORE")
		s = memory.New()
	} else if err != nil {
		return err
	}
	defer s.Close()
	report, err := engine.New(definitions.ForDeployment(cfg, s), s, engine.Options{}).Rehearse(cmd.Context())
	if err != nil {
		return err
	}
	return errors.Join(report.Err(), showResults(cmd, report.Results, true))
}

func showResults(cmd *cobra.Command, results []core.Entry, dryRun bool) error {
	return show(cmd, append([]core.Entry{}, results...), func(s *view.Screen) { terminal.Results(s, results, dryRun) })
}

// handle prints each result, and fails if any group has an error.
func (a *app) handle(cmd *cobra.Command, payload event.Payload) error {
	cfg, s, err := a.deployment(cmd.Context(), builtin.Amends)
	if err != nil {
		return err
	}
	defer s.Close()
	e := engine.New(definitions.ForDeployment(cfg, s), s, engine.Options{Log: newLog(cmd), OneOff: true})
	report, err := e.Handle(cmd.Context(), payload)
	err = errors.Join(err, showResults(cmd, report.Results, false))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), notifyWait)
	defer cancel()
	if e.Drain(ctx) != nil {
		newLog(cmd).Warn("exiting with work unfinished, such as a notification to a slow receiver")
	}
	return errors.Join(err, report.Err())
}

func (a *app) serveCommand() *cobra.Command {
	var o server.Options
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Take webhooks and tick, until stopped",
		Long: `Takes webhooks at /v1/aodh, /v1/alertmanager, /v1/cloudwatch, /v1/pubsub and /v1/events, and evaluates every group at each tick.
Each webhook must carry BELLOWS_TOKEN: as a Bearer token, as Basic's password, or as ?token= in the URL.

/healthz, /readyz and /metrics take no token. The page at / and the routes behind --server take BELLOWS_ADMIN_TOKEN,
and are closed without one. SIGHUP reloads the policy; a file that does not load leaves the old one in force.`,
		Example: "  BELLOWS_TOKEN=$(openssl rand -hex 24) bellows serve --listen :8443 --tls-cert cert.pem --tls-key key.pem",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serve(cmd, o) },
	}
	cmd.Flags().StringVar(&o.Listen, "listen", "127.0.0.1:8080", "the `address` to listen on")
	cmd.Flags().DurationVar(&o.Tick, "tick", 15*time.Second, "the time between evaluations of every group")
	cmd.Flags().StringVar(&o.CertFile, "tls-cert", "", "serve HTTPS with this PEM certificate `file`")
	cmd.Flags().StringVar(&o.KeyFile, "tls-key", "", "the certificate's key `file`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.Flags().StringArrayVar(&o.Subscriptions, "subscription", nil,
		"also pull from the Pub/Sub subscription with this `name`, projects/PROJECT/subscriptions/NAME; may be repeated")
	return cmd
}

func (a *app) serve(cmd *cobra.Command, o server.Options) (err error) {
	o.WebhookToken, o.AdminToken = webhookToken(), adminToken()
	switch {
	case o.Tick <= 0:
		return usagef("--tick must be above zero")
	case o.WebhookToken == "":
		return errors.New("BELLOWS_TOKEN is not set, so anybody could raise an alarm; set it to a secret, such as the output of \"openssl rand -hex 24\"")
	case o.AdminToken == o.WebhookToken:
		return errors.New("BELLOWS_ADMIN_TOKEN must differ from BELLOWS_TOKEN, which every sender of alarms holds and Aodh's API shows")
	}
	for _, name := range o.Subscriptions {
		if err := pull.Check(name); err != nil {
			return usagef("--subscription: %v", err)
		}
	}
	if o.Config, o.Store, err = a.deployment(cmd.Context(), builtin.Creates); err != nil {
		return err
	}
	defer o.Store.Close()
	o.Reload, o.Log, o.Version = a.loadConfig, newLog(cmd), a.version
	o.Shared = !strings.HasPrefix(a.storeAddress(), "sqlite:")
	return server.Run(cmd.Context(), o)
}
