package members

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/bellows-autoscaler/bellows/internal/redact"
)

var healthOf = map[state]Health{
	serving: Serving, pending: Starting, unhealthy: Unhealthy, failed: Failed, failedBuild: Failed, leaving: Leaving, aside: Drained,
}

// view has what the cloud alone says of a member.
func (m Member) view() View {
	return View{
		ID: m.ID, Name: m.label(), Slot: m.Slot, Address: m.Address, Zone: redact.Printable(m.Zone), Created: m.Created,
		Template: redact.Printable(m.Template), Protection: m.Protection,
	}
}

// Watched is the report of a group in shadow mode, whose members are not checked.
func (v *Inventory) Watched() *Report {
	r := &Report{}
	for _, m := range v.Members {
		view := m.view()
		switch {
		case m.Deleting:
			view.Health = Leaving
		case m.Up():
			view.Health = Serving
		case m.Phase == Building:
			view.Health = Starting
		default:
			view.Health, view.Reason = Unhealthy, "it is "+redact.Printable(m.Status)
		}
		r.Members = append(r.Members, view)
	}
	slices.SortFunc(r.Members, func(a, b View) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return r
}

// describe makes the report.
func (p *planner) describe() {
	r := &p.Report
	for _, m := range p.members {
		if m.waits = cmp.Or(m.waits, p.usualWait(m)); !m.missing() || m.state != leaving || p.needsBeforeDelete(m) {
			r.Members = append(r.Members, p.viewOf(m))
		}
	}
	for _, slot := range p.vacancies() {
		view := View{Name: p.spec.slotName(slot), Slot: &slot, Health: Vacant, WaitsFor: cmp.Or(p.holdUp(), p.vacant[slot], "its server to be created")}
		r.Members = append(r.Members, p.withParts(view))
	}
	slot := func(v View) int { return *cmp.Or(v.Slot, new(math.MaxInt32)) }
	slices.SortStableFunc(r.Members, func(a, b View) int { return slot(a) - slot(b) })
	r.Roll, r.Kept = p.describeRoll(), p.kept()
	r.Converged = p.converged()
}

func (p *planner) converged() bool {
	if p.Parts.Unreadable || len(p.attempted) > 0 || p.discarding {
		return false
	}
	if p.ending != "" {
		inPool := p.ending == DeleteAll && (p.Pools.Unreadable || slices.ContainsFunc(p.Pools.Backends, func(b Backend) bool { return b.Owner != "" }))
		// A create whose reply was lost may yet land.
		landing := slices.ContainsFunc(p.mem.Ordered, func(a awaited) bool { return !passed(a.Since, 2*staleFor, p.now) })
		return len(p.Report.Members)+len(p.mem.Leftovers) == 0 && !inPool && !landing
	}
	roll := p.Report.Roll
	needed := p.where(func(m *member) bool {
		return m.state == serving && (!p.spec.Slots.On || m.Slot != nil && p.wanted(*m.Slot))
	})
	return len(needed) >= p.size && (roll == nil || roll.State == RolledBack && roll.Failure == "")
}

func (p *planner) viewOf(m *member) View {
	v := m.view()
	v.Outdated, v.Busy, v.WaitsFor = p.outdated(m), p.busy(m), m.waits
	if v.Health = healthOf[m.state]; m.state == outgoing {
		v.Health = healthOf[m.fitness]
	}
	switch {
	case m.state == leaving:
		v.Reason = m.note.Leaving
	case m.state == aside:
		v.Reason = m.note.Aside
	case m.why != "":
		v.Reason = "it " + m.why
	default:
		v.Reason = m.note.Replace
	}
	v.Reason = redact.Printable(v.Reason)
	return p.withParts(v)
}

func (p *planner) withParts(v View) View {
	if v.Slot == nil {
		return v
	}
	v.FloatingAddress = p.floatingAddress(v.Slot)
	for _, part := range p.slotParts[*v.Slot] {
		chosen, _ := p.part(part.Slot, part.Need)
		switch {
		case chosen.ID != part.ID || p.obsolete(part) && !part.held():
		case part.Kind == Volume:
			v.Volumes = append(v.Volumes, part.ID)
		case part.Kind == Port && !v.Address.IsValid():
			v.Address = part.Address
		}
	}
	return v
}

func (p *planner) floatingAddress(slot *int) netip.Addr {
	if slot != nil {
		if bound := p.partsOf(*slot, func(a Part) bool { return a.Kind == FloatingAddress && a.Holder != "" }); len(bound) > 0 {
			return bound[0].Address
		}
	}
	return netip.Addr{}
}

// holdUp says what keeps all work on the group from going on, or is empty.
func (p *planner) holdUp() string {
	switch {
	case p.goal.Paused:
		return "the group's pause to end"
	case p.Parts.Unreadable:
		return "its ports and volumes to be read"
	}
	return ""
}

// usualWait is what a member waits for, if no step of the plan has said.
func (p *planner) usualWait(m *member) string {
	due := !m.counts() || m.remedy != "" || m.note.Replace != ""
	switch {
	case m.state == aside && m.note.Replace == "":
		return "an operator to undrain, replace or release it"
	case !due && m.state == pending:
		return p.startingWait(m)
	case !due && m.state == unhealthy && p.spec.Heal.Enabled:
		return "its recovery, until " + clock(cmp.Or(m.note.Failing, p.now).Add(p.graceOf(m)))
	case !due || m.Protection != "":
		return ""
	case p.holdUp() != "":
		return p.holdUp()
	case p.Pools.Unreadable:
		return "the load balancer to be read"
	case m.state == leaving || m.remedy != "":
		return ""
	case p.inOutage():
		return "the outage to end"
	case p.slotted(m):
		return "its turn"
	}
	return "its replacement"
}

func (p *planner) startingWait(m *member) string {
	switch {
	case m.Phase == Building:
		return "the cloud to build it"
	case !m.Up():
		return "the end of " + redact.Printable(m.Status)
	case !passed(m.note.Up, p.spec.Warmup, p.now):
		return "its warmup, until " + clock(m.note.Up.Add(p.spec.Warmup))
	case p.poolVerdict(m).unsure:
		return "the load balancer"
	}
	return "its probe"
}
