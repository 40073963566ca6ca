package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bellows-autoscaler/bellows/internal/redact"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// These bound what waits in a record for the next plan.
const (
	maxRequests = 200
	maxAnswers  = 1000
)

// ErrBadRequest is wrapped by the error for a request about members that cannot be met as things stand.
var ErrBadRequest = errors.New("the request is refused")

// Answered stores a hook's answer for the next plan. It is kept apart from the memory, which the reply to an order replaces.
func (r *Record) Answered(a members.Answer) error {
	// A record without a memory has ended, or is another resource's.
	if r.Memory == nil || len(r.Answers) >= maxAnswers {
		return ErrUnchanged
	}
	a.Failure = redact.Printable(Clip(a.Failure))
	r.Answers = append(slices.Clone(r.Answers), a)
	return nil
}

// Steer stores an operator's request about a member or the roll, for the next plan. It completes the entry.
func (r *Record) Steer(g *Group, q members.Request, entry *Entry) error {
	q.By, q.Reason = Shorten(q.By), Shorten(q.Reason)
	var told members.Action
	mem, err := members.Decode(r.Memory)
	switch {
	case !g.HasMembers:
		err = fmt.Errorf("group %q is of kind %s, whose units the cloud manages", g.Policy.Name, g.Resource.Kind)
	case g.Policy.Mode == policy.Shadow:
		err = fmt.Errorf("group %q is in shadow mode, so Bellows changes none of its members", g.Policy.Name)
	case err != nil:
		return err
	case r.Report == nil || !r.describes(g):
		err = fmt.Errorf("the members of group %q have not been listed yet; wait for its first evaluation", g.Policy.Name)
	case len(r.Requests) >= maxRequests:
		err = fmt.Errorf("%d requests already wait for an evaluation of group %q", maxRequests, g.Policy.Name)
	default:
		q, told, err = members.Accept(q, r.Report, mem, r.Requests)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	entry.By, entry.Actions = q.By, []members.Action{told}
	r.Requests, r.Noted = append(slices.Clone(r.Requests), q), ""
	return nil
}
