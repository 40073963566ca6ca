package members

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

func deletable(members []*member) []*member {
	return slices.DeleteFunc(members, func(m *member) bool { return m.Protection != "" })
}

// replaceable returns the members in a state that may be deleted and that no slot holds, so that their replacements can come first.
func (p *planner) replaceable(s state) []*member {
	return slices.DeleteFunc(deletable(p.in(s)), p.slotted)
}

// removeBroken removes the failed members whose places others have taken.
func (p *planner) removeBroken() {
	for _, m := range p.replaceable(failedBuild) {
		p.remove(m, "it "+m.why)
	}
	broken := leastUseful(p.replaceable(failed))
	left, running, proven := len(broken), len(p.where((*member).running)), len(p.in(serving))
	for _, m := range broken {
		// A suspect may be at work, so it stays until another has passed the same check.
		replacements := proven
		if m.dead {
			replacements = running
		}
		if left > p.size-replacements {
			p.remove(m, "it "+m.why)
			left--
		}
	}
}

// removeReplaced removes the outgoing members whose places others have taken, and those that have no traffic to hand over.
func (p *planner) removeReplaced() {
	for _, m := range p.replaceable(aside) {
		if m.note.Replace != "" {
			p.remove(m, m.note.Replace)
		}
	}
	old := p.replaceable(outgoing)
	proven := len(p.where(func(m *member) bool {
		return m.state == serving || m.state == unhealthy && m.note.Served && !p.spec.Heal.Enabled
	}))
	for _, m := range old[:min(len(old), max(0, len(old)+proven-p.size))] {
		p.remove(m, m.note.Replace)
	}
}

// leastUseful sorts failed members: the dead, then those that never served, newest first.
func leastUseful(broken []*member) []*member {
	slices.Reverse(broken)
	slices.SortStableFunc(broken, func(a, b *member) int {
		return cmp.Or(first(a.dead, b.dead), first(!a.note.Served, !b.note.Served))
	})
	return broken
}

// makeRoom deletes before it creates, where there is no room to do it the other way round.
func (p *planner) makeRoom() {
	freeing := func(m *member) bool { return m.state == leaving && m.note.Ran && m.Protection == "" && !m.missing() }
	if p.mem.Backoff.NeedsRoom {
		p.removeEarly(p.lack() - len(p.where(freeing)))
	}
}

// removeEarly removes as many as lack of the members that are to be replaced, ahead of their replacements. It returns how many more are lacking.
func (p *planner) removeEarly(lack int) int {
	for _, m := range slices.Concat(leastUseful(p.replaceable(failed)), p.replaceable(outgoing)) {
		// Only one that may be at work is deleted for a replacement that may fail.
		if lack <= 0 || !m.dead && m.note.Seen.Before(p.mem.EarlyDelete) || m.ID == p.mem.Move.Member {
			continue
		}
		reason := m.note.Replace
		if m.state == failed {
			reason = "it " + m.why
		}
		p.remove(m, reason+", and its replacement needs the room")
		lack--
		if !m.dead {
			p.mem.EarlyDelete = p.now
		}
	}
	return lack
}

// removeSurplus is scale-in. While every candidate is busy it chooses none, so that the first to finish can
// go. That would be no use behind a load balancer, which keeps a member busy until it is drained.
func (p *planner) removeSurplus() {
	counted := len(p.where((*member).counts))
	for n := counted; n > p.size+p.extra() && counted-n < maxDeletes; n-- {
		m, why := p.leastNeeded(deletable(p.where((*member).counts)))
		if m == nil {
			p.Blocked = true
			break
		}
		if p.busy(m) && !p.spec.Balanced {
			start(&p.mem.AllBusy, p.now)
			if until := p.mem.AllBusy.Add(*p.spec.Hooks.BusyWait); p.now.Before(until) {
				m.waits = "its work or another member's to end, until " + clock(until)
				return
			}
			m.note.Busy = p.mem.AllBusy
		}
		p.remove(m, fmt.Sprintf("the group has %d servers and needs %d; %s", counted, p.size, why))
	}
	p.mem.AllBusy = time.Time{}
}

// leastNeeded chooses among candidates, which are oldest first, and says why.
func (p *planner) leastNeeded(candidates []*member) (*member, string) {
	if len(candidates) == 0 {
		return nil, ""
	}
	zones := map[string]int{}
	for _, m := range p.where((*member).counts) {
		zones[m.Zone]++
	}
	age := "oldest"
	if p.spec.NewestFirst {
		age = "newest"
		slices.Reverse(candidates)
	}
	booting := func(m *member) bool { return !passed(m.note.Up, p.spec.Warmup, p.now) && !m.note.Served }
	// A roll that has stopped puts the new template in doubt rather than the old, and so does one that is yet to prove it.
	doubted := p.stopped() || !p.trusted() && p.spec.Roll.Canary > 0 && len(p.where(p.fresh)) > 1
	unwanted := func(m *member) bool { return p.spec.Roll.Batch > 0 && p.outdated(m) != doubted }
	m := slices.MinFunc(candidates, func(a, b *member) int {
		return cmp.Or(
			first(a.dead, b.dead), first(!p.busy(a), !p.busy(b)), first(a.state == unhealthy, b.state == unhealthy),
			first(!a.note.Ran, !b.note.Ran), first(booting(a), booting(b)),
			first(unwanted(a), unwanted(b)), zones[b.Zone]-zones[a.Zone])
	})
	if !p.busy(m) && slices.ContainsFunc(candidates, p.busy) {
		age += " idle one"
	}
	switch {
	case m.state == unhealthy:
		return m, "it " + m.why
	case booting(m):
		return m, "it is still starting"
	case unwanted(m) && p.outdated(m):
		return m, outOfDate
	case len(zones) > 1:
		return m, "it is the " + age + " in the fullest zone"
	}
	return m, "it is the " + age
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
