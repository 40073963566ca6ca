// Package queue backtests a policy on a queue. It runs every job, so a backlog carries forward and each wait is known.
package queue

import (
	"context"
	"math"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A world is the jobs and the conditions that every scaler in a comparison shares.
// A launch is paid for at once, and takes jobs a boot later.
type world struct {
	// Arrivals is the mean number of jobs in each minute.
	Arrivals    []float64
	JobTimes    JobTimes
	Concurrency int
	Min, Max    int
	// Tick is the time between decisions. It divides a minute.
	Tick, Boot time.Duration
	// MaxWait is the wait beyond which a job is late.
	MaxWait time.Duration
	// Protected lets a unit finish its jobs before it goes. Otherwise they are cut off, and run again.
	Protected bool
	// LeadIn is the number of minutes that are not scored.
	LeadIn int

	// arrived is the number of jobs that have arrived by each tick.
	arrived []int
}

// withJobsCounted returns the world with its jobs counted. After that only its boot, its lead-in and its end may change.
func (w world) withJobsCounted() world {
	jobs, count := newStream(w.Arrivals, w.JobTimes), 0
	w.arrived = make([]int, len(w.Arrivals)*w.ticksPerMinute()+1)
	for i := range w.arrived {
		for ; jobs.head.arrival < float64(i)*w.Tick.Seconds(); count++ {
			jobs.advance()
		}
		w.arrived[i] = count
	}
	return w
}

func (w *world) ticksPerMinute() int { return int(time.Minute / w.Tick) }

// A snapshot is the queue and the group just before a decision.
type snapshot struct {
	tick, size, running int
	waiting, inFlight   int
	// arrived and finished count from the start.
	arrived, finished int
}

// A scaler returns the next size. It sees every tick, in order.
type scaler func(snapshot) (int, policy.Reason)

// A Minute is one minute of a run. Its jobs are those that arrived in it, and its counts are from its last tick.
type Minute struct {
	Jobs, Late, CutOff int
	// Worst is the longest wait, in seconds.
	Worst             float64
	Size, Running     int
	Waiting, InFlight int
	Reason            policy.Reason
}

// An outcome is what a scaler did. Its totals leave out the lead-in.
type outcome struct {
	Minutes []Minute

	Jobs, Late, CutOff, Resizes int
	// Left is the number of jobs that were still waiting at the end. Each counts with its wait until then.
	Left        int
	UnitSeconds float64
	Waits       histogram
}

// LateShare returns the share of the jobs that waited too long.
func (o *outcome) LateShare() float64 { return float64(o.Late) / float64(max(o.Jobs, 1)) }

// run takes a scaler through the trace, unless ctx ends first. The group begins just large enough for the first minute.
func (w *world) run(ctx context.Context, decide scaler) (*outcome, error) {
	o := &outcome{Minutes: make([]Minute, len(w.Arrivals))}
	group := workers{world: w, jobs: newStream(w.Arrivals, w.JobTimes)}
	first := math.Ceil(min(w.Arrivals[0]/60*w.JobTimes.Mean/float64(w.Concurrency), float64(w.Max)))
	group.resize(max(int(first), w.Min), 0, 0)
	maxWait, step, perMinute := w.MaxWait.Seconds(), w.Tick.Seconds(), w.ticksPerMinute()
	started := func(arrival, wait float64) {
		t := min(int(arrival/60), len(o.Minutes)-1)
		m := &o.Minutes[t]
		if m.Jobs, m.Worst = m.Jobs+1, max(m.Worst, wait); wait > maxWait {
			m.Late++
		}
		if t >= w.LeadIn {
			o.Waits.add(wait)
		}
	}

	for tick := range len(w.Arrivals) * perMinute {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		now, m := float64(tick)*step, &o.Minutes[tick/perMinute]
		s := snapshot{tick: tick, size: len(group.units), arrived: w.arrived[tick]}
		s.running, s.inFlight = group.count(now)
		s.waiting = s.arrived - group.taken + len(group.retries)
		s.finished = s.arrived - s.waiting - s.inFlight
		m.Size, m.Reason = decide(s)
		m.Running, m.Waiting, m.InFlight = s.running, s.waiting, s.inFlight
		m.CutOff += group.resize(m.Size, now, now+w.Boot.Seconds())
		group.work(now, now+step, started)
		if tick/perMinute >= w.LeadIn {
			if o.UnitSeconds += group.paid(now, now+step); m.Size != s.size {
				o.Resizes++
			}
		}
	}

	for end := 60 * float64(len(w.Arrivals)); group.jobs.head.arrival < end; group.jobs.advance() {
		started(group.jobs.head.arrival, end-group.jobs.head.arrival)
		o.Left++
	}
	for _, m := range o.Minutes[w.LeadIn:] {
		o.Jobs, o.Late, o.CutOff = o.Jobs+m.Jobs, o.Late+m.Late, o.CutOff+m.CutOff
	}
	return o, nil
}
