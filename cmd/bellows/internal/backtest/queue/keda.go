package queue

import (
	"context"
	"math"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// These are the defaults of KEDA and of the HPA that it drives.
const (
	hpaTolerance = 0.1
	// The HPA shrinks only to the highest need of this long, and KEDA goes to zero once the queue has been empty for as long.
	hpaWindow = 5 * time.Minute
	// In one step the HPA at most doubles a group, or adds hpaMinStep.
	hpaMinStep = 4
)

// keda runs a model of KEDA's published behaviour, not its code: a unit for every so many jobs waiting or in flight.
func (w *world) keda(ctx context.Context, perUnit float64) (*outcome, error) {
	needs, emptyFor := make([]int, hpaWindow/w.Tick), time.Duration(0)
	return w.run(ctx, func(s snapshot) (int, policy.Reason) {
		jobs, need := float64(s.waiting+s.inFlight), s.size
		if math.Abs(jobs/perUnit-float64(s.size)) > hpaTolerance*float64(s.size) {
			need = int(math.Ceil(min(jobs/perUnit, float64(w.Max))))
		}
		needs[s.tick%len(needs)] = need
		if emptyFor += w.Tick; jobs > 0 {
			emptyFor = 0
		}
		size := min(need, max(2*s.size, s.size+hpaMinStep))
		for _, earlier := range needs {
			size = max(size, min(earlier, s.size))
		}
		switch {
		case s.size == 0:
			size = min(int(jobs), 1)
		case emptyFor >= hpaWindow:
			size = 0
		default:
			size = max(size, 1)
		}
		return max(size, w.Min), ""
	})
}

// KEDACostAt returns KEDA's unit-seconds once its target has been set to leave a share of the jobs late. It comes down
// from a target that is too high, and interpolates between the last two. It is infinite if no target is so punctual.
func (w *world) KEDACostAt(ctx context.Context, late float64) (float64, error) {
	const step, highest = 1.2, 1e6
	slots := float64(w.Concurrency)
	perUnit := slots * (1 + 2*w.MaxWait.Seconds()/w.JobTimes.Mean)
	tooLate, err := w.keda(ctx, perUnit)
	for ; err == nil && tooLate.LateShare() <= late; tooLate, err = w.keda(ctx, perUnit) {
		if perUnit *= 2; perUnit > highest {
			return tooLate.UnitSeconds, nil
		}
	}
	for err == nil && perUnit > slots/8 {
		var o *outcome
		perUnit /= step
		if o, err = w.keda(ctx, perUnit); err == nil && o.LateShare() <= late {
			share := (late - o.LateShare()) / (tooLate.LateShare() - o.LateShare())
			return min(o.UnitSeconds, o.UnitSeconds+share*(tooLate.UnitSeconds-o.UnitSeconds)), nil
		}
		tooLate = o
	}
	return math.Inf(1), err
}
