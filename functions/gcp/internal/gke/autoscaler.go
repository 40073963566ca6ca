package gke

import (
	"context"
	"fmt"

	"google.golang.org/api/container/v1"

	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/api"
	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/gcpkind"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const autoscalerKind = "gcp/gke-autoscaler"

type autoscaler struct{ pool }

type autoscalerKeys struct {
	field.Place `doc:"GKE's own autoscaler of a node pool. A unit is a node of the autoscaler's total minimum." example:"project: shop-prod, location: europe-west1, cluster: prod, name: batch"`
	poolKeys
}

// AutoscalerKind returns gcp/gke-autoscaler, whose size is the total minimum of GKE's own autoscaler.
func AutoscalerKind(clients *api.Clients) cloud.Kind {
	return gcpkind.New(clients, cloud.Declaration[autoscalerKeys, *autoscaler]{
		Name:  autoscalerKind,
		Unit:  "node",
		Floor: true,
		Open: func(k autoscalerKeys, g policy.Group) *autoscaler {
			return &autoscaler{k.open(clients, autoscalerKind, g)}
		},
		Observe:     cloud.OneByOne((*autoscaler).observe),
		Metrics:     []cloud.Metric[*autoscaler]{{Name: "cpu", Doc: cpuDoc, Query: (*autoscaler).cpu}},
		Sizes:       (*autoscaler).sizes,
		Permissions: permissions,
	})
}

// ceiling is the total maximum that goes with a floor. A forced pin may pass
// the group's max, and GKE takes no maximum below its minimum.
func (a *autoscaler) ceiling(floor int) int { return max(a.max, floor) }

func (a *autoscaler) observe(ctx context.Context, view cloud.View) (cloud.Observation, error) {
	d, o, err := a.read(ctx, view)
	if err != nil {
		return o, err
	}
	switch limits := d.Autoscaling; {
	case !limits.Enabled:
		o.Size, o.Drift = 0, "GKE's node autoscaling is off"
	case limits.MaxNodeCount > 0:
		o.Size, o.Drift = int(limits.MinNodeCount)*d.zones, "GKE's limits are per zone, not totals"
	default:
		o.Size = int(limits.TotalMinNodeCount)
		if want := a.ceiling(o.Size); int(limits.TotalMaxNodeCount) != want {
			o.Drift = fmt.Sprintf("GKE's total maximum is %d, not %d", limits.TotalMaxNodeCount, want)
		}
	}
	if a.max == 0 {
		o.Blocked = "GKE's autoscaler needs a max of at least 1; to empty the pool, use the kind gcp/gke-node-pool"
	}
	return o, nil
}

func (a *autoscaler) Resize(ctx context.Context, order cloud.Order) (cloud.Memory, error) {
	return change(ctx, &a.pool, order, func(pools *container.ProjectsLocationsClustersNodePoolsService, d description) (*container.Operation, error) {
		// The call replaces the whole block, and limits per zone exclude totals.
		limits := d.Autoscaling
		limits.Enabled, limits.MinNodeCount, limits.MaxNodeCount = true, 0, 0
		limits.TotalMinNodeCount, limits.TotalMaxNodeCount = int64(order.Size), int64(a.ceiling(order.Size))
		limits.ForceSendFields = []string{"TotalMinNodeCount"}
		request := &container.SetNodePoolAutoscalingRequest{Autoscaling: &limits}
		return pools.SetAutoscaling(a.path(), request).Context(ctx).Do()
	})
}

func (a *autoscaler) Examine(ctx context.Context) []cloud.Finding {
	d, err := a.describe(ctx)
	if err != nil {
		return []cloud.Finding{{Check: "node pool", Detail: err.Error(), Fix: readFix}}
	}
	owner := cloud.Finding{Check: "node auto-provisioning", Detail: "it does not manage this pool"}
	if d.Autoscaling.Autoprovisioned {
		owner.Detail, owner.Fix = "it manages this pool, and deletes it once it is empty", "turn auto-provisioning off for the pool"
	}
	return []cloud.Finding{owner, a.clients.ExaminePermission(ctx, a.project, updatePermission)}
}
