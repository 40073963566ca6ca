package autoscaling

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// weight returns the units that an instance counts for.
func weight(instance types.Instance) int {
	weight, _ := strconv.Atoi(aws.ToString(instance.WeightedCapacity))
	return max(weight, 1)
}

func isProtected(instance types.Instance) bool {
	return instance.LifecycleState == types.LifecycleStateInService && aws.ToBool(instance.ProtectedFromScaleIn)
}

// draining returns the units that protection keeps above the size, and those that a lifecycle hook holds.
func draining(instances []types.Instance, surplus int) int {
	var protected, held int
	for _, instance := range instances {
		if isProtected(instance) {
			protected += weight(instance)
		} else if instance.LifecycleState == types.LifecycleStateTerminatingWait {
			held += weight(instance)
		}
	}
	return held + max(min(protected, surplus), 0)
}

// Protection implements cloud.Protector.
func (g *group) Protection(ctx context.Context) cloud.Finding {
	d, err := g.describeAlone(ctx)
	switch {
	case err != nil:
		return account.Unchecked(err)
	case slices.ContainsFunc(d.Instances, isProtected):
		return cloud.Finding{Detail: "instances are protected from scale-in"}
	case aws.ToBool(d.NewInstancesProtectedFromScaleIn):
		return cloud.Finding{Detail: "new instances are protected from scale-in, so each must lift that when it is idle"}
	}
	client := account.Client(ctx, g.Account, autoscaling.NewFromConfig)
	out, err := client.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &g.name})
	if err != nil {
		return account.Unchecked(err)
	}
	for _, hook := range out.LifecycleHooks {
		if aws.ToString(hook.LifecycleTransition) == "autoscaling:EC2_INSTANCE_TERMINATING" {
			return cloud.Finding{Detail: fmt.Sprintf("lifecycle hook %q holds an instance before it is terminated", aws.ToString(hook.LifecycleHookName))}
		}
	}
	return cloud.Finding{
		Detail: fmt.Sprintf("none of %d instances is protected, and no lifecycle hook holds one, so Auto Scaling may stop one in the middle of a job", len(d.Instances)),
		Fix:    "have each worker call SetInstanceProtection while it has a job, and allow its role autoscaling:SetInstanceProtection; or add a terminating lifecycle hook",
	}
}
