// Package spotfleet resizes Spot Fleet requests.
package spotfleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/awskind"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/cloudwatch"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/rivals"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const kind = "aws/spot-fleet"

type keys struct {
	field.Place `doc:"A Spot Fleet of type 'maintain'. Its size is the target capacity, in the fleet's units." example:"id: sfr-3f6b2a90-71c4-4d58-9e0a-b2c5d7e81f34"`
	ID          string `key:"id,required" doc:"The id of the Spot Fleet request."`
	account.Keys
}

// Kind returns the aws/spot-fleet kind.
func Kind(pool *account.Pool) cloud.Kind {
	return awskind.New(cloud.Declaration[keys, *fleet]{
		Name: kind,
		Open: func(k keys, _ policy.Group) *fleet {
			if strings.HasPrefix(k.ID, "fleet-") {
				k.At("id").Faultf("is an EC2 Fleet, which has another API; only Spot Fleet requests (sfr-...) can be resized")
			}
			id := account.ID(k.At("id"), "a Spot Fleet request", "sfr-3f6b2a90-71c4-4d58-9e0a-b2c5d7e81f34")
			return &fleet{Home: awskind.Home{Account: pool.Parse(k.Keys, "", nil)}, id: id}
		},
		Observe: cloud.OneByOne((*fleet).observe),
		Metrics: []cloud.Metric[*fleet]{{Name: "cpu", Doc: "The mean CPU use of the instances.", Query: (*fleet).cpu}},
		Sizes:   (*fleet).sizes,
		Permissions: cloud.Permissions{
			Read:    []string{"ec2:DescribeSpotFleetRequests"},
			Resize:  []string{"ec2:ModifySpotFleetRequest"},
			Examine: rivals.ApplicationActions,
			Noun:    "SpotFleets", ARN: "ec2:REGION:ACCOUNT:spot-fleet-request/{id}", ReadsAll: true,
		},
		Terraform: []cloud.Terraform{{
			Type: "aws_spot_fleet_request", Size: "target_capacity",
			Keys: map[string]string{"region": "region", "id": "id"},
		}},
	})
}

type fleet struct {
	awskind.Home
	id string
	// last is the last description, which saves a resize from asking for another.
	last atomic.Pointer[description]
}

type description struct {
	cloud.Observation
	excess   types.ExcessCapacityTerminationPolicy
	onDemand int
}

func (f *fleet) Identity() cloud.Identity { return f.Account.Identity(kind, f.id) }

func (f *fleet) observe(ctx context.Context, _ cloud.View) (cloud.Observation, error) {
	d, err := f.describe(ctx)
	return d.Observation, err
}

func (f *fleet) describe(ctx context.Context) (description, error) {
	client := account.Client(ctx, f.Account, NewClient)
	out, err := client.Describe(ctx, &ec2.DescribeSpotFleetRequestsInput{SpotFleetRequestIds: []string{f.id}})
	if account.Code(err) == "InvalidSpotFleetRequestId.NotFound" || err == nil && len(out.SpotFleetRequestConfigs) == 0 {
		return description{}, cloud.Refusef("Spot Fleet request %s does not exist; check the id, the region and the account", f.id)
	}
	if err != nil {
		return description{}, account.Classify(err)
	}
	request := out.SpotFleetRequestConfigs[0]
	config := request.SpotFleetRequestConfig
	if config == nil || config.TargetCapacity == nil {
		return description{}, fmt.Errorf("EC2 described Spot Fleet request %s without its target", f.id)
	}
	d := description{onDemand: int(aws.ToInt32(config.OnDemandTargetCapacity))}
	d.Size, d.Running = int(*config.TargetCapacity), int(aws.ToFloat64(config.FulfilledCapacity))
	// The id is a UUID, so no other region or account has it.
	d.Key = kind + ":" + f.id
	if d.onDemand > 0 {
		d.Lowest = &policy.Limit{Size: d.onDemand, Name: "the Spot Fleet's On-Demand target"}
	}
	// EC2 describes the policy with a capital letter, and documents it without.
	for _, known := range d.excess.Values() {
		if strings.EqualFold(string(known), string(config.ExcessCapacityTerminationPolicy)) {
			d.excess = known
		}
	}
	switch state := request.SpotFleetRequestState; state {
	case types.BatchStateActive:
	case types.BatchStateSubmitted, types.BatchStateModifying:
		// The target still shows its old value meanwhile.
		d.Busy = "the fleet is " + string(state)
	default:
		return description{}, cloud.Refusef("Spot Fleet request %s has ended (it is %s)", f.id, state)
	}
	if config.Type != "" && config.Type != types.FleetTypeMaintain {
		d.Busy, d.Blocked = "", fmt.Sprintf("it is a one-time Spot Fleet request (type %s); only type maintain can be resized", config.Type)
	}
	if request.ActivityStatus == types.ActivityStatusError {
		d.Problem = "the fleet cannot launch instances; its history in EC2 says why"
	}
	f.last.Store(&d)
	return d, nil
}

func (f *fleet) Resize(ctx context.Context, order cloud.Order) (cloud.Memory, error) {
	client := account.Client(ctx, f.Account, NewClient)
	d := f.last.Load()
	if d == nil || f.refusal(*d, order.Size) != nil {
		fresh, err := f.describe(ctx)
		if err != nil {
			return nil, cloud.Unsent(err)
		}
		if err := f.refusal(fresh, order.Size); err != nil {
			return nil, err
		}
		d = &fresh
	}
	// Whether a request without the policy keeps the fleet's own is not documented.
	in := ec2.ModifySpotFleetRequestInput{SpotFleetRequestId: &f.id, TargetCapacity: new(int32(order.Size)), ExcessCapacityTerminationPolicy: d.excess}
	out, err := client.modify(ctx, &in, func(o *ec2.Options) { o.Retryer = account.OnlyThrottles(o.Retryer) })
	switch {
	case account.Code(err) == "FleetNotInModifiableState":
		// A fleet that is still modifying gets the same answer as one that never can be.
		fresh, describeErr := f.describe(ctx)
		if cloud.ClassOf(describeErr) == cloud.Refused {
			return nil, describeErr
		}
		if refusal := f.refusal(fresh, order.Size); refusal != nil {
			return nil, refusal
		}
		return nil, cloud.Defer(account.Classify(err))
	case err != nil:
		return nil, account.Classify(err)
	case out.Return != nil && !*out.Return:
		return nil, cloud.Refusef("EC2 declined to resize Spot Fleet request %s, and gave no reason", f.id)
	}
	return nil, nil
}

// refusal returns the reason, if any, why the fleet would not take this size.
func (f *fleet) refusal(d description, size int) error {
	switch {
	case d.Blocked != "":
		return cloud.Refuse(errors.New(d.Blocked))
	case d.Busy != "":
		return cloud.Defer(errors.New(d.Busy))
	case size < d.onDemand:
		return cloud.Refusef("%d is below the fleet's On-Demand target of %d; raise the group's min to that", size, d.onDemand)
	}
	return nil
}

func (f *fleet) cpu(options cloud.QueryOptions) *cloud.Query {
	metric := cloudwatch.Percentage{Namespace: "AWS/EC2Spot", Name: "CPUUtilization", Step: time.Minute}
	return metric.Average(f.Account, options, "FleetRequestId", f.id)
}

func (f *fleet) sizes() cloud.SizeHistory {
	return cloudwatch.Sizes(f.Account, []cloudwatch.SizeMetric{{Namespace: "AWS/EC2Spot", Name: "FulfilledCapacity", Statistic: "Average"}}, "FleetRequestId", f.id)
}

func (f *fleet) Examine(ctx context.Context) []cloud.Finding {
	findings := []cloud.Finding{rivals.Application(ctx, f.Account, "ec2:spot-fleet-request:TargetCapacity", "spot-fleet-request/"+f.id)}
	if d, err := f.describe(ctx); err == nil && d.excess == types.ExcessCapacityTerminationPolicyNoTermination {
		findings = append(findings, cloud.Finding{
			Check:  "scale-in",
			Detail: "the fleet's excess capacity termination policy is noTermination, so a lower size stops no instance",
			Fix:    "set the policy to default, unless the instances stop themselves",
		})
	}
	return findings
}

// A Client holds the two calls in place of EC2's client. If the client itself were kept
// in an interface, a program that uses templates would link all of EC2's operations.
type Client struct {
	Describe func(context.Context, *ec2.DescribeSpotFleetRequestsInput, ...func(*ec2.Options)) (*ec2.DescribeSpotFleetRequestsOutput, error)
	modify   func(context.Context, *ec2.ModifySpotFleetRequestInput, ...func(*ec2.Options)) (*ec2.ModifySpotFleetRequestOutput, error)
}

// NewClient takes the place of ec2.NewFromConfig.
func NewClient(cfg aws.Config, options ...func(*ec2.Options)) *Client {
	client := ec2.NewFromConfig(cfg, options...)
	return &Client{client.DescribeSpotFleetRequests, client.ModifySpotFleetRequest}
}
