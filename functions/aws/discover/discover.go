// Package discover lists what Bellows can scale in one AWS region, with the autoscalers
// that AWS runs on it. It only reads, and the Lambda does not link it.
package discover

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cloudwatchtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/internal/discovery"
)

// Options may all be left zero.
type Options struct {
	// Config, if set, is used in place of the SDK's usual configuration.
	Config *aws.Config
	Region string
	Filter discovery.Filter
}

type finder struct {
	discovery.Found
	account *account.Account
	region  string
	filter  discovery.Filter
	// alarmed holds the ARNs of the policies that were found and that an alarm runs.
	alarmed map[string]bool
	// fatal is a failure that every other call would meet too.
	fatal error
}

// Find searches the region. A call that AWS refuses costs only its own part.
func Find(ctx context.Context, o Options) (discovery.Found, error) {
	pool := &account.Pool{Base: o.Config}
	s := &finder{account: pool.Account(o.Region, ""), filter: o.Filter, alarmed: map[string]bool{}}
	s.region = account.Client(ctx, s.account, ecs.NewFromConfig).Options().Region
	s.scalable(ctx, services)
	s.scalable(ctx, spotFleets)
	s.scalable(ctx, instanceGroups)
	s.autoScalingGroups(ctx)
	s.alarms(ctx)
	return s.Found, s.fatal
}

// list reads every page. If one fails it returns the others, and records what was lost and which permission the call needs.
// The SDK's paginators are not used, since they put a client in an interface, and the linker then keeps all of its operations.
func list[T any](ctx context.Context, s *finder, what, permission string, page func(token *string) ([]T, *string, error)) (all []T, complete bool) {
	for token := (*string)(nil); s.fatal == nil; {
		var next *string
		items, err := discovery.RetryThrottled(ctx, func() (items []T, err error) {
			items, next, err = page(token)
			return items, account.Classify(err)
		})
		switch {
		case err != nil && (!account.Answered(err) || badCredentials[account.Code(err)]):
			s.fatal = err
		case s.Failed(what, permission, err):
			return all, false
		case aws.ToString(next) == "" || aws.ToString(next) == aws.ToString(token):
			return append(all, items...), true
		}
		all, token = append(all, items...), next
	}
	return all, false
}

var badCredentials = map[string]bool{"ExpiredToken": true, "ExpiredTokenException": true, "UnrecognizedClientException": true, "InvalidClientTokenId": true}

// reply lets a failed call's missing output be read as an empty one.
func reply[T any](out *T, err error) (T, error) {
	if err != nil {
		return *new(T), err
	}
	return *out, nil
}

// terraformNames are where Terraform's names differ from those of both Auto Scaling APIs.
var terraformNames = map[string]string{
	"okactions": "ok_actions", "policy_name": "name", "policy_arn": "arn", "step_adjustments": "step_adjustment", "auto_scaling_group_name": "autoscaling_group_name",
}

// add records a part of an autoscaler, and returns its attributes.
func add[T any](s *finder, terraformType, address, name string, described T) discovery.Attributes {
	values := discovery.Describe(described, terraformNames)
	values["region"] = s.region
	s.Scalers = append(s.Scalers, discovery.Resource{Type: terraformType, Address: address, Name: name, Values: values})
	return values
}

// alarms adds those that run a policy that was found.
func (s *finder) alarms(ctx context.Context) {
	if len(s.alarmed) == 0 {
		return
	}
	client := account.Client(ctx, s.account, cloudwatch.NewFromConfig)
	alarms, _ := list(ctx, s, "the alarms of step policies", "cloudwatch:DescribeAlarms", func(token *string) ([]cloudwatchtypes.MetricAlarm, *string, error) {
		out, err := reply(client.DescribeAlarms(ctx, &cloudwatch.DescribeAlarmsInput{NextToken: token, MaxRecords: new(int32(100))}))
		return out.MetricAlarms, out.NextToken, err
	})
	for _, a := range alarms {
		var runs int
		for _, actions := range []*[]string{&a.AlarmActions, &a.OKActions, &a.InsufficientDataActions} {
			*actions = slices.DeleteFunc(*actions, func(arn string) bool { return !s.alarmed[arn] })
			runs += len(*actions)
		}
		if name := aws.ToString(a.AlarmName); runs > 0 {
			add(s, "aws_cloudwatch_metric_alarm", "alarm "+name, name, a)
		}
	}
}
