// Package rebuild recovers a group's past load from its cloud. Utilisation alone shows the
// load only while the size stays the same, so each reading is multiplied by the size at its time.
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
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/internal/discovery"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const (
	// defaultCeiling is the utilisation above which a unit counts as overloaded. It must be below
	// saturation, above which the history shows nothing, or the real group could never be seen to pass it.
	defaultCeiling = 0.8
	// saturation is the utilisation from which a reading is only a lower bound.
	saturation = 0.95
	// readTimeout bounds the reading of one history.
	readTimeout = 5 * time.Minute
)

// utilisation stands for a rule on a named metric that no rule of the policy reads.
var utilisation = policy.Rule{Metric: &policy.MetricRule{Target: 100, Percent: true}}

// An Unrecorded says what a history lacks. Unlike other errors, it is no failure of a call.
type Unrecorded struct{ error }

// Unrecordedf returns an Unrecorded.
func Unrecordedf(format string, args ...any) error { return Unrecorded{fmt.Errorf(format, args...)} }

// A Request says what to rebuild.
type Request struct {
	From, To time.Time
	// Rule names the rule whose metric is the load. If it is empty, Read chooses.
	Rule string
	// Ceiling is a share of a unit, or zero for the default.
	Ceiling float64
}

// A History is the past of one resource.
type History struct {
	// Rule names the rule whose metric is the load. It is empty if that is the CPU, and no rule reads it.
	Rule string

	request   Request
	resource  *cloud.Resource
	sizes     []policy.Reading
	trace     trace.Trace
	capacity  float64
	recording simulate.Recording
	// named holds the readings of the resource's named metrics, so that none is read twice.
	named map[string][]policy.Reading
}

// Read reads the group's sizes and its load.
func Read(ctx context.Context, g *config.Group, r Request) (*History, error) {
	h := &History{request: r, resource: g.Resource, named: map[string][]policy.Reading{}}
	if err := h.readSizes(ctx); err != nil {
		return nil, err
	}
	rule, query := h.chooseLoad(g)
	if query == nil {
		return nil, Unrecordedf("%s has no metric of CPU, and no rule says what a unit can serve", g.Resource.Identity().Kind)
	}
	readings, err := h.read(ctx, query)
	if err != nil {
		return nil, err
	}
	h.Rule = rule.Name
	if err := h.setLoad(rule.Metric, cmp.Or(query.Name, "rule "+rule.Name), readings); err != nil {
		return nil, err
	}
	if query.Name != "" && query.Name != "cpu" && h.recording.Metric != "" {
		return h, h.includeCPU(ctx)
	}
	return h, nil
}

func (h *History) readSizes(ctx context.Context) (err error) {
	recorded := h.resource.Sizes
	if recorded.Range == nil {
		return Unrecordedf("the cloud records no sizes for %s", h.resource.Identity().Kind)
	}
	if h.sizes, err = h.readRange(ctx, recorded.Range); err != nil {
		return fmt.Errorf("reading the recorded sizes: %w", err)
	}
	h.sizes, _ = usable(h.sizes)
	switch {
	case len(h.sizes) > 0:
		return nil
	case recorded.Hint != "":
		return Unrecordedf("no size was recorded; %s", recorded.Hint)
	}
	return Unrecordedf("no size was recorded; check that %s exists, and ran at that time", h.resource.Identity())
}

// chooseLoad prefers, in turn: the rule that was named, one that states what a unit can serve, one on
// CPU, one on another percentage, and the CPU with no rule on it.
func (h *History) chooseLoad(g *config.Group) (policy.Rule, *cloud.Query) {
	first := func(suits func(policy.Rule) bool) int {
		return slices.IndexFunc(g.Policy.Rules, func(r policy.Rule) bool { return r.Metric != nil && g.Queries[r.Name] != nil && suits(r) })
	}
	for _, i := range []int{
		first(func(r policy.Rule) bool {
			return r.Name == h.request.Rule && (r.Metric.PerUnit > 0 || r.Metric.Percent)
		}),
		first(func(r policy.Rule) bool { return r.Metric.PerUnit > 0 && r.Metric.OverloadBudget > 0 }),
		first(func(r policy.Rule) bool { return r.Metric.Target > 0 && g.Queries[r.Name].Name == "cpu" }),
		first(func(r policy.Rule) bool { return r.Metric.Target > 0 && r.Metric.Percent }),
	} {
		if i >= 0 {
			return g.Policy.Rules[i], g.Queries[g.Policy.Rules[i].Name]
		}
	}
	return utilisation, h.metric("cpu")
}

// metric returns one of the resource's named metrics, or nil.
func (h *History) metric(name string) *cloud.Query {
	return h.resource.Metrics(cloud.QueryOptions{Type: cloud.Gauge, Period: time.Minute})[name]
}

func (h *History) read(ctx context.Context, q *cloud.Query) ([]policy.Reading, error) {
	if readings, ok := h.named[q.Name]; ok {
		return readings, nil
	}
	if !q.HasHistory() {
		return nil, Unrecordedf("the metric's source keeps no history")
	}
	readings, err := h.readRange(ctx, q.Range)
	if err != nil {
		return nil, fmt.Errorf("reading the history of %s: %w", cmp.Or(q.Name, "a metric"), err)
	}
	if q.Name != "" {
		h.named[q.Name] = readings
	}
	return readings, nil
}

func (h *History) readRange(ctx context.Context, read func(context.Context, time.Time, time.Time) ([]policy.Reading, error)) ([]policy.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return discovery.RetryThrottled(ctx, func() ([]policy.Reading, error) { return read(ctx, h.request.From.Add(time.Minute), h.request.To) })
}

// setLoad makes the trace, which runs from the first minute that has both a reading and a size to the last.
func (h *History) setLoad(rule *policy.MetricRule, name string, readings []policy.Reading) error {
	readings, step := usable(readings)
	all := span{h.request.From, int(h.request.To.Sub(h.request.From) / time.Minute)}
	values, sizes := all.spread(readings, value), all.spread(h.sizes, value)
	serving := all.spread(readings, h.sizeDuring)
	first, end, unsized := all.minutes, 0, 0
	for t := range values {
		switch {
		case sizes[t] == 0 && math.IsNaN(values[t]):
			values[t], serving[t] = 0, 0 // A group with no unit has no utilisation, and serves no load.
		case math.IsNaN(values[t]):
			continue
		case math.IsNaN(serving[t]):
			values[t], unsized = math.NaN(), unsized+1
			continue
		}
		first, end = min(first, t), t+1
	}
	switch {
	case end-first < 2:
		return Unrecordedf("%s has no readings from the time for which sizes were recorded", name)
	case rule.Target == 0 && unsized > (end-first)/100:
		// A total needs no sizes, and must not lose its readings for want of them.
		return Unrecordedf("no size was recorded for %s", simulate.Span(unsized))
	}
	values, serving, sizes = values[first:end], serving[first:end], sizes[first:end]
	h.recording = simulate.Recording{Step: step, Missing: fillGaps(values), Serving: serving, Saturated: make([]bool, len(values))}
	fillGaps(serving)
	fillGaps(sizes)
	for _, size := range sizes {
		h.recording.Sizes = append(h.recording.Sizes, int(math.Round(size)))
	}
	h.trace, h.capacity = trace.Trace{Start: all.time(first), Load: values, Step: time.Duration(step) * time.Minute}, rule.PerUnit
	if rule.Target > 0 {
		h.multiply(rule, name)
	}
	return nil
}

// multiply turns a trace of utilisation, in percent, into busy units.
func (h *History) multiply(rule *policy.MetricRule, name string) {
	r := &h.recording
	r.Metric, h.capacity = name, cmp.Or(h.request.Ceiling, defaultCeiling)
	if rule.OverloadBudget > 0 {
		h.capacity = cmp.Or(h.request.Ceiling, rule.Target/100)
	}
	for t, percent := range h.trace.Load {
		r.Saturated[t], h.trace.Load[t] = percent >= 100*saturation && !r.Missing[t], percent/100*r.Serving[t]
	}
}

// includeCPU raises the load to the CPU's, or a group that is scaled on memory could be shrunk until its CPU was full.
func (h *History) includeCPU(ctx context.Context) error {
	cpu, err := h.signal(ctx, h.metric("cpu"), utilisation)
	if errors.As(err, new(Unrecorded)) {
		return nil
	} else if err != nil {
		return err
	}
	h.recording.Metric += " or cpu"
	for t, total := range cpu.Total {
		h.trace.Load[t] = max(h.trace.Load[t], total/100)
		h.recording.Saturated[t] = h.recording.Saturated[t] || total > 0 && total/100 >= saturation*h.recording.Serving[t]
	}
	return nil
}

// sizeDuring is NaN if no size was recorded.
func (h *History) sizeDuring(r policy.Reading) float64 {
	if size, ok := cloud.SizeDuring(h.sizes, r); ok {
		return size
	}
	return math.NaN()
}
