package policy

import (
	"encoding/json"
	"errors"
	"time"
)

// A State is what a group remembers between evaluations. It is a value: its
// methods and Decide return a new State and leave the old one as it was. The
// zero State has seen nothing. Its JSON form is part of the stored format.
type State struct{ m memory }

type memory struct {
	Alarms       []storedAlarm `json:"alarms,omitempty"`
	Seen         bool          `json:"seen,omitempty"`
	Size         int           `json:"size"`
	Sizes        timeline      `json:"sizes,omitempty"`
	LastResize   time.Time     `json:"last_resize,omitzero"`
	LastScaleOut time.Time     `json:"last_scale_out,omitzero"`
	Running      int           `json:"running"`
	Runnings     timeline      `json:"runnings,omitempty"`
	Rules        []ruleMemory  `json:"rules,omitempty"`
	Override     *Override     `json:"override,omitempty"`
	Evaluated    time.Time     `json:"evaluated,omitzero"`
	// ShortSince is when the group came to have fewer units running than its size.
	ShortSince time.Time `json:"short_since,omitzero"`
	// recorded are the proposals of a decision that is being replayed.
	recorded []Proposal
}

type ruleMemory struct {
	Name      string         `json:"name"`
	Window    timeline       `json:"window,omitempty"`
	Abstained bool           `json:"abstained,omitempty"`
	Readings  readingHistory `json:"readings,omitzero"`
	Unmet     unmetNeed      `json:"unmet,omitzero"`
	Peak      busyPeak       `json:"busy,omitzero"`
	// Budget and Queue are shared by states, so they are never changed in place.
	Budget *budgetMemory `json:"budget,omitempty"`
	Queue  *queueMemory  `json:"queue,omitempty"`
	// ZeroSince and NoDataSince are when the present run of zero readings began, and that of holds without data.
	ZeroSince   time.Time `json:"zero_since,omitzero"`
	NoDataSince time.Time `json:"no_data_since,omitzero"`
}

// MarshalJSON implements json.Marshaler.
func (s State) MarshalJSON() ([]byte, error) { return json.Marshal(s.m) }

// UnmarshalJSON implements json.Unmarshaler. It refuses a state that Decide
// could not have produced.
func (s *State) UnmarshalJSON(data []byte) error {
	var m memory
	if err := json.Unmarshal(data, &m); err != nil {
		return err
	}
	if m.Size < 0 || m.Running < 0 || m.Override != nil && m.Override.Pin != nil && *m.Override.Pin < 0 {
		return errors.New("a size is negative")
	}
	s.m = m
	return nil
}

// Size returns the size last recorded, and whether any has been.
func (s State) Size() (size int, seen bool) { return s.m.Size, s.m.Seen }

// Running returns the units that were up at the last evaluation.
func (s State) Running() int { return s.m.Running }

// Evaluated returns the time of the last decision, or zero.
func (s State) Evaluated() time.Time { return s.m.Evaluated }

// Override returns the override in force at now, or nil.
func (s State) Override(now time.Time) *Override {
	if o := s.m.Override; o != nil && now.Before(o.Until) {
		return o
	}
	return nil
}

// WithOverride replaces the override. Nil lifts it.
func (s State) WithOverride(o *Override) State {
	s.m.Override = o
	return s
}

// Resized records a change of size that took effect at the given time. The first
// size ever seen does not count as a resize.
func (s State) Resized(size int, at time.Time) State {
	if s.m.Seen && size != s.m.Size {
		s.m.Sizes = s.m.Sizes.with(s.m.Size, at)
		s.m.LastResize = at
		if size > s.m.Size {
			s.m.LastScaleOut = at
		}
	}
	if s.m.Override.endsAt(size) {
		s.m.Override = nil
	}
	s.m.Size, s.m.Seen = size, true
	return s
}

// OnlyAlarms forgets everything else, for a group that was pointed at another resource.
func (s State) OnlyAlarms() State { return State{memory{Alarms: s.m.Alarms}} }

// rule returns a rule's memory. A rule that has never run counts as having abstained.
func (s State) rule(name string) ruleMemory {
	for i := range s.m.Rules {
		if s.m.Rules[i].Name == name {
			return s.m.Rules[i]
		}
	}
	return ruleMemory{Name: name, Abstained: true}
}

// observed records what the resource reports, and drops the history that g does not need.
func (s State) observed(g *Group, o Observation, now time.Time) State {
	s = s.Resized(o.Size, now)
	m := &s.m
	if o.Running != m.Running && !m.Evaluated.IsZero() {
		// A count that is replaced in the instant in which it was recorded is not kept.
		if n := len(m.Runnings); n == 0 || instantOf(now).sub(m.Runnings[n-1].Until) > 0 {
			m.Runnings = m.Runnings.with(m.Running, now)
		}
	}
	m.Running, m.ShortSince = o.Running, shortSince(m.ShortSince, o, now)
	sizes, runnings := g.lookback(o, now)
	m.Sizes = m.Sizes.trimmed(now, sizes)
	m.Runnings = m.Runnings.trimmed(now, runnings)
	m.LastResize = earlier(m.LastResize, now)
	m.LastScaleOut = earlier(m.LastScaleOut, now)
	m.Override = s.Override(now)
	m.Alarms = prunedAlarms(m.Alarms, g, now)
	return s
}

// lookback returns how far back any rule or limit can look at sizes and at running counts.
func (g *Group) lookback(o Observation, now time.Time) (sizes, runnings time.Duration) {
	sizes = g.Warmup // Any group's shortfall may be watched.
	for _, limit := range [...]*RateLimit{g.MaxScaleOut, g.MaxScaleIn} {
		if limit != nil {
			sizes = max(sizes, limit.Per)
		}
	}
	for i := range g.Rules {
		switch r := &g.Rules[i]; {
		case r.Alarm != nil:
			sizes = max(sizes, r.Alarm.Cooldown)
		case r.Metric.Target > 0 || r.Metric.OverloadBudget > 0:
			back := r.Metric.MaxAge + max(r.Metric.Period, o.Readings[r.Name].Period)
			sizes, runnings = max(sizes, back+g.Warmup), max(runnings, back)
		case r.Metric.Queue != nil:
			// The next reading is no older than this one.
			back := min(now.Sub(o.Readings[r.Name].Time), r.Metric.MaxAge) + time.Second
			sizes, runnings = max(sizes, back+g.Warmup), max(runnings, back)
		}
	}
	return sizes, runnings
}
