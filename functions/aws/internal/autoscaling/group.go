// Package autoscaling resizes EC2 Auto Scaling groups.
package autoscaling

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/awskind"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/cloudwatch"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const (
	kind = "aws/auto-scaling-group"
	// maxGroups is the most names that one DescribeAutoScalingGroups call takes by default.
	maxGroups = 50
	maxName   = 255
)

type keys struct {
	field.Place `doc:"An Auto Scaling group. Its size is the desired capacity, in instances or weights." example:"name: workers"`
	Name        string `key:"name,required" doc:"The group's name."`
	account.Keys
}

// Kind returns the aws/auto-scaling-group kind.
func Kind(pool *account.Pool) cloud.Kind {
	return awskind.New(cloud.Declaration[keys, *group]{
		Name: kind,
		Open: func(k keys, g policy.Group) *group {
			if len(k.Name) > maxName || strings.Contains(k.Name, ":") {
				k.At("name").Faultf("must be the group's name, not its ARN: at most %d characters, and no colon", maxName)
			}
			return &group{Home: awskind.Home{Account: pool.Parse(k.Keys, "", nil)}, name: k.Name, policyLimits: limits{g.Min, g.Max}}
		},
		Observe: cloud.InBatches((*group).batch, observeAll),
		Metrics: []cloud.Metric[*group]{{Name: "cpu", Doc: "The mean CPU use of the instances.", Query: (*group).cpu}},
		Sizes:   (*group).sizes,
		Permissions: cloud.Permissions{
			Read:    []string{"autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeInstanceRefreshes"},
			Resize:  []string{"autoscaling:SetDesiredCapacity"},
			Examine: []string{"autoscaling:DescribePolicies", "autoscaling:DescribeScheduledActions", "autoscaling:DescribeLifecycleHooks"},
			Noun:    "AutoScalingGroups", ARN: "autoscaling:REGION:ACCOUNT:autoScalingGroup:*:autoScalingGroupName/{name}", ReadsAll: true,
		},
		Terraform: []cloud.Terraform{{
			Type: "aws_autoscaling_group", Size: "desired_capacity",
			Keys: map[string]string{"region": "region", "name": "name"},
		}, {
			Type: "aws_eks_node_group", Size: "scaling_config.0.desired_size",
			Keys: map[string]string{"region": "region", "name": "resources.0.autoscaling_groups.0.name"},
		}},
	})
}

type group struct {
	awskind.Home
	name string
	// policyLimits are the min and max in the policy file.
	policyLimits limits
	// last holds the group's own limits as last described, which saves a resize from reads.
	last atomic.Pointer[limits]
}

type limits struct{ min, max int }

func (l limits) allow(size int) bool { return l.min <= size && size <= l.max }

func (g *group) Identity() cloud.Identity { return g.Account.Identity(kind, g.name) }

func (g *group) batch() cloud.Batch { return g.Account.Batch("autoscaling", "", maxGroups) }

func observeAll(ctx context.Context, all []cloud.Viewed[*group]) []cloud.Result[cloud.Observation] {
	var names []string
	refreshes := make([]cloud.Result[bool], len(all))
	var reads sync.WaitGroup
	for i, r := range all {
		names = append(names, r.Resource.name)
		reads.Go(func() { refreshes[i].Value, refreshes[i].Err = r.Resource.refreshing(ctx) })
	}
	described, err := all[0].Resource.describe(ctx, names)
	reads.Wait()
	results := cloud.FailAll[cloud.Observation](len(all), err)
	if err == nil {
		for i, r := range all {
			results[i].Value, results[i].Err = r.Resource.observation(described)
			holdForRefresh(&results[i].Value, refreshes[i])
		}
	}
	return results
}

func (g *group) describe(ctx context.Context, names []string) ([]types.AutoScalingGroup, error) {
	client := account.Client(ctx, g.Account, autoscaling.NewFromConfig)
	var described []types.AutoScalingGroup
	pages := autoscaling.NewDescribeAutoScalingGroupsPaginator(client, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, account.Classify(err)
		}
		described = append(described, page.AutoScalingGroups...)
	}
	return described, nil
}

// describeAlone describes this one group, and updates last.
func (g *group) describeAlone(ctx context.Context) (types.AutoScalingGroup, error) {
	described, err := g.describe(ctx, []string{g.name})
	if err == nil {
		_, err = g.observation(described)
	}
	if err != nil {
		return types.AutoScalingGroup{}, err
	}
	return described[0], nil
}

func (g *group) observation(described []types.AutoScalingGroup) (cloud.Observation, error) {
	i := slices.IndexFunc(described, func(d types.AutoScalingGroup) bool { return aws.ToString(d.AutoScalingGroupName) == g.name })
	if i < 0 {
		return cloud.Observation{}, cloud.Refusef("Auto Scaling group %q does not exist; check the name, the region and the account", g.name)
	}
	d := described[i]
	if aws.ToString(d.Status) != "" {
		return cloud.Observation{}, cloud.Refusef("Auto Scaling group %q is being deleted", g.name)
	}
	if d.DesiredCapacity == nil || d.MinSize == nil || d.MaxSize == nil {
		return cloud.Observation{}, fmt.Errorf("AWS described Auto Scaling group %q without its sizes", g.name)
	}
	g.last.Store(&limits{int(*d.MinSize), int(*d.MaxSize)})
	o := cloud.Observation{
		Key:     account.Key(d.AutoScalingGroupARN, "autoScalingGroupName/"+g.name),
		Size:    int(*d.DesiredCapacity),
		Lowest:  &policy.Limit{Size: int(*d.MinSize), Name: "the Auto Scaling group's MinSize"},
		Highest: &policy.Limit{Size: int(*d.MaxSize), Name: "the Auto Scaling group's MaxSize"},
	}
	var unhealthy []string
	for _, instance := range d.Instances {
		if instance.LifecycleState == types.LifecycleStateInService {
			o.Running += weight(instance)
			if strings.EqualFold(aws.ToString(instance.HealthStatus), "Unhealthy") {
				unhealthy = append(unhealthy, aws.ToString(instance.InstanceId))
			}
		}
	}
	o.Draining = draining(d.Instances, o.Running-o.Size)
	if len(unhealthy) > 0 {
		o.Sick = fmt.Sprintf("Auto Scaling finds %d of the instances in service unhealthy, such as %s", len(unhealthy), slices.Min(unhealthy))
	}
	for _, suspended := range d.SuspendedProcesses {
		if name := aws.ToString(suspended.ProcessName); name == "Launch" || name == "Terminate" {
			o.Problem = "the group's " + name + " process is suspended, so its instances do not follow its size"
		}
	}
	return o, nil
}

func (g *group) Resize(ctx context.Context, order cloud.Order) (cloud.Memory, error) {
	client := account.Client(ctx, g.Account, autoscaling.NewFromConfig)
	if own := g.last.Load(); own == nil || !own.allow(order.Size) {
		if _, err := g.describeAlone(ctx); err != nil {
			return nil, cloud.Unsent(err)
		}
		if own = g.last.Load(); !own.allow(order.Size) {
			return nil, cloud.Refusef("%d is outside the Auto Scaling group's own limits of %d to %d; %s", order.Size, own.min, own.max, g.widen())
		}
	}
	// The group's own cooldown is not honoured, because the policy has its own.
	in := autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: &g.name, DesiredCapacity: new(int32(order.Size))}
	_, err := client.SetDesiredCapacity(ctx, &in, func(o *autoscaling.Options) { o.Retryer = account.OnlyThrottles(o.Retryer) })
	return nil, account.Classify(err)
}

// widen is the advice for a policy that reaches beyond the group's own limits.
func (g *group) widen() string {
	return fmt.Sprintf("widen its MinSize and MaxSize, or narrow the policy's min and max (%d and %d)", g.policyLimits.min, g.policyLimits.max)
}

func (g *group) cpu(options cloud.QueryOptions) *cloud.Query {
	metric := cloudwatch.Percentage{Namespace: "AWS/EC2", Name: "CPUUtilization", Step: time.Minute}
	return metric.Average(g.Account, options, "AutoScalingGroupName", g.name)
}

// sizes prefers the capacity, which counts an instance by its weight as the size does.
func (g *group) sizes() cloud.SizeHistory {
	history := cloudwatch.Sizes(g.Account, []cloudwatch.SizeMetric{
		{Namespace: "AWS/AutoScaling", Name: "GroupInServiceCapacity", Statistic: "Average"},
		{Namespace: "AWS/AutoScaling", Name: "GroupInServiceInstances", Statistic: "Average"},
	}, "AutoScalingGroupName", g.name)
	history.Hint = "Auto Scaling records sizes only once its group metrics, which are free, are turned on: add GroupInServiceInstances to the group's enabled_metrics"
	return history
}

// refreshing reports whether an instance refresh is under way, which the group's
// description does not show. A refresh leaves the desired capacity alone: its
// surge is only instances that run above the size.
func (g *group) refreshing(ctx context.Context) (bool, error) {
	client := account.Client(ctx, g.Account, autoscaling.NewFromConfig)
	// The newest comes first, and none can start while another runs.
	out, err := client.DescribeInstanceRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &g.name, MaxRecords: new(int32(1))})
	if err != nil || len(out.InstanceRefreshes) == 0 {
		return false, account.Classify(err)
	}
	switch out.InstanceRefreshes[0].Status {
	case types.InstanceRefreshStatusSuccessful, types.InstanceRefreshStatusFailed, types.InstanceRefreshStatusCancelled,
		types.InstanceRefreshStatusRollbackSuccessful, types.InstanceRefreshStatusRollbackFailed:
		return false, nil
	}
	return true, nil
}

// holdForRefresh keeps a group from shrinking unless it is known to have no refresh. It can always grow.
func holdForRefresh(o *cloud.Observation, refreshing cloud.Result[bool]) {
	switch err := refreshing.Err; {
	case err != nil:
		o.NoScaleIn = "an instance refresh may be in progress"
		problem := "the group will not shrink until its instance refreshes can be read"
		if account.Code(err) == "AccessDenied" {
			problem = "the group will not shrink until the role is allowed autoscaling:DescribeInstanceRefreshes"
		}
		o.Problem = cmp.Or(o.Problem, problem+": "+err.Error())
	case refreshing.Value:
		o.NoScaleIn = "an instance refresh is in progress"
	}
}
