package policy

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/policy/internal/headroom"
)

const (
	// minutesPerBudget is the share of the minutes that may be overloaded by default, in budgets.
	minutesPerBudget = 10
	// A utilisation is saturated from this share of its ceiling.
	saturatedFrom = 0.97
	// catchUp is how long after a warmup a target rule refuses to shrink below the load that it reads.
	catchUp = 10 * time.Minute
	// handoverLasts is how long the headroom of a forecast that was replaced takes to fade.
	handoverLasts = 24 * time.Hour
)

// budgetRule makes the proposal of a rule with an overload budget from a usable reading, which it learns.
func (e *evaluation) budgetRule(r *Rule, reading Reading, m *ruleMemory, p *Proposal) {
	rule := r.Metric
	units, most := e.servingDuring(reading)
	early := false
	if rule.Target > 0 {
		early = units < most && within(e.state.m.LastScaleOut, reading.Time.Add(-reading.Period), e.group.Warmup)
		units = m.Budget.under(rule).likelyUnits(reading.Value/rule.Target, units, most)
		switch p.Base = roundDown(units + 0.5); {
		case units == 0:
			p.set(Holds, e.size, ReasonNoneServing)
			return
		case e.isSuspectZero(rule, reading.Value, m):
			e.holdBack(p, ReasonDoubtedZero, suspectZeroFor)
			return
		}
	}
	size, settling, replayed := e.state.recordedForecast(p)
	if !replayed {
		m.Budget = new(m.Budget.under(rule))
		size, settling = e.forecast(rule, reading, units, m.Budget, p)
	}
	p.set(Proposes, size, ReasonBudget)
	switch {
	case p.Size >= e.size:
	case within(e.state.m.LastScaleOut, e.now, e.group.Warmup):
		e.holdBack(p, ReasonWarmup, e.group.Warmup)
	case settling:
		e.holdBack(p, ReasonUnsettled, 0)
	case early:
		e.holdBack(p, ReasonEarlyReading, 0)
	}
}

// forecast learns a reading and fills in p.Forecast. It returns the size to have, and whether a shrink must wait.
func (e *evaluation) forecast(rule *MetricRule, reading Reading, units float64, b *budgetMemory, p *Proposal) (size int, settling bool) {
	replaces := b.Released != "" || b.Learnt.IsJournal()
	if b.Learnt.IsJournal() {
		b.Learnt, b.Primed = headroom.Memory{}, false
	}
	settings, sample := e.group.headroomSettings(rule, reading), b.sample(rule, reading, units, e.now)
	// The size of a group in shadow mode is set by something else, so the forecast is not told of it.
	if e.group.Mode != Shadow {
		sample.Serving = units
	}
	b.Learnt, b.Released = b.Learnt.With(settings, sample), ""
	b.Primed = b.Primed || b.Learnt.Model().Age >= historyRetryMinutes

	advice := b.Learnt.Model().Advice(settings)
	if replaces {
		b.Handover = handover{Spare: brief(float64(e.size) - advice.Expected), From: e.now}
	}
	if size = roundDown(advice.Size); size >= e.group.Max {
		// The plan stops at the maximum, but the decision should show that more is wanted.
		size = max(size, roundDown(advice.Expected))
	}
	if left := 1 - e.now.Sub(b.Handover.From).Abs().Hours()/handoverLasts.Hours(); left <= 0 {
		b.Handover = handover{}
	} else if kept := min(e.size, roundDown(advice.Expected+b.Handover.Spare*left+0.5)); kept > size {
		size, advice.Need, advice.Learning = kept, float64(kept), true
	}
	p.Forecast = &Forecast{
		Value: brief(min(advice.Expected*rule.capacity(), math.MaxFloat64/2)), Ahead: float64(advice.Horizon * 60),
		Headroom: brief(advice.Need - advice.Expected), Budget: rule.OverloadBudget,
		Unserved: brief(advice.Unserved), Overloaded: brief(advice.Overloaded), Learning: advice.Learning, Saturated: sample.Saturated,
	}
	// The load may have been underrated while new units came up, and the plan takes some minutes to catch up with it.
	behind := rule.Target > 0 && float64(size) < sample.Load && within(e.state.m.LastScaleOut, reading.Time, e.group.Warmup+catchUp)
	return size, advice.Settling || behind
}

// brief keeps five digits, since every decision is stored.
func brief(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 5, 64), 64)
	return x
}

// servingDuring returns the fewest and the most units that can have met a reading's load. They differ around
// a resize, since a new unit may serve at any time in its warmup, and an old one may have gone at any time before
// it was missed. Each is the harmonic mean over the reading's minutes, which turns their mean utilisation back into a load.
func (e *evaluation) servingDuring(reading Reading) (fewest, most float64) {
	m, parts := &e.state.m, max(1, min(int(reading.Period/time.Minute), 60))
	part := reading.Period / time.Duration(parts)
	for i := range parts {
		end := reading.Time.Add(-time.Duration(i) * part)
		low := min(m.Sizes.lowestBefore(e.size, end, e.group.Warmup+part), m.Runnings.lowestBefore(m.Running, end, part))
		smallest, largest := m.Sizes.extremesBefore(e.size, end, part)
		_, started := m.Runnings.extremes(m.Running, end, part)
		running := m.Runnings.lowestThrough(m.Running, end, part)
		// Units that outlast a scale-in lower the average, and leaving them out would shrink the group again.
		if lingering := min(running, m.Running); lingering > max(smallest, e.size) {
			low = lingering
		}
		fewest, most = fewest+1/float64(low), most+1/float64(max(min(largest, started), running, low))
	}
	return float64(parts) / fewest, float64(parts) / most
}

// likelyUnits returns the number of units, each so full, that puts the load nearest to the last one. So a resize is never
// learnt as a change in load: too few would have the group shrink again, and too many would have it grow without end.
func (b budgetMemory) likelyUnits(full, fewest, most float64) float64 {
	model := b.Learnt.Model()
	if model == nil || full == 0 || fewest == 0 {
		return fewest
	}
	return max(fewest, min(model.Seen/full, most))
}

// capacity is the most that a unit should carry, in the metric's terms.
func (r *MetricRule) capacity() float64 { return cmp.Or(r.Target, r.PerUnit) }

func (g *Group) headroomSettings(r *MetricRule, reading Reading) headroom.Settings {
	return headroom.Settings{
		Budget: r.OverloadBudget, Minutes: cmp.Or(r.MaxOverloaded, minutesPerBudget*r.OverloadBudget),
		Min: float64(g.Min), Max: float64(g.Max), Boot: int64(roundUp(g.Warmup.Minutes())), Period: int64(roundUp(reading.Period.Minutes())),
	}
}

// sample converts a reading of so many units, which is used at now, to the forecast's input.
func (b *budgetMemory) sample(r *MetricRule, reading Reading, units float64, now time.Time) headroom.Sample {
	s := headroom.Sample{
		Minute:  now.Unix() / 60,
		Load:    reading.Value / r.capacity(),
		Late:    (now.Sub(reading.Time) + (reading.Period-time.Minute)/2).Minutes(),
		Serving: headroom.Planned,
	}
	if r.Target > 0 {
		s.Load, s.Saturated = s.Load*units, b.saturates(r, reading.Value, now)
	}
	return s
}

// saturates reports whether an average is at its ceiling. That is taken to be 100, or 1
// for a target below 1, unless a reading in the last week has shown that there is none.
func (b *budgetMemory) saturates(r *MetricRule, value float64, now time.Time) bool {
	ceiling := 100.0
	if r.Target < 1 {
		ceiling = 1
	}
	if value > ceiling/saturatedFrom {
		b.Unbounded = now.Truncate(time.Hour)
	}
	return value > max(saturatedFrom*ceiling, (r.Target+ceiling)/2) && !within(b.Unbounded, now, 7*24*time.Hour)
}
