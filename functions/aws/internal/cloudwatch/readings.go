package cloudwatch

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A reading is a policy.Reading with the number of series that it was made from.
type reading struct {
	policy.Reading
	series int
}

// newest returns the reading to act on, of those that end by end.
//
// Samples reach CloudWatch for a minute or so after their period, so the period
// that has only just ended may be short of some: a total is then too low, and
// some series are absent. Such a reading may show a rise, but a fall must wait.
func (q *query) newest(answer []*series, end time.Time) (policy.Reading, error) {
	all, err := q.readings(answer, q.options.Period)
	if q.settled {
		all = slices.DeleteFunc(all, func(r reading) bool { return !r.Time.Before(end) })
	}
	if err != nil || len(all) == 0 {
		return policy.Reading{}, err
	}
	last := all[len(all)-1]
	if len(all) == 1 || last.Time.Before(end) {
		return last.Reading, nil
	}
	before := all[len(all)-2]
	if (q.totals() || last.series < before.series) && last.Value < before.Value && last.Time.Sub(before.Time) == q.options.Period {
		return before.Reading, nil
	}
	return last.Reading, nil
}

// totals reports whether the value is, or may be, a sum of samples.
func (q *query) totals() bool {
	return q.stat.additive() || strings.Contains(strings.ToUpper(q.expression), "SUM") ||
		slices.ContainsFunc(q.inputs, func(in input) bool { return in.additive() })
}

// readings combines an answer's series, whose points each cover period, oldest first.
func (q *query) readings(answer []*series, period time.Duration) ([]reading, error) {
	if len(answer) == 0 && q.expression == "" {
		return nil, errors.New("CloudWatch left the metric out of its answer")
	}
	values := map[time.Time][]float64{}
	var active int
	for _, s := range answer {
		if s.fault != nil {
			return nil, s.fault
		}
		for _, p := range q.convert(s.points, period) {
			values[p.start] = append(values[p.start], p.value)
		}
		active += min(len(s.points), 1)
	}
	// Several series need a reducer even if they never overlap.
	if active > 1 {
		if _, err := q.options.Reduce.Apply(make([]float64, active)); err != nil {
			return nil, err
		}
	}
	var all []reading
	for _, start := range slices.SortedFunc(maps.Keys(values), time.Time.Compare) {
		value, err := q.options.Reduce.Apply(values[start])
		if err != nil {
			return nil, err
		}
		all = append(all, reading{policy.Reading{Value: value, Time: start.Add(period), Period: period}, len(values[start])})
	}
	return all, nil
}

// convert gives one series' points the meaning that the query's type asks for.
func (q *query) convert(points []point, period time.Duration) []point {
	kind := q.options.Type
	delta := kind == cloud.DeltaPerSecond || kind == cloud.DeltaPerMinute
	var converted []point
	for i, p := range points {
		switch {
		case q.complement:
			p.value = max(0, 100-p.value)
		case !delta && q.stat.additive():
			// Old data comes only in longer periods. The rule expects the total of its own.
			p.value /= float64(period / q.options.Period)
		case !delta:
		case q.stat.additive() || q.expression != "":
			// AWS's own counters start from zero in every period.
			p.value = kind.Rate(p.value / period.Seconds())
		case i == 0 || p.value < points[i-1].value:
			// A running count needs two points with no reset between them.
			continue
		default:
			p.value = kind.Rate((p.value - points[i-1].value) / p.start.Sub(points[i-1].start).Seconds())
		}
		converted = append(converted, p)
	}
	return converted
}
