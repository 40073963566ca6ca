package gcpfake

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/container/v1"
)

// A Pool is a GKE node pool. Pools with the same Location and Cluster make a cluster.
type Pool struct {
	Location, Cluster, Name string
	// Groups has one group in each zone, or two during a blue-green upgrade.
	Groups      []*Group
	Autoscaling container.NodePoolAutoscaling
	Autopilot   bool
	// Upgrading stands for a surge upgrade, whose extra nodes are its groups' Surge.
	Upgrading bool
	// ClusterBusy stands for an operation on the cluster, such as an upgrade of its control plane.
	ClusterBusy bool
}

// NewPool returns a pool with the given nodes in the zones b, c, d and so on of a region.
func NewPool(region, cluster, name string, nodes ...int) *Pool {
	p := &Pool{Location: region, Cluster: cluster, Name: name}
	for i, n := range nodes {
		zone := string(rune('b' + i))
		p.Groups = append(p.Groups, &Group{Location: region + "-" + zone, Name: "gke-" + cluster + "-" + name + "-" + zone + "-grp", Size: n})
	}
	return p
}

// Nodes returns the pool's size in all zones.
func (p *Pool) Nodes() (total int) {
	for _, g := range p.Groups {
		total += g.Size
	}
	return total
}

func (c *Cloud) routeContainer() {
	const base = "/v1/projects/{project}/locations/{location}"
	c.handle("GET "+base+"/clusters/{cluster}", "container.clusters.get", c.getCluster)
	c.handle("POST "+base+"/clusters/{cluster}/nodePools/{call}", "container.clusters.update", c.changePool)
	c.handle("GET "+base+"/operations/{name}", "container.operations.get", c.getOperation(containerOperation))
}

func (p *Pool) in(r *http.Request) bool {
	return p.Location == r.PathValue("location") && p.Cluster == r.PathValue("cluster")
}

func (c *Cloud) reconciling(p *Pool) bool {
	return p.Upgrading || slices.ContainsFunc(c.operations, func(op *operation) bool { return op.pool == p && !op.done })
}

func (c *Cloud) getCluster(r *http.Request) (json.Marshaler, *refusal) {
	cluster := container.Cluster{Name: r.PathValue("cluster"), Status: "RUNNING"}
	for _, p := range c.project.Pools {
		if !p.in(r) {
			continue
		}
		// The initial count says nothing about the size now.
		pool := &container.NodePool{Name: p.Name, Status: "RUNNING", InitialNodeCount: 77, Autoscaling: &p.Autoscaling}
		for _, g := range p.Groups {
			pool.Locations = append(pool.Locations, g.Location)
			pool.InstanceGroupUrls = append(pool.InstanceGroupUrls, c.url(g, "instanceGroupManagers", g.Name))
		}
		if c.reconciling(p) {
			pool.Status = "RECONCILING"
		}
		if p.ClusterBusy {
			cluster.Status = "RECONCILING"
		}
		cluster.Autopilot = &container.Autopilot{Enabled: p.Autopilot}
		cluster.NodePools = append(cluster.NodePools, pool)
	}
	if cluster.NodePools == nil {
		return nil, notFound(r)
	}
	return cluster, nil
}

func (c *Cloud) changePool(r *http.Request) (json.Marshaler, *refusal) {
	name, verb, _ := strings.Cut(r.PathValue("call"), ":")
	i := slices.IndexFunc(c.project.Pools, func(p *Pool) bool { return p.in(r) && p.Name == name })
	prepare := map[string]func(*http.Request, *Pool) (func(), *refusal){"setSize": setSize, "setAutoscaling": setAutoscaling}[verb]
	if i < 0 || prepare == nil {
		return nil, notFound(r)
	}
	p := c.project.Pools[i]
	switch {
	case p.Autopilot:
		return nil, invalid("Autopilot node pools cannot be accessed or modified.")
	case p.ClusterBusy || c.reconciling(p):
		return nil, &refusal{http.StatusBadRequest, "FAILED_PRECONDITION", "failedPrecondition", "Cluster is running incompatible operation operation-0."}
	}
	apply, refused := prepare(r, p)
	if refused != nil {
		return nil, refused
	}
	return containerOperation(c.start(&operation{location: p.Location, pool: p, apply: apply})), nil
}

func setSize(r *http.Request, p *Pool) (func(), *refusal) {
	var request struct{ NodeCount *int }
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.NodeCount == nil || *request.NodeCount < 0 {
		return nil, invalid("node_count is required, and must not be negative.")
	}
	if *request.NodeCount > 1000 {
		return nil, invalid("A node pool can have at most 1000 nodes in each zone.")
	}
	return func() {
		for _, g := range p.Groups {
			g.Size = *request.NodeCount
		}
	}, nil
}

func setAutoscaling(r *http.Request, p *Pool) (func(), *refusal) {
	var request container.SetNodePoolAutoscalingRequest
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Autoscaling == nil {
		return nil, invalid("autoscaling is required.")
	}
	switch a := request.Autoscaling; {
	case a.MinNodeCount+a.MaxNodeCount > 0 && a.TotalMinNodeCount+a.TotalMaxNodeCount > 0:
		return nil, invalid("The total_*_node_count fields are mutually exclusive with the *_node_count fields.")
	case a.MinNodeCount > a.MaxNodeCount || a.TotalMinNodeCount > a.TotalMaxNodeCount:
		return nil, invalid("The minimum number of nodes must not be above the maximum.")
	case a.Enabled && a.MaxNodeCount+a.TotalMaxNodeCount == 0:
		return nil, invalid("The maximum number of nodes must be at least 1.")
	}
	// The block is replaced whole, and a higher minimum adds no node.
	return func() { p.Autoscaling = *request.Autoscaling }, nil
}

func containerOperation(op *operation) json.Marshaler {
	const resourceExhausted = 8
	reply := container.Operation{Name: op.name, Status: "RUNNING", Location: op.location}
	if op.done {
		reply.Status = "DONE"
	}
	if op.failure != "" {
		reply.Error = &container.Status{Code: resourceExhausted, Message: op.failure}
	}
	return reply
}
