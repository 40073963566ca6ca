package core

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// Lease is how long an order belongs to the process that committed it.
const Lease = 30 * time.Second

const (
	firstBackoff = time.Minute
	maxBackoff   = 16 * time.Minute
	// maxSkew is how far another process's clock is believed to be ahead.
	maxSkew = time.Minute
)

// An order is an instruction that was committed before it was sent.
type order struct {
	ID   string       `json:"id"`
	Size int          `json:"size"`
	Work members.Work `json:"work,omitzero"`
	// Lease is when the order stops being its committer's.
	Lease    time.Time `json:"lease"`
	Accepted bool      `json:"accepted,omitempty"`
	// Failure is the error of a call whose outcome is unknown.
	Failure string `json:"failure,omitempty"`
	// Entry is the decision, until it is in the history.
	Entry *Entry `json:"entry,omitempty"`
}

// ended returns the order's decision with its outcome.
func (o *order) ended(outcome Outcome) Entry {
	entry := *o.Entry
	if entry.Outcome = outcome; outcome == Lapsed {
		entry.AddError(o.Failure)
	}
	return entry
}

// A refusal holds back orders that go as far as one that was refused.
type refusal struct {
	Size    int       `json:"size"`
	Count   int       `json:"count"`
	Until   time.Time `json:"until"`
	Message string    `json:"message"`
}

// after returns the refusal that follows f, which may be nil.
func (f *refusal) after(size int, message string, now time.Time) *refusal {
	next := &refusal{Size: size, Count: 1, Message: Clip(message)}
	if f != nil && now.Sub(f.Until) < maxBackoff {
		next.Count += f.Count
	}
	next.Until = now.Add(min(firstBackoff<<min(next.Count-1, 8), maxBackoff))
	return next
}

func (f *refusal) holdsBack(d policy.Decision, now time.Time) bool {
	if f == nil || !now.Before(f.Until) || f.Until.Sub(now) > maxBackoff+maxSkew {
		return false
	}
	return d.To == f.Size || d.From < f.Size && f.Size < d.To || d.To < f.Size && f.Size < d.From
}

// leaseRuns reports whether the observation began before end. An end that no
// sound clock could have set does not hold the group up.
func (s *step) leaseRuns(end time.Time) bool {
	return !s.in.Resource.Consistent && s.in.Began.Before(end) && end.Sub(s.in.Now) <= Lease+maxSkew
}

// settleOrder ends the pending order if its fate is known, and reports whether it did.
func (s *step) settleOrder() bool {
	o := s.in.Resource
	shown := o.Size == s.Pending.Size && o.Drift == ""
	if !s.Pending.Work.IsZero() {
		shown = s.in.Group.HasMembers && o.Inventory.Shows(s.Pending.Work)
	}
	if s.leaseRuns(s.Pending.Lease) && (!s.Pending.Accepted || !shown) {
		return false
	}
	size, _ := s.State.Size()
	switch {
	case s.Pending.Entry != nil && o.Size == s.Pending.Size && size != o.Size:
		// Its committer never said so, but the order took effect.
		s.resized(o.Size, s.in.Now)
		s.endOrder(Resized)
	case shown:
		s.endOrder(Repaired)
	default:
		s.endOrder(Lapsed)
	}
	return true
}

// endOrder drops the order, and gives its decision the outcome if it has none yet.
func (s *step) endOrder(outcome Outcome) {
	if s.Pending.Entry != nil {
		s.Entries = append(s.Entries, s.Pending.ended(outcome))
		s.Noted = ""
	}
	s.Pending = nil
	s.Epoch++
}

// orderSize orders a sized resource to the decided size, unless that would be refused.
func (s *step) orderSize(d policy.Decision) {
	o := s.in.Resource
	s.Result.Detail = Clip(o.Drift)
	switch {
	case o.Blocked != "":
		s.fail(Refused, o.Blocked)
	case s.Refusal.holdsBack(d, s.in.Now):
		s.fail(Refused, s.Refusal.Message)
	default:
		s.Result.Outcome = Unanswered
		s.place(order{Size: d.To, Entry: new(s.Result)})
	}
}

func (s *step) place(o order) {
	o.ID, o.Lease = s.in.ID, s.in.Now.Add(Lease)
	s.Pending, s.Settled = &o, o.Lease
	s.Order = &cloud.Order{ID: o.ID, Size: o.Size, Work: o.Work, Memory: s.Memory}
	s.Epoch++
}

// A Reply is what the cloud said to an order.
type Reply struct {
	At     time.Time
	Memory cloud.Memory
	Err    error
}

// ResultOf returns the result of the step that placed the order, given the cloud's reply.
func (fx *Effects) ResultOf(reply Reply) Entry {
	result, ofMembers, class := fx.Result, !fx.Order.Work.IsZero(), cloud.ClassOf(reply.Err)
	if reply.Err != nil {
		result.AddError(reply.Err.Error())
	}
	result.Blocked = result.Blocked || ofMembers && class == cloud.Refused
	switch {
	case ofMembers && (reply.Err == nil || result.Outcome == Resized): // The size of a set of members changed with the commit.
	case class == cloud.Refused:
		result.Outcome = Refused
	case class == cloud.Deferred:
		result.Outcome = Deferred
	case reply.Err != nil:
		result.Outcome = Unanswered
	case result.Decision.To == result.Decision.From:
		result.Outcome = Repaired
	default:
		result.Outcome = Resized
	}
	return result
}

// Replied enters the reply to the order that a step placed, unless that order has ended meanwhile.
func (r *Record) Replied(placed *Effects, reply Reply) ([]Entry, error) {
	if r.Pending == nil || r.Pending.ID != placed.Order.ID || r.Pending.Accepted || !r.Moved.IsZero() {
		return nil, ErrUnchanged
	}
	o, result := *r.Pending, placed.ResultOf(reply)
	r.Pending, r.Latest = &o, new(result.WithoutInputs())
	r.Epoch++
	if reply.Memory != nil {
		r.Memory = reply.Memory
	}
	switch class := cloud.ClassOf(reply.Err); {
	case reply.Err == nil:
		o.Accepted, o.Entry, r.Refusal = true, nil, nil
		if !o.Work.IsZero() {
			return nil, nil
		}
		r.resized(o.Size, reply.At)
	case class == cloud.Uncertain:
		o.Failure = Clip(reply.Err.Error())
		if o.Work.IsZero() {
			return nil, nil
		}
	case class == cloud.Refused && o.Work.IsZero():
		r.Pending, r.Refusal = nil, r.Refusal.after(o.Size, reply.Err.Error(), reply.At)
	default:
		r.Pending = nil
	}
	// For a set of members this replaces the entry of the commit, adding the error.
	return r.note(result), nil
}

// plansMembers reports whether the size is the record's, and the members are this step's to plan. Shadow mode only counts them.
func (s *step) plansMembers() bool {
	return s.in.Group.HasMembers && s.in.Group.Policy.Mode != policy.Shadow
}

// sizeOfMembers returns the remembered size, unless members that the record did not know replace it.
func (s *step) sizeOfMembers(remembered int) int {
	size, reason := s.in.Resource.Inventory.Recount()
	if reason == "" || size == remembered {
		return remembered
	}
	s.enterChange(Recounted, Change{From: remembered, To: size}, reason)
	return size
}

// planMembers plans the members' next moves. Their size is the record's, so a resize takes effect with this commit.
func (s *step) planMembers(d policy.Decision, paused bool) {
	goal := members.Goal{Now: s.in.Now, Size: d.To, OrderID: s.in.ID, Paused: paused, Retry: s.Retry, Requests: s.Requests, Answers: s.Answers, Ending: s.in.Group.Ending}
	var plan members.Next
	var stored cloud.Memory
	err := cloud.Recover(func() error {
		mem, err := members.Decode(s.Memory)
		if err == nil {
			plan = members.Plan(s.in.Resource.Inventory, mem, goal)
			stored, err = json.Marshal(plan.Memory)
		}
		return err
	})
	if err != nil {
		s.fail(Failed, err.Error())
		return
	}
	s.Memory, s.Report, s.Requests, s.Answers = stored, &plan.Report, nil, nil
	s.Calls = plan.Calls
	s.Result.AddError(strings.Join(plan.Problems, "; "))
	s.Result.Actions, s.Result.Blocked, s.Retry = plan.Actions, plan.Blocked, false
	if d.To != d.From {
		s.Result.Outcome, s.State = Resized, s.State.Resized(d.To, s.in.Now)
		s.Epoch++
	} else if len(plan.Actions) > 0 && goal.Ending == "" {
		s.Result.Outcome = Repaired
	}
	if !plan.Work.IsZero() {
		s.Entries = append(s.Entries, s.note(s.Result)...)
		s.place(order{Size: d.To, Work: plan.Work})
	}
}
