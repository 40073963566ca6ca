package members

import (
	"slices"
	"time"
)

// enterRequest enters a request in the memory. One about a member that has gone meanwhile is dropped.
func (v *assessment) enterRequest(q Request) {
	i := slices.IndexFunc(v.members, func(m *member) bool { return m.ID == q.Member })
	if q.Member == "" {
		v.steerRoll(q.Verb)
	}
	if i < 0 {
		return
	}
	n := &v.members[i].note
	if v.mem.Move.Member == q.Member {
		v.mem.Move.Member, n.Replace = "", ""
	}
	switch q.Verb {
	case Replace:
		n.Replace, n.Fenced = q.asked(), n.Fenced || q.Fenced
	case Protect, Unprotect:
		n.Mark = q.Verb
	case SetAside:
		if n.Aside, n.Replace = q.asked(), ""; !n.committed() && !n.Released {
			n.Leaving = ""
		}
	case PutBack:
		n.Aside, n.Joined = "", time.Time{}
	case Release:
		if !v.members[i].Deleting {
			n.Leaving, n.Released, n.Call = q.asked(), true, calling{}
		}
	}
}

// protect lets an operator's word stand for the tag, until the listing has caught up with it.
func (m *member) protect() {
	n := &m.note
	switch {
	case n.Mark == "" || m.missing():
	case m.Protected == (n.Mark == Protect):
		n.Mark = ""
	case n.Mark == Protect && m.Protection == "":
		m.Protection = protected
	case n.Mark == Unprotect && m.Protection == protected:
		m.Protection = ""
	}
	if m.Protection != "" {
		n.Replace = ""
	}
}

// applyRequests does what is left of the operators' requests: it writes protection where others can see it, and drains what is set aside.
func (p *planner) applyRequests() {
	for _, m := range p.members {
		if verb := m.note.Mark; verb != "" && m.Markable && (verb == Unprotect || !m.MarksFull) {
			p.mark(m, verb)
		}
		for _, b := range m.backends {
			if m.state == aside && !b.Drained && b.State != BackendFailed {
				p.change(PoolChange{Verb: Drain, Pool: b.Pool, Member: m.ref(), Backend: b.ID, Reason: m.note.Aside})
			}
		}
	}
}

func (p *planner) mark(m *member, verb Verb) {
	if len(p.Work.Marks) < maxChanges {
		p.Work.Marks = append(p.Work.Marks, Mark{verb, m.ref()})
	}
}

// groupDeleted is why each member of such a group leaves. It is stored in their notes.
const groupDeleted = "the group is deleted"

// end begins what the deletion of the group asks for. An outage does not hold it up.
func (p *planner) end() {
	p.mem.Outage = time.Time{}
	for _, m := range p.members {
		switch {
		case m.state == leaving:
		case p.ending == ReleaseAll && m.state != failedBuild:
			p.remove(m, groupDeleted)
			m.note.Released = true
		case m.Protection != "":
			m.waits, p.Blocked = "somebody to lift its protection", true
		default:
			p.remove(m, groupDeleted)
		}
	}
}
