package admin

import (
	"cmp"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// DefaultStaleAfter is three ticks of a function.
const DefaultStaleAfter = 3 * time.Minute

// A Group is a group's status, with its health.
type Group struct {
	core.Status
	Health Health `json:"health"`
	// Age is the time since the last evaluation, or nil if there has been none.
	Age *float64 `json:"age_seconds"`
	// Effect is that of the override, if there is one.
	Effect Effect `json:"override_effect,omitempty"`
}

// A Health says whether a group needs attention.
type Health string

// The states of health.
const (
	Healthy Health = "ok"
	// Degraded is a group that is evaluated without error, but in which something has been amiss for some minutes.
	Degraded Health = "degraded"
	// Failing is an error in the last evaluation, or a record that cannot be read.
	Failing Health = "failing"
	// Stale is a group that is no longer evaluated.
	Stale Health = "stale"
	// Unseen is a group that has never been evaluated on this store.
	Unseen Health = "unseen"
)

// An Effect says how far an override has come.
type Effect string

// The effects.
const (
	Applied Effect = "applied"
	Waiting Effect = "waiting"
	// Blocked is a pin that is stored, but that the cloud refuses or cannot be asked for, or that the members cannot reach.
	Blocked Effect = "blocked"
	// Shadowed is an override of a group that never writes to its cloud.
	Shadowed Effect = "shadowed"
)

// newGroup works out the health of a status, and the effect of its override.
func newGroup(s core.Status, now time.Time, staleAfter time.Duration) Group {
	g := Group{Status: s, Health: Healthy}
	age := max(now.Sub(s.Evaluated), 0)
	if !s.Evaluated.IsZero() {
		g.Age = new(age.Round(time.Millisecond).Seconds())
	}
	switch {
	case g.Age != nil && age > staleAfter:
		g.Health = Stale
	case s.Error != "":
		g.Health = Failing
	case g.Age == nil:
		g.Health = Unseen
	case s.Degraded != "":
		g.Health = Degraded
	}
	if s.Override != nil {
		g.Effect = g.effect()
	}
	return g
}

func (g Group) effect() Effect {
	pin := g.Override.Pin
	switch {
	case g.shadowed():
		return Shadowed
	case g.Latest == nil: // Even a pause does nothing in a store that nobody reads.
		return Waiting
	case pin == nil:
		return Applied
	case g.Latest.Outcome == core.Failed:
		return Blocked
	case g.Size == nil || g.Ordered != nil && *g.Ordered != *g.Size:
		return Waiting
	case g.Override.Nearest(*g.Size) == *g.Size:
		return g.reached()
	}
	pinned := func(a policy.Adjustment) bool {
		return (a.Reason == policy.ReasonPin || a.Reason == policy.ReasonResize) && a.To == *pin
	}
	switch d := g.Latest.Decision; {
	case d == nil || !slices.ContainsFunc(d.Adjustments, pinned):
		return Waiting
	case g.Latest.Outcome == core.Refused:
		return Blocked
	case d.To == *g.Size: // The grain or the bounds altered it.
		return g.reached()
	}
	return Waiting
}

// reached is the effect of a pin whose size the group has. Where the size is the
// record's own, having it does not mean that the members can follow.
func (g Group) reached() Effect {
	if o := g.Override; g.Latest.Blocked && (o.Side == "" || o.Nearest(*g.Running) != *g.Running) {
		return Blocked
	}
	return Applied
}

// Unreadable reports whether the group's record cannot be read. Its Error then says why.
func (g Group) Unreadable() bool { return g.Latest == nil && g.Error != "" }

// obstacle says what blocks a pin.
func (g Group) obstacle() string {
	return cmp.Or(g.Error, g.Degraded, "a back-off or a protected member keeps the group from its size")
}

// shadowed reports whether the group is in shadow mode. The last decision counts
// for more than the policy at hand, which may not be the deployed one.
func (g Group) shadowed() bool {
	if g.OtherPolicy && g.Latest != nil && g.Latest.Decision != nil {
		return g.Latest.Decision.Shadow
	}
	return g.Mode == policy.Shadow
}

// Ago says when the group was last evaluated.
func (g Group) Ago() string {
	if g.Age == nil {
		return "never"
	}
	return view.Roughly(time.Duration(*g.Age*float64(time.Second))) + " ago"
}

// WhyUnevaluated says why nothing seems to evaluate the group. It is empty if something does.
func (g Group) WhyUnevaluated() string {
	switch {
	case g.Health == Stale:
		return "last evaluated " + g.Ago() + "; check that the server, or the function's schedule, is running"
	case g.Health == Unseen && g.OtherPolicy:
		return "the store knows this group under another resource; check that the policy file is the deployed one"
	case g.Health == Unseen:
		return "never evaluated on this store; check that it is the store that the server or function uses"
	}
	return ""
}

// OverrideText describes the override without its reason, or is empty.
func (g Group) OverrideText(now time.Time) string {
	o := g.Override
	if o == nil {
		return ""
	}
	text := view.Override(*o)
	if !o.Once {
		text += " for " + view.Roughly(o.Until.Sub(now))
	}
	if g.Effect != Applied {
		text += " (" + string(g.Effect) + ")"
	}
	return text
}

// A Note is something to be told about a group. Its text is not escaped for any medium.
type Note struct {
	Topic, Text string
	// Fault marks a note that says why the group is not healthy.
	Fault bool
}

// Notes returns what does not fit a group's row.
func (g Group) Notes() []Note {
	notes := []Note{{"error", g.Error, true}, {string(g.Health), g.WhyUnevaluated(), true}, {string(Degraded), g.Degraded, true}}
	if g.Latest != nil && g.Latest.Outcome == core.Waiting {
		notes = append(notes, Note{Topic: "waiting", Text: g.Latest.Detail})
	}
	if g.Latest != nil {
		notes = append(notes, Note{Topic: "draining", Text: view.Draining(g.Latest.Draining, g.Resource.Kind)})
	}
	if g.Override != nil {
		notes = append(notes, Note{Topic: "override", Text: g.Override.Reason})
	}
	notes = append(notes, MemberList{Members: g.Members, Roll: g.Roll, Requests: g.Requests}.Notes()...)
	if g.Ending != "" {
		notes = append(notes, Note{Topic: "deleting", Text: g.Progress.Waiting})
	}
	if g.Shadow != nil {
		notes = append(notes, Note{Topic: "shadow", Text: view.Shadow(*g.Shadow)})
	}
	if g.OtherPolicy && g.Age != nil && g.Progress != nil {
		notes = append(notes, Note{Topic: "policy", Text: "its last change has not been evaluated yet"})
	} else if g.OtherPolicy && g.Age != nil {
		notes = append(notes, Note{Topic: "policy", Text: "last evaluated under another policy than the one whose bounds and mode are shown"})
	}
	return slices.DeleteFunc(notes, func(n Note) bool { return n.Text == "" })
}
