package members

import "time"

const (
	// resendAfter is the wait before a delete that left no trace is sent again.
	resendAfter = 10 * time.Second
	// stuckAfter is that for a server that stays in "deleting". One whose host had just
	// died stays there until the delete is repeated with the host marked down.
	stuckAfter = 30 * time.Second
	// maxDeletes bounds one order, and so does maxChanges for each kind of lesser change.
	maxDeletes = 100
	maxChanges = 100
)

// remove marks a member for deletion.
func (p *planner) remove(m *member, reason string) {
	m.state, m.note.Leaving, m.chosen = leaving, reason, true
	m.note.Released = p.Exists[m.ID]
}

// committed reports whether a removal has gone too far to be called off.
func (n note) committed() bool {
	return n.Call.Hook == BeforeDelete || n.Dismissed || !n.Stopping.IsZero() || !n.Deleted.IsZero()
}

// cancelRemoval calls off the removal of a member that has since been protected, whose slot is wanted again, or whose group is to keep it after all.
func (v *assessment) cancelRemoval(m *member) {
	n := &m.note
	if n.Leaving == "" || n.Released || n.committed() || m.deleted() {
		return
	}
	switch {
	case m.Protection != "":
		v.mem.Did("keep", m.label(), "it is "+m.Protection)
	case n.Surplus && v.slotted(m) && *m.Slot < v.goal.Size:
		v.mem.Did("keep", m.label(), "its slot is needed again")
	case n.Leaving == groupDeleted && n.Ran && v.goal.Ending != DeleteAll:
		v.mem.Did("keep", m.label(), "its deletion is called off")
	default:
		return
	}
	n.Leaving, n.Surplus, n.Ahead, n.Fenced = "", false, false, false
	n.Draining, n.Busy, n.Joined = time.Time{}, time.Time{}, time.Time{}
}

// advanceLeavers takes each leaving member its next step: out of its pools, through its work, its hook and a stop, and then out of the cloud.
func (p *planner) advanceLeavers() {
	for _, m := range p.in(leaving) {
		switch {
		case m.missing():
			p.callBeforeDelete(m)
		case m.note.Released:
			p.release(m)
		case m.Protection != "":
			m.waits = "somebody to lift its protection"
		case len(p.Work.Delete) < maxDeletes && p.leavePools(m) && p.idle(m) && p.callBeforeDelete(m) && p.stop(m):
			p.delete(m)
		}
		if m.chosen && !m.missing() && !m.note.Released && m.note.Stops == 0 && m.note.Deleted.IsZero() {
			p.act("remove", m.label(), m.note.Leaving)
		}
	}
}

func (p *planner) delete(m *member) {
	wait := resendAfter
	if m.waits = "the cloud to delete it"; m.Deleting {
		wait = stuckAfter
	}
	if m.note.Deleted.IsZero() {
		p.act("delete", m.label(), m.note.Leaving)
	} else if !passed(m.note.Deleted, wait, p.now) {
		return
	}
	m.note.Deleted = p.now
	p.Work.Delete = append(p.Work.Delete, m.ref())
}

// release lets a member go on outside the group. Those of a group that is deleted keep their traffic, since no other member is left to take it.
func (p *planner) release(m *member) {
	switch {
	case p.ending != ReleaseAll && !p.leavePools(m):
	case !m.Markable:
		m.waits = "a state in which its tags can be changed; it is in " + m.Status
	case p.disown(m):
		p.mark(m, Release)
	}
}

// power orders a change of a server's state, and reports whether the order had room for it.
func (p *planner) power(m *member, verb Power) bool {
	if len(p.Work.Power) == maxChanges {
		return false
	}
	p.Work.Power = append(p.Work.Power, PowerChange{verb, m.ref()})
	return true
}
