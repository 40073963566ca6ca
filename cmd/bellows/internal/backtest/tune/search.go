package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/parallel"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
)

// margin is the part of each overload limit that a search prefers to use. Settings
// that only just met a limit would miss it on later load half the time.
const margin = 0.9

var errNoneWithin = errors.New("no settings stay within the limits")

func noneWithin(nearest Settings, exceeded []string) error {
	return fmt.Errorf("%w; the nearest, %s, leave %s", errNoneWithin, nearest, strings.Join(exceeded, " and "))
}

// A search looks for settings that stay within the limits on each of some parts of one trace.
// They must do so in the slower simulation too, since the cheapest settings for one exact boot
// and delay can fail badly at any other.
type search struct {
	// parts are in order of time.
	parts    []*simulate.Simulation
	limits   simulate.Limits
	progress func(done, total int)
	trials   []trial
}

// A trial is a candidate with its score on each part.
type trial struct {
	candidate
	// slower holds the scores with later metrics and longer boots.
	scores, slower []simulate.Score
}

func (t trial) exceeded(limits simulate.Limits) (broken []string) {
	for _, score := range t.scores {
		broken = append(broken, limits.Exceeded(score)...)
	}
	if len(broken) > 0 {
		return broken
	}
	for _, score := range t.slower {
		for _, limit := range limits.Exceeded(score) {
			broken = append(broken, limit+", if metrics are a minute later and boots half as long again")
		}
	}
	return broken
}

func (t trial) flaps() bool {
	return slices.ContainsFunc(slices.Concat(t.scores, t.slower), simulate.Score.Flaps)
}

func (t trial) total() (sum simulate.Score) {
	for _, score := range t.scores {
		sum.UnitMinutes, sum.Lost = sum.UnitMinutes+score.UnitMinutes, sum.Lost+score.Lost
	}
	return sum
}

func byCost(a, b trial) int { return cmp.Compare(a.total().UnitMinutes, b.total().UnitMinutes) }

func (s *search) best(ctx context.Context, families []family) (_ trial, err error) {
	strict := s.limits
	strict.Unserved, strict.Overloaded = reduced(strict.Unserved), reduced(strict.Overloaded)
	overload := simulate.Limits{Unserved: strict.Unserved, Overloaded: strict.Overloaded}
	s.trials, err = bisectAll(ctx, families, s.progress, func(c candidate) (trial, bool, error) {
		t := try(c, s.parts...)
		return t, len(t.exceeded(overload)) == 0, nil
	})
	if err != nil {
		return trial{}, err
	}
	for _, limits := range []simulate.Limits{strict, s.limits} {
		within := slices.DeleteFunc(slices.Clone(s.trials), func(t trial) bool { return len(t.exceeded(limits)) > 0 })
		// Settings that flap are a last resort.
		if steady := slices.DeleteFunc(slices.Clone(within), trial.flaps); len(steady) > 0 {
			within = steady
		}
		if len(within) > 0 {
			return slices.MinFunc(within, byCost), nil
		}
	}
	nearest := slices.MinFunc(s.trials, func(a, b trial) int {
		return cmp.Or(len(a.exceeded(s.limits))-len(b.exceeded(s.limits)), cmp.Compare(a.total().Lost, b.total().Lost))
	})
	return trial{}, noneWithin(nearest.settings, nearest.exceeded(s.limits))
}

func reduced(limit *float64) *float64 {
	if limit == nil {
		return nil
	}
	return new(margin * *limit)
}

// try runs the candidate to the end of the last part, once as given and once slower.
func try(c candidate, parts ...*simulate.Simulation) trial {
	t, whole := trial{candidate: c}, parts[len(parts)-1].With(c.rule)
	sizes, slower := whole.Run().Sizes, whole.Slower().Run().Sizes
	for _, part := range parts {
		t.scores = append(t.scores, part.Score(sizes[:len(part.Load)]))
		t.slower = append(t.slower, part.Slower().Score(slower[:len(part.Load)]))
	}
	return t
}

// bisect tries members of f in search of the last that fits, and returns every trial.
func bisect[T any](ctx context.Context, f family, try func(candidate) (_ T, fits bool, _ error)) (trials []T, _ error) {
	for len(f) > 0 && ctx.Err() == nil {
		middle := len(f) / 2
		t, fits, err := try(f[middle])
		if err != nil {
			return nil, err
		}
		if trials = append(trials, t); fits {
			f = f[middle+1:]
		} else {
			f = f[:middle]
		}
	}
	return trials, ctx.Err()
}

// bisectAll bisects the families on every core. The order of its trials does not depend on timing.
func bisectAll[T any](ctx context.Context, families []family, progress func(done, total int), try func(candidate) (T, bool, error)) ([]T, error) {
	byFamily, err := parallel.Map(families, runtime.GOMAXPROCS(0), progress, func(f family) ([]T, error) { return bisect(ctx, f, try) })
	return slices.Concat(byFamily...), err
}
