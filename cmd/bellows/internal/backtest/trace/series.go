package trace

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// A series is the samples of one thing, such as one server's requests.
type series struct {
	// metric is the name of what is measured, and label tells the series from others. Either may be empty.
	metric, label string
	samples       []sample
}

// normalize leaves the series with one load for each time, in order.
func (s *series) normalize(o Options) error {
	slices.SortFunc(s.samples, byTime)
	s.samples = finest(s.samples)
	merged, err := mergeEqualTimes(s.samples, "")
	// Rows of a labelled series that always agree are repeats, and are not reduced.
	if o.Reduce != "" && (err != nil || s.label == "") {
		merged, err = mergeEqualTimes(s.samples, o.Reduce)
	}
	if err != nil {
		return err
	}
	distinct := len(merged) == len(s.samples)
	s.samples = merged
	switch step := usualStep(s.samples); {
	// The samples of a minute are averaged, which is wrong if they are of several series.
	case o.Reduce != "" && o.Reduce != cloud.Mean && s.label == "" && distinct && step > 0 && step < 45*time.Second:
		return errors.New(`--reduce: no two rows have one time, and no column tells the series apart; add one headed "series", or leave the flag out if there is only one`)
	case o.Type == "" && s.isCounter():
		return errors.New("the load never falls but to start again, like a running count; give --type delta_per_second or delta_per_minute for its rate, or --type gauge if it is the load")
	case o.Type != "" && o.Type != cloud.Gauge:
		s.samples = rates(s.samples, o.Type)
	}
	return nil
}

func sameTime(a, b sample) bool { return a.at.Equal(b.at) }

// finest drops each of Gnocchi's measures that begins where a finer one covers the same time.
func finest(sorted []sample) []sample {
	kept := sorted[:0]
	var cover sample
	for _, s := range sorted {
		if s.granularity <= cover.granularity || s.at.Sub(cover.at).Seconds() >= cover.granularity {
			kept, cover = append(kept, s), s
		}
	}
	return kept
}

// stepsBetween returns the time from each sample to the next.
func stepsBetween(sorted []sample) (steps []time.Duration) {
	for i := 1; i < len(sorted); i++ {
		steps = append(steps, sorted[i].at.Sub(sorted[i-1].at))
	}
	return steps
}

// usualStep returns the median time between samples, or 0.
func usualStep(sorted []sample) time.Duration {
	steps := slices.DeleteFunc(stepsBetween(sorted), func(step time.Duration) bool { return step == 0 })
	if slices.Sort(steps); len(steps) == 0 {
		return 0
	}
	return steps[(len(steps)-1)/2]
}

const (
	// maxHold is how long a series with a gap keeps its last value beside others, unless three of its steps are longer.
	maxHold = 10 * time.Minute
	// maxStep is the longest time for which one sample stands.
	maxStep = 24 * time.Hour
)

// combine makes one series of several. Each counts once in a minute, however often it was sampled, and only while it reports.
func combine(all []series, reduce cloud.Reducer) ([]sample, error) {
	all = slices.DeleteFunc(all, func(s series) bool { return len(s.samples) == 0 })
	var whole []sample
	for _, s := range all {
		whole = append(whole, s.samples...)
	}
	if slices.SortFunc(whole, byTime); len(all) < 2 {
		return whole, nil
	}
	if reduce == "" {
		return whole, checkApart(all)
	}
	first, last := whole[0].at, whole[len(whole)-1].at
	for i := range whole {
		whole[i] = sample{at: whole[i].at.Truncate(time.Minute)}
	}
	minutes := slices.CompactFunc(whole, sameTime)
	counts := make([]float64, len(minutes))
	for _, s := range all {
		for _, span := range s.spans(first, last) {
			i, _ := slices.BinarySearchFunc(minutes, span.from, func(m sample, at time.Time) int { return m.at.Compare(at) })
			for ; i < len(minutes) && minutes[i].at.Before(span.until); i++ {
				counts[i]++
				minutes[i].load = fold(reduce, minutes[i].load, span.load, counts[i])
			}
		}
	}
	return minutes, nil
}

// fold takes the nth load into what the others gave.
func fold(reduce cloud.Reducer, others, load, n float64) float64 {
	switch {
	case reduce == cloud.Sum || n == 1:
		return others + load
	case reduce == cloud.Mean:
		return others + (load-others)/n
	case reduce == cloud.Max:
		return max(others, load)
	}
	return min(others, load)
}

// checkApart returns an error unless each series ends before the next begins, as when one server replaces another.
func checkApart(all []series) error {
	slices.SortStableFunc(all, func(a, b series) int { return a.samples[0].at.Compare(b.samples[0].at) })
	for i, s := range all[1:] {
		if earlier := all[i]; !earlier.samples[len(earlier.samples)-1].at.Before(s.samples[0].at) {
			return fmt.Errorf("the file has %d series, such as %s and %s; combine them with --reduce sum, mean, max or min", len(all), quote(earlier.label), quote(s.label))
		}
	}
	return nil
}

// A span is the whole minutes for which a series has one load.
type span struct {
	from, until time.Time
	load        float64
}

// spans covers the minutes in which the series reports. One that is out of step with the file's first or last sample still covers those.
func (s series) spans(first, last time.Time) (spans []span) {
	step := min(usualStep(s.samples), maxStep)
	inMinute := 0.0
	for i, x := range s.samples {
		minute := x.at.Truncate(time.Minute)
		if len(spans) == 0 || spans[len(spans)-1].from.Before(minute) {
			spans, inMinute = append(spans, span{from: minute}), 0
		}
		inMinute++
		current := &spans[len(spans)-1]
		current.load += (x.load - current.load) / inMinute
		until := x.at.Add(step)
		if i+1 < len(s.samples) && s.samples[i+1].at.Sub(x.at) <= max(maxHold, 3*step) {
			until = s.samples[i+1].at
		} else if until.After(last) {
			until = last.Add(time.Minute)
		}
		current.until = minute.Add(max(time.Minute, until.Sub(minute).Truncate(time.Minute)))
	}
	if s.samples[0].at.Sub(first) < step {
		spans[0].from = first.Truncate(time.Minute)
	}
	return spans
}

// mergeEqualTimes merges samples that share a time. Without a reducer they must agree.
func mergeEqualTimes(sorted []sample, reduce cloud.Reducer) ([]sample, error) {
	merged, n := make([]sample, 0, len(sorted)), 0.0
	for _, s := range sorted {
		if len(merged) == 0 || !sameTime(merged[len(merged)-1], s) {
			merged, n = append(merged, s), 1
			continue
		}
		first := &merged[len(merged)-1]
		if n++; reduce != "" {
			first.load = fold(reduce, first.load, s.load, n)
		} else if s.load != first.load {
			which := "two samples"
			if s.line > 0 {
				which = fmt.Sprintf("lines %d and %d", first.line, s.line)
			}
			return nil, fmt.Errorf("%s give different loads for %s; if they are separate series, combine them with --reduce sum, and if the clocks went back, give --timezone",
				which, first.at.Format(time.RFC3339))
		}
	}
	return merged, nil
}
