package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// A Steering is one of the things that an operator can ask of a member or a roll.
type Steering struct {
	// Noun and Word make both its command, as in "member replace", and its route, as in "/v1/member/replace".
	Noun, Word string
	Verb       members.Verb
	// Does describes it in one line.
	Does string
}

// The nouns of a Steering.
const (
	OfMember = "member"
	OfRoll   = "roll"
)

// Steerings lists them all.
var Steerings = []Steering{
	{OfMember, "replace", members.Replace, "Create another member, and delete this one"},
	{OfMember, "protect", members.Protect, "Keep a member from being deleted"},
	{OfMember, "unprotect", members.Unprotect, "Lift a member's protection"},
	{OfMember, "drain", members.SetAside, "Take a member out of traffic, and leave it running"},
	{OfMember, "undrain", members.PutBack, "Put a drained member back"},
	{OfMember, "release", members.Release, "Drain a member, and leave it running outside the group"},
	{OfRoll, "pause", members.PauseRoll, "Hold a roll where it is, while scaling and healing go on"},
	{OfRoll, "resume", members.ResumeRoll, "Let a paused roll go on"},
	{OfRoll, "retry", members.RetryRoll, "Try the policy's template again"},
	{OfRoll, "back", members.RollBack, "Return to the last template that worked"},
}

// Route is its path below /v1/.
func (s Steering) Route() string { return s.Noun + "/" + s.Word }

// A SteerRequest is a Steering's arguments.
type SteerRequest struct {
	Group string `json:"group"`
	// Member is a name, an id or a slot's number.
	Member string `json:"member,omitempty"`
	Fenced bool   `json:"fenced,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// A MemberList is a group's members, as its last evaluation left them.
type MemberList struct {
	Group   string         `json:"group"`
	Members []members.View `json:"members"`
	Roll    *members.Roll  `json:"roll,omitempty"`
	Kept    []members.Kept `json:"kept,omitempty"`
	// Requests are those that no evaluation has taken up yet.
	Requests []members.Request `json:"requests,omitempty"`
	// Evaluated is when the group was last evaluated. Warnings say why the list may be wrong, or the group is not well.
	Evaluated time.Time `json:"evaluated,omitzero"`
	Warnings  []string  `json:"warnings,omitempty"`
}

// Members implements Console.
func (l Local) Members(ctx context.Context, name string) (MemberList, error) {
	g, err := l.one(ctx, name)
	if errors.Is(err, engine.ErrUnknownGroup) {
		return l.keptByDeleted(ctx, name, err)
	} else if err != nil {
		return MemberList{}, err
	}
	if c := l.Engine.Config().Group(name); c != nil && !c.Resource.HasMembers && c.Fault == nil {
		return MemberList{}, fmt.Errorf("%w: group %q is of kind %s, whose units the cloud manages", ErrBadRequest, name, g.Resource.Kind)
	}
	r := MemberList{Group: name, Members: append([]members.View{}, g.Members...), Roll: g.Roll, Kept: g.Kept, Requests: g.Requests, Evaluated: g.Evaluated}
	for _, n := range g.Notes() {
		if n.Fault {
			r.Warnings = append(r.Warnings, n.Text)
		}
	}
	return r, nil
}

// keptByDeleted lists what a deleted group has left in the cloud. If that is nothing, the group is just unknown.
func (l Local) keptByDeleted(ctx context.Context, name string, unknown error) (MemberList, error) {
	unused, _ := l.Unused(ctx) // Listing a store takes a right that the caller may lack.
	for _, u := range unused {
		if u.Group == name && len(u.Kept) > 0 {
			warning := "the group is gone, so this is what it had left at its last evaluation"
			return MemberList{Group: name, Members: []members.View{}, Kept: u.Kept, Evaluated: u.Last, Warnings: []string{warning}}, nil
		}
	}
	return MemberList{}, unknown
}

// Steer implements Console.
func (l Local) Steer(ctx context.Context, s Steering, r SteerRequest) (Receipt, error) {
	if (s.Noun == OfMember) != (r.Member != "") || r.Fenced && s.Verb != members.Replace {
		return Receipt{}, fmt.Errorf(`%w: a request about a member needs "member", one about a roll takes none, and only replace takes "fenced"`, ErrBadRequest)
	}
	before, err := l.one(ctx, r.Group)
	if err != nil {
		return Receipt{}, err
	}
	entry, err := l.Engine.Steer(ctx, r.Group, members.Request{Verb: s.Verb, Member: r.Member, Fenced: r.Fenced, Reason: r.Reason})
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{Entry: &entry, Effect: Waiting, Evaluation: l.evaluate(ctx, r.Group)}
	after, err := l.one(ctx, r.Group)
	switch e := receipt.Evaluation; {
	case err != nil || e == nil: // The request is stored, so the caller must not be told that it failed.
		receipt.Detail, receipt.Warning = before.nextTick(), before.WhyUnevaluated()
	case e.Outcome == core.Failed:
		receipt.Effect, receipt.Detail = Blocked, triedAgain+e.Error
	case slices.ContainsFunc(after.Requests, func(q members.Request) bool { return q.Verb == s.Verb }):
		receipt.Detail = "it waits for the next tick, because " + cmp.Or(e.Detail, e.Error, "an evaluation was already under way")
	case s.Noun == OfRoll:
		receipt.Effect, receipt.Detail = Applied, "no roll is under way"
		if after.Roll != nil {
			receipt.Detail = view.Roll(*after.Roll)
		}
	default:
		m, _ := before.Find(r.Member) // The request was accepted, so only a change meanwhile can hide the member.
		receipt.Effect, receipt.Detail = after.progressOf(s.Verb, cmp.Or(m.ID, r.Member), entry.Actions[0].Member)
		if e.Error != "" {
			receipt.Warning = "the evaluation had an error: " + e.Error
		}
	}
	return receipt, nil
}

// progressOf says how far a request about a member has come, once an evaluation has taken it up.
func (g Group) progressOf(verb members.Verb, id, name string) (Effect, string) {
	m, err := g.Find(id)
	if err != nil {
		return Applied, name + " is no longer a member"
	}
	paused := g.Override != nil && g.Override.Pin == nil
	if paused && verb != members.Protect && verb != members.Unprotect {
		return Waiting, "it waits for the group's pause to end"
	}
	detail := name + " is " + string(m.Health)
	if remarks := view.Member(m); remarks != "" {
		detail += " (" + remarks + ")"
	}
	if verb == members.Replace || verb == members.Release {
		return Waiting, detail
	}
	return Applied, detail
}

// Notes describes the roll, and the requests that no evaluation has taken up yet.
func (r MemberList) Notes() (notes []Note) {
	if r.Roll != nil {
		notes = append(notes, Note{Topic: "roll", Text: view.Roll(*r.Roll)})
	}
	for _, q := range r.Requests {
		text := string(q.Verb)
		if q.Member != "" {
			m, _ := (&members.Report{Members: r.Members}).Find(q.Member)
			text += " " + cmp.Or(m.Name, q.Member)
		}
		notes = append(notes, Note{Topic: "request", Text: text + " waits for the next tick"})
	}
	return notes
}
