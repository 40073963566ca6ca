package rebuild

import (
	"math"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// longestStep is the longest spacing that is taken for a metric's own. Readings further apart have gaps between them.
const longestStep = 5 * time.Minute

// usable returns the readings that a rule would use, and the usual number of minutes between them. Each is
// stretched to that length: under EC2's basic monitoring, a request for minutes gets a point in every fifth.
func usable(readings []policy.Reading) (_ []policy.Reading, step int) {
	readings = slices.DeleteFunc(slices.Clone(readings), func(r policy.Reading) bool {
		return r.Failure != "" || !(r.Value >= 0) || math.IsInf(r.Value, 0)
	})
	if len(readings) < 2 {
		return readings, 1
	}
	steps := make([]time.Duration, len(readings)-1)
	for i := range steps {
		steps[i] = max(min(readings[i+1].Time.Sub(readings[i].Time), longestStep), readings[i].Period, time.Minute)
	}
	usual := slices.Sorted(slices.Values(steps))[len(steps)/2]
	for i, r := range readings {
		if length := min(usual, steps[min(i, len(steps)-1)]); r.Period < length && length > time.Minute {
			readings[i].Time, readings[i].Period = r.Time.Add(length-r.Period), length
		}
	}
	return readings, int(usual.Round(time.Minute) / time.Minute)
}

// A span is consecutive minutes.
type span struct {
	start   time.Time
	minutes int
}

func (s span) time(t int) time.Time { return s.start.Add(time.Duration(t) * time.Minute) }

func value(r policy.Reading) float64 { return r.Value }

// spread gives each minute the mean value of the readings that cover it, or NaN if none does.
func (s span) spread(readings []policy.Reading, valueOf func(policy.Reading) float64) []float64 {
	sums, counts := make([]float64, s.minutes), make([]float64, s.minutes)
	for _, r := range readings {
		first := int(math.Floor(r.Time.Add(-r.Period).Sub(s.start).Minutes()))
		end, w := first+max(1, int(math.Round(r.Period.Minutes()))), valueOf(r)
		for t := max(first, 0); t < min(end, s.minutes); t++ {
			sums[t], counts[t] = sums[t]+w, counts[t]+1
		}
	}
	for t := range sums {
		sums[t] /= counts[t]
	}
	return sums
}

// fillGaps fills each gap with the value before it, since interpolating would tell a policy what
// comes next. A gap at the start takes the first value. It returns which minutes were gaps.
func fillGaps(values []float64) (gaps []bool) {
	var last float64
	if i := slices.IndexFunc(values, func(v float64) bool { return !math.IsNaN(v) }); i >= 0 {
		last = values[i]
	}
	gaps = make([]bool, len(values))
	for t, v := range values {
		if gaps[t] = math.IsNaN(v); gaps[t] {
			values[t] = last
		}
		last = values[t]
	}
	return gaps
}
