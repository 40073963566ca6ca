// Package rivals looks for AWS's own autoscalers on a resource. Only the doctor
// asks, so the linker leaves these calls out of the Lambda.
package rivals

import (
	"context"
	"strings"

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
	return Finding(application(ctx, a, dimension, resource))
}
