package cloud

import (
	"context"
	"sync"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/members"
)

// A MemberDriver is the cloud's side of a set of members, whose size lives in the
// group's record. It only lists and acts: package members makes every choice.
//
// A call that acts returns once the cloud has accepted it. Its error has a Class, and one that is Refused
// or Deferred promises that no request is still under way. An error from a full quota is marked by OverQuota.
type MemberDriver interface {
	Driver

	// Spec does no I/O, and always returns the same.
	Spec() members.Spec

	// List returns every member that has the group's tag, and changes nothing. It fails rather than
	// leave one out, since that one would be replaced: Memory.Absent names those to make sure of.
	List(ctx context.Context, view View, mem members.Memory) (members.Listing, error)

	// Probe checks those of the members that it can, and returns why each failed, or "", by id.
	Probe(ctx context.Context, due []members.Member) map[string]string

	// Activity asks those of the members that it can whether they are busy, and returns their answers by id.
	Activity(ctx context.Context, due []members.Member) map[string]members.Activity

	// Call tries a hook once, within the call's time-out. Its error holds no secret.
	Call(ctx context.Context, call members.Call) error

	// Create makes all of the batch or none of it, with the group's tag and the store's mark, from a stored template or else the policy's.
	// A batch of one has exactly its own name, or its slot's. It is never repeated. A refusal that is the zone's is marked by BadZone.
	Create(ctx context.Context, batch members.Batch, from members.Version, store string, now time.Time) error

	// Power and Mark are no error if the member is gone.
	Power(ctx context.Context, change members.PowerChange, now time.Time) error
	Mark(ctx context.Context, mark members.Mark, store string) error

	// ChangePart marks what it makes in the same call, so that List finds it. A volume that the policy no longer has is made as in worked.
	ChangePart(ctx context.Context, change members.PartChange, worked members.Version) error

	// Delete deletes a member, and whatever was created with it. It is no error if the member is gone.
	Delete(ctx context.Context, id string) error

	// Claim adds the store's mark before it drops the others, and leaves every other tag alone.
	Claim(ctx context.Context, claim members.Claim, store string) error

	// ChangePool is harmless to repeat. Its error is Deferred while the load balancer is busy.
	ChangePool(ctx context.Context, change members.PoolChange) error

	// DeleteVolume deletes the boot volume of a member that is gone. It is not found if it is gone too, or if a server still has it.
	DeleteVolume(ctx context.Context, id string) (found bool, err error)
}

// Call tries a hook of a set of members.
func (r *Resource) Call(ctx context.Context, call members.Call) error {
	if r.inert {
		return nil
	}
	return r.driver.(MemberDriver).Call(ctx, call)
}

// ObserveMembers lists and probes a set of members, and says how they stand.
func ObserveMembers(ctx context.Context, d MemberDriver, view View) (Observation, error) {
	mem, err := members.Decode(view.Memory)
	if err != nil {
		return Observation{}, err
	}
	listing, err := d.List(ctx, view, mem)
	if err != nil {
		return Observation{}, err
	}
	spec := d.Spec()
	v := members.NewInventory(spec, listing, members.Owner{Store: view.Store, TakeOver: view.TakeOver, Size: view.Size}, mem, view.Now)
	var asking sync.WaitGroup
	if due := v.DueForBusyCheck(); len(due) > 0 {
		asking.Go(func() { v.Activity = d.Activity(ctx, due) })
	}
	if spec.Probed && !spec.Shadow {
		v.Probes = d.Probe(ctx, v.DueForProbe(mem, view.Now))
	}
	asking.Wait()
	// A probe that was cut short says nothing about its member.
	if err := ctx.Err(); err != nil {
		return Observation{}, err
	}
	s := v.Summary(mem, view.Now)
	return Observation{
		Key: listing.Key, Problem: listing.Problem, Foreign: v.Foreign, Inventory: &v,
		Size: s.Size, Running: s.Running, Sick: s.Sick, NoScaleIn: s.NoScaleIn,
	}, nil
}
