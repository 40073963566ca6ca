package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/queue"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

var (
	queueWindows = []time.Duration{time.Minute, 3 * time.Minute, 5 * time.Minute, 10 * time.Minute, 20 * time.Minute, 45 * time.Minute, 2 * time.Hour}
	headrooms    = []float64{16, 11, 8, 6, 4, 3, 2.5, 2, 1.6, 1.3, 1, 0.75, 0.5, 0.25, 0}
)

// A queueTrial is a candidate with its figures on a queue.
type queueTrial struct {
	candidate
	queue.Summary
}

// SearchQueue searches the earlier part of the trace for the cheapest settings within the limits, and checks them on the
// rest, whose share is holdout. They must also fit with boots half as long again. Progress is called one call at a time.
func SearchQueue(ctx context.Context, s *queue.Simulation, limits queue.Limits, holdout float64, progress func(done, total int)) (result Result[queue.Run], _ error) {
	split, ok := splitAt(s.LeadIn, len(s.Arrivals), holdout)
	if !ok {
		return result, tooShort(view.Roughly(time.Duration(len(s.Arrivals)-s.LeadIn) * time.Minute))
	}
	searched, checked := *s, *s
	searched.Arrivals, checked.LeadIn = s.Arrivals[:split], split

	var families []family
	for _, window := range queueWindows {
		families = append(families, queueFamily(s, window))
	}
	trials, err := bisectAll(ctx, families, progress, func(c candidate) (queueTrial, bool, error) { return tryQueue(ctx, &searched, c, limits) })
	if err != nil {
		return result, err
	}
	best := slices.MinFunc(trials, func(a, b queueTrial) int {
		if len(a.Exceeded)+len(b.Exceeded) == 0 {
			return cmp.Compare(a.UnitHours, b.UnitHours)
		}
		return cmp.Or(len(a.Exceeded)-len(b.Exceeded), cmp.Compare(a.Late, b.Late))
	})
	if len(best.Exceeded) > 0 {
		return result, fmt.Errorf("rule %s: %w", best.rule.Name, noneWithin(best.settings, best.Exceeded))
	}
	result.Edit, result.Runs = Edit{Group: s.Group.Name, Rule: best.rule.Name, Settings: best.settings}, len(trials)
	if result.Searched, err = compareQueue(ctx, &searched, best.rule); err != nil {
		return result, err
	}
	if result.Checked, err = compareQueue(ctx, &checked, best.rule); err != nil {
		return result, err
	}
	result.Exceeded = limits.Exceeded(result.Checked.Tuned.Summary("", 0))
	return result, nil
}

func compareQueue(ctx context.Context, s *queue.Simulation, tuned policy.Rule) (c Comparison[queue.Run], err error) {
	if c.Present, err = s.Run(ctx); err == nil {
		c.Tuned, err = s.With(tuned).Run(ctx)
	}
	return c, err
}

// tryQueue runs a candidate, and reports whether its waits were within their limits.
func tryQueue(ctx context.Context, s *queue.Simulation, c candidate, limits queue.Limits) (t queueTrial, fits bool, _ error) {
	waits, given := queue.Limits{Late: limits.Late, P95: limits.P95, Worst: limits.Worst}, s.With(c.rule)
	run, err := given.Run(ctx)
	if err != nil {
		return t, false, err
	}
	t = queueTrial{c, run.Summary("", 0)}
	if t.Exceeded = limits.Exceeded(t.Summary); len(waits.Exceeded(t.Summary)) > 0 {
		return t, false, nil
	}
	given.Boot += given.Boot / 2
	if run, err = given.Run(ctx); err != nil {
		return t, false, err
	}
	broken := waits.Exceeded(run.Summary("", 0))
	for _, limit := range broken {
		t.Exceeded = append(t.Exceeded, limit+", if boots are half as long again")
	}
	return t, len(broken) == 0, nil
}

// queueFamily steps through the rule's headroom or its per_unit, with one window.
func queueFamily(s *queue.Simulation, window time.Duration) (f family) {
	rule := s.Group.Rules[0]
	m := *rule.Metric
	m.Window = window
	add := func(key string, value float64) {
		rule.Metric = new(m)
		f = append(f, candidate{rule, Settings{{key, decimal(value)}, {"window", view.Duration(window)}}})
	}
	if m.Waits() {
		for _, headroom := range headrooms {
			m.Queue = new(*m.Queue)
			m.Queue.Headroom = headroom
			add("headroom", headroom)
		}
		return f
	}
	// A backlog that takes twice the longest wait to clear is too much for any limit.
	slots := float64(s.Concurrency)
	for perUnit := slots / 8; perUnit < slots*(1+2*s.MaxWait.Seconds()/s.JobTimes.Mean); perUnit *= 1.1 {
		m.PerUnit = round(perUnit, 3)
		add("per_unit", m.PerUnit)
	}
	return f
}
