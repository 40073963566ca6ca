package simulate

import (
	"slices"
	"time"
)

// A Sensor is the way in which a rule sees the load.
type Sensor struct {
	// Target is the CPU, in percent, of a unit that is just full, and Idle that of one with
	// no load. With no Target the rule sees the load itself.
	Target, Idle float64
	// Period is the minutes from one reading to the next, of which each is the mean.
	Period int
}

// WithSensor returns the simulation with its one rule, a per_unit rule, seeing the load through
// a sensor. The World stays the same, so the scores of different sensors can be compared.
func (s *Simulation) WithSensor(sensor Sensor) *Simulation {
	rule := s.Group.Rules[0]
	rule.Metric = new(*rule.Metric)
	rule.Metric.Period = time.Duration(sensor.Period) * time.Minute
	signal := &Signal{Total: slices.Clone(s.Trace.Load), Step: sensor.Period}
	if sensor.Target > 0 {
		rule.Metric.PerUnit, rule.Metric.Target, rule.Metric.Percent = 0, sensor.Target, true
		signal.Average, signal.Idle, signal.Max = true, sensor.Idle, 100
		for t, load := range s.Load {
			signal.Total[t] = (sensor.Target - sensor.Idle) * load
		}
	}
	other := s.With(rule)
	other.Recording = &Recording{Serving: s.Load, Signals: map[string]*Signal{rule.Name: signal}}
	return other
}
