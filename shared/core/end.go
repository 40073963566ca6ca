package core

import (
	"fmt"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// end takes the place of a decision in a group that is being deleted. It is reached only with a whole
// listing, of members that are this store's, and with no order in flight. A pause holds it up, and a pin does not.
func (s *step) end() {
	override := s.State.Override(s.in.Now)
	paused := override != nil && override.Pin == nil
	s.Result.Outcome, s.Result.Degraded, s.Concerns = Deleting, "", nil
	s.Result.Detail = "its members are to be " + map[members.Ending]string{members.DeleteAll: "deleted", members.ReleaseAll: "released"}[s.in.Group.Ending]
	if s.planMembers(policy.Decision{}, paused); s.Result.Outcome == Failed {
		return
	}
	s.Emptied = s.Report.Converged && s.Order == nil && !paused
	s.Result.Detail = fmt.Sprintf("%s, and %d are left%s", s.Result.Detail, len(s.Report.Members), example(s.Report))
	if paused {
		s.Result.Detail += "; the group is paused"
	}
}

// Retire ends the deletion of a group whose step at the given epoch was Emptied. A later group of the same name starts afresh.
// If the entry has an error, which is why the group's alarms could not be removed, only that is entered.
func (r *Record) Retire(epoch int, entry Entry) ([]Entry, error) {
	if r.Epoch != epoch {
		return nil, ErrOutdated
	}
	r.Latest, r.Progress.Waiting = &entry, entry.Error
	if entry.Error == "" {
		r.State, r.Memory, r.Requests, r.Report = policy.State{}, nil, nil, &members.Report{Kept: r.Report.Kept}
		r.Epoch++
	}
	return r.note(entry), nil
}

// Unused is a record that no group uses any longer.
type Unused struct {
	// Group is the name of the group that had it.
	Group    string `json:"group"`
	Resource string `json:"resource,omitempty"`
	// Last is when it was last evaluated or written to.
	Last time.Time `json:"last_used,omitzero"`
	// Holds says what it still lists in the cloud. It is never deleted while that is not empty.
	Holds string `json:"holds,omitempty"`
	// Kept is what its slots have left in the cloud.
	Kept []members.Kept `json:"kept,omitempty"`
}

// Unused describes the record as one that no group uses.
func (r *Record) Unused(group string) Unused {
	u := Unused{Group: group, Last: r.Checked}
	if r.Resource.Kind != "" {
		u.Resource = r.Resource.String()
	}
	if !r.Moved.IsZero() {
		u.Last = r.Moved // What it lists is now in another name's record.
		return u
	}
	mem, err := members.Decode(r.Memory)
	servers, kept := len(mem.Members)+len(mem.Awaited), len(mem.Leftovers)
	if r.Report != nil {
		servers, kept = len(r.Report.Members)+len(mem.Awaited), kept+len(r.Report.Kept)
		u.Kept = r.Report.Kept
	}
	switch {
	case err != nil:
		u.Holds = "notes that cannot be read"
	case servers > 0 || r.Pending != nil && !r.Pending.Work.IsZero():
		u.Holds = "members"
	case kept > 0:
		u.Holds = "volumes"
	}
	return u
}

// InUse reports whether some deployment has evaluated the record within its last few ticks.
func (r *Record) InUse(now time.Time) bool { return r.live(now) }
