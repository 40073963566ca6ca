package policy

import (
	"cmp"
	"math"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/policy/internal/queueing"
)

// A QueueRule holds the settings of a metric rule whose readings count a queue's jobs.
type QueueRule struct {
	// Concurrency is the jobs that a unit runs at once, and JobTime their mean length. Zero leaves each to be learnt.
	Concurrency int
	JobTime     time.Duration
	// MaxWait, if above zero, is the rule's goal: the longest that a job should wait for a worker.
	MaxWait time.Duration
	// Headroom scales the spare slots that such a rule keeps.
	Headroom float64
}

// Waits reports whether the rule's goal is a waiting time.
func (r *MetricRule) Waits() bool { return r.Queue != nil && r.Queue.MaxWait > 0 }

// A QueueWorking is what a rule made of a queue. A slot is the room for one job on a unit.
type QueueWorking struct {
	// InFlight is absent where the source does not tell it.
	InFlight    *float64 `json:"in_flight,omitempty"`
	Concurrency float64  `json:"concurrency"`
	// Busy is the units that the jobs occupy.
	Busy int `json:"busy,omitempty"`
	// Trouble completes a sentence about the rule. If it lasts, the group is degraded.
	Trouble string `json:"trouble,omitempty"`

	// The rest is for a rule with a waiting time. JobTime is absent until it is known.
	MaxWait  float64 `json:"max_wait_seconds,omitempty"`
	JobTime  float32 `json:"job_seconds,omitempty"`
	Arrivals float32 `json:"arrivals_per_second,omitempty"`
	// Load, Spare and Backlog are slots, and add up to the need. Backlog is below zero while jobs may wait longer than they do.
	Load    float32 `json:"load,omitempty"`
	Spare   float32 `json:"spare,omitempty"`
	Backlog float32 `json:"backlog,omitempty"`
}

// A queueMemory is what a rule with a waiting time has learnt.
type queueMemory struct {
	queueing.Model
	// Concurrency outlasts the recent peak, since quiet hours say nothing of what a unit can take.
	Concurrency float32 `json:"concurrency,omitempty"`
	// Confirmed says that jobs have had to wait at that concurrency, so a unit takes no more.
	Confirmed bool `json:"confirmed,omitempty"`
}

// queueRule makes the proposal of a rule with a waiting time from a usable reading, which it learns.
func (e *evaluation) queueRule(r *Rule, reading Reading, m *ruleMemory, p *Proposal) {
	q, w, jobs := r.Metric.Queue, p.Queue, min(reading.Value, maxJobs)
	settings := queueing.Settings{MaxWait: q.MaxWait.Seconds(), Boot: e.group.Warmup.Seconds(), JobTime: q.JobTime.Seconds(), Headroom: q.Headroom}
	var known queueMemory
	if m.Queue != nil {
		known = *m.Queue
	}
	if q.Concurrency == 0 {
		known.learnConcurrency(w, jobs, float64(e.workers(reading)))
		if w.InFlight != nil && !known.Confirmed {
			// Spare slots would hide for ever that a unit can take more.
			settings.Headroom = 0
		}
	}
	sample := e.queueSample(r, reading, w)
	known.Model = known.With(settings, sample)
	m.Queue = &known

	// A job that waits is about to occupy a unit too.
	w.Busy = max(w.Busy, min(roundUp(jobs/w.Concurrency), e.size))
	w.MaxWait, w.JobTime = settings.MaxWait, float32(known.JobTime(settings))
	slots := jobs
	if w.JobTime > 0 {
		plan := known.Plan(settings, e.fleet(known.At, w.Concurrency, sample.Busy))
		w.Arrivals, w.Load, w.Spare, w.Backlog = float32(plan.Arrivals), float32(plan.Load), float32(plan.Spare), float32(plan.Backlog)
		slots = plan.Slots()
	}
	p.set(Proposes, roundUp(slots/w.Concurrency), ReasonMaxWait)
	if jobs > 0 || sample.Arrivals.PerSecond > 0 {
		p.Size = max(p.Size, 1)
	}
	e.limitToUseful(&known.Model, p)
}

// learnConcurrency follows the recent peak up at any time, and down only while jobs wait although every unit is at that peak.
func (k *queueMemory) learnConcurrency(w *QueueWorking, jobs, workers float64) {
	const miscount = 0.05 // A queue's counts are approximate.
	peak, known, inFlight := w.Concurrency, float64(k.Concurrency), *cmp.Or(w.InFlight, new(0.0))
	full := workers > 0 && min(inFlight, float64(k.Busy)) >= (1-miscount)*workers*math.Round(peak)
	switch {
	case full && jobs > max(inFlight, workers*known):
		k.Concurrency, k.Confirmed = float32(math.Round(peak)), true
	case peak > known+miscount && (!k.Confirmed || peak > known+0.5 || jobs == inFlight && inFlight > workers*(known+miscount)):
		k.Concurrency, k.Confirmed = float32(math.Ceil(peak-miscount)), false
	}
	w.Concurrency = float64(k.Concurrency)
}

func (e *evaluation) queueSample(r *Rule, reading Reading, w *QueueWorking) queueing.Sample {
	rate := func(part *Reading, name string) queueing.Rate {
		// A silent rate is never taken for zero, which would make a busy queue look stuck.
		if part == nil || part.Failure == "" && !within(part.Time, e.now, r.Metric.MaxAge) {
			return queueing.Rate{}
		}
		usable, lack := e.usable(r, *part)
		if lack == ReasonFailed {
			w.Trouble = cmp.Or(w.Trouble, "cannot read the queue's "+name+": "+usable.Failure)
		}
		// A rate is set beside what the queue did, so one that is newer than the count of jobs stands for the count's time.
		return queueing.Rate{PerSecond: min(usable.Value, maxJobs), Period: cmp.Or(usable.Period, time.Minute).Seconds(), Time: earlier(usable.Time, reading.Time)}
	}
	x := queueing.Sample{
		Time: reading.Time, Jobs: min(reading.Value, maxJobs), Concurrency: w.Concurrency,
		Units:    float64(min(e.state.m.Runnings.lowestThrough(e.state.m.Running, reading.Time, 0), e.serving(reading.Time))),
		Arrivals: rate(reading.Arrivals, "arrivals"), Completions: rate(reading.Completions, "completions"),
	}
	if x.Busy = min(x.Jobs, x.Units*x.Concurrency); w.InFlight != nil {
		x.Busy = min(*w.InFlight, float64(e.workers(reading))*x.Concurrency)
	}
	return x
}

// fleet counts a unit from the end of its warmup, or sooner if it already has jobs.
func (e *evaluation) fleet(sampled time.Time, concurrency, busy float64) queueing.Fleet {
	slots, sizes, size, warmup := float64(e.size)*concurrency, e.state.m.Sizes, e.size, e.group.Warmup
	return queueing.Fleet{Slots: slots, Age: max(e.now.Sub(sampled).Seconds(), 0), Serving: func(after float64) float64 {
		serving := sizes.lowestThrough(size, sampled.Add(time.Duration(after*float64(time.Second))), warmup)
		return max(float64(serving)*concurrency, min(busy, slots))
	}}
}

// limitToUseful stops growth for which there is no sign that it would finish more jobs.
func (e *evaluation) limitToUseful(model *queueing.Model, p *Proposal) {
	w, limit, reason := p.Queue, MaxSize, ReasonStuck
	useful, stalled := model.Limit()
	var trouble string
	switch {
	case stalled:
		w.Trouble = "finds that the queue's jobs do not finish; look for a poison message or a failed dependency, or set job_time if they are just long"
		limit, trouble = roundUp(useful), w.Trouble
	case useful > 0:
		limit, trouble = roundUp(useful), "finds that more workers finish no more jobs; look for a bottleneck that they share"
	case w.JobTime == 0:
		reason, trouble = ReasonUnproven, "has seen no job finish, so it stops at half of max; set job_time, or check the queue's rates"
	}
	if w.JobTime == 0 {
		limit = min(limit, (e.group.Max+1)/2)
	}
	// A trial goes no more than half of the way to max.
	if limit < MaxSize {
		limit = max(min(limit, (e.size+e.group.Max)/2), e.size, 1)
	}
	if p.Size > limit {
		p.Wanted, w.Trouble = new(p.Size), trouble
		p.set(Proposes, limit, reason)
		if limit == e.size {
			p.Stance = Holds
		}
	}
}
