package members

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// stopAgainAfter is the wait before a stop that left no trace is sent again.
	stopAgainAfter = 30 * time.Second
	// Each of the first freshStops gets the whole of the time-out, since the one before may never have been sent.
	freshStops = 3
)

func (s *Spec) slotName(slot int) string { return fmt.Sprintf("%s-%d", s.Name, slot) }

// slotted reports whether the member's life is that of a slot.
func (v *assessment) slotted(m *member) bool { return v.spec.Slots.On && m.Slot != nil }

func (p *planner) wanted(slot int) bool { return p.spec.Slots.On && slot < p.size }

// occupied reports whether any server, even one that is on its way in or out, has the slot.
func (p *planner) occupied(slot int) bool {
	return len(p.occupants[slot]) > 0 || slices.ContainsFunc(p.mem.Awaited, func(a awaited) bool { return a.Slot != nil && a.Slot.Number == slot })
}

// sortIntoSlots sorts the members into their slots. The first in each is the slot's own.
func (p *planner) sortIntoSlots() {
	p.occupants = map[int][]*member{}
	for _, m := range p.members {
		if m.Slot != nil && (!m.missing() || m.state != leaving || p.needsBeforeDelete(m)) {
			p.occupants[*m.Slot] = append(p.occupants[*m.Slot], m)
		}
	}
	for _, all := range p.occupants {
		slices.SortStableFunc(all, func(a, b *member) int {
			return cmp.Or(first(a.state != leaving, b.state != leaving), first(a.note.Ran, b.note.Ran))
		})
	}
}

// vacancies returns the wanted slots that have no server, up to the most that one order creates.
func (p *planner) vacancies() (slots []int) {
	for slot := 0; p.wanted(slot) && len(slots) < maxCreates; slot++ {
		if !p.occupied(slot) {
			slots = append(slots, slot)
		}
	}
	return slots
}

// emptySlots chooses the servers that are to leave their slots. Those that are down already go at once, and others one at a time.
func (p *planner) emptySlots() {
	staying := p.where(func(m *member) bool { return p.slotted(m) && m.state != leaving })
	slices.SortStableFunc(staying, func(a, b *member) int { return *b.Slot - *a.Slot })
	p.Blocked = p.Blocked || slices.ContainsFunc(staying, func(m *member) bool { return m.Protection != "" && !p.wanted(*m.Slot) })
	staying = slices.DeleteFunc(deletable(staying), func(m *member) bool {
		reason := p.reasonToEmptyAtOnce(m)
		if reason != "" {
			p.remove(m, reason)
		}
		return reason != "" || m.state == aside
	})
	// One that waits for a fence may do so for days, and is as good as gone.
	if slices.ContainsFunc(p.members, func(m *member) bool {
		return p.slotted(m) && m.state == leaving && m.Protection == "" && !m.missing() && !p.unfenced(m)
	}) {
		return
	}
	if len(staying) > 0 && !p.wanted(*staying[0].Slot) {
		p.remove(staying[0], fmt.Sprintf("the group needs %d servers, and it has the highest slot", p.size))
		staying[0].note.Surplus = true
	} else if len(p.vacancies())+p.awaiting()+len(p.in(pending)) == 0 {
		p.emptyOneSlot(staying)
	}
}

func (p *planner) reasonToEmptyAtOnce(m *member) string {
	switch {
	case m.note.Replace != "" && (m.why != "" || m.note.Fenced || m.state == aside):
		return m.note.Replace
	case m.state == failedBuild || m.state == failed && m.dead:
		return "it " + m.why
	case p.occupants[*m.Slot][0] != m:
		return "its slot has another server"
	}
	return ""
}

// emptyOneSlot takes down a server that may be at work. The candidates have the highest slot first.
func (p *planner) emptyOneSlot(candidates []*member) {
	for _, m := range leastUseful(p.where(func(m *member) bool { return m.state == failed && slices.Contains(candidates, m) })) {
		// If the fault is in the check, that must cost one server and no more.
		if !p.widespread() || !m.note.Seen.Before(p.mem.EarlyDelete) {
			if p.removeWhenReady(m, p.templateToCreate(0), "it "+m.why) {
				p.mem.EarlyDelete = p.now
			}
			return
		}
	}
	if i := slices.IndexFunc(candidates, func(m *member) bool { return m.note.Replace != "" }); i >= 0 {
		p.removeWhenReady(candidates[i], p.templateToCreate(0), candidates[i].note.Replace)
	} else if i := slices.IndexFunc(candidates, p.rollable); i >= 0 && p.readyToRoll() {
		p.mem.Roll.Opened = p.removeWhenReady(candidates[i], p.target(), outOfDate) || p.mem.Roll.Opened
	}
}

// removeWhenReady removes a member once its slot has all that the next server needs, and reports whether it did.
func (p *planner) removeWhenReady(m *member, template, reason string) bool {
	if _, m.waits = p.provide(*m.Slot, template, p.zoneOfSlot(*m.Slot), m); m.waits == "" {
		p.remove(m, reason)
	}
	return m.waits == ""
}

// fillSlots orders a server for each vacant slot whose parts are ready.
func (p *planner) fillSlots() {
	var trials int
	for _, slot := range p.vacancies() {
		template, zone := p.templateToCreate(trials), p.zoneOfSlot(slot)
		if template == p.spec.Template {
			trials++
		}
		order, waits := p.provide(slot, template, zone, nil)
		p.bindAddress(slot, template, nil)
		if waits == "" && p.now.Before(p.mem.Backoff.Until) {
			waits, p.Blocked = "the next try, at "+clock(p.mem.Backoff.Until), true
		}
		if p.vacant[slot] = waits; waits == "" {
			b := p.newBatch(zone, template)
			b.Count, b.Slot = 1, &order
			p.Work.Create = append(p.Work.Create, b)
			p.act("create", order.Name, p.reasonToFill(slot))
		}
	}
	for _, m := range p.members {
		if p.slotted(m) && m.state != leaving && !m.missing() {
			if _, known := p.Parts.Needs[m.Template]; known {
				p.bindAddress(*m.Slot, m.Template, m)
			} else {
				p.bindAddress(*m.Slot, p.spec.Template, m)
			}
		}
	}
}

func (p *planner) reasonToFill(slot int) string {
	if i := slices.IndexFunc(p.lost, func(m *member) bool { return m.Slot != nil && *m.Slot == slot }); i >= 0 {
		return p.lost[i].complaint()
	}
	return fmt.Sprintf("slot %d has no server", slot)
}

// zoneOfSlot deals the slots round the zones. A slot with a volume in one of them stays there, since a cloud may attach it nowhere else.
func (p *planner) zoneOfSlot(slot int) string {
	zones := p.spec.Zones
	if len(zones) == 0 {
		return ""
	}
	if tied := p.partsOf(slot, func(v Part) bool { return v.Kind == Volume && slices.Contains(zones, v.Zone) && !p.obsolete(v) }); len(tied) > 0 {
		return tied[0].Zone
	}
	if home := zones[slot%len(zones)]; !p.avoids(home) {
		return home
	}
	return p.emptiestZone(p.spread())
}

// stop shuts a slot's server down, and reports whether it may be deleted. Deleting a server on a dead host
// frees its volumes while the guest may still write to them, and only a live host completes a stop.
func (p *planner) stop(m *member) bool {
	n := &m.note
	switch {
	case m.Slot == nil || n.Off && m.Deleting:
		return true
	case p.Parts.Unreadable:
		m.waits = "its ports and volumes to be read"
		return false
	case p.cannotWrite(m):
		n.Off = true
		return true
	}
	if slices.Contains(m.Accepts, Stop) && (n.Stops == 0 || passed(n.StopSent, stopAgainAfter, p.now)) && p.power(m, Stop) {
		if n.Stops++; n.Stops == 1 {
			p.act(string(Stop), m.label(), n.Leaving)
		}
		if n.StopSent = p.now; n.Stops <= freshStops {
			n.Stopping = p.now
		}
	}
	start(&n.Stopping, p.now)
	if m.waits = "its server to stop"; p.unfenced(m) {
		m.waits = "its host to come back, or to be fenced"
		p.fenceless = append(p.fenceless, m)
		return false
	}
	n.Off = passed(n.Stopping, p.spec.Slots.StopTimeout, p.now)
	return n.Off
}

// cannotWrite reports whether the member's guest is known not to be running. A host is marked down only once it has been fenced.
func (p *planner) cannotWrite(m *member) bool {
	if !m.note.Ran {
		attached := p.partsOf(*m.Slot, func(v Part) bool { return v.Kind == Volume && v.State == InUse && cmp.Or(v.Holder, m.ID) == m.ID })
		if m.Phase == Errored || len(attached) == 0 {
			return true
		}
	}
	return m.Phase == Stopped && !m.Working || m.Host == HostDown || m.note.Fenced
}

// unfenced reports whether the member has failed to stop, and has volumes that must not get a second writer.
func (p *planner) unfenced(m *member) bool {
	volumes := p.partsOf(*m.Slot, func(v Part) bool { return v.Kind == Volume && v.held() })
	return passed(m.note.Stopping, p.spec.Slots.StopTimeout, p.now) && len(volumes) > 0 && !p.spec.Slots.Unfenced && !p.cannotWrite(m)
}

// reportSlots says what keeps a slot from its server.
func (p *planner) reportSlots() {
	if len(p.fenceless) > 0 {
		p.problemf("%s%s does not stop, so its host may be dead while the guest still writes to its volumes; it is replaced when the host "+
			"comes back, or when you have fenced the host and run \"bellows member replace --fenced\" for it", p.fenceless[0].label(), andMore(len(p.fenceless)))
	}
	if len(p.partTroubles) > 0 {
		p.problemf("%s%s", p.partTroubles[0], andMore(len(p.partTroubles)))
	}
}
