package plancheck

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/draft"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/terraform"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// lostScalers finds each resource that has a scaler before the apply, and none after it.
func (c *checker) lostScalers(providers []cloud.Provider) error {
	doc := c.doc.Before()
	before := &checker{doc: doc, sizes: doc.Sizes()}
	if err := cmp.Or(before.readPolicies(""), before.readGroupResources(providers)); err != nil {
		return err
	}
	before.findScalers()

	var reported []draft.Resource
	for _, old := range before.scalers {
		owner := c.ownerOf(old.target)
		destroyed := owner == nil && before.ownerOf(old.target) != nil
		if !isKnown(old.target) || destroyed || slices.ContainsFunc(reported, old.target.Same) ||
			slices.ContainsFunc(c.scalers, func(s scaler) bool { return c.succeeds(s, old, before) }) {
			continue
		}
		reported = append(reported, old.target)
		f := finding{
			Kind: noScaler, Address: old.name,
			Problem: fmt.Sprintf("after the apply nothing scales %s, which %s does now", old.target.Title(), old.name),
			Fix:     "Give it a group in Bellows' policy, or keep its present scaler. If its size should stay fixed, apply this plan once without the check.",
		}
		if owner != nil {
			f.Address = owner.Address
		}
		if i := slices.IndexFunc(c.shadows, func(s scaler) bool { return s.target.Same(old.target) }); i >= 0 {
			f.Fix = "Set mode: active on " + c.shadows[i].name + ", which is in shadow mode, or let a native autoscaler scale it."
		}
		c.Findings = append(c.Findings, f)
	}
	return nil
}

// isKnown reports whether enough of a resource's keys are known to tell it from others.
func isKnown(target draft.Resource) bool { return target.Same(target) }

// ownerOf returns the resource that declares the target, or nil.
func (c *checker) ownerOf(target draft.Resource) *terraform.Resource {
	if i := slices.IndexFunc(c.sizes, func(s terraform.Size) bool { return s.Target.Same(target) }); i >= 0 {
		return c.sizes[i].Owner
	}
	return nil
}

// succeeds reports whether s will do the work that old did before the apply, or may do for all that the plan says.
func (c *checker) succeeds(s, old scaler, before *checker) bool {
	switch {
	case s.target.Same(old.target):
		// A scalable target that loses its last policy holds only the bounds.
		return s.from == nil || s.from.Type != "aws_appautoscaling_target" || c.hasPolicies(s.target) || !before.hasPolicies(s.target)
	case s.from == nil:
		return s.target.Kind == old.target.Kind && !isKnown(s.target)
	case old.from == nil || s.from.Type != old.from.Type:
		return false
	case !isKnown(s.target):
		return s.from.Unknown()
	}
	// A scaler that moves to a new resource follows a replacement.
	return s.from.Address == old.from.Address && len(before.scalersOf(s.target)) == 0
}

// hasPolicies reports whether any policy or scheduled action of Application Auto Scaling is, or may be, on the target.
func (c *checker) hasPolicies(target draft.Resource) bool {
	return slices.ContainsFunc(c.doc.Managed("aws_appautoscaling_policy", "aws_appautoscaling_scheduled_action"), func(r *terraform.Resource) bool {
		return r.Target.Same(target) || r.Get("resource_id").Unknown()
	})
}
