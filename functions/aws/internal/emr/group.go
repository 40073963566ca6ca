package emr

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/awskind"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const groupKind = "aws/emr-instance-group"

type groupKeys struct {
	field.Place `doc:"An EMR cluster's core or task instance group. Its size is the requested instances." example:"cluster: j-2EXAMPLE7K4QZ, id: ig-3EXAMPLE9T2WB"`
	clusterKeys
	ID string `key:"id,required" doc:"The instance group's id."`
}

// GroupKind returns the aws/emr-instance-group kind.
func GroupKind(pool *account.Pool) cloud.Kind {
	return awskind.New(cloud.Declaration[groupKeys, *resource]{
		Name: groupKind,
		Unit: "instance",
		Open: func(k groupKeys, _ policy.Group) *resource {
			if strings.HasPrefix(k.ID, "if-") {
				k.At("id").Faultf("is an instance fleet; use kind %s", fleetKind)
			}
			return k.open(pool, &layout{"group", listGroups, resizeGroup}, k.ID)
		},
		Observe:     cloud.InBatches((*resource).batch, observeAll),
		Metrics:     metrics,
		Permissions: permissions("InstanceGroups", "ListInstanceGroups", "ModifyInstanceGroups"),
		Terraform: []cloud.Terraform{{
			Type: "aws_emr_instance_group", Size: "instance_count",
			Keys: map[string]string{"region": "region", "cluster": "cluster_id", "id": "id"},
		}, {
			Type: "aws_emr_cluster", Size: "core_instance_group.0.instance_count",
			Keys: map[string]string{"region": "region", "cluster": "id", "id": "core_instance_group.0.id"},
		}},
	})
}

func listGroups(ctx context.Context, r *resource) (map[string]nodeSet, error) {
	listed := map[string]nodeSet{}
	for pages := emr.NewListInstanceGroupsPaginator(r.client(ctx), &emr.ListInstanceGroupsInput{ClusterId: &r.cluster}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, account.Classify(err)
		}
		for _, d := range page.InstanceGroups {
			p := d.AutoScalingPolicy
			set := nodeSet{
				master: d.InstanceGroupType == types.InstanceGroupTypeMaster, core: d.InstanceGroupType == types.InstanceGroupTypeCore,
				running:    map[market]int32{"": aws.ToInt32(d.RunningInstanceCount)},
				autoscaled: p != nil && (p.Status == nil || p.Status.State != types.AutoScalingPolicyStateDetached),
			}
			if d.RequestedInstanceCount != nil {
				set.target = map[market]int32{"": *d.RequestedInstanceCount}
			}
			if s := d.Status; s != nil && (s.State == types.InstanceGroupStateSuspended || s.State == types.InstanceGroupStateArrested) {
				set.problem = unfinishedResize(cmp.Or(s.StateChangeReason, &types.InstanceGroupStateChangeReason{}).Message)
			}
			listed[aws.ToString(d.Id)] = set
		}
	}
	return listed, nil
}

// resizeGroup names no instance to terminate, since EMR would kill it without waiting for its work.
func resizeGroup(ctx context.Context, r *resource, size int32) error {
	// The cluster's id is optional, but without it IAM cannot limit the call to one cluster.
	_, err := r.client(ctx).ModifyInstanceGroups(ctx, &emr.ModifyInstanceGroupsInput{
		ClusterId:      &r.cluster,
		InstanceGroups: []types.InstanceGroupModifyConfig{{InstanceGroupId: &r.id, InstanceCount: &size}},
	}, onlyThrottles)
	return err
}
