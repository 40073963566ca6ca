package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/bellows-autoscaler/bellows/internal/attribute"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/internal/groups"
)

// Create also takes over what an earlier create of the same owner left, whether that was killed or failed.
func (r *groupResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	plan, rec := valuesOf(req.Plan.Raw), record{OwnerID: newOwnerID()}
	r.addWriteOnly(plan, valuesOf(req.Config.Raw), nil, nil)
	definition, name := r.Group.Write(plan), text(plan["name"])

	result, err := r.retryWrite(ctx, progressTimeout(plan), func(service groups.Service) (groups.Result, error) {
		claim := groups.Claim{Owner: r.owner(rec.OwnerID)}
		earlier, err := service.Get(ctx, name)
		if err != nil && !errors.Is(err, groups.ErrNotFound) {
			return groups.Result{}, err
		}
		if _, ours := r.ownerID(earlier.Owner); ours && earlier.Owner != claim.Owner {
			if stored, _ := r.attributesOf(earlier.Definition); r.Target(stored).Key == r.Target(plan).Key {
				claim.Revision, claim.Force = earlier.Revision, true
			}
		}
		result, err := service.Put(ctx, groups.Change{Name: name, Definition: definition.JSON(), Claim: claim})
		if claim.Force {
			resp.Diagnostics.AddWarning("The group was there already", fmt.Sprintf("This resource takes %q over from %s, as an apply does after one that failed. "+
				`If another state has the group too, remove it from one, and give each state's provider its own "owner".`, name, earlier.Owner))
		}
		return result, err
	})
	if refused(&resp.Diagnostics, "Cannot create the group", definition, err) {
		return
	}
	// From here on the state has the group, even if the wait fails, so that a destroy removes it.
	resp.State.Raw = req.Plan.Raw
	r.warn(&resp.Diagnostics, plan, result.Warnings)
	r.finish(ctx, *result.Group, rec, &resp.State, resp.Private, &resp.Diagnostics)
}

func (r *groupResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	plan, state := valuesOf(req.Plan.Raw), valuesOf(req.State.Raw)
	rec := loadRecord(ctx, req.Private, state, &resp.Diagnostics)
	r.addWriteOnly(plan, valuesOf(req.Config.Raw), state, rec.Masks)
	definition, name := r.Group.Write(plan), text(plan["name"])

	result, err := r.retryWrite(ctx, progressTimeout(plan), func(service groups.Service) (groups.Result, error) {
		g, err := r.find(ctx, text(state["name"]), rec)
		if err != nil {
			return groups.Result{}, err
		}
		// The group is taken from another owner only if the plan showed that.
		claim := groups.Claim{Owner: r.owner(rec.OwnerID), Revision: g.Revision, Force: g.Owner == state["owner"]}
		if g.Name != name {
			if g, err = service.Rename(ctx, groups.Rename{Name: g.Name, To: name, Claim: claim}); err != nil {
				return groups.Result{}, err
			}
			claim.Revision, resp.State.Raw = g.Revision, with(req.State.Raw, attribute.Values{"name": name})
		}
		return service.Put(ctx, groups.Change{Name: name, Definition: definition.JSON(), Claim: claim})
	})
	if refused(&resp.Diagnostics, "Cannot update the group", definition, err) {
		return
	}
	resp.State.Raw = req.Plan.Raw
	r.warn(&resp.Diagnostics, plan, result.Warnings)
	r.finish(ctx, *result.Group, rec, &resp.State, resp.Private, &resp.Diagnostics)
}

// finish waits for a group that has just been stored, and completes its state.
func (r *groupResource) finish(ctx context.Context, g groups.Group, rec record, state *tfsdk.State, p private, diags *diag.Diagnostics) {
	rec = record{Store: g.Store, OwnerID: rec.OwnerID, Revision: g.Revision, Masks: r.masksOf(g.Definition)}
	if limit := progressTimeout(valuesOf(state.Raw)); limit > 0 {
		last, err := r.await(ctx, g, rec, limit)
		if errors.Is(err, groups.ErrNotFound) {
			err = errors.New("somebody has deleted it")
		}
		g.Status = last.Status
		rec.Unfinished = fail(diags, fmt.Sprintf("The group %q is stored, but not ready", g.Name), err)
	}
	state.Raw = with(state.Raw, statusOf(g))
	rec.save(ctx, p, diags)
}

// warn adds the deployment's warnings, without those that the plan has shown.
func (r *groupResource) warn(diags *diag.Diagnostics, plan attribute.Values, warnings []string) {
	_, shown := r.Check(plan)
	for _, w := range warnings {
		if !slices.ContainsFunc(shown, func(f attribute.Fault) bool { return strings.HasSuffix(w, f.Message) }) {
			diags.AddWarning("Doubtful group", w)
		}
	}
}

// refused adds the error, with each fault at its attribute, and reports whether there was one.
func refused(diags *diag.Diagnostics, summary string, definition *attribute.Definition, err error) bool {
	faults, _ := errors.AsType[field.Faults](err)
	for _, f := range faults {
		report(diags, []attribute.Fault{definition.Place(f)}, nil)
	}
	return len(faults) > 0 || fail(diags, summary, err)
}

func (r *groupResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := valuesOf(req.State.Raw)
	rec := loadRecord(ctx, req.Private, state, &resp.Diagnostics)
	g, err := r.find(ctx, text(state["name"]), rec)
	if err == nil {
		err = r.remove(ctx, g, state, rec, &resp.Diagnostics)
	}
	if !errors.Is(err, groups.ErrNotFound) {
		fail(&resp.Diagnostics, fmt.Sprintf("Cannot destroy the group %q", state["name"]), err)
	}
}

// remove deletes the group and waits until it is gone, unless another object takes it over or has done so.
func (r *groupResource) remove(ctx context.Context, g groups.Group, state attribute.Values, rec record, diags *diag.Diagnostics) error {
	service, err := r.connect(ctx)
	if err != nil {
		return err
	}
	claim, next := groups.Claim{Owner: r.owner(rec.OwnerID)}, rec.Successor
	id, ours := r.ownerID(g.Owner)
	switch {
	case ours && next != nil && (next.Target == "" || next.Target == r.Target(state).Key):
		// Terraform replaces a tainted group. Deleting its healthy members would only lose capacity.
		if next.Name != "" && next.Name != g.Name && id == rec.OwnerID {
			_, err = service.Rename(ctx, groups.Rename{Name: g.Name, To: next.Name, Claim: claim})
		}
		return err
	case ours && id != rec.OwnerID:
		diags.AddWarning("The group was left running", fmt.Sprintf("%q now belongs to %s, another resource of the same owner. Destroying that one deletes it.", g.Name, g.Owner))
		return nil
	}
	fate := cmp.Or(groups.Fate(text(state["on_destroy"])), groups.DeleteMembers)
	result, err := service.Delete(ctx, groups.Deletion{Name: g.Name, Claim: claim, Members: fate})
	if err != nil || result.Group == nil {
		return err
	}
	_, err = r.await(ctx, *result.Group, rec, cmp.Or(progressTimeout(state), defaultProgressTimeout))
	return err
}
