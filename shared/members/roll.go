package members

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/redact"
)

const outOfDate = "its template is out of date"

// A Version is a template that has worked. It may hold secrets.
type Version struct {
	Template   string          `json:"template"`
	Definition json.RawMessage `json:"definition"`
	// Slots says that it is one for members with slots.
	Slots bool `json:"slots,omitempty"`
}

// progress is how far the roll to the policy's template has come.
type progress struct {
	Since time.Time `json:"since,omitzero"`
	// Steady is since when the new members have served without a fault. Proven says that this has lasted for the canary's time.
	Steady time.Time `json:"steady,omitzero"`
	Proven bool      `json:"proven,omitempty"`
	// Opened says that an old member has gone ahead of its replacement.
	Opened bool `json:"opened,omitempty"`
	// Paused holds the roll, with the Extra members that it then had beyond the size.
	Paused bool `json:"paused,omitempty"`
	Extra  *int `json:"extra,omitempty"`
	// Back says that members are to have the template that worked, and not the policy's.
	Back bool `json:"back,omitempty"`
	// OldFails says that the template that worked no longer does.
	OldFails bool `json:"old_fails,omitempty"`
	// Refusal is the cloud's answer to a create from the policy's template, until a plan has seen it.
	Refusal string `json:"refusal,omitempty"`
}

// Fallback returns the last template that worked, if members may be made from it in place of the policy's.
func (m *Memory) Fallback(s Spec) (Version, bool) {
	return m.Worked, s.Roll.Batch > 0 && m.Worked.Template != "" && m.Worked.Template != s.Template && m.Worked.Slots == s.Slots.On
}

// target is the template that members should have.
func (v *assessment) target() string {
	if v.mem.Roll.Back {
		return v.mem.Worked.Template
	}
	return v.spec.Template
}

// outdated reports whether the member differs from what a roll would create.
// An adopted one does so only once the template has changed.
func (v *assessment) outdated(m *member) bool {
	if m.adopted() {
		return !m.missing() && m.note.AdoptedAt != v.spec.Template && !v.mem.Roll.Back
	}
	strayed := len(v.spec.Zones) > 0 && m.Zone != "" && !slices.Contains(v.spec.Zones, m.Zone)
	return !m.missing() && (m.Template != v.target() || strayed)
}

// rollable reports whether a roll has yet to replace the member.
func (v *assessment) rollable(m *member) bool {
	return m.counts() && v.outdated(m) && m.Protection == ""
}

// fresh reports whether the member was made from the policy's template.
func (v *assessment) fresh(m *member) bool {
	return m.Template == v.spec.Template && !m.adopted() && (m.counts() || m.state == failed)
}

// trying reports whether a failure of the policy's template would be that of a roll.
func (v *assessment) trying() bool {
	_, other := v.mem.Fallback(v.spec)
	return v.spec.Roll.Batch > 0 && !v.mem.Roll.Back && v.mem.RollStopped == "" && (other || slices.ContainsFunc(v.members, v.rollable))
}

func (v *assessment) onTrial(m *member) bool {
	_, other := v.mem.Fallback(v.spec)
	return other && m.Template == v.spec.Template
}

// trusted reports whether the target has shown that it works.
func (v *assessment) trusted() bool {
	return v.mem.Roll.Proven || v.mem.Worked.Template == v.target()
}

func (v *assessment) stopped() bool { return v.mem.RollStopped != "" && !v.mem.Roll.Back }

// failRoll stops the roll, if there is one, and sends it back if it can.
func (v *assessment) failRoll(why string) {
	if !v.trying() {
		return
	}
	v.mem.RollStopped = why
	if _, other := v.mem.Fallback(v.spec); other {
		// The wait was earned by a template that is no longer used.
		v.mem.Backoff, v.mem.Roll = backoff{}, progress{Since: v.mem.Roll.Since, Back: v.spec.Roll.GoBack}
	}
}

// followRoll times the canary, and notes the policy's template as one that works once it has replaced the others.
func (v *assessment) followRoll() {
	r := &v.mem.Roll
	if why := cmp.Or(r.Refusal, v.Unusable); why != "" {
		r.Refusal = ""
		v.failRoll("the cloud refuses its template: " + redact.Printable(why))
	}
	fresh := v.where(v.fresh)
	works := slices.ContainsFunc(fresh, func(m *member) bool { return m.state == serving })
	if start(&r.Steady, v.now); !works || r.Proven || slices.ContainsFunc(fresh, func(m *member) bool { return m.why != "" }) {
		r.Steady = time.Time{}
	}
	r.Proven = r.Proven || passed(r.Steady, v.spec.Roll.Canary, v.now)

	_, other := v.mem.Fallback(v.spec)
	unfinished := v.behind() > 0 || other && (!r.Proven || slices.ContainsFunc(fresh, func(m *member) bool { return !m.note.Served }))
	if r.Back || v.mem.RollStopped != "" || !works || v.spec.Roll.Batch > 0 && unfinished {
		return
	}
	if v.mem.Worked.Template != v.spec.Template {
		v.mem.Before = v.mem.Worked
	}
	if *r, v.mem.Worked = (progress{}), (Version{v.spec.Template, v.spec.Definition, v.spec.Slots.On}); v.spec.Definition == nil {
		v.mem.Worked, v.mem.Before = Version{}, Version{}
	}
}

// behind counts the outdated members that a roll is to replace, or has not finished deleting.
func (v *assessment) behind() int {
	return len(v.where(func(m *member) bool {
		return v.rollable(m) || m.state == leaving && m.note.Leaving == outOfDate && !m.missing() && m.Protection == ""
	}))
}

// steerRoll enters an operator's request.
func (v *assessment) steerRoll(verb Verb) {
	mem := &v.mem
	switch verb {
	case PauseRoll:
		mem.Roll.Paused = true
	case ResumeRoll:
		mem.Roll.Paused, mem.Roll.Extra = false, nil
	case RetryRoll:
		mem.Roll, mem.RollStopped, mem.Backoff = progress{}, "", backoff{}
		clear(mem.FailedZones)
	case RollBack:
		if mem.Worked.Template == v.spec.Template && mem.Before.Template != "" {
			mem.Worked, mem.Before = mem.Before, Version{}
		}
		if _, other := mem.Fallback(v.spec); other {
			mem.Roll, mem.Backoff = progress{Back: true}, backoff{}
		}
	}
}

// refuseRoll returns an error if the verb means nothing just now. The report may be behind requests that are waiting.
func (m *Memory) refuseRoll(verb Verb, roll *Roll, behind bool) error {
	earlier := m.Worked
	if earlier.Template == m.Template {
		earlier = m.Before
	}
	switch {
	case !m.Rolls:
		return errors.New(`the group has no "roll" in its policy`)
	case verb == RollBack && earlier.Template == "":
		return errors.New("no earlier template that worked is known; put the one that you want in the policy")
	case verb == RollBack || behind:
	case roll == nil:
		return errors.New("no roll is under way")
	case verb == ResumeRoll && roll.State != RollPaused,
		verb == PauseRoll && (roll.State == RollStopped || roll.State == RolledBack),
		verb == RetryRoll && (roll.State == Rolling || roll.State == RollCanary):
		return fmt.Errorf("the roll's state is %s", roll.State)
	}
	return nil
}

// step is the most members that a roll replaces at a time.
func (v *assessment) step() int {
	if v.spec.Slots.On || v.spec.Roll.Canary > 0 && !v.trusted() {
		return min(v.spec.Roll.Batch, 1)
	}
	return v.spec.Roll.Batch
}

func (p *planner) rolling() bool { return p.surge() > 0 }

// surge is the number of servers that a roll may have beyond the size.
func (p *planner) surge() int {
	if p.stopped() || p.size == 0 {
		return 0
	}
	n := min(p.step(), len(p.where(p.rollable)))
	if r := &p.mem.Roll; r.Paused {
		r.Extra = cmp.Or(r.Extra, new(max(0, -p.lack())))
		n = min(n, *r.Extra)
	}
	return n
}

// extra is the surge that scale-in leaves alone. Until the template is trusted, only new members may make it up.
func (p *planner) extra() int {
	if p.trusted() {
		return p.surge()
	}
	return min(p.surge(), len(p.where(p.fresh)))
}

// settled reports whether every member serves, or is past needing to.
func (p *planner) settled() bool {
	unsettled := func(m *member) bool {
		return m.state != serving && m.state != aside && m.Protection == "" && (m.state != leaving || m.note.Deleted.IsZero())
	}
	return p.awaiting() == 0 && !p.inOutage() && !p.Pools.Unreadable && !slices.ContainsFunc(p.members, unsettled)
}

// readyToRoll reports whether a roll may take its next step, which it does only from a healthy group.
func (p *planner) readyToRoll() bool {
	return p.rolling() && !p.mem.Roll.Paused && p.settled() && (p.trusted() || !slices.ContainsFunc(p.members, p.fresh))
}

// templateToCreate returns the one for growth and healing: the last that worked, until the policy's
// has. Trials is the number of servers that this plan has already ordered from the policy's.
func (p *planner) templateToCreate(trials int) string {
	old, other := p.mem.Fallback(p.spec)
	r := p.mem.Roll
	switch {
	case !other:
	case r.Back || r.Paused || p.stopped():
		return old.Template
	case r.Proven || r.OldFails:
	case r.Opened && trials+len(p.where(p.fresh))+p.awaiting() < p.step():
		// The roll has made this room for its first step.
	case slices.ContainsFunc(p.members, func(m *member) bool { return m.state == serving && m.Template == old.Template }):
		return old.Template
	}
	return p.spec.Template
}

// removeOutdated ends a step of a roll, once all of its new servers serve.
func (p *planner) removeOutdated() {
	unproven := func(m *member) bool {
		return m.counts() && m.state != serving && !p.outdated(m) && m.Protection == ""
	}
	if p.rolling() && !p.mem.Roll.Paused && p.trusted() && !slices.ContainsFunc(p.members, unproven) {
		p.removeOld(len(p.where((*member).counts)) - p.size)
	}
}

func (p *planner) removeOld(n int) (removed []*member) {
	for range n {
		if m, _ := p.leastNeeded(p.where(p.rollable)); m != nil {
			p.remove(m, outOfDate)
			removed = append(removed, m)
		}
	}
	return removed
}

// rollLacksRoom reports whether a roll that may delete first has found no room for a new server.
func (p *planner) rollLacksRoom() bool {
	return p.spec.Roll.DeleteFirst && p.mem.Backoff.NeedsRoom && p.lack() == 0 && p.rolling()
}

// makeRoomToRoll deletes a step's old servers ahead of its new ones.
func (p *planner) makeRoomToRoll() {
	if p.rollLacksRoom() && p.readyToRoll() {
		for _, m := range p.removeOld(p.surge()) {
			m.note.Ahead = true
		}
		p.mem.Backoff, p.mem.Roll.Opened = backoff{}, true
	}
}

// rollState is empty if there is no roll to speak of.
func (p *planner) rollState() RollState {
	_, other := p.mem.Fallback(p.spec)
	switch r := p.mem.Roll; {
	case p.spec.Roll.Batch == 0 || p.ending != "":
		return ""
	case p.stopped():
		return RollStopped
	case r.Back && p.behind() == 0:
		return RolledBack
	case p.behind() == 0 && (!other || p.size == 0):
		return ""
	case r.Paused:
		return RollPaused
	case r.Back:
		return RollingBack
	case p.spec.Roll.Canary > 0 && !p.trusted():
		return RollCanary
	}
	return Rolling
}

// describeRoll returns nil if there is none.
func (p *planner) describeRoll() *Roll {
	r, state := &p.mem.Roll, p.rollState()
	if state == "" {
		r.Since = time.Time{}
		return nil
	}
	start(&r.Since, p.now)
	view := &Roll{State: state, Template: p.target(), Total: p.size, Since: r.Since, Failure: p.mem.RollStopped}
	view.Updated = min(p.size, len(p.where(func(m *member) bool { return m.state == serving && !p.outdated(m) })))
	waiting := p.where(func(m *member) bool { return m.state != aside && m.Protection == "" && m.waits != "" })
	switch {
	case state == RollStopped || state == RolledBack:
	case state == RollPaused:
		view.WaitsFor = "an operator to resume it"
	case state == RollCanary && !r.Steady.IsZero():
		view.WaitsFor = "the canary to stay healthy until " + clock(r.Steady.Add(p.spec.Roll.Canary))
	case len(waiting) > 0:
		view.WaitsFor = waiting[0].label() + ", which waits for " + waiting[0].waits
	case p.now.Before(p.mem.Backoff.Until):
		view.WaitsFor = "the next try, at " + clock(p.mem.Backoff.Until)
	}
	return view
}

// reportRoll says that the policy's template has failed.
func (p *planner) reportRoll() {
	if p.mem.RollStopped == "" || p.ending != "" {
		return
	}
	meanwhile := ""
	if old, other := p.mem.Fallback(p.spec); p.mem.Roll.Back {
		meanwhile = "the group goes back to template " + old.Template + "; "
	} else if other {
		meanwhile = "new servers get template " + old.Template + "; "
	}
	p.problemf("the roll has stopped, because %s; %schange the template, or run \"bellows roll retry\"", p.mem.RollStopped, meanwhile)
}
