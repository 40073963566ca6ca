package policy

import (
	"fmt"
	"strings"
	"time"
)

// An Override wins over the policy until it expires. With Pin it is that size,
// and without it is a pause.
type Override struct {
	Pin *int `json:"pin,omitempty"`
	// Side, if it is set, makes the pin a floor or a ceiling. The policy decides on its other side.
	Side Comparison `json:"side,omitempty"`
	// Once makes the pin a resize, which ends as soon as the group has its size.
	Once bool `json:"once,omitempty"`
	// Forced lets a pin lie outside the group's bounds.
	Forced bool      `json:"forced,omitempty"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason,omitempty"`
	// By says who made it.
	By string `json:"by,omitempty"`
}

// ReasonResize is that of a size which an operator has asked for once.
const ReasonResize Reason = "resize"

// Nearest returns the size that a pin allows in place of the given one.
func (o *Override) Nearest(size int) int {
	switch o.Side {
	case AtLeast:
		return max(size, *o.Pin)
	case AtMost:
		return min(size, *o.Pin)
	}
	return *o.Pin
}

// Sizes puts the sizes that a pin allows into words, such as "9" or "at least 9".
func (o *Override) Sizes() string {
	return fmt.Sprint(map[Comparison]string{AtLeast: "at least ", AtMost: "at most "}[o.Side], *o.Pin)
}

// endsAt reports whether o, which may be nil, is a resize to this size.
func (o *Override) endsAt(size int) bool { return o != nil && o.Once && o.Pin != nil && *o.Pin == size }

// override applies a pin or a pause. It is given the policy's ceiling, and returns the one that then holds.
func (e *evaluation) override(d *Decision, o *Override, ceiling int) int {
	g := e.group
	if o.Pin == nil {
		d.overrule(e.size, ReasonPause, o.Reason)
	} else {
		e.pin(d, o)
	}
	switch {
	case o.Pin != nil && o.Side == AtMost:
		// Only the group's min, rounded up to the grain, outranks the pin.
		held := max(*o.Pin, d.To)
		return min(ceiling, max(held, e.upToGrain(min(held, g.Min))))
	case d.To > g.Max:
		return MaxSize
	case o.Pin != nil && o.Side == AtLeast:
		return min(max(ceiling, e.upToGrain(*o.Pin)), g.Max)
	}
	return g.Max
}

func (e *evaluation) pin(d *Decision, o *Override) {
	switch size := o.Nearest(d.To); {
	case o.Once:
		d.overrule(size, ReasonResize, o.Reason)
	case o.Side == "":
		d.overrule(size, ReasonPin, o.Reason)
	case size == d.To:
		return
	default:
		d.overrule(size, ReasonPin, strings.TrimSuffix(o.Sizes()+"; "+o.Reason, "; "))
	}
	if !o.Forced {
		// The bounds may have been edited since the pin was made.
		d.adjust(max(d.To, e.group.Min), Cause{Reason: ReasonMin}, "")
		d.adjust(min(d.To, e.group.Max), Cause{Reason: ReasonMax}, "")
	}
}

// overrule is adjust for a step that is shown even if it leaves the size as it was.
func (d *Decision) overrule(size int, reason Reason, note string) {
	d.Cause = Cause{Reason: reason}
	d.Adjustments = append(d.Adjustments, Adjustment{Cause: d.Cause, From: d.To, To: size, Note: note})
	d.To = size
}

// aimResize makes an operator's resize end at the decided size, which the grain or a limit may have altered.
func (e *evaluation) aimResize(size int) {
	switch o := e.state.m.Override; {
	case o == nil || !o.Once:
	case size == e.size:
		e.state.m.Override = nil
	default:
		aimed := *o
		aimed.Pin, e.state.m.Override = new(size), &aimed
	}
}
