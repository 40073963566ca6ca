package server

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	figures "github.com/bellows-autoscaler/bellows/shared/metrics"
)

// maxScrapes bounds the scrapes that are answered at once.
const maxScrapes = 8

// metrics count what this process did. They hold no text from a cloud or an operator.
type metrics struct {
	handler http.Handler
	groups  *groupGauges

	evaluations, resizes, webhooks *prometheus.CounterVec
	choreFailures                  prometheus.Counter
	lastTick, policyLoaded         prometheus.Gauge
	tickTime                       prometheus.Histogram
}

func newMetrics(s *server) *metrics {
	registry := prometheus.NewRegistry()
	auto := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	x := &metrics{
		handler:       promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}),
		groups:        &groupGauges{engine: s.engine},
		evaluations:   counters("bellows_evaluations_total", "Evaluations by this process, by outcome.", "outcome"),
		resizes:       counters("bellows_resizes_total", "Resizes that this process saw take effect.", "group", "direction"),
		webhooks:      counters("bellows_webhooks_total", "Webhook deliveries, by route and HTTP status.", "route", "code"),
		choreFailures: auto.NewCounter(prometheus.CounterOpts{Name: "bellows_chore_failures_total", Help: "Ticks whose chores, such as keeping Aodh alarms, failed."}),
		lastTick:      auto.NewGauge(prometheus.GaugeOpts{Name: "bellows_last_tick_timestamp_seconds", Help: "When this process last finished a tick."}),
		tickTime:      auto.NewHistogram(prometheus.HistogramOpts{Name: "bellows_tick_duration_seconds", Help: "The time that a tick took.", Buckets: []float64{.1, .25, .5, 1, 2.5, 5, 15, 30, 60}}),
		policyLoaded:  auto.NewGauge(prometheus.GaugeOpts{Name: "bellows_policy_last_reload_successful", Help: "0 if the last reload failed, so that an older policy is in force."}),
	}
	auto.NewGauge(prometheus.GaugeOpts{Name: "bellows_build_info", Help: "The version of Bellows.", ConstLabels: prometheus.Labels{"version": s.Version}}).Set(1)
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "bellows_ready", Help: "1 if /readyz would answer 200."}, func() float64 { return bit(s.ready() == nil) })
	auto.NewCounterFunc(prometheus.CounterOpts{Name: "bellows_notifications_sent_total", Help: "Notifications that the receiver took."}, func() float64 {
		sent, _, _ := s.engine.Notifications()
		return float64(sent)
	})
	auto.NewCounterFunc(prometheus.CounterOpts{Name: "bellows_notifications_dropped_total", Help: "Notifications that were given up on."}, func() float64 {
		_, dropped, _ := s.engine.Notifications()
		return float64(dropped)
	})
	auto.NewCounterFunc(prometheus.CounterOpts{Name: "bellows_notification_failures_total", Help: "Deliveries that failed, and are to be tried again."}, func() float64 {
		_, _, failed := s.engine.Notifications()
		return float64(failed)
	})
	registry.MustRegister(x.groups, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return x
}

// changeGroups follows a new policy. It drops the counters of removed groups, and
// starts those of new ones at 0, so that increase() sees a group's first resize.
func (x *metrics) changeGroups(old, current *config.Config) {
	for _, g := range old.Groups {
		if current.Group(g.Policy.Name) == nil {
			x.resizes.DeletePartialMatch(prometheus.Labels{"group": g.Policy.Name})
		}
	}
	for _, g := range current.Groups {
		x.resizes.WithLabelValues(g.Policy.Name, "out")
		x.resizes.WithLabelValues(g.Policy.Name, "in")
	}
	x.groups.outdated.Store(true)
}

func (s *server) countEvaluation(result core.Entry) {
	s.metrics.evaluations.WithLabelValues(string(result.Outcome)).Inc()
	s.metrics.groups.outdated.Store(true)
}

// countResize counts each resize that took effect, even one that was only seen to have done so later.
func (s *server) countResize(resize core.Entry) {
	s.metrics.resizes.WithLabelValues(resize.Group, figures.Direction(resize)).Inc()
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

// countWebhooks counts a route's answers by their status.
func (x *metrics) countWebhooks(route string, next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(x.webhooks.MustCurryWith(prometheus.Labels{"route": route}), next)
}

// statusTimeout keeps a scrape inside Prometheus's default of ten seconds.
const statusTimeout = 7 * time.Second

// groupGauges reads the store, so that servers which share one all report every
// group. It reads again only after an evaluation or a tick, however often it is scraped.
type groupGauges struct {
	engine   *engine.Engine
	outdated atomic.Bool

	mu       sync.Mutex
	statuses []core.Status
}

// Describe declares nothing, since which gauges there are depends on the records.
func (g *groupGauges) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out a figure that a group's record does not have.
func (g *groupGauges) Collect(out chan<- prometheus.Metric) {
	for _, s := range g.read() {
		gauge := func(name, help string, value float64) {
			desc := prometheus.NewDesc("bellows_group_"+name, help, []string{"group"}, nil)
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, s.Group)
		}
		for _, figure := range figures.Gauges {
			if value := figure.Read(s); value != nil {
				gauge(figure.Name, figure.Help, float64(*value))
			}
		}
		gauge("last_evaluation_timestamp_seconds", "When any process last evaluated the group, or 0.", max(seconds(s.Evaluated), 0))
	}
}

func (g *groupGauges) read() []core.Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.outdated.Swap(false) || g.statuses == nil {
		ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
		defer cancel()
		g.statuses, _ = g.engine.Status(ctx) // It fails only for an unknown name, and none is given.
	}
	return g.statuses
}
