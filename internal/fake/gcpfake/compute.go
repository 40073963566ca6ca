package gcpfake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"
)

// A Group is a managed instance group.
type Group struct {
	// Location is a zone or a region.
	Location, Name string
	Size           int
	// Autoscaler is the mode of the attached autoscaler, if there is one.
	Autoscaler string
	// Policy is the rest of that autoscaler, and Labels are those of the group's template.
	Policy   *compute.AutoscalingPolicy
	Labels   map[string]string
	Stateful bool
	// Update is the type of an unfinished update: PROACTIVE or OPPORTUNISTIC. Surge is the
	// VMs that it has added to the target size, of at most MaxSurge.
	Update          string
	Surge, MaxSurge int
	// Paginated doubles the limit on the size, and Limit, if set, replaces it.
	Paginated bool
	Limit     int
	// NoRepairs leaves failed VMs as they are. VMs is what a listing of them shows.
	NoRepairs bool
	VMs       []*compute.ManagedInstance
	// Capacity, if set, is the most VMs that can be created. The last attempt failed at FailedAt.
	Capacity *int
	FailedAt time.Time
	// Services are the backend services that have the group as a backend. The fake fills in its URL.
	Services []*compute.BackendService
}

func (g *Group) scope() string {
	if strings.Count(g.Location, "-") == 1 {
		return "regions"
	}
	return "zones"
}

func (c *Cloud) url(g *Group, collection, name string) string {
	return fmt.Sprintf("https://www.googleapis.com/compute/v1/projects/%s/%s/%s/%s/%s", c.project.ID, g.scope(), g.Location, collection, name)
}

func (c *Cloud) routeCompute() {
	const project = "/compute/v1/projects/{project}"
	for scope, operations := range map[string]string{"zones": "compute.zoneOperations.get", "regions": "compute.regionOperations.get"} {
		base := project + "/" + scope + "/{location}"
		manager := base + "/instanceGroupManagers/{name}"
		c.handle("GET "+manager, "compute.instanceGroupManagers.get", c.onGroup(scope, "", c.getGroup))
		c.handle("GET "+manager+"/listErrors", "compute.instanceGroupManagers.get", c.onGroup(scope, "", c.listErrors))
		c.handle("POST "+manager+"/listManagedInstances", "compute.instanceGroupManagers.list", c.onGroup(scope, "", c.listVMs))
		c.handle("POST "+manager+"/resize", "compute.instanceGroupManagers.update", c.onGroup(scope, "", c.resize))
		c.handle("GET "+base+"/autoscalers/{name}", "compute.autoscalers.get", c.onGroup(scope, "-autoscaler", getAutoscaler))
		c.handle("GET "+base+"/operations/{name}", operations, c.getOperation(computeOperation))
		// Compute's wait may return before the operation is done.
		c.handle("POST "+base+"/operations/{name}/wait", operations, c.getOperation(computeOperation))
	}
	c.handle("GET "+project+"/aggregated/backendServices", "compute.backendServices.list", c.listBackendServices)
}

func (c *Cloud) onGroup(scope, suffix string, m func(*http.Request, *Group) (json.Marshaler, *refusal)) method {
	return func(r *http.Request) (json.Marshaler, *refusal) {
		for _, g := range c.allGroups() {
			if g.scope() == scope && g.Location == r.PathValue("location") && g.Name+suffix == r.PathValue("name") {
				return m(r, g)
			}
		}
		return nil, notFound(r)
	}
}

func (g *Group) running() int {
	if g.Capacity != nil {
		return min(g.target(), *g.Capacity)
	}
	return g.target()
}

func (g *Group) target() int { return g.Size + g.Surge }

func (g *Group) limit() int {
	limit := map[string]int{"zones": 1000, "regions": 2000}[g.scope()]
	if g.Paginated {
		limit *= 2
	}
	return cmp.Or(g.Limit, limit)
}

func (c *Cloud) getGroup(_ *http.Request, g *Group) (json.Marshaler, *refusal) {
	status := &compute.InstanceGroupManagerStatus{
		IsStable:      g.running() == g.target() && g.Update != "PROACTIVE",
		VersionTarget: &compute.InstanceGroupManagerStatusVersionTarget{IsReached: g.Update == ""},
		Stateful:      &compute.InstanceGroupManagerStatusStateful{HasStatefulConfig: g.Stateful},
	}
	if g.Autoscaler != "" {
		status.Autoscaler = c.url(g, "autoscalers", g.Name+"-autoscaler")
	}
	reply := compute.InstanceGroupManager{
		Name: g.Name, SelfLink: c.url(g, "instanceGroupManagers", g.Name), InstanceGroup: c.url(g, "instanceGroups", g.Name), Status: status,
		TargetSize: int64(g.target()), ForceSendFields: []string{"TargetSize"},
		CurrentActions: &compute.InstanceGroupManagerActionsSummary{None: int64(g.running()), Creating: int64(g.target() - g.running())},
		UpdatePolicy: &compute.InstanceGroupManagerUpdatePolicy{
			Type: cmp.Or(g.Update, "PROACTIVE"), MaxSurge: &compute.FixedOrPercent{Fixed: int64(g.MaxSurge), Calculated: int64(g.MaxSurge)},
		},
		InstanceLifecyclePolicy: &compute.InstanceGroupManagerInstanceLifecyclePolicy{DefaultActionOnFailure: "REPAIR"},
	}
	if g.Paginated {
		reply.ListManagedInstancesResults = "PAGINATED"
	}
	if g.NoRepairs {
		reply.InstanceLifecyclePolicy.DefaultActionOnFailure = "DO_NOTHING"
	}
	return reply, nil
}

func (c *Cloud) listVMs(r *http.Request, g *Group) (json.Marshaler, *refusal) {
	vms, next := g.VMs, ""
	if g.Paginated {
		vms, next = page(c, r, vms)
	}
	return compute.InstanceGroupManagersListManagedInstancesResponse{ManagedInstances: vms, NextPageToken: next}, nil
}

func getAutoscaler(r *http.Request, g *Group) (json.Marshaler, *refusal) {
	if g.Autoscaler == "" {
		return nil, notFound(r)
	}
	return compute.Autoscaler{Name: r.PathValue("name"), AutoscalingPolicy: &compute.AutoscalingPolicy{Mode: g.Autoscaler}}, nil
}

func (c *Cloud) listErrors(_ *http.Request, g *Group) (json.Marshaler, *refusal) {
	var reply compute.InstanceGroupManagersListErrorsResponse
	if !g.FailedAt.IsZero() {
		reply.Items = append(reply.Items, &compute.InstanceManagedByIgmError{
			Timestamp:             g.FailedAt.Format(time.RFC3339),
			InstanceActionDetails: &compute.InstanceManagedByIgmErrorInstanceActionDetails{Action: "CREATING"},
			Error: &compute.InstanceManagedByIgmErrorManagedInstanceError{
				Code: "ZONE_RESOURCE_POOL_EXHAUSTED", Message: "The zone does not have enough resources available",
			},
		})
	}
	return reply, nil
}

func (c *Cloud) resize(r *http.Request, g *Group) (json.Marshaler, *refusal) {
	size, err := strconv.Atoi(r.FormValue("size"))
	if err != nil || size < 0 {
		return nil, invalid("Invalid value for field 'size': %q", r.FormValue("size"))
	}
	requestID := r.FormValue("requestId")
	if requestID != "" {
		if id, err := uuid.Parse(requestID); err != nil || id == uuid.Nil {
			return nil, invalid("Invalid value for field 'requestId': %q", requestID)
		}
		if i := slices.IndexFunc(c.operations, func(op *operation) bool { return op.requestID == requestID }); i >= 0 {
			return computeOperation(c.operations[i]), nil
		}
	}
	if g.Autoscaler != "" && g.Autoscaler != "OFF" {
		return nil, &refusal{http.StatusPreconditionFailed, "FAILED_PRECONDITION", "conditionNotMet", "Resizing of autoscaled managed instance groups is not allowed"}
	}
	if size > g.limit() {
		message := fmt.Sprintf("Exceeded limit 'MAX_INSTANCES_IN_INSTANCE_GROUP' on resource '%s'. Limit: %d.0", g.Name, g.limit())
		return nil, &refusal{http.StatusForbidden, "PERMISSION_DENIED", "limitExceeded", message}
	}
	return computeOperation(c.start(&operation{location: g.Location, requestID: requestID, apply: func() { g.Size = size }})), nil
}

func computeOperation(op *operation) json.Marshaler {
	reply := compute.Operation{Name: op.name, Status: "RUNNING", ClientOperationId: op.requestID}
	if op.done {
		reply.Status = "DONE"
	}
	if op.failure != "" {
		reply.HttpErrorStatusCode, reply.HttpErrorMessage = http.StatusForbidden, "FORBIDDEN"
		reply.Error = &compute.OperationError{Errors: []*compute.OperationErrorErrors{{Code: "QUOTA_EXCEEDED", Message: op.failure}}}
	}
	return reply
}

func (c *Cloud) listBackendServices(r *http.Request) (json.Marshaler, *refusal) {
	var services []*compute.BackendService
	for _, g := range c.project.Groups {
		for _, s := range g.Services {
			for _, b := range s.Backends {
				b.Group = c.url(g, "instanceGroups", g.Name)
			}
			services = append(services, s)
		}
	}
	services, next := page(c, r, services)
	return compute.BackendServiceAggregatedList{
		Items: map[string]compute.BackendServicesScopedList{"global": {BackendServices: services}}, NextPageToken: next,
	}, nil
}
