package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/api/container/v1"

	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/api"
	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/gcpkind"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const autoscaled = "GKE's cluster autoscaler controls this node pool; turn its autoscaling off, or use the kind " + autoscalerKind

// zoneLimit is the most nodes that GKE allows a pool in one zone.
const zoneLimit = 1000

type nodePool struct{ pool }

type nodePoolKeys struct {
	field.Place `doc:"A GKE node pool. A unit is a node, counted over all zones." example:"project: shop-prod, location: europe-west1, cluster: prod, name: apps"`
	poolKeys
}

// NodePoolKind returns gcp/gke-node-pool, whose size is the nodes in all zones.
func NodePoolKind(clients *api.Clients) cloud.Kind {
	const name = "gcp/gke-node-pool"
	return gcpkind.New(clients, cloud.Declaration[nodePoolKeys, *nodePool]{
		Name: name,
		Unit: "node",
		Open: func(k nodePoolKeys, g policy.Group) *nodePool {
			return &nodePool{k.open(clients, name, g)}
		},
		Observe:     cloud.OneByOne((*nodePool).observe),
		Metrics:     []cloud.Metric[*nodePool]{{Name: "cpu", Doc: cpuDoc, Query: (*nodePool).cpu}},
		Sizes:       (*nodePool).sizes,
		Permissions: permissions,
		Terraform: []cloud.Terraform{{
			Type: "google_container_node_pool", Size: "node_count",
			Keys: map[string]string{"project": "project", "location": "location", "cluster": "cluster", "name": "name"},
		}},
	})
}

func (p *nodePool) observe(ctx context.Context, view cloud.View) (cloud.Observation, error) {
	d, o, err := p.read(ctx, view)
	if err != nil {
		return o, err
	}
	o.Grain = d.zones
	// A pool that is already larger has some other limit.
	if limit := zoneLimit * d.zones; o.Size <= limit {
		o.Highest = &policy.Limit{Size: limit, Name: "GKE's limit on a pool's nodes in each zone"}
	}
	o.Problem = cmp.Or(o.Problem, p.unreachableBounds(d.zones))
	if d.Autoscaling.Enabled {
		o.Blocked = autoscaled
	}
	return o, nil
}

// unreachableBounds reports bounds within which the pool can have no node.
func (p *nodePool) unreachableBounds(zones int) string {
	if largest := p.max / zones * zones; p.max > 0 && largest < max(p.min, 1) {
		return fmt.Sprintf("the pool spans %d zones, so it moves in steps of %[1]d nodes, and none lands from min %d to max %d", zones, p.min, p.max)
	}
	return ""
}

func (p *nodePool) Resize(ctx context.Context, order cloud.Order) (cloud.Memory, error) {
	return change(ctx, &p.pool, order, func(pools *container.ProjectsLocationsClustersNodePoolsService, d description) (*container.Operation, error) {
		if d.Autoscaling.Enabled {
			return nil, cloud.Refuse(errors.New(autoscaled))
		}
		if order.Size%d.zones != 0 {
			return nil, cloud.Refusef("%d nodes cannot be spread evenly over %d zones", order.Size, d.zones)
		}
		// The count is per zone. Unless forced, the SDK leaves a zero out.
		request := &container.SetNodePoolSizeRequest{NodeCount: int64(order.Size / d.zones), ForceSendFields: []string{"NodeCount"}}
		return pools.SetSize(p.path(), request).Context(ctx).Do()
	})
}

func (p *nodePool) Examine(ctx context.Context) []cloud.Finding {
	d, err := p.describe(ctx)
	if err != nil {
		return []cloud.Finding{{Check: "node pool", Detail: err.Error(), Fix: readFix}}
	}
	rival := cloud.Finding{Check: "rival autoscaler", Detail: "GKE's autoscaling is off for this pool"}
	if d.Autoscaling.Enabled {
		rival.Detail, rival.Fix = autoscaled, "remove the pool's autoscaling block, or keep the group in shadow mode"
	}
	bounds := cloud.Finding{Check: "zones", Detail: fmt.Sprintf("the size moves in steps of %d, up to %d", d.zones, p.max/d.zones*d.zones)}
	if problem := p.unreachableBounds(d.zones); problem != "" {
		bounds.Detail, bounds.Fix = problem, fmt.Sprintf("make max a multiple of %d; min and max count the nodes in all zones", d.zones)
	}
	return []cloud.Finding{rival, bounds, p.clients.ExaminePermission(ctx, p.project, updatePermission)}
}
