package metrics

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/engine"
)

// A Line is some figures that have the same labels.
type Line struct{ Labels, Figures []slog.Attr }

// Attrs returns the line as members of a log entry, which is all that a log-based metric needs.
func (l Line) Attrs() []slog.Attr { return slices.Concat(l.Labels, l.Figures) }

// A Meter counts what a function's engine does. Nothing can scrape a function, so at the end
// of each call it logs what has happened since the last. It reads nothing from the store.
type Meter struct {
	log    *slog.Logger
	format func(Line) []slog.Attr

	mu          sync.Mutex
	evaluations map[core.Outcome]int
	// resizes are by direction, and then by group.
	resizes map[string]map[string]int
	// statuses are by group, since the last tick.
	statuses              map[string]core.Status
	sent, dropped, failed uint64
}

// NewMeter returns a meter that logs each line in the given format.
func NewMeter(log *slog.Logger, format func(Line) []slog.Attr) *Meter {
	return &Meter{
		log: log, format: format, evaluations: map[core.Outcome]int{},
		resizes: map[string]map[string]int{"out": {}, "in": {}}, statuses: map[string]core.Status{},
	}
}

// Watching returns the options for an engine that reports to the meter.
func (m *Meter) Watching(o engine.Options) engine.Options {
	o.OnResult = func(result core.Entry) { m.locked(func() { m.evaluations[result.Outcome]++ }) }
	o.OnResize = func(resize core.Entry) { m.locked(func() { m.resizes[Direction(resize)][resize.Group]++ }) }
	o.OnStatus = func(s core.Status) { m.locked(func() { m.statuses[s.Group] = s }) }
	return o
}

func (m *Meter) locked(work func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	work()
}

// A Call is one invocation of a function: a tick, or else a delivery of alarms.
type Call struct {
	Tick bool
	// Took, Report and Err are those of Engine.Handle.
	Took   time.Duration
	Report engine.Report
	Err    error
}

// Publish ends a call. A nil meter publishes nothing.
func (m *Meter) Publish(ctx context.Context, e *engine.Engine, call Call) {
	if m == nil {
		return
	}
	var lines []Line
	m.locked(func() {
		hasOwnMetrics := e.Config().GroupMetrics.Match
		lines = append(m.counts(hasOwnMetrics), Line{Figures: m.notifications(e)})
		whole := &lines[len(lines)-1]
		if !call.Tick {
			whole.Figures = append(whole.Figures, slog.Int("webhooks", 1), slog.Int("webhooks_failed", *flag(call.Err != nil)))
			return
		}
		totals, groups := m.gauges(call.Report.Results, hasOwnMetrics)
		whole.Figures = append(append(whole.Figures, slog.Float64("tick_duration_seconds", call.Took.Seconds())), totals...)
		lines = append(lines, groups...)
	})
	for _, line := range lines {
		m.log.LogAttrs(ctx, slog.LevelInfo, "metrics", m.format(line)...)
	}
}

// counts returns the evaluations and resizes since the last call.
func (m *Meter) counts(hasOwnMetrics func(group string) bool) (lines []Line) {
	add := func(name string, count int, labels ...slog.Attr) {
		lines = append(lines, Line{labels, []slog.Attr{slog.Int(name, count)}})
	}
	for _, outcome := range slices.Sorted(maps.Keys(m.evaluations)) {
		add("evaluations", m.evaluations[outcome], slog.String("outcome", string(outcome)))
	}
	clear(m.evaluations)
	for _, direction := range []string{"out", "in"} {
		total, label := 0, slog.String("direction", direction)
		for group, count := range m.resizes[direction] {
			if total += count; hasOwnMetrics(group) {
				add("group_resizes", count, slog.String("group", group), label)
			}
		}
		if clear(m.resizes[direction]); total > 0 {
			add("resizes", total, label)
		}
	}
	return lines
}

// notifications leaves out the counts that have not moved, since a metric that is published is billed.
func (m *Meter) notifications(e *engine.Engine) (figures []slog.Attr) {
	add := func(name string, total uint64, published *uint64) {
		if total > *published {
			figures, *published = append(figures, slog.Uint64(name, total-*published)), total
		}
	}
	sent, dropped, failed := e.Notifications()
	add("notifications_sent", sent, &m.sent)
	add("notifications_dropped", dropped, &m.dropped)
	add("notification_failures", failed, &m.failed)
	return figures
}

// gauges returns each gauge summed over a tick's groups, and a line for each group that is to have its own.
func (m *Meter) gauges(results []core.Entry, hasOwnMetrics func(group string) bool) (totals []slog.Attr, groups []Line) {
	sums := map[string]int{}
	for _, result := range results {
		status, stored := m.statuses[result.Group]
		status.Error = result.Error
		line := Line{Labels: []slog.Attr{slog.String("group", result.Group)}}
		for _, g := range Gauges {
			// Of a group whose record could not be written, only its failure is known.
			if value := g.Read(status); value != nil && (stored || g.Name == "failing") {
				sums[g.Name] += *value
				line.Figures = append(line.Figures, slog.Int("group_"+g.Name, *value))
			}
		}
		if hasOwnMetrics(result.Group) {
			groups = append(groups, line)
		}
	}
	clear(m.statuses)
	totals = []slog.Attr{slog.Int("groups", len(results))}
	for _, g := range Gauges {
		if sum, known := sums[g.Name]; known {
			totals = append(totals, slog.Int("groups_"+g.Name, sum))
		}
	}
	return totals, groups
}
