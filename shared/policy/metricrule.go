package policy

import (
	"math"
	"time"
)

const (
	// idleNeed is the need below which a target rule wants no unit at all.
	idleNeed = 0.1
	// meetAfter is how long tolerance may leave a need unmet.
	meetAfter = 10 * time.Minute
)

// An unmetNeed is a need that has been above the size at every evaluation since a time.
type unmetNeed struct {
	Since time.Time `json:"since"`
	// Size would have met it at the last evaluation.
	Size int `json:"size"`
}

// metricRule makes the rule's proposal, and brings m, a copy of its memory, up to date.
func (e *evaluation) metricRule(r *Rule, m *ruleMemory, p *Proposal) {
	rule := r.Metric
	p.Target, p.PerUnit, p.Percent = rule.Target, rule.PerUnit, rule.Percent
	reading, lack := e.reading(r)
	dated := reading.Time
	reading.Time = earlier(dated, e.now)

	if lack == "" && (rule.Waits() || rule.Queue != nil && (reading.InFlight != nil || rule.Queue.Concurrency > 0)) {
		p.Queue = e.countBusy(r, reading, m)
	}

	var need float64
	switch {
	case rule.Target > 0 && e.size == 0:
		p.set(Abstains, 0, ReasonNoneServing)
	case lack != "":
		p.Failure = reading.Failure
		e.withoutData(r, p, lack)
	case rule.Waits():
		p.Value = new(reading.Value)
		e.queueRule(r, reading, m, p)
	case rule.OverloadBudget > 0:
		p.Value = new(reading.Value)
		e.budgetRule(r, reading, m, p)
	default:
		p.Value = new(reading.Value)
		need = e.proposeNeed(rule, reading, p)
	}
	if rule.OverloadBudget == 0 {
		m.Budget = nil
	}
	m.Unmet = e.meetLastingNeed(rule, need, m.Unmet, p)
	m.NoDataSince = e.fallBack(r, p)
	if !rule.Waits() {
		m.Queue = nil
		e.keepBusy(p)
	}
	if rule.GrowOnly {
		e.onlyGrow(rule, need, dated, m, p)
	} else {
		e.stabilizeScaleIn(rule, dated, m, p)
	}
	e.keepBusy(p)
}

// proposeNeed proposes the size that a reading calls for, and returns the need: that size before rounding.
func (e *evaluation) proposeNeed(rule *MetricRule, reading Reading, p *Proposal) (need float64) {
	if rule.Target == 0 {
		need = reading.Value / rule.PerUnit
	} else {
		var held Reason
		if need, p.Base, held = e.targetNeed(rule, reading); held != "" {
			p.set(Holds, e.size, held)
			return float64(e.size)
		}
	}
	if e.tolerates(rule, need) {
		p.set(Holds, e.size, ReasonTolerance)
		return need
	}
	p.set(Proposes, roundUp(need), ReasonNeed)
	switch {
	case p.Size >= e.size:
	case within(e.state.m.LastScaleOut, e.now, e.group.Warmup):
		e.holdBack(p, ReasonWarmup, e.group.Warmup)
	case rule.Target > 0 && !e.showsPresentSize(reading):
		e.holdBack(p, ReasonEarlyReading, 0)
	}
	return need
}

func (e *evaluation) tolerates(rule *MetricRule, need float64) bool {
	size := float64(e.size)
	return e.size > 0 && math.Abs(need-size) <= rule.Tolerance*size+epsilon
}

// targetNeed computes the need from an average and the units that produced it, and returns their
// number too. It gives a reason if the rule must hold regardless of the need.
func (e *evaluation) targetNeed(rule *MetricRule, reading Reading) (need float64, units int, held Reason) {
	m, size := &e.state.m, float64(e.size)
	serving := m.Sizes.lowestBefore(e.size, reading.Time, e.group.Warmup+reading.Period)
	if serving == 0 {
		return 0, 0, ReasonNoneServing
	}
	running := m.Runnings.lowestThrough(m.Running, reading.Time, reading.Period)
	need, units = float64(serving)*reading.Value/rule.Target, serving
	switch ofRunning := float64(running) * reading.Value / rule.Target; {
	case need > size && running < serving:
		// Units that are not running are not in the average. Leaving them out may stop growth, but must not cause a shrink.
		if need, units = ofRunning, running; need < size && !e.tolerates(rule, need) {
			held = ReasonNotRunning
		}
	case need < size && running > max(serving, e.size):
		// Units that outlast a scale-in lower the average. Counting them may stop a shrink,
		// but must not cause growth, since draining ones may take no load.
		if need, units = ofRunning, running; need > size {
			held = ReasonLingering
		}
	}
	if need < idleNeed-epsilon {
		need = 0
	}
	return need, units, held
}

// meetLastingNeed overrules tolerance once a need has been above the size for long
// enough, and returns what to remember of it.
func (e *evaluation) meetLastingNeed(rule *MetricRule, need float64, last unmetNeed, p *Proposal) unmetNeed {
	size := roundUp(need)
	if size <= e.size || !rule.meetsLastingNeeds() {
		return unmetNeed{}
	}
	if last.Size <= e.size || !within(e.state.m.Evaluated, e.now, maxGap) {
		last = unmetNeed{}
	}
	since := e.began(last.Since)
	if p.Reason == ReasonTolerance && !within(since, e.now, meetAfter) {
		p.Wait = meetAfter.Seconds()
		p.set(Proposes, size, ReasonLastingNeed)
	}
	return unmetNeed{Since: since, Size: size}
}

// meetsLastingNeeds reports whether tolerance could hide a shortage for ever, as it can for
// a total, or for a share that cannot pass 100 or 1. Any other average, such as memory, may stay just
// above its target at any size, and overruling tolerance there would grow the group without end.
func (r *MetricRule) meetsLastingNeeds() bool {
	reaches := func(ceiling float64) bool { return r.Target < ceiling && r.Target*(1+r.Tolerance) >= ceiling-epsilon }
	return r.PerUnit > 0 || reaches(100) || reaches(1)
}

// showsPresentSize reports whether the whole reading was taken from the group as it is now.
func (e *evaluation) showsPresentSize(reading Reading) bool {
	began := reading.Time.Add(-reading.Period)
	return began.After(e.state.m.LastResize) && !within(e.state.m.LastScaleOut, began, e.group.Warmup)
}

const (
	// maxGap is the longest time between two evaluations for which a rule's window stays valid.
	maxGap = 10 * time.Minute
	// maxPeaks bounds a history of readings, which come less often than evaluations can.
	maxPeaks = 64
)

// A readingHistory holds the sizes that a rule's readings called for, by the readings'
// own dates. So a reading counts once, however many evaluations see it.
type readingHistory struct {
	// Time and Size are those of the latest reading.
	Time time.Time `json:"time"`
	Size int       `json:"size"`
	// Peaks are the higher sizes before it, each until the date of the next reading.
	Peaks timeline `json:"peaks,omitempty"`
}

// stabilizeScaleIn raises a proposal to shrink to the highest size that the rule's recent
// proposals or readings called for. dated is the time of the proposal's reading, if it has one.
func (e *evaluation) stabilizeScaleIn(rule *MetricRule, dated time.Time, m *ruleMemory, p *Proposal) {
	size, reason, wait := e.windowPeak(rule.Window, m, p), ReasonWindow, rule.Window
	switch {
	case p.Value == nil:
		return
	case e.isSuspectZero(rule, *p.Value, m):
		// A suspect zero counts as no reading, so the previous reading is used until it is too old.
		if last := m.Readings.Time; within(last, e.now, rule.MaxAge) && last.After(e.state.m.LastResize) {
			size = max(size, m.Readings.peak())
		} else {
			size = e.size
		}
		reason, wait = ReasonDoubtedZero, suspectZeroFor
	default:
		// Readings that come each minute and fill a window are this far apart.
		apart := rule.Window - time.Minute
		m.Readings.add(p.Size, dated, e.now, apart)
		if peak := min(m.Readings.peak(), e.size); peak > size {
			size, reason, wait = peak, ReasonFewReadings, apart
		}
	}
	if size = min(size, e.size); size > p.Size {
		p.Wanted, p.Wait = new(p.Size), wait.Seconds()
		p.set(Proposes, size, reason)
		if size == e.size {
			p.Stance = Holds
		}
	}
}

// windowPeak records a proposal in the rule's window, and returns the highest one there.
func (e *evaluation) windowPeak(length time.Duration, m *ruleMemory, p *Proposal) int {
	afresh := m.Abstained || !within(e.state.m.Evaluated, e.now, maxGap)
	m.Window, m.Abstained = m.Window.trimmed(e.now, length), p.Stance == Abstains
	if m.Abstained || length == 0 {
		return p.Size
	}
	if afresh {
		m.Window = m.Window.withPeak(maxSpans, e.size, e.now)
	}
	m.Window = m.Window.withPeak(maxSpans, p.Size, e.now)
	return m.Window[0].High
}

// add records a reading, and drops each peak that lower readings have followed for at least apart.
func (h *readingHistory) add(size int, dated, now time.Time, apart time.Duration) {
	if h.Time.IsZero() {
		h.Size = MaxSize // Anything may have come before the first reading.
	}
	h.Time = later(dated, earlier(h.Time, now))
	h.Peaks = h.Peaks.trimmed(h.Time, apart)
	if size < h.Size && apart > 0 {
		h.Peaks = h.Peaks.withPeak(maxPeaks, h.Size, h.Time)
	}
	h.Size = size
}

// peak returns the highest size that a recent reading called for.
func (h *readingHistory) peak() int {
	if len(h.Peaks) == 0 {
		return h.Size
	}
	return max(h.Size, h.Peaks[0].High)
}
