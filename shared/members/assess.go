package members

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// staleFor is the longest that a listing is expected to lag behind a create or a delete.
const staleFor = time.Minute

// An assessment is the health of each member, with a copy of the memory that it brings up to date.
type assessment struct {
	*Inventory
	goal Goal
	now  time.Time
	mem  Memory
	// members are oldest first. They include the missing, until their grace is over.
	members []*member
	// lost holds the missing members whose grace has just ended.
	lost []*member
	// failing of the established members make the share that tells an outage.
	failing, established int
	deadZones            []string
}

// A Summary is how the members stand. Its fields are as in cloud.Observation.
type Summary struct {
	Size, Running   int
	Sick, NoScaleIn string
}

// Summary judges the members as a plan would. In shadow mode it only counts them.
func (v *Inventory) Summary(mem Memory, now time.Time) (s Summary) {
	if v.spec.Shadow {
		for _, m := range v.Members {
			if !m.Deleting {
				s.Size++
			}
			if m.Up() {
				s.Running++
			}
		}
		return s
	}
	a := v.assess(mem, Goal{Now: now})
	s.Size = len(a.where(func(m *member) bool { return m.state != leaving && !m.missing() }))
	if v.spec.Slots.On {
		s.Size = cmp.Or(v.slotsFilled(mem), s.Size)
	}
	s.Running, s.Sick = len(a.where((*member).running)), a.sickness()
	if a.inOutage() {
		s.NoScaleIn = "many of the group's servers have failed together"
	}
	return s
}

func (v *Inventory) assess(mem Memory, goal Goal) *assessment {
	a := &assessment{Inventory: v, goal: goal, now: goal.Now.UTC(), mem: mem.clone()}
	a.expire()
	if v.stale {
		a.startAgain()
	}
	a.gather()
	for _, q := range goal.Requests {
		a.enterRequest(q)
	}
	a.judgeAll()
	a.followRoll()
	return a
}

// expire drops what the memory has outlived.
func (v *assessment) expire() {
	mem := &v.mem
	if mem.Template != v.spec.Template {
		// The old template may have been to blame for what failed in a zone.
		mem.Template, mem.Backoff, mem.Roll, mem.RollStopped = v.spec.Template, backoff{}, progress{}, ""
		clear(mem.FailedZones)
		clear(mem.FailedFlavors)
		mem.retry()
	}
	if mem.Rolls = v.spec.Roll.Batch > 0; !mem.Rolls {
		mem.Roll, mem.RollStopped, mem.Before = progress{}, "", Version{}
	}
	if mem.Worked.Slots != v.spec.Slots.On {
		mem.Worked, mem.Before, mem.Roll.Back = Version{}, Version{}, false
	}
	old := func(_ string, at time.Time) bool { return passed(at, avoidFor, v.now) }
	maps.DeleteFunc(mem.FailedZones, old)
	maps.DeleteFunc(mem.FailedFlavors, old)
	start(&mem.Since, v.now)
}

// judgeAll gives each member its state, and notices an outage.
func (v *assessment) judgeAll() {
	var newlyFailed []*member
	var spreading bool
	for _, m := range v.members {
		before := m.note
		m.protect()
		v.cancelRemoval(m)
		v.applyAnswers(m, v.goal.Answers)
		v.judge(m)
		if m.note.Served && !before.Served {
			v.mem.Backoff.Count, v.mem.EarlyDelete = 0, time.Time{}
		}
		if m.note.Failed && !before.Failed {
			newlyFailed = append(newlyFailed, m)
		}
		if m.note.Ran && m.state != leaving && m.state != aside {
			v.established++
			if m.why != "" {
				v.failing++
				spreading = spreading || before.Failing.IsZero()
			}
		}
	}
	if spreading && v.widespread() {
		v.mem.Outage = v.now
	}
	v.noticeDeadZones()
	for _, m := range newlyFailed {
		v.countFailure(m)
	}
	for _, m := range v.lost {
		v.dropLost(m)
	}
}

// dropLost drops a member that somebody else has deleted or released. It stays, as one that is leaving, while a hook is to be told.
func (v *assessment) dropLost(m *member) {
	if m.note.Released = v.Exists[m.ID]; v.needsBeforeDelete(m) {
		m.state, m.note.Leaving = leaving, "it "+m.why
		return
	}
	v.noteLeftovers(m.note, m.note.BootVolumes...)
	v.members = slices.DeleteFunc(v.members, func(o *member) bool { return o == m })
}

// startAgain drops all that a stale record could act on: its marks for deletion, its failures and its absent members.
func (v *assessment) startAgain() {
	notes := v.mem.Members
	v.mem.Members, v.mem.Backoff, v.mem.PoolFull, v.mem.Move, v.mem.AllBusy = map[string]note{}, backoff{}, false, move{}, time.Time{}
	clear(v.mem.Attempts)
	for _, m := range v.Members {
		if n, known := notes[m.ID]; known && !m.Deleting {
			v.mem.Members[m.ID] = n.lasting()
		}
	}
}

// gather pairs servers with notes. It leaves in the memory only the notes on deleted servers, and the batches that are still to show.
func (v *assessment) gather() {
	notes := v.mem.Members
	v.mem.Members = map[string]note{}
	backends := map[string][]Backend{}
	for _, b := range v.Pools.Backends {
		backends[b.Owner] = append(backends[b.Owner], b)
	}
	for _, m := range v.Members {
		if among(v.refused, m.ID) {
			continue
		}
		n, known := notes[m.ID]
		v.members = append(v.members, &member{Member: m, note: v.updated(n, known, m), backends: backends[m.ID]})
		if m.Created.After(v.mem.Newest) {
			v.mem.Newest = m.Created
		}
		delete(notes, m.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(notes)) {
		n := notes[id]
		if m := (&member{Member: Member{ID: id, Name: n.Name, Slot: n.Slot, Address: n.Address, Phase: missing}, note: n}); n.Leaving == "" || v.needsBeforeDelete(m) {
			v.members = append(v.members, m)
		} else {
			v.noteGone(id, n)
		}
	}
	slices.SortFunc(v.members, func(a, b *member) int {
		return cmp.Or(a.Created.Compare(b.Created), a.note.Seen.Compare(b.note.Seen), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	over := func(patience time.Duration) func(awaited) bool {
		return func(a awaited) bool { return v.Lacks(a.Batch) == 0 || passed(a.Since, patience, v.now) }
	}
	v.mem.Awaited = slices.DeleteFunc(v.mem.Awaited, over(staleFor))
	v.mem.Ordered = slices.DeleteFunc(v.mem.Ordered, over(orderedFor))
}

// noteGone keeps a short note on a member that has left, since a stale listing may show it again, and must not make it count.
func (v *assessment) noteGone(id string, n note) {
	if n.Gone.IsZero() {
		v.noteLeftovers(n, n.BootVolumes...)
		if n.Released {
			v.mem.Did(string(Release), Member{Name: n.Name}.label(), n.Leaving)
		} else if n.Ran && v.mem.Backoff.NeedsRoom {
			v.mem.Backoff.Until, v.mem.Backoff.NeedsRoom = time.Time{}, false
		}
	}
	if start(&n.Gone, v.now); !passed(n.Gone, 5*staleFor, v.now) {
		v.mem.Members[id] = note{Seen: n.Seen, Leaving: n.Leaving, Deleted: n.Deleted, Gone: n.Gone, Released: n.Released, Dismissed: true}
	}
}

// updated returns the note on a listed member, with what the listing says of it.
func (v *assessment) updated(n note, known bool, m Member) note {
	if !known && m.Deleting {
		n.Leaving, n.Deleted = "somebody deleted it", v.now
	}
	// One that broke under another record is no failed create of this one, and must not start a back-off.
	if !known && v.stale && m.Phase == Errored && m.Launched {
		n.Served = true
	}
	if n.AdoptedAt == "" && (m.Template == "" || among(v.adopted, m.ID)) {
		n.AdoptedAt = v.spec.Template
	}
	if !m.Deleting {
		n.BootVolumes = m.BootVolumes
	}
	_, others := v.stores(m)
	n.Unannounced = n.Unannounced || !known && v.mem.expects(m)
	n.Name, n.Slot, n.Address, n.Gone, n.Taken = m.Name, m.Slot, cmp.Or(m.Address, n.Address), time.Time{}, len(others) > 0
	start(&n.Seen, v.now)
	return n
}

// countFailure counts a member that has just failed against its flavor, its zone, the back-off and the roll.
func (v *assessment) countFailure(m *member) {
	if m.deleted() {
		return
	}
	built := m.state != failedBuild
	if !built {
		if v.noteLeftovers(m.note, m.AbandonedVolume); m.Unplaced && v.fallBack(m) {
			return
		}
	}
	unplaced := !built && (m.Unplaced || m.Phase == Building)
	if unplaced || m.Host != HostPresumedUp {
		v.mem.avoidZone(m.Zone, v.now)
	}
	if !v.likeTheNext(m) {
		return
	}
	// Under anti-affinity, a broken member may be holding the only free host.
	overQuota := !built && m.OverQuota
	needsRoom := overQuota || !built && v.spec.AntiAffinity
	// An operator may stop a server at any age. Only the other failures say that the next one may fail too.
	unfit := !built || !m.note.Served && (!m.dead || m.Phase == Errored || m.note.Rejected != "")
	if unfit {
		v.mem.Backoff.fail(m.complaint(), needsRoom, v.now)
	}
	if !overQuota && v.blamesTemplate(m, unplaced) {
		v.blame(m, unfit)
	}
}

// likeTheNext reports whether the member is made as one that the group needs would be, so that its failure says something of that one.
func (v *assessment) likeTheNext(m *member) bool {
	old, other := v.mem.Fallback(v.spec)
	moved := Batch{Name: v.mem.Move.Batch}.owns(m.Member)
	return !m.adopted() && !moved && (!v.outdated(m) || other && m.Template == old.Template)
}

// blamesTemplate reports whether a failure is the template's, and not that of a host, a zone or the lack of room.
func (v *assessment) blamesTemplate(m *member, unplaced bool) bool {
	switch {
	case m.Host != HostPresumedUp || slices.Contains(v.deadZones, m.Zone):
		return false
	case !unplaced:
		return true
	case v.spec.AntiAffinity && v.spec.Roll.DeleteFirst && len(v.where((*member).counts)) >= v.goal.Size:
		return false
	}
	untried := slices.ContainsFunc(v.spec.Zones, func(zone string) bool { return !v.avoids(zone) })
	return !untried || v.mem.Backoff.Count > len(v.spec.Zones)
}

func (v *assessment) blame(m *member, unfit bool) {
	if m.Template == v.spec.Template {
		v.failRoll(m.complaint())
	} else if unfit {
		v.mem.Roll.OldFails = true
	}
}

// sickness says what needs a person's eye if it lasts, or is empty.
func (v *assessment) sickness() string {
	whole := len(v.where((*member).running)) >= v.size
	// Somebody has chosen to keep a protected server, so it matters only while the group lacks one.
	sick := v.where(func(m *member) bool { return m.why != "" && (m.Protection == "" || !whole) })
	var first string
	if len(sick) > 0 {
		if first = sick[0].complaint(); sick[0].Protection != "" {
			first += ", and is " + sick[0].Protection
		}
		first += andMore(len(sick))
	}
	all := []string{first, v.refusal(), v.stuckLeftovers(volumePatience), v.overdueHooks()}
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), "; ")
}

// widespread reports whether a large share is failing. One server is never that.
func (v *assessment) widespread() bool {
	return v.spec.Heal.Enabled && v.failing > 1 && v.failing*100 > v.established*v.spec.Heal.MaxFailedPercent
}

// inOutage reports whether an outage forbids deleting.
func (v *assessment) inOutage() bool {
	return v.spec.Heal.Enabled && !v.mem.Outage.IsZero() && !passed(v.mem.Outage, v.spec.Heal.Quiet, v.now)
}

// awaiting returns the number of servers that the cloud has accepted and does not list yet.
func (v *assessment) awaiting() (n int) {
	for _, a := range v.mem.Awaited {
		n += v.Lacks(a.Batch)
	}
	return n
}

func (v *assessment) where(test func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(v.members), func(m *member) bool { return !test(m) })
}

func (v *assessment) in(s state) []*member {
	return v.where(func(m *member) bool { return m.state == s })
}
