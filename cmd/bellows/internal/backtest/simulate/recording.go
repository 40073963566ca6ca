package simulate

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A Recording is what a cloud's history says beyond the load. Its lists have a value for each minute of the trace.
type Recording struct {
	// Metric names the utilisation from which the load was rebuilt, in busy units. It is empty if the load was recorded as a total.
	Metric string
	// Step is the usual number of minutes between readings of the load.
	Step int
	// Serving is the units that really served, as a mean over each reading. Sizes is the same by the minute.
	Serving []float64
	Sizes   []int
	// Saturated marks the minutes whose load is only a lower bound.
	Saturated []bool
	// Missing marks the minutes that lack a reading or a size, and so repeat the minute before.
	Missing []bool
	// Signals are by rule name. A metric rule that has none is left out.
	Signals map[string]*Signal
}

// A Signal is the history of one metric, in a form that does not depend on the group's size.
type Signal struct {
	// Total is the metric in each minute, summed over the units.
	Total []float64
	// Average marks a metric that is read per serving unit, reads Idle more than its share on each, and stops at Most.
	Average   bool
	Idle, Max float64
	// Step is the usual number of minutes between its readings.
	Step int
}

// read returns the newest reading once minute seen is known: the mean over a period, from the units that served in it.
func (s *Signal) read(serving []int, seen, period int) (value float64, end, length int) {
	end, length = (seen+1)/s.Step*s.Step, max(period, s.Step)
	first := max(0, end-length)
	for t, total := range s.Total[first:end] {
		if s.Average && total+s.Idle > 0 {
			total = min(s.Idle+total/float64(serving[first+t]), s.Max)
		}
		value += total
	}
	return value / math.Max(1, float64(end-first)), end, length
}

// Rebuilt reports whether the load is utilisation times size. Capacity is then the utilisation above which a unit is overloaded.
func (s *Simulation) Rebuilt() bool { return s.Recording != nil && s.Recording.Metric != "" }

// keepRecordedRules leaves out the metric rules that have no history.
func (s *Simulation) keepRecordedRules() {
	s.Group.Rules = slices.DeleteFunc(s.Group.Rules, func(r policy.Rule) bool { return r.Metric != nil && s.Recording.Signals[r.Name] == nil })
}

// RecordingNotes say where the recording, if there is one, does not show the load.
func (s *Simulation) RecordingNotes() (notes []string) {
	if s.Recording == nil {
		return nil
	}
	if n := Count(s.Recording.Saturated); n > 0 {
		notes = append(notes, "the real group was saturated for "+Span(n)+", when the load is only a lower bound")
	}
	if n := Count(s.Recording.Missing); n > 0 {
		notes = append(notes, "the history lacks a reading or a size for "+Span(n)+", and holds its last value there")
	}
	return notes
}

// Actual returns what really ran, as if it were a policy's run. The simulation must have a Recording.
func (s *Simulation) Actual() Run {
	return Run{Simulation: s, Sizes: s.Recording.Sizes[:len(s.Load)], actual: true}
}

// Busier returns the simulation in which the load, but no metric, is so many times as high.
// It is never raised above what really served, since matching that is all that a policy is asked to do.
func (s *Simulation) Busier(times float64) *Simulation {
	busier := *s
	busier.Load = make([]float64, len(s.Load))
	for t, load := range s.Load {
		busier.Load[t] = min(times*load, max(load, s.Recording.Serving[t]))
	}
	return &busier
}

// FollowsCPU reports whether the alarm is a threshold on the CPU from which the load was rebuilt.
func (s *Simulation) FollowsCPU(alarm string) bool {
	return slices.ContainsFunc(s.thresholds, func(t Threshold) bool { return t.Alarm == alarm && cmp.Or(t.Metric, "cpu") == "cpu" })
}

// Replacing returns the simulation of a rebuilt load without the named rules, and with one that reads its utilisation.
func (s *Simulation) Replacing(names []string, rule policy.Rule) *Simulation {
	other, recording := *s, *s.Recording
	signal := &Signal{Total: make([]float64, len(s.Load)), Average: true, Max: 100, Step: recording.Step}
	for t, busy := range s.Trace.Load {
		signal.Total[t] = 100 * busy
	}
	recording.Signals = maps.Clone(recording.Signals)
	recording.Signals[rule.Name], other.Recording = signal, &recording
	other.Group.Rules = append(slices.DeleteFunc(slices.Clone(s.Group.Rules), func(r policy.Rule) bool { return slices.Contains(names, r.Name) }), rule)
	alarms := other.Group.Alarms()
	other.thresholds = slices.DeleteFunc(slices.Clone(s.thresholds), func(t Threshold) bool { return !slices.Contains(alarms, t.Alarm) })
	return &other
}

// Saturated reports whether minute t's load is only a lower bound.
func (s *Simulation) Saturated(t int) bool { return s.Recording != nil && s.Recording.Saturated[t] }

// Count returns how many of the marks are set.
func Count(marks []bool) (n int) {
	for _, marked := range marks {
		if marked {
			n++
		}
	}
	return n
}
