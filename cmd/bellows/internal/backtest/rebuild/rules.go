package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// minCovered is the share of the minutes for which a rule's metric must have readings.
const minCovered = 0.5

// Simulation prepares a policy for the resource to run on the history, each rule on its own metric.
// A metric rule whose history is lacking is left out, and lacking says why.
func (h *History) Simulation(ctx context.Context, g *config.Group, o simulate.Options) (_ *simulate.Simulation, lacking []string, err error) {
	recording := h.recording
	recording.Signals = map[string]*simulate.Signal{}
	for _, r := range g.Policy.Rules {
		if r.Metric == nil {
			continue
		}
		if recording.Signals[r.Name], err = h.signal(ctx, g.Queries[r.Name], r); errors.As(err, new(Unrecorded)) {
			lacking = append(lacking, fmt.Sprintf("rule %s cannot be replayed: %v", r.Name, err))
		} else if err != nil {
			return nil, nil, fmt.Errorf("rule %s: %w", r.Name, err)
		}
	}
	given := o.Thresholds
	o.Thresholds = nil
	for _, alarm := range g.Policy.Alarms() {
		if i := slices.IndexFunc(given, func(t simulate.Threshold) bool { return t.Alarm == alarm }); i >= 0 {
			o.Thresholds = append(o.Thresholds, given[i])
		} else if t, err := h.threshold(ctx, g, alarm); err == nil {
			o.Thresholds = append(o.Thresholds, t)
		} else {
			return nil, nil, fmt.Errorf("alarm %q cannot be replayed: %w; if it follows utilisation, say when it fires, as in --alarm '%[1]s>80 for 3m'", alarm, err)
		}
	}
	o.Recording, o.Capacity = &recording, cmp.Or(o.Capacity, h.capacity)
	s, err := simulate.New(g.Policy, h.trace, o)
	return s, lacking, err
}

// signal returns the history of a rule's metric. An average is multiplied by the size, so that it can be shared among other sizes.
func (h *History) signal(ctx context.Context, q *cloud.Query, r policy.Rule) (*simulate.Signal, error) {
	switch {
	case r.Metric.OfGroup:
		return nil, Unrecordedf("it follows another group, and each group is replayed alone")
	case q == nil:
		return nil, Unrecordedf("the resource has no such metric")
	case r.Metric.Queue != nil:
		return nil, Unrecordedf(`a queue's length depends on the size, so its history is no load; "bellows simulate" with --job-time replays its arrivals`)
	}
	readings, err := h.read(ctx, q)
	if err != nil {
		return nil, err
	}
	readings, step := usable(readings)
	s, valueOf := &simulate.Signal{Step: step}, value
	if r.Metric.Target > 0 {
		s.Average, s.Max = true, upperBound(r.Metric, readings)
		valueOf = func(r policy.Reading) float64 { return r.Value * h.sizeDuring(r) }
	}
	s.Total = span{h.trace.Start, len(h.trace.Load)}.spread(readings, valueOf)
	for t, total := range s.Total {
		if math.IsNaN(total) && (r.IfMissing == policy.MissingIsZero || s.Average && h.recording.Serving[t] == 0) {
			s.Total[t] = 0
		}
	}
	covered := len(s.Total) - simulate.Count(fillGaps(s.Total))
	if loaded := len(s.Total) - simulate.Count(h.recording.Missing); float64(covered) < minCovered*float64(loaded) {
		return nil, Unrecordedf("its metric has readings for %s of the time", simulate.Percent(float64(covered)/float64(len(s.Total))))
	}
	return s, nil
}

// threshold asks the cloud when an alarm fires.
func (h *History) threshold(ctx context.Context, g *config.Group, alarm string) (simulate.Threshold, error) {
	reader, ok := g.Resource.Alarms().(cloud.ConditionReader)
	if !ok {
		return simulate.Threshold{}, Unrecordedf("Bellows cannot read its condition from this cloud")
	}
	c, err := reader.Condition(ctx, alarm, g.Resource.Identity())
	if err != nil {
		return simulate.Threshold{}, err
	}
	if c.Metric == "" {
		return simulate.Threshold{}, Unrecordedf("Bellows finds no threshold of that name on the group's own CPU or memory")
	}
	signal, err := h.signal(ctx, h.metric(c.Metric), utilisation)
	period := max(1, int(c.Period/time.Minute))
	return simulate.Threshold{
		Alarm: alarm, Operator: c.Operator, Bound: c.Bound, For: (c.Periods-1)*period + 1, Metric: c.Metric, Signal: signal, Period: period,
	}, err
}

// upperBound returns the value at which a target rule's metric stops: 1 or 100 for a share, and otherwise infinity.
func upperBound(rule *policy.MetricRule, readings []policy.Reading) float64 {
	highest := rule.Target
	for _, r := range readings {
		highest = max(highest, r.Value)
	}
	switch {
	case rule.Percent:
		return 100
	case highest <= 1:
		return 1
	case highest <= 100:
		return 100
	}
	return math.Inf(1)
}
