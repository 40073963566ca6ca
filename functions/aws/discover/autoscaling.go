package discover

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
)

const groupNoun = "Auto Scaling group"

// owners are the other controllers, which mark a group whose size they set with a tag.
var owners = []struct{ tag, reason string }{
	{"AmazonECSManaged", "an ECS capacity provider sizes it by task placement, which Bellows cannot see"},
	{"k8s.io/cluster-autoscaler/enabled", "Kubernetes' cluster autoscaler sizes it by pending pods, which Bellows cannot see"},
}

func (s *finder) autoScalingGroups(ctx context.Context) {
	client := account.Client(ctx, s.account, autoscaling.NewFromConfig)
	groups, _ := list(ctx, s, groupNoun+"s", "autoscaling:DescribeAutoScalingGroups", func(token *string) ([]types.AutoScalingGroup, *string, error) {
		out, err := reply(client.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{MaxRecords: new(int32(100)), NextToken: token}))
		return out.AutoScalingGroups, out.NextToken, err
	})
	if groups = slices.DeleteFunc(groups, func(g types.AutoScalingGroup) bool { return !s.wants(describeGroup(g)) }); len(groups) == 0 {
		return
	}
	policies, _ := list(ctx, s, "the policies of "+groupNoun+"s", "autoscaling:DescribePolicies", func(token *string) ([]types.ScalingPolicy, *string, error) {
		out, err := reply(client.DescribePolicies(ctx, &autoscaling.DescribePoliciesInput{NextToken: token}))
		return out.ScalingPolicies, out.NextToken, err
	})
	actions, _ := list(ctx, s, "the scheduled actions of "+groupNoun+"s", "autoscaling:DescribeScheduledActions", func(token *string) ([]types.ScheduledUpdateGroupAction, *string, error) {
		out, err := reply(client.DescribeScheduledActions(ctx, &autoscaling.DescribeScheduledActionsInput{NextToken: token}))
		return out.ScheduledUpdateGroupActions, out.NextToken, err
	})
	for _, g := range groups {
		c := describeGroup(g)
		address := groupNoun + " " + c.Name
		if c.unfit != "" || s.addPolicies(address, c.Name, policies)+s.addActions(address, c.Name, actions) == 0 {
			s.unscaled(groupNoun, c)
			continue
		}
		var suspended []any
		for _, process := range g.SuspendedProcesses {
			suspended = append(suspended, aws.ToString(process.ProcessName))
		}
		g.Instances = nil
		values := add(s, "aws_autoscaling_group", address, c.Name, g)
		values["name"], values["suspended_processes"] = c.Name, suspended
	}
}

func describeGroup(g types.AutoScalingGroup) candidate {
	name := aws.ToString(g.AutoScalingGroupName)
	c := newCandidate(name, g.DesiredCapacity, map[string]string{"kind": "aws/auto-scaling-group", "name": name})
	c.Min, c.Max = int(aws.ToInt32(g.MinSize)), int(aws.ToInt32(g.MaxSize))
	for _, tag := range g.Tags {
		c.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	for _, owner := range owners {
		if _, owned := c.tags[owner.tag]; owned {
			c.unfit = owner.reason
		}
	}
	if aws.ToString(g.Status) != "" {
		c.unfit = "it is being deleted"
	}
	return c
}

func (s *finder) addPolicies(address, group string, all []types.ScalingPolicy) (added int) {
	for _, p := range all {
		if name := aws.ToString(p.PolicyName); aws.ToString(p.AutoScalingGroupName) == group {
			add(s, "aws_autoscaling_policy", address+" policy "+name, name, p)
			added++
			if p.TargetTrackingConfiguration == nil {
				s.alarmed[aws.ToString(p.PolicyARN)] = true
			}
		}
	}
	return added
}

func (s *finder) addActions(address, group string, all []types.ScheduledUpdateGroupAction) (added int) {
	for _, a := range all {
		if name := aws.ToString(a.ScheduledActionName); aws.ToString(a.AutoScalingGroupName) == group {
			// Terraform writes -1 for a size that an action leaves alone.
			unchanged := new(int32(-1))
			a.MinSize, a.MaxSize, a.DesiredCapacity = cmp.Or(a.MinSize, unchanged), cmp.Or(a.MaxSize, unchanged), cmp.Or(a.DesiredCapacity, unchanged)
			add(s, "aws_autoscaling_schedule", address+" action "+name, name, a)
			added++
		}
	}
	return added
}
