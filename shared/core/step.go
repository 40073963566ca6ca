// Package core is the engine's state machine. It holds a group's record, and Step, which
// takes one version of it to the next. The record's methods make the smaller changes, to the
// caller's own copy. Nothing here has a clock, a lock or I/O: it returns what to store and what to send.
package core

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// ErrOutdated means that the group must be observed again.
var ErrOutdated = errors.New("the size or the order changed during the observation")

// Inputs are everything that one evaluation depends on, beside the record.
type Inputs struct {
	Group *Group
	Now   time.Time
	// ID is new for each step. It names the result, and any order.
	ID string
	*Observed
}

// Observed is what was read from the cloud.
type Observed struct {
	// Began is when the reads began. Epoch and State are the record's at that time.
	Began time.Time
	Epoch int
	State policy.State
	// Outdated says that the reads were made on a record that has since been replaced.
	Outdated bool

	Resource cloud.Observation
	// Err is the resource's. Without the resource nothing is decided.
	Err      error
	Readings map[string]policy.Reading
	// Askable says that the cloud can be asked about alarms. Answers are what it said, as of Asked.
	Askable bool
	Asked   time.Time
	Answers []Answer
	// Problems are the failures of all the reads, in words.
	Problems []string
}

// Key returns the resolved key of g's resource.
func (o *Observed) Key(g *Group) string { return cmp.Or(o.Resource.Key, g.Resource.Key) }

// Effects are what follows from a step. The entries are stored together with the
// new record, and only then is the order sent.
type Effects struct {
	Result  Entry
	Entries []Entry
	Order   *cloud.Order
	// Calls are those of hooks, which are sent beside the order.
	Calls []members.Call
	// Prune says that it is time to delete expired history.
	Prune bool
	// Emptied says that a group which is being deleted has no members left, so that Retire may follow.
	Emptied bool
}

// A step is one call of Step, which works on its own copy of the record.
type step struct {
	Record
	in Inputs
	Effects
}

// Step returns the next version of a record: up to date with what was observed, and with a decision. It leaves r as it is.
// Its error is ErrOutdated, ErrSuperseded or ErrLive, and then nothing is to be stored.
func Step(r *Record, in Inputs) (*Record, *Effects, error) {
	if err := r.GivesWay(in.Group, in.Now); err != nil {
		return nil, nil, err
	}
	if in.Outdated || r.Epoch != in.Epoch || in.Err == nil && !r.Linked(in.Group, in.Key(in.Group)) {
		return nil, nil, ErrOutdated
	}
	s := &step{Record: *r, in: in}
	s.evaluatedBy(in.Group, in.Now)
	s.State = in.withAnswers(s.State)
	s.Prune, s.Entries = s.pruneDue(in.Group.Keep, in.Now), r.silence(in.Group, in.ID, in.Now)
	foreign := in.Resource.Foreign
	s.TakeOver = s.TakeOver && (in.Err != nil || foreign != "")

	s.Result = in.Group.NewEntry(in.ID, Held, in.Now)
	s.Result.Draining = in.Resource.Draining
	s.Result.Degraded, s.Result.AtMax = s.degraded(in.Now)
	for _, problem := range in.Problems {
		s.Result.AddError(problem)
	}
	if in.Err != nil {
		s.Result.Outcome = Failed
	} else if s.CopyOf != "" {
		s.fail(Failed, fmt.Sprintf("this store is a copy of store %s, so nothing is changed; once that one is out of use, run \"bellows take-over\"", s.CopyOf))
	} else if foreign != "" && !s.TakeOver {
		s.fail(Failed, fmt.Sprintf("its servers belong to a Bellows with another store (%s; this one is %s), so nothing is changed; "+
			"if that one is gone for good, run \"bellows take-over\" for this group", foreign, s.Store))
	} else if s.Result.Detail = s.reasonToWait(); s.Result.Detail != "" {
		s.Result.Outcome = Waiting
	} else if in.Group.Ending != "" {
		s.end()
	} else {
		s.decide(r.Checked)
	}
	s.trackProgress()

	if s.Order == nil {
		s.Entries = append(s.Entries, s.note(s.Result)...)
	}
	s.Latest = new(s.Result.WithoutInputs())
	return &s.Record, &s.Effects, nil
}

func (s *step) fail(outcome Outcome, why string) {
	s.Result.Outcome = outcome
	s.Result.AddError(why)
}

// reasonToWait ends the pending order if it can, and says why nothing may be decided yet.
func (s *step) reasonToWait() string {
	o := s.in.Resource
	if o.Busy != "" {
		return Clip(o.Busy)
	}
	if s.Pending != nil && !s.settleOrder() {
		s.Result.AddError(s.Pending.Failure)
		return fmt.Sprintf("the order for %d is in flight", s.Pending.Size)
	}
	size, seen := s.State.Size()
	if !s.plansMembers() && seen && o.Size != size && s.leaseRuns(s.Settled) {
		return fmt.Sprintf("the cloud reports %d where %d is expected, which may be a stale read", o.Size, size)
	}
	return ""
}

// decide runs the policy, and commits to what follows from its decision.
func (s *step) decide(lastChecked time.Time) {
	g, o, now := s.in.Group, s.in.Resource, s.in.Now
	override := s.State.Override(now)
	paused := override != nil && override.Pin == nil
	observation := policy.Observation{
		Size: s.presentSize(paused), Running: o.Running, Grain: o.Grain, Lowest: o.Lowest, Highest: o.Highest, Readings: s.in.Readings,
	}
	state, unconfirmed := s.in.confirmedOnly(s.State)
	observation.NoScaleIn = cmp.Or(Clip(o.NoScaleIn), unconfirmedAlarm(state, g))
	if s.Undos.fight(now) != "" {
		observation.NoScaleIn = cmp.Or(observation.NoScaleIn, "something else keeps undoing its resizes")
	}

	decision, next := policy.Decide(g.Policy, state, observation, now)
	for _, name := range unconfirmed {
		next = next.WithAlarmOf(s.State, name)
	}
	s.State = next
	s.Result.Decision = &decision
	s.Result.Inputs = &DecisionInputs{Policy: g.Fingerprint, State: state.WithoutModels(), Observation: observation}
	if p := g.Policy; o.Grain > 1 && p.Max-p.Max%o.Grain < p.Min {
		s.Result.AddError(fmt.Sprintf("the size moves in multiples of %d, and none lies between min %d and max %d", o.Grain, p.Min, p.Max))
	}
	s.review(decision, paused)
	s.Result.Degraded, s.Result.AtMax = s.degraded(now)

	switch {
	case decision.Shadow:
		s.Result.Outcome, s.Shadow = Shadowed, s.Shadow.with(decision, lastChecked)
		if g.HasMembers {
			s.Report = o.Inventory.Watched()
		}
	case s.plansMembers():
		s.planMembers(decision, paused)
	case decision.To != decision.From || o.Drift != "" && !paused:
		s.orderSize(decision)
	default:
		s.Result.AddError(o.Blocked)
	}
	s.Retry = s.Retry && s.plansMembers()
}

// presentSize returns the size to decide from, and enters any change to it that no decision made.
func (s *step) presentSize(paused bool) int {
	o := s.in.Resource
	switch size, seen := s.State.Size(); {
	case !seen:
		s.Epoch++
	case s.plansMembers():
		return s.sizeOfMembers(size)
	case o.Size != size:
		s.enterChange(Outside, Change{From: size, To: o.Size}, "")
		if !paused {
			s.Undos.outside(Change{From: size, To: o.Size}, s.in.Now)
		}
	}
	return o.Size
}

// enterChange dates the change just before the decision, so that the history has them in order.
func (s *step) enterChange(outcome Outcome, change Change, reason string) {
	entry := s.in.Group.NewEntry(deriveID(s.in.ID), outcome, s.in.Now.Add(-time.Microsecond))
	entry.Change, entry.Detail = &change, Clip(reason)
	s.Entries = append(s.Entries, entry)
	s.Epoch++
}

// StoreAlarms stores the levels of alarms that arrived at the given time.
func (r *Record) StoreAlarms(alarms []event.Alarm, arrival time.Time) error {
	err := ErrUnchanged
	for _, a := range alarms {
		if next, news := r.State.WithAlarmEvent(a.Name, a.Level(), arrival); news {
			r.State, err = next, nil
		}
	}
	return err
}

// An Answer is what the cloud said of an alarm: nil if it does not know it, or cannot be asked.
type Answer struct {
	Name string
	*cloud.AlarmAnswer
}

// withAnswers returns state with the cloud's answers entered. An answer does not
// confirm an event that came after the reads began, whatever the clocks say.
func (in Inputs) withAnswers(state policy.State) policy.State {
	for _, a := range in.Answers {
		switch {
		case !in.Askable:
			state = state.WithAlarmVerified(a.Name, state.UnverifiedAt(a.Name))
		case in.hasLaterEvent(state, a.Name):
		case a.AlarmAnswer == nil:
			state = state.WithAlarmVerified(a.Name, in.Asked)
		default:
			state = state.WithAlarmAnswer(a.Name, a.Levels, in.Asked)
		}
	}
	return state
}

// hasLaterEvent reports whether an unverified event of the alarm came after the reads began.
func (in Inputs) hasLaterEvent(state policy.State, name string) bool {
	unverified := state.UnverifiedAt(name)
	return in.Askable && !unverified.IsZero() && !unverified.Equal(in.State.UnverifiedAt(name))
}

// confirmedOnly sets aside the events that came after the reads began, and returns their
// alarms' names. Acting on those could repeat a step, and waiting for them would
// starve a group under a stream of events. Each has an evaluation of its own coming.
func (in Inputs) confirmedOnly(state policy.State) (policy.State, []string) {
	var late []string
	for _, name := range in.Group.Alarms {
		if in.hasLaterEvent(state, name) {
			state = state.WithAlarmOf(in.withAnswers(in.State), name)
			late = append(late, name)
		}
	}
	return state, late
}

// unconfirmedAlarm says why the group must not shrink, if the cloud failed to confirm an event
// that may be a late one. Such an event may still add units, which is the safer mistake.
func unconfirmedAlarm(state policy.State, g *Group) string {
	for _, name := range g.Alarms {
		if !state.UnverifiedAt(name).IsZero() {
			return fmt.Sprintf("the last event of alarm %s could not be confirmed", name)
		}
	}
	return ""
}
