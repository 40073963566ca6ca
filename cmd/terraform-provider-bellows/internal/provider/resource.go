package provider

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/bellows-autoscaler/bellows/internal/attribute"
	"github.com/bellows-autoscaler/bellows/internal/field"
)

// A groupResource is the resource bellows_group. This file plans it.
type groupResource struct {
	*attribute.Checker
	*deployment
}

var (
	_ resource.ResourceWithValidateConfig = (*groupResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*groupResource)(nil)
	_ resource.ResourceWithImportState    = (*groupResource)(nil)
)

const defaultProgressTimeout = 10 * time.Minute

// ownAttributes are those that are no part of the group's definition.
var ownAttributes = []attribute.Attribute{
	{Name: "name", Kind: field.KindText, Required: true, Doc: "The group's name in the deployment. A new one renames the group in place."},
	{Name: "on_destroy", Kind: field.KindText, Doc: "What a destroy does to the members: `delete`, the default, or `keep`. Other kinds always keep their size."},
	{Name: "progress_timeout", Kind: field.KindDuration, Doc: "How long an apply waits without progress. With `0`, only a destroy waits. Default: `10m`."},
}

func progressTimeout(values attribute.Values) time.Duration {
	if d, err := field.ParseDuration(text(values["progress_timeout"])); err == nil {
		return d
	}
	return defaultProgressTimeout
}

func (*groupResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = attribute.ResourceType
}

func (r *groupResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	attributes := schemaOf(r.Group.Attributes, configured)
	maps.Copy(attributes, schemaOf(ownAttributes, configured))
	maps.Copy(attributes, schemaOf(statusAttributes, computed))
	resp.Schema = schema.Schema{MarkdownDescription: "A scaling group: one resource, and the policy that sizes it.", Attributes: attributes}
}

// ValidateConfig runs again at the apply, when every value is known.
func (r *groupResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	values := valuesOf(req.Config.Raw)
	faults, warnings := r.Check(values)
	fault := func(name, message string) {
		faults = append(faults, attribute.Fault{Path: attribute.Path{{In: field.KindObject, Name: name}}, Message: message})
	}
	if name, known := values["name"].(string); known {
		if err := r.CheckName(name); err != nil {
			fault("name", err.Error())
		}
	}
	if fate, known := values["on_destroy"].(string); known && fate != "delete" && fate != "keep" {
		fault("on_destroy", `must be "delete" or "keep"`)
	}
	if timeout, known := values["progress_timeout"].(string); known {
		if _, err := field.ParseDuration(timeout); err != nil {
			fault("progress_timeout", err.Error())
		}
	}
	report(&resp.Diagnostics, faults, warnings)
}

// ModifyPlan does no I/O. Terraform calls it twice for a replacement: for the old object, and then for the new one.
func (r *groupResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	state, plan := valuesOf(req.State.Raw), valuesOf(req.Plan.Raw)
	rec := loadRecord(ctx, req.Private, state, &resp.Diagnostics)
	defer func() { rec.save(ctx, resp.Private, &resp.Diagnostics) }()
	moves := rec.Moves
	rec.Moves, rec.Successor = false, nil
	switch {
	case plan == nil:
	case state == nil:
		if !moves {
			rec.Successor = &successor{text(plan["name"]), r.Target(plan).Key}
		}
	default:
		// Members cannot be taken along to another resource.
		if was := r.Target(state); was.HasMembers && was.Key != r.Target(plan).Key {
			rec.Moves = true
			resp.RequiresReplace.Append(path.Root(was.Attribute))
		}
		if rec.Unfinished || r.known() && state["owner"] != r.owner(rec.OwnerID) {
			unknown := attribute.Values{}
			for _, a := range statusAttributes {
				unknown[a.Name] = attribute.Unknown{}
			}
			resp.Plan.Raw = with(resp.Plan.Raw, unknown)
		}
		if r.known() {
			resp.Plan.Raw = with(resp.Plan.Raw, attribute.Values{"owner": r.owner(rec.OwnerID)})
		}
	}
}
