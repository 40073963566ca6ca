package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// maxFormerNames bounds the names whose history a record shows.
const maxFormerNames = 16

// A FormerName is a name under which part of a resource's history is stored.
type FormerName struct {
	Name  string    `json:"name"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until"`
}

// An earlyOverride marks an override that was made before the record was linked
// to the resource that its maker's policy names.
type earlyOverride struct {
	// For is that resource's Identity.Key.
	For string `json:"for"`
	// Before is the override that it replaced.
	Before *policy.Override `json:"before,omitempty"`
}

// Holds reports whether the record's contents are the resource's. One of format 1 has no resolved key.
func (r *Record) Holds(g *Group, key string) bool {
	return r.Key == key || r.Key == "" && r.describes(g)
}

// KnownAs returns a copy of the record to hand over, which remembers the name that it had.
func (r Record) KnownAs(name string, now time.Time) *Record {
	if r.Checked.After(now) {
		now = r.Checked
	}
	r.Former = append(slices.Clone(r.Former), FormerName{name, r.Since, now.Add(time.Millisecond)})
	r.Former = r.Former[max(0, len(r.Former)-maxFormerNames):]
	return &r
}

// LeftBy returns what stays with the resource when g is pointed at another.
func (r *Record) LeftBy(g *Group, now time.Time) *Record {
	left := r.KnownAs(g.Policy.Name, now)
	left.Pending, left.Outbox = nil, nil
	if r.overriddenFor(g) {
		left.State = left.State.WithOverride(r.Early.Before)
	}
	return left
}

func (r *Record) overriddenFor(g *Group) bool {
	return r.Early != nil && r.Early.For == g.Resource.Key
}

// MayLink returns an error if g must not make the record that of the resource with the given key.
func (r *Record) MayLink(g *Group, key string, now time.Time) error {
	if g.OneOff && r.live(now) && r.Key != "" && r.Key != key {
		return ErrLive // The same file can mean another resource here, as it does under another default region.
	}
	return r.GivesWay(g, now)
}

// A Taker is a group that wants the resource which another group's record has.
type Taker struct {
	Group *Group
	Key   string
	// Lost says that the taker had the resource, and that a deployment other than its own has since renamed it.
	Lost bool
	// Holder is the group that has the resource, if the taker's policy has it too.
	Holder *Group
}

// ErrSharedResource is wrapped by the error for a resource that another group of the same policy has.
var ErrSharedResource = errors.New("two groups would fight over its size")

// Fence marks the record as moved, after which nothing is decided on it.
func (r *Record) Fence(t Taker, now time.Time) error {
	switch {
	case r.Key != t.Key || !r.Moved.IsZero():
	case t.Holder != nil && r.describes(t.Holder):
		return fmt.Errorf("group %q already has this resource, and %w; put their rules in one", t.Holder.Policy.Name, ErrSharedResource)
	case t.Group.Generation > r.Generation && r.Generation > 0:
		r.Moved = now
	case t.Group.OneOff && r.live(now):
		return ErrLive
	case t.Lost && r.running(now):
		return ErrSuperseded
	default:
		r.Moved = now
	}
	return nil
}

// Link makes g's record that of the resource with the given key. The resource's own record
// is from, or nil if it has no other. The id is for an entry about a rename.
func Link(old Record, from *Record, g *Group, key, id string, at time.Time) (r Record, entries []Entry) {
	// The link is dated before whatever the evaluation enters, so that the history has them in order.
	r, now := old, at.Add(-2*time.Microsecond)
	if !old.Holds(g, key) && old.Moved.IsZero() && old.Pending != nil && old.Pending.Entry != nil {
		entries = append(entries, old.Pending.ended(Lapsed))
	}
	switch {
	case from != nil:
		r = *from
		r.State, r.Since, r.Noted = r.State.WithNewerAlarms(old.State), now, ""
		if old.Resource.Key == "" {
			r.Since = time.Time{} // The name has had no other resource, so what was entered before the link is this one's too.
		}
		if name := r.Former[len(r.Former)-1].Name; name != g.Policy.Name {
			renamed := g.NewEntry(id, Renamed, now)
			renamed.Detail = fmt.Sprintf("it was group %q", name)
			entries = append(entries, renamed)
		}
	case !old.Holds(g, key):
		r = Record{State: old.State.OnlyAlarms(), Since: now}
	}
	if kind := g.Resource.Kind; r.Resource.Kind != "" && r.Resource.Kind != kind {
		// Another kind gives the size another meaning.
		r = Record{State: r.State.OnlyAlarms().WithOverride(r.State.Override(now)), Since: r.Since, Former: r.Former, Epoch: r.Epoch}
	}
	if old.overriddenFor(g) || old.Resource.Key == "" && old.State.Override(now) != nil {
		r.State, r.Refusal = r.State.WithOverride(old.State.Override(now)), nil
	}
	r.Format, r.Policy, r.Replaced, r.Live, r.Checked = old.Format, old.Policy, old.Replaced, old.Live, old.Checked
	r.Pruned, r.Jumps, r.Claim, r.TakeOver = old.Pruned, old.Jumps, old.Claim, old.TakeOver
	if from != nil && old.Checked.IsZero() {
		r.Jumps = from.Jumps.With(from.Checked, at, g.Tick)
	}
	r.Outbox = linkedOutbox(old, from, old.Holds(g, key))
	if old.TakeOver {
		r.CopyOf = ""
	}
	r.Resource, r.Key, r.Moved, r.Early = g.Resource, key, time.Time{}, nil
	if r.Epoch = max(r.Epoch, old.Epoch); from != nil || !old.Holds(g, key) {
		r.Epoch++
	}
	r.evaluatedBy(g, at)
	return r, entries
}

// linkedOutbox keeps every open incident through a link, so that each is closed. What
// a record had when it was fenced has gone to its new name, unless the resource stays after all.
func linkedOutbox(old Record, from *Record, stays bool) Outbox {
	switch {
	case from != nil:
		return from.Outbox.followedBy(old.Outbox.postedAfter(old.Moved))
	case stays:
		return old.Outbox
	}
	return old.Outbox.postedAfter(old.Moved)
}

// MustObserveAgain reports whether an observation that was made on the record, before it was linked, lacked what a linked one is told.
func (r *Record) MustObserveAgain(g *Group) bool {
	return g.HasMembers || !r.describes(g)
}

// Command applies what an operator asked for: an entry whose outcome is Overridden, Resumed or TakenOver.
func (r *Record) Command(g *Group, entry Entry) {
	// The next decision goes in the history even if it repeats the last, since this entry now stands between them.
	r.Noted = ""
	if entry.Outcome == TakenOver {
		r.TakeOver, r.CopyOf = true, ""
		r.Epoch++
		return
	}
	switch {
	case r.Key != "" && r.Linked(g, r.Key):
		r.Early = nil
	case !r.overriddenFor(g):
		r.Early = &earlyOverride{For: g.Resource.Key, Before: r.State.Override(entry.At)}
	}
	r.State, r.Refusal, r.Retry = r.State.WithOverride(entry.Override), nil, true
}
