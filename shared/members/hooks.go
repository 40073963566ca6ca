package members

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

const (
	// callAgainAfter is the wait after a call that failed. One with no answer is repeated
	// after unansweredFor, since the process that sent it may have died.
	callAgainAfter = 10 * time.Second
	unansweredFor  = 30 * time.Second
	// shortestCall is the time that a call gets when the hook's own is nearly up.
	shortestCall = 10 * time.Second
	// maxCalls bounds one plan.
	maxCalls = 100
)

// An Activity is a member's answer to the busy check.
type Activity int

// The answers.
const (
	Silent Activity = iota
	Idle
	Busy
)

// A HookName is a hook's key in the policy.
type HookName string

// The hooks.
const (
	AfterCreate  HookName = "after_create"
	BeforeDelete HookName = "before_delete"
)

// A Call is one try of a hook. It is sent beside any order, and nothing waits for it. Its JSON is what the hook receives.
type Call struct {
	// ID is the same for every try.
	ID     string   `json:"id"`
	Hook   HookName `json:"hook"`
	Group  string   `json:"group"`
	Member Subject  `json:"member"`
	// Reason says why the member is leaving.
	Reason  string        `json:"reason,omitempty"`
	Timeout time.Duration `json:"-"`
}

// A Subject is the member that a call is about.
type Subject struct {
	ID              string     `json:"id"`
	Name            string     `json:"name"`
	Slot            *int       `json:"slot,omitempty"`
	Zone            string     `json:"zone,omitempty"`
	Address         netip.Addr `json:"address,omitzero"`
	FloatingAddress netip.Addr `json:"floating_address,omitzero"`
}

// An Answer is what came of a call. It is stored until a plan takes it up.
type Answer struct {
	Call string `json:"call"`
	// Failure is empty for a success.
	Failure string `json:"failure,omitempty"`
}

// calling is a hook that has begun, and has not ended.
type calling struct {
	Hook  HookName  `json:"hook"`
	Began time.Time `json:"began"`
	Sent  time.Time `json:"sent,omitzero"`
	// Failure is that of the last try to fail. Answered says that it is the last one sent.
	Failure  string `json:"failure,omitempty"`
	Answered bool   `json:"answered,omitempty"`
}

func (m *member) callID() string {
	sum := sha256.Sum256(fmt.Append(nil, m.ID, m.note.Call.Hook, m.note.Call.Began.UnixNano()))
	return fmt.Sprintf("%x", sum[:16])
}

func (h Hooks) named(name HookName) *Hook {
	if name == AfterCreate {
		return h.AfterCreate
	}
	return h.BeforeDelete
}

// applyAnswers ends the member's hook if it has succeeded, or its time is up. Time alone ends
// none: a call must have been tried since, or a long restart would cost a hook its turn.
func (v *assessment) applyAnswers(m *member, answers []Answer) {
	n := &m.note
	n.Unannounced = n.Unannounced && v.spec.Hooks.AfterCreate != nil && n.Leaving == ""
	c, hook := &n.Call, v.spec.Hooks.named(n.Call.Hook)
	if c.Hook == "" || hook == nil || c.Hook == AfterCreate && !n.Unannounced {
		*c = calling{}
		return
	}
	var refused bool
	for _, a := range answers {
		if a.Call == m.callID() && a.Failure == "" {
			v.endHook(m, "succeeded")
			return
		} else if a.Call == m.callID() {
			c.Failure, c.Answered, refused = a.Failure, true, true
		}
	}
	deadline := c.Began.Add(hook.Timeout)
	if !c.Answered && !c.Sent.Before(deadline) && passed(c.Sent, unansweredFor, v.now) {
		c.Failure, refused = "it was not answered", true
	}
	switch {
	case !refused || v.now.Before(deadline):
	case !hook.Required:
		v.endHook(m, "failed, and the member goes on without it: "+c.Failure)
	case c.Hook == AfterCreate:
		n.Rejected = c.Failure
		v.endHook(m, "failed: "+c.Failure)
	}
}

func (v *assessment) endHook(m *member, how string) {
	n := &m.note
	v.mem.Did("hook", m.label(), string(n.Call.Hook)+" "+how)
	n.Unannounced, n.Dismissed, n.Call = false, n.Call.Hook == BeforeDelete, calling{}
}

// overdueHooks says which leaving members are held up by a hook that has failed, or is empty.
func (v *assessment) overdueHooks() string {
	held := v.where(func(m *member) bool {
		c := m.note.Call
		return c.Hook == BeforeDelete && c.Failure != "" && passed(c.Began, v.spec.Hooks.BeforeDelete.Timeout, v.now)
	})
	if len(held) == 0 {
		return ""
	}
	return fmt.Sprintf("%s%s is not deleted until its before_delete hook succeeds: %s", held[0].label(), andMore(len(held)), held[0].note.Call.Failure)
}

// call tries a hook, if a try is due.
func (p *planner) call(m *member, name HookName) {
	c, hook := &m.note.Call, p.spec.Hooks.named(name)
	if c.Hook != name {
		*c = calling{Hook: name, Began: p.now}
	}
	if m.waits = "its " + string(name) + " hook"; c.Failure != "" {
		m.waits += ", which last failed: " + c.Failure
	}
	wait := unansweredFor
	if c.Answered {
		wait = callAgainAfter
	}
	if !c.Sent.IsZero() && !passed(c.Sent, wait, p.now) || len(p.Calls) == maxCalls {
		return
	}
	left := c.Began.Add(hook.Timeout).Sub(p.now)
	if left <= 0 && hook.Required && name == BeforeDelete {
		left = hook.Timeout
	}
	c.Sent, c.Answered = p.now, false
	p.Calls = append(p.Calls, Call{
		ID: m.callID(), Hook: name, Group: p.spec.Name, Reason: m.note.Leaving, Timeout: min(max(left, shortestCall), hook.Timeout),
		Member: Subject{ID: m.ID, Name: m.Name, Slot: m.Slot, Zone: m.Zone, Address: m.Address, FloatingAddress: p.floatingAddress(m.Slot)},
	})
}

// announce calls the hook of each new member that has come up.
func (p *planner) announce() {
	for _, m := range p.members {
		if m.note.Unannounced && m.state != leaving && m.Up() {
			p.call(m, AfterCreate)
		}
	}
}

// needsBeforeDelete reports whether a leaving member's hook is still to succeed. One that is down can be told only through a URL.
func (v *assessment) needsBeforeDelete(m *member) bool {
	hook, n := v.spec.Hooks.BeforeDelete, m.note
	return hook != nil && n.Ran && !n.Dismissed && !n.Released && n.Deleted.IsZero() && n.Stopping.IsZero() &&
		(hook.Remote || m.Up() && m.Host != HostDown)
}

// callBeforeDelete calls a leaving member's hook, and reports whether that is over.
func (p *planner) callBeforeDelete(m *member) bool {
	if !p.needsBeforeDelete(m) {
		m.note.Call = calling{}
		return true
	}
	p.call(m, BeforeDelete)
	return false
}

// DueForBusyCheck returns the members that are to be asked whether they are busy.
func (v *Inventory) DueForBusyCheck() []Member {
	if v.spec.Hooks.BusyWait == nil || v.spec.Shadow {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.Members), func(m Member) bool { return !m.Up() || among(v.refused, m.ID) })
}

// busy reports whether the member may be in the middle of a job. Silence says so only of one that is otherwise well.
func (v *assessment) busy(m *member) bool {
	answer := v.Activity[m.ID]
	return v.spec.Hooks.BusyWait != nil && m.Up() && (answer == Busy || answer == Silent && m.note.Served && m.note.Failing.IsZero())
}

// idle reports whether a leaving member has finished its work, or has had all the time that it gets.
func (p *planner) idle(m *member) bool {
	if m.note.committed() || !p.busy(m) {
		return true
	}
	start(&m.note.Busy, p.now)
	until := m.note.Busy.Add(*p.spec.Hooks.BusyWait)
	if p.now.Before(until) {
		m.waits = "its work to end, until " + clock(until)
		return false
	}
	p.act("interrupt", m.label(), "it is still busy, and its time is up")
	return true
}
