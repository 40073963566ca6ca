package queue

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func steady(perMinute float64, minutes int) []float64 {
	return slices.Repeat([]float64{perMinute}, minutes)
}

func fixed(size int) scaler { return func(snapshot) (int, policy.Reason) { return size, "" } }

// erlangC returns the share of the jobs that wait at all, for a load on so many slots.
func erlangC(slots int, load float64) float64 {
	blocked := 1.0
	for n := 1; n <= slots; n++ {
		blocked = load * blocked / (float64(n) + load*blocked)
	}
	return blocked / (1 - load/float64(slots)*(1-blocked))
}

func TestAFixedSizeAgreesWithErlangC(t *testing.T) {
	for _, c := range []struct {
		units, concurrency int
		load               float64
	}{{1, 1, 0.7}, {10, 1, 8}, {5, 4, 17}} {
		const jobTime, maxWait = 10.0, 4.0
		slots := c.units * c.concurrency
		w := world{
			Arrivals: steady(c.load*60/jobTime, int(2e6*jobTime/60/c.load)), JobTimes: JobTimes{Mean: jobTime}, Concurrency: c.concurrency,
			Min: c.units, Max: c.units, Tick: time.Minute, MaxWait: maxWait * time.Second,
		}.withJobsCounted()
		o := must(w.run(t.Context(), fixed(c.units)))
		// Of the jobs that wait, the share that waits for longer than some time falls at this rate.
		waits, decay := erlangC(slots, c.load), (float64(slots)-c.load)/jobTime
		for name, pair := range map[string][2]float64{
			"the share of late jobs": {o.LateShare(), waits * math.Exp(-decay*maxWait)},
			"the 95th percentile":    {o.Waits.quantile(0.95), math.Log(waits/0.05) / decay},
			"the median":             {o.Waits.quantile(0.5), max(0, math.Log(waits/0.5)/decay)},
			"the unit-seconds":       {o.UnitSeconds, float64(60 * c.units * len(w.Arrivals))},
		} {
			if got, want := pair[0], pair[1]; math.Abs(got-want) > 0.05*want {
				t.Errorf("%d slots under a load of %g: %s is %.4g, and Erlang C gives %.4g", slots, c.load, name, got, want)
			}
		}
	}
}

func TestABacklogCarriesForward(t *testing.T) {
	w := world{
		Arrivals: append([]float64{0, 100}, steady(0, 120)...), JobTimes: JobTimes{Mean: 60, Samples: []float64{60}}, Concurrency: 1,
		Max: 9, Tick: time.Minute, Boot: 3 * time.Minute, MaxWait: time.Minute,
	}.withJobsCounted()
	// The unit serves from minute 3, and the last job, which came just before minute 2, waits for all the others.
	o := must(w.run(t.Context(), fixed(1)))
	if want := 60 * float64(o.Jobs); math.Abs(o.Waits.Worst-want) > 5 || o.Late != o.Jobs || o.Left != 0 || o.Jobs < 70 {
		t.Errorf("%d of %d jobs were late, and the worst waited %.0fs; want all, and %.0fs", o.Late, o.Jobs, o.Waits.Worst, want)
	}
	if none := must(w.run(t.Context(), fixed(0))); none.Left != o.Jobs || none.Late != o.Jobs {
		t.Errorf("with no unit, %d of %d jobs were left and %d late", none.Left, o.Jobs, none.Late)
	}
}

func TestASmallerSizeCutsJobsOffUnlessTheyAreProtected(t *testing.T) {
	for protected, want := range map[bool]int{false: 6, true: 0} {
		w := world{
			Arrivals: append([]float64{50}, steady(0, 9)...), JobTimes: JobTimes{Mean: 300, Samples: []float64{300}}, Concurrency: 2,
			Max: 4, Tick: time.Minute, MaxWait: time.Hour, Protected: protected,
		}.withJobsCounted()
		o := must(w.run(t.Context(), func(s snapshot) (int, policy.Reason) { return max(4-3*s.tick, 1), "" }))
		// Three units go after a minute, or else drain for about five.
		if paid := o.UnitSeconds / 60; o.CutOff != want || !protected && paid != 13 || protected && (paid < 25 || paid > 27) {
			t.Errorf("protected %t: %d jobs were cut off, want %d, for %.1f unit-minutes", protected, o.CutOff, want, paid)
		}
	}
}

func waiting(maxWait time.Duration) policy.Group {
	rule := &policy.MetricRule{Window: 3 * time.Minute, MaxAge: 10 * time.Minute, Queue: &policy.QueueRule{MaxWait: maxWait, Headroom: 1}}
	return policy.Group{Max: 200, Warmup: 3 * time.Minute, Rules: []policy.Rule{{Name: "jobs", Metric: rule}}}
}

// daily is a day whose load rises from 10 slots to 70 and falls again, in jobs for each job time.
func daily() trace.Trace {
	tr := trace.Trace{Start: time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)}
	for t := range 24 * 60 {
		tr.Load = append(tr.Load, 40-30*math.Cos(2*math.Pi*float64(t)/1440))
	}
	return tr
}

func TestTheUntunedRuleIsPunctualAndLean(t *testing.T) {
	for _, c := range []struct {
		jobTime, maxWait, delay time.Duration
		// spent is the most that it may cost, as a multiple of the work itself.
		spent float64
	}{
		{5 * time.Second, 30 * time.Second, 0, 1.3}, {time.Minute, 2 * time.Minute, 0, 1.35}, {10 * time.Minute, 30 * time.Second, 0, 1.6},
		{5 * time.Second, 10 * time.Minute, 0, 1.12}, {10 * time.Minute, 10 * time.Minute, 0, 1.15}, {time.Minute, 10 * time.Minute, 2 * time.Minute, 1.1},
	} {
		s := must(New(waiting(c.maxWait), daily(), Options{
			Per: c.jobTime, JobTimes: JobTimes{Mean: c.jobTime.Seconds()}, Concurrency: 4, Protected: true, Delay: c.delay, LeadIn: time.Hour,
		}))
		r := must(s.Run(t.Context()))
		spent := r.UnitSeconds * 4 / (float64(r.Jobs) * s.JobTimes.Mean)
		stuck := slices.ContainsFunc(r.Minutes, func(m Minute) bool { return m.Reason == policy.ReasonStuck })
		if r.LateShare() > 0.01 || spent > c.spent || stuck {
			t.Errorf("%+v: %.2f%% were late, at %.2f times the work; stuck: %t", c, 100*r.LateShare(), spent, stuck)
		}
	}
}

func TestABurstFromZeroStartsWithinMaxWait(t *testing.T) {
	for _, seconds := range []float64{5, 60, 250, 600} {
		for _, tick := range []time.Duration{15 * time.Second, time.Minute} {
			g, tr := waiting(10*time.Minute), daily()
			g.Rules[0].Metric.Queue = &policy.QueueRule{MaxWait: 10 * time.Minute, JobTime: time.Duration(seconds) * time.Second, Concurrency: 4, Headroom: 1}
			tr.Load = slices.Concat(steady(0, 10), []float64{100 + 30000/seconds}, steady(0, 60))
			r := must(must(New(g, tr, Options{JobTimes: JobTimes{Mean: seconds, Samples: []float64{seconds}}, Tick: tick, Protected: true})).Run(t.Context()))
			spent := r.UnitSeconds * 4 / (float64(r.Jobs) * seconds)
			if last := r.Minutes[len(r.Minutes)-1]; r.Late > 0 || last.Size > 0 || spent > 2.5 {
				t.Errorf("jobs of %gs at a tick of %v: %d were late, at %.1f times the work, and %d units are left", seconds, tick, r.Late, spent, last.Size)
			}
		}
	}
}

func TestKEDAKeepsItsTargetOnEachUnit(t *testing.T) {
	w := world{Arrivals: steady(600, 240), JobTimes: JobTimes{Mean: 6}, Concurrency: 1, Max: 200, Tick: 15 * time.Second, MaxWait: time.Minute, Protected: true}.withJobsCounted()
	// The load fills 60 units. At 20 jobs for each, a job waits for 19 others of 6 s.
	o := must(w.keda(t.Context(), 20))
	if wait, units := o.Waits.quantile(0.5), o.UnitSeconds/60/240; wait < 90 || wait > 130 || units < 57 || units > 63 {
		t.Errorf("the median wait is %.0fs, on %.1f units", wait, units)
	}
	// At its own share of late jobs it costs no more than it did, and it cannot cost less than the work.
	if cost := must(w.KEDACostAt(t.Context(), o.LateShare())); cost > 1.01*o.UnitSeconds || cost < 57*60*240 {
		t.Errorf("tuned it costs %.0f unit-seconds, against %.0f", cost, o.UnitSeconds)
	}
}

func TestARunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := must(New(waiting(time.Minute), daily(), Options{JobTimes: JobTimes{Mean: 1}})).Run(ctx); err == nil {
		t.Error("a cancelled run gave a result")
	}
}

func TestReadingJobTimes(t *testing.T) {
	for _, text := range []string{"30\n90\n", "30s\n1m30s", "\ufeffseconds\r\n\"30\"\r\n\r\n 90 ,\r\n", "# measured\njob_time\r30\r90\r", "\xff\xfe3\x000\x00\n\x009\x000\x00"} {
		if got, err := ReadJobTimes(strings.NewReader(text)); err != nil || got.Mean != 60 || len(got.Samples) != 2 {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"": "no job time", "0\n": "no job time", "30\nsoon\n": "line 2", "30\n-5\n": "line 2", "1,5\n": "line 1", "id,seconds\n1,30\n": "line 1",
		"duration_ms\n250\n": "names a unit", "30\nNaN\n": "line 2",
	} {
		if _, err := ReadJobTimes(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
