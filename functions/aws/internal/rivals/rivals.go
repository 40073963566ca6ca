// Package rivals looks for AWS's own autoscalers on a resource. Only the doctor
// asks, so the linker leaves these calls out of the Lambda.
package rivals

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// ApplicationActions are those that Application needs.
var ApplicationActions = []string{
	"application-autoscaling:DescribeScalableTargets",
	"application-autoscaling:DescribeScalingPolicies",
	"application-autoscaling:DescribeScheduledActions",
}

// Finding reports the rivals that were found, or the error that ended the search.
func Finding(found []string, err error) cloud.Finding {
	f := cloud.Finding{Detail: "none"}
	switch {
	case len(found) > 0:
		f.Detail = "the size is also set by " + strings.Join(found, ", ")
		f.Fix = "remove or suspend it, or keep the group in mode: shadow until then"
	case err != nil:
		f = account.Unchecked(err)
	}
	f.Check = "rival autoscaler"
	return f
}

// Application looks for Application Auto Scaling's policies and scheduled
// actions on one dimension, such as "ecs:service:DesiredCount", of one resource.
func Application(ctx context.Context, a *account.Account, dimension, resource string) cloud.Finding {
	return Finding(application(ctx, a, types.ScalableDimension(dimension), resource))
}

func application(ctx context.Context, a *account.Account, dimension types.ScalableDimension, resource string) ([]string, error) {
	client := account.Client(ctx, a, scaling.NewFromConfig)
	service, _, _ := strings.Cut(string(dimension), ":")
	namespace := types.ServiceNamespace(service)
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
