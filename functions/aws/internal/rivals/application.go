//go:build !lambda.norpc

package rivals

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
)

func application(ctx context.Context, a *account.Account, dimensionName, resource string) ([]string, error) {
	client := account.Client(ctx, a, scaling.NewFromConfig)
	service, _, _ := strings.Cut(dimensionName, ":")
	namespace, dimension := types.ServiceNamespace(service), types.ScalableDimension(dimensionName)
	targets, err := client.DescribeScalableTargets(ctx, &scaling.DescribeScalableTargetsInput{
		ServiceNamespace: namespace, ScalableDimension: dimension, ResourceIds: []string{resource},
	})
	if err != nil || len(targets.ScalableTargets) == 0 {
		return nil, err
	}
	var suspended types.SuspendedState
	if s := targets.ScalableTargets[0].SuspendedState; s != nil {
		suspended = *s
	}
	// One page of each is enough to show that there is a rival.
	var found []string
	if !aws.ToBool(suspended.DynamicScalingInSuspended) || !aws.ToBool(suspended.DynamicScalingOutSuspended) {
		out, err := client.DescribeScalingPolicies(ctx, &scaling.DescribeScalingPoliciesInput{
			ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: &resource,
		})
		if err != nil {
			return nil, err
		}
		for _, p := range out.ScalingPolicies {
			found = append(found, fmt.Sprintf("Application Auto Scaling policy %q", aws.ToString(p.PolicyName)))
		}
	}
	if !aws.ToBool(suspended.ScheduledScalingSuspended) {
		out, err := client.DescribeScheduledActions(ctx, &scaling.DescribeScheduledActionsInput{
			ServiceNamespace: namespace, ScalableDimension: dimension, ResourceId: &resource,
		})
		if err != nil {
			return found, err
		}
		for _, action := range out.ScheduledActions {
			found = append(found, fmt.Sprintf("Application Auto Scaling scheduled action %q", aws.ToString(action.ScheduledActionName)))
		}
	}
	return found, nil
}
