package members

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Goal is the size that the group should reach.
type Goal struct {
	Now  time.Time
	Size int
	// OrderID will be that of the order which carries the work. New members take their names from it.
	OrderID string
	// Paused forbids all work, healing included. Retry ends any back-off.
	Paused, Retry bool
	// Requests are the operators' and Answers the hooks', oldest first. The plan takes up all of them.
	Requests []Request
	Answers  []Answer
	// Ending, if it is set, stands in place of Size.
	Ending Ending
}

// Next is the result of Plan. It must be stored before any of its work is done, or its calls made.
type Next struct {
	Memory Memory
	Work   Work
	Calls  []Call
	// Actions are for the history: what has come of earlier work, and then this work. Repeats are left out.
	Actions []Action
	// Problems are shown as the group's error.
	Problems []string
	// Blocked is set if a back-off or a protected member keeps the group from the goal's size.
	Blocked bool
	Report  Report
}

// An Action is one thing done to one member.
type Action struct {
	// Verb is a word such as "create", "drain" or "delete".
	Verb   string `json:"verb"`
	Member string `json:"member"`
	Reason string `json:"reason"`
}

// A planner is one call of Plan.
type planner struct {
	*assessment
	Next
	size   int
	ending Ending

	// occupants are the members in each slot, and vacant says what each slot without one waits for.
	occupants map[int][]*member
	vacant    map[int]string
	// attempted holds the keys of the changes to parts that are still wanted.
	attempted    map[string]bool
	discarding   bool
	partTroubles []string
	fenceless    []*member
}

// Plan returns the next moves toward the goal, and changes none of its arguments. It
// must not be called while an order is in flight. It backs off by itself, through the memory.
func Plan(v *Inventory, mem Memory, goal Goal) Next {
	if v.spec.Shadow || v.Foreign != "" && !v.owner.TakeOver {
		return Next{Memory: mem}
	}
	if goal.Ending != "" {
		goal.Size, v = 0, v.withoutStrangers(mem)
	}
	p := &planner{
		assessment: v.within(goal.Size).assess(mem, goal), size: goal.Size, ending: goal.Ending,
		vacant: map[int]string{}, attempted: map[string]bool{},
	}
	p.Actions, p.mem.Done = p.mem.Done, nil
	if goal.Retry {
		p.mem.retry()
	}
	if len(p.adopted) < len(v.adopted) {
		p.mem.NoRoom = noRoom{goal.Size, p.now}
	}
	if p.sortIntoSlots(); !goal.Paused {
		sum := sha256.Sum256([]byte(goal.OrderID))
		p.Work.Mark, p.Work.Store = hex.EncodeToString(sum[:3]), p.owner.Store
		p.chooseLeavers()
		p.chooseWork()
	}
	p.report()
	p.describe()
	p.remember()
	return p.Next
}

// chooseLeavers is the order in which members are marked for deletion.
func (p *planner) chooseLeavers() {
	p.followMove()
	switch {
	case p.ending != "":
		p.end()
	case p.inOutage() || p.Pools.Unreadable:
		// Without the pool, neither the members' health nor their traffic is known.
	case p.spec.Slots.On:
		p.removeBroken()
		p.removeReplaced()
		if !p.Parts.Unreadable {
			p.emptySlots()
		}
		p.makeRoom()
		p.makeRoomInPool()
	default:
		p.removeBroken()
		p.removeReplaced()
		p.removeSurplus()
		p.removeOutdated()
		p.makeRoom()
		p.makeRoomToRoll()
		p.makeRoomInPool()
	}
}

// chooseWork is the order of the plan's other steps.
func (p *planner) chooseWork() {
	p.repair()
	if !p.spec.Slots.On {
		p.create()
		p.rebalance()
	} else if !p.Parts.Unreadable {
		p.fillSlots()
	}
	p.announce()
	p.applyRequests()
	if !p.Pools.Unreadable {
		if !p.inOutage() && p.ending != ReleaseAll {
			p.removeOrphanBackends()
		}
		p.join()
	}
	if !p.Pools.Unreadable || p.ending == ReleaseAll {
		p.advanceLeavers()
	}
	if p.Work.Store != "" {
		p.claim()
	}
	if !p.Parts.Unreadable {
		p.tidyParts()
	}
	p.removeLeftovers()
}

func (p *planner) act(verb, member, reason string) {
	p.Actions = append(p.Actions, Action{Verb: verb, Member: member, Reason: reason})
}

func (p *planner) problemf(format string, args ...any) {
	p.Problems = append(p.Problems, fmt.Sprintf(format, args...))
}

// report says what needs a person's eye.
func (p *planner) report() {
	if p.inOutage() {
		p.reportOutage()
	}
	lacking := len(p.where((*member).running)) < p.size
	if lacking && len(p.deadZones) > 0 {
		p.problemf("no server in %s works, as when a host has died; other zones are preferred", strings.Join(p.deadZones, " or "))
	}
	short := lacking || len(deletable(p.in(failed)))+len(deletable(p.in(outgoing))) > 0 || p.rolling()
	switch s := &p.mem.Backoff; {
	case s.Fault == "" || p.rollLacksRoom():
	case !short:
		// The count stays until a new server has served, so that one which boots and then fails still backs off.
		s.Fault, s.NeedsRoom = "", false
	case p.now.Before(s.Until):
		p.problemf("cannot get a working server: %s; next try at %s", s.Fault, clock(s.Until))
	default:
		p.problemf("the last try for a server failed: %s", s.Fault)
	}
	if busy := &p.mem.PoolBusy; len(p.Work.Pool) == 0 {
		*busy = busyPool{}
	} else if passed(busy.Since, poolPatience, p.now) {
		p.problemf("the load balancer has taken no change since %s: %s", clock(busy.Since), busy.Answer)
	}
	if stuck := p.stuckLeftovers(volumeRetry); stuck != "" && p.ending != "" {
		p.problemf("%s", stuck)
	}
	p.reportRoll()
	p.reportSlots()
}

func (p *planner) reportOutage() {
	what := "a large share of the servers failed together"
	if p.widespread() {
		example := p.where(func(m *member) bool { return m.note.Ran && m.why != "" })
		what = fmt.Sprintf("%d of %d servers are failing together", p.failing, p.established)
		if len(example) > 0 {
			what += " (" + example[0].complaint() + ")"
		}
	}
	p.problemf("OUTAGE: %s; nothing is deleted, and nothing created beyond max, until %s if no more fail",
		what, clock(p.mem.Outage.Add(p.spec.Heal.Quiet)))
}

// remember puts what the plan has learnt into the next memory.
func (p *planner) remember() {
	for _, m := range p.members {
		if p.mem.Members[m.ID] = m.note; m.missing() && m.state == leaving && !p.needsBeforeDelete(m) {
			p.noteGone(m.ID, m.note)
		}
	}
	for _, b := range p.Work.Create {
		p.mem.Ordered = append(p.mem.Ordered, awaited{b, p.now})
	}
	p.mem.Ordered = p.mem.Ordered[max(0, len(p.mem.Ordered)-maxOrdered):]
	if !p.Pools.Unreadable {
		p.mem.Pools = p.Pools.inUse()
	}
	if !p.Parts.Unreadable {
		p.mem.PartKinds = p.partKinds()
	}
	p.Actions, p.mem.Done = slices.Concat(p.Actions, p.mem.Done), nil
	p.Memory = p.mem
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05 UTC") }

func andMore(n int) string {
	if n > 1 {
		return fmt.Sprintf(" (and %d more like it)", n-1)
	}
	return ""
}
