package emr

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/awskind"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const fleetKind = "aws/emr-instance-fleet"

type market string

const (
	spot     market = "spot"
	onDemand market = "on-demand"
)

type fleetKeys struct {
	field.Place `doc:"One market of an EMR cluster's instance fleet. Its size is that market's target capacity." example:"cluster: j-2EXAMPLE7K4QZ, id: if-1EXAMPLE5R8NC, market: spot"`
	clusterKeys
	ID     string `key:"id,required" doc:"The instance fleet's id."`
	Market market `key:"market,required" choices:"spot,on-demand" doc:"The target to set."`
}

// FleetKind returns the aws/emr-instance-fleet kind, for one policy file.
func FleetKind(pool *account.Pool) cloud.Kind {
	writers := map[string]*sync.Mutex{}
	return awskind.New(cloud.Declaration[fleetKeys, *resource]{
		Name: fleetKind,
		Open: func(k fleetKeys, _ policy.Group) *resource {
			if strings.HasPrefix(k.ID, "ig-") {
				k.At("id").Faultf("is an instance group; use kind %s", groupKind)
			}
			if writers[k.ID] == nil {
				writers[k.ID] = new(sync.Mutex)
			}
			r := k.open(pool, &layout{"fleet", listFleets, resizeFleet}, k.ID)
			r.market, r.writer = k.Market, writers[k.ID]
			return r
		},
		Observe:     cloud.InBatches((*resource).batch, observeAll),
		Metrics:     metrics,
		Permissions: permissions("InstanceFleets", "ListInstanceFleets", "ModifyInstanceFleet"),
		Terraform:   slices.Concat(targets("aws_emr_instance_fleet", "cluster_id", ""), targets("aws_emr_cluster", "id", "core_instance_fleet.0.")),
	})
}

// targets returns where a Terraform resource keeps each market's target, in the block with the given prefix.
func targets(terraformType, cluster, block string) []cloud.Terraform {
	keys := map[string]string{"region": "region", "cluster": cluster, "id": block + "id"}
	return []cloud.Terraform{
		{Type: terraformType, Size: block + "target_on_demand_capacity", Keys: keys, Fixed: map[string]string{"market": string(onDemand)}},
		{Type: terraformType, Size: block + "target_spot_capacity", Keys: keys, Fixed: map[string]string{"market": string(spot)}},
	}
}

func listFleets(ctx context.Context, r *resource) (map[string]nodeSet, error) {
	listed := map[string]nodeSet{}
	for pages := emr.NewListInstanceFleetsPaginator(r.client(ctx), &emr.ListInstanceFleetsInput{ClusterId: &r.cluster}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, account.Classify(err)
		}
		for _, d := range page.InstanceFleets {
			set := nodeSet{
				master: d.InstanceFleetType == types.InstanceFleetTypeMaster, core: d.InstanceFleetType == types.InstanceFleetTypeCore,
				target:  map[market]int32{spot: aws.ToInt32(d.TargetSpotCapacity), onDemand: aws.ToInt32(d.TargetOnDemandCapacity)},
				running: map[market]int32{spot: aws.ToInt32(d.ProvisionedSpotCapacity), onDemand: aws.ToInt32(d.ProvisionedOnDemandCapacity)},
			}
			if s := d.Status; s != nil && s.State == types.InstanceFleetStateSuspended {
				set.problem = unfinishedResize(cmp.Or(s.StateChangeReason, &types.InstanceFleetStateChangeReason{}).Message)
			}
			listed[aws.ToString(d.Id)] = set
		}
	}
	return listed, nil
}

// resizeFleet must send both targets, though the SDK marks them optional. The other
// market's is read at the last moment, so as not to undo somebody's change to it.
func resizeFleet(ctx context.Context, r *resource, size int32) error {
	r.writer.Lock()
	defer r.writer.Unlock()
	listed, err := listFleets(ctx, r)
	if err != nil {
		return cloud.Unsent(err)
	}
	set, err := r.find(listed)
	if err != nil {
		return err
	}
	if set.master {
		return cloud.Refuse(errors.New(master))
	}
	set.target[r.market] = size
	_, err = r.client(ctx).ModifyInstanceFleet(ctx, &emr.ModifyInstanceFleetInput{
		ClusterId: &r.cluster,
		InstanceFleet: &types.InstanceFleetModifyConfig{
			InstanceFleetId: &r.id, TargetSpotCapacity: new(set.target[spot]), TargetOnDemandCapacity: new(set.target[onDemand]),
		},
	}, onlyThrottles)
	return err
}
