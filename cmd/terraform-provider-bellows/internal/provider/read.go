package provider

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/bellows-autoscaler/bellows/internal/attribute"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/internal/groups"
)

func (r *groupResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("name"), req.ID)...)
	record{OwnerID: newOwnerID()}.save(ctx, resp.Private, &resp.Diagnostics)
}

func (r *groupResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := valuesOf(req.State.Raw)
	rec := loadRecord(ctx, req.Private, state, &resp.Diagnostics)
	importing := rec.Store == ""
	if !r.known() && !importing {
		return // The same apply changes the deployment, so the state must stand for the group until then.
	}
	g, err := r.find(ctx, text(state["name"]), rec)
	if errors.Is(err, groups.ErrNotFound) {
		resp.State.RemoveResource(ctx)
		return
	}
	if fail(&resp.Diagnostics, "Cannot read the group", err) {
		return
	}
	stored, err := r.attributesOf(g.Definition)
	if stored == nil {
		fail(&resp.Diagnostics, "Cannot read the group's definition", err)
		return
	}
	if err != nil {
		resp.Diagnostics.AddWarning("The group has keys that this provider does not know",
			fmt.Sprintf("An update would drop them. Upgrade the provider to the deployment's version.\n%v", err))
	}
	r.unmask(stored, state, rec.Masks)

	changes, now, was := statusOf(g), r.normal(stored), r.normal(state)
	changes["name"] = g.Name
	for _, name := range r.Group.Names() {
		if !reflect.DeepEqual(now[name], was[name]) {
			changes[name] = stored[name]
		}
	}
	resp.State.Raw = with(req.State.Raw, changes)

	if id, ours := r.ownerID(g.Owner); ours && importing {
		rec.OwnerID = id
	}
	// An apply that failed or was killed leaves a definition that matches, so this is what makes the next one wait again.
	unseen := rec.Unfinished || !importing && g.Revision != rec.Revision
	rec.Unfinished = g.Deleting != "" || unseen && !g.Progress.Done && progressTimeout(state) > 0
	rec.Revision = g.Revision
	rec.save(ctx, resp.Private, &resp.Diagnostics)
}

// attributesOf returns a definition's attributes. If it has keys that have none, it returns the rest, and an error too.
func (r *groupResource) attributesOf(definition []byte) (attribute.Values, error) {
	file, err := field.Parse("definition", definition)
	if err != nil {
		return nil, err
	}
	if len(file.Documents()) == 0 {
		return nil, errors.New("it is empty")
	}
	values := r.Group.Read(file.Documents()[0])
	return values, file.Err()
}

// normal returns values that are equal if they give the same definition, whatever their nulls and the layout of their JSON.
func (r *groupResource) normal(values attribute.Values) attribute.Values {
	normal, _ := r.attributesOf(r.Group.Write(values).JSON()) // It has only keys that came from attributes.
	return normal
}
