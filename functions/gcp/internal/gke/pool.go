// Package gke resizes GKE node pools, and keeps the limits of GKE's own autoscaler.
package gke

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/container/v1"

	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/api"
	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/metrics"
	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/mig"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const (
	cpuDoc           = "The mean CPU use of the VMs. It can pass 100."
	updatePermission = "container.clusters.update"
	readFix          = "name a node pool of a Standard cluster, and grant container.clusters.get"
)

var permissions = cloud.Permissions{
	Read:   []string{"container.clusters.get", "container.operations.get", "compute.instanceGroupManagers.get"},
	Resize: []string{updatePermission},
}

// A pool is what both kinds share.
type pool struct {
	clients                          *api.Clients
	kind                             string
	project, location, cluster, name string
	min, max                         int
}

type poolKeys struct {
	api.Keys
	Location api.Name `key:"location,required" doc:"The cluster's region or zone."`
	Cluster  api.Name `key:"cluster,required" doc:"The cluster's name."`
	Name     api.Name `key:"name,required" doc:"The node pool's name."`
}

func (k poolKeys) open(clients *api.Clients, kind string, g policy.Group) pool {
	return pool{
		clients: clients, kind: kind, min: g.Min, max: g.Max,
		project: string(k.Project), location: string(k.Location), cluster: string(k.Cluster), name: string(k.Name),
	}
}

func (p *pool) locationPath() string { return "projects/" + p.project + "/locations/" + p.location }
func (p *pool) clusterPath() string  { return p.locationPath() + "/clusters/" + p.cluster }
func (p *pool) path() string         { return p.clusterPath() + "/nodePools/" + p.name }

// key is the same under both kinds, which would fight over one pool.
func (p *pool) key(project string) string {
	return fmt.Sprintf("//container.googleapis.com/projects/%s/locations/%s/clusters/%s/nodePools/%s", project, p.location, p.cluster, p.name)
}

func (p *pool) Identity() cloud.Identity {
	return cloud.Identity{
		Kind: p.kind,
		Name: strings.Join([]string{p.project, p.location, p.cluster, p.name}, "/"),
		Key:  p.key(p.project),
	}
}

func (p *pool) Project() string { return p.project }

func (p *pool) cpu(options cloud.QueryOptions) *cloud.Query { return p.nodeCPU(options).Open() }

func (p *pool) sizes() cloud.SizeHistory { return p.nodeCPU(cloud.QueryOptions{}).Reporting() }

// nodeCPU selects the pool's VMs by the labels that GKE gives them, which outlast its instance groups.
func (p *pool) nodeCPU(options cloud.QueryOptions) metrics.Query {
	filter := fmt.Sprintf(`metadata.user_labels."goog-k8s-cluster-location" = %q AND metadata.user_labels."goog-k8s-cluster-name" = %q AND `+
		`metadata.user_labels."goog-k8s-node-pool-name" = %q`, p.location, p.cluster, p.name)
	return metrics.CPU(p.clients, p.project, options, filter)
}

// These are the parts of GKE's reply that are used. The generated Cluster would
// link some two hundred other types into the function.
type (
	clusterReply struct {
		Autopilot struct{ Enabled bool }
		NodePools []poolReply
	}
	poolReply struct {
		Name, Status, StatusMessage string
		InstanceGroupURLs           []string
		Autoscaling                 container.NodePoolAutoscaling
	}
)

// A description is what GKE reports of the pool.
type description struct {
	poolReply
	groups []mig.Manager
	zones  int
}

// describe reads the whole cluster, since only that says whether it is Autopilot.
func (p *pool) describe(ctx context.Context) (description, error) {
	s, err := api.Container(p.clients)
	if err != nil {
		return description{}, err
	}
	var cluster clusterReply
	if err := p.clients.Call(ctx, http.MethodGet, s.BasePath+"v1/"+p.clusterPath()+"?prettyPrint=false", nil, &cluster); err != nil {
		return description{}, api.Explain("read cluster "+p.cluster, err)
	}
	if cluster.Autopilot.Enabled {
		return description{}, cloud.Refusef("%s is an Autopilot cluster, whose nodes only GKE can size", p.cluster)
	}
	var names []string
	for _, np := range cluster.NodePools {
		names = append(names, np.Name)
	}
	i := slices.Index(names, p.name)
	if i < 0 {
		return description{}, cloud.Refusef("cluster %s has no node pool %s; it has %q", p.cluster, p.name, names)
	}
	d := description{poolReply: cluster.NodePools[i]}
	zones := map[string]bool{}
	for _, url := range d.InstanceGroupURLs {
		group, ok := mig.ParseURL(url)
		if !ok {
			return description{}, fmt.Errorf("node pool %s lists %q, which is not an instance group", p.name, url)
		}
		d.groups, zones[group.Location] = append(d.groups, group), true
	}
	if d.zones = len(zones); d.zones == 0 {
		return description{}, cloud.Defer(fmt.Errorf("node pool %s has no instance groups (its status is %s)", p.name, d.Status))
	}
	return d, nil
}

// read counts the pool's nodes in its instance groups. The pool's own
// initialNodeCount is per zone, and is not kept up to date.
func (p *pool) read(ctx context.Context, view cloud.View) (description, cloud.Observation, error) {
	// The operation is read first: once it has ended, what follows shows its result.
	running, failure := p.lastOperation(ctx, view)
	d, err := p.describe(ctx)
	if err != nil {
		return d, cloud.Observation{}, err
	}
	o, err := p.count(ctx, d.groups, view.Now)
	if err != nil {
		return d, cloud.Observation{}, err
	}
	o.Problem = cmp.Or(failure, o.Problem)
	switch status := d.Status; {
	case running != "":
		o.Busy = running
	case len(d.groups) > d.zones:
		o.Busy = "a blue-green upgrade is under way, and the pool has both sets of nodes"
	case status == "PROVISIONING" || status == "RECONCILING" || status == "STOPPING":
		// This covers a surge upgrade, whose extra nodes are in the instance groups' sizes.
		o.Busy = "the node pool is " + strings.ToLower(status)
	case status == "ERROR" || status == "RUNNING_WITH_ERROR":
		o.Problem = cmp.Or(o.Problem, strings.TrimSpace("the node pool's status is "+status+". "+d.StatusMessage))
	}
	return d, o, nil
}

func (p *pool) count(ctx context.Context, groups []mig.Manager, now time.Time) (cloud.Observation, error) {
	var total cloud.Observation
	zones := make([]cloud.Observation, len(groups))
	var reads errgroup.Group
	for i, m := range groups {
		reads.Go(func() error {
			client, err := mig.Open(p.clients, m)
			if err != nil {
				return err
			}
			g, err := client.Get(ctx)
			if err == nil {
				// GKE's own links may hold the project's number, but Compute's hold its ID.
				key := p.key(m.Resolve(g).Project)
				zones[i] = cloud.Observation{Key: key, Size: int(g.TargetSize), Running: mig.Running(g), Problem: client.Shortfall(ctx, g, now)}
			}
			return err
		})
	}
	err := reads.Wait()
	for _, z := range zones {
		total.Key = z.Key
		total.Size += z.Size
		total.Running += z.Running
		total.Problem = cmp.Or(total.Problem, z.Problem)
	}
	return total, err
}

// lastOperation says whether the operation of the last order still runs, or why it failed.
func (p *pool) lastOperation(ctx context.Context, view cloud.View) (running, failure string) {
	pending, ok := api.LoadPending(view.Memory, view.Now)
	if !ok {
		return "", ""
	}
	s, err := api.Container(p.clients)
	if err != nil {
		return "", err.Error()
	}
	op, err := s.Projects.Locations.Operations.Get(p.locationPath() + "/operations/" + pending.Operation).Context(ctx).Do()
	switch {
	case api.NotFound(err):
	case err != nil:
		failure = api.Explain("read operation "+pending.Operation, err).Error()
	case op.Status != "DONE":
		running = fmt.Sprintf("GKE is still applying the change to %d (%s)", pending.Size, op.Name)
	case op.Error != nil:
		failure = fmt.Sprintf("the change to %d failed: %s", pending.Size, op.Error.Message)
	}
	return running, failure
}

// A write is the one call that carries out an order.
type write func(*container.ProjectsLocationsClustersNodePoolsService, description) (*container.Operation, error)

// change sends one write and leaves its operation to later evaluations: GKE drains for up to an hour.
func change(ctx context.Context, p *pool, order cloud.Order, send write) (cloud.Memory, error) {
	// GKE takes no request ID, and would refuse a repeat while the first runs.
	if pending, ok := api.LoadPending(order.Memory, order.Now); ok && pending.Order == order.ID && pending.Size == order.Size {
		return nil, nil
	}
	d, err := p.describe(ctx)
	if err != nil {
		return nil, cloud.Unsent(err)
	}
	s, err := api.Container(p.clients)
	if err != nil {
		return nil, cloud.Unsent(err)
	}
	op, err := send(s.Projects.Locations.Clusters.NodePools, d)
	switch {
	case err != nil:
		return nil, api.Explain("change node pool "+p.name, err)
	case op.Status != "DONE":
		return api.SavePending(op.Name, order), nil
	case op.Error != nil:
		return api.NoPending(), cloud.Refusef("change node pool %s: %s", p.name, op.Error.Message)
	}
	return api.NoPending(), nil
}
