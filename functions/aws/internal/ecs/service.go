// Package ecs resizes ECS services.
package ecs

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/awskind"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/cloudwatch"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/rivals"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const (
	kind = "aws/ecs-service"
	// maxServices is the most that one DescribeServices call takes.
	maxServices = 10
	// maxTasks is the most that a service may ask for.
	maxTasks = 5000
)

type keys struct {
	field.Place `doc:"An ECS service. Its size is the desired tasks." example:"cluster: prod, service: web"`
	Cluster     string `key:"cluster,required" doc:"The cluster's name or ARN."`
	Service     string `key:"service,required" doc:"The service's name or ARN."`
	account.Keys
}

// Kind returns the aws/ecs-service kind.
func Kind(pool *account.Pool) cloud.Kind {
	return awskind.New(cloud.Declaration[keys, *service]{
		Name: kind,
		Unit: "task",
		Open: func(k keys, g policy.Group) *service {
			cluster, name := parseRef(k.At("cluster"), "cluster"), parseRef(k.At("service"), "service")
			if name.parent != "" && cluster.name != "" && name.parent != cluster.name {
				k.At("service").Faultf("is in cluster %s, not %s", name.parent, cluster.name)
			}
			return &service{awskind.Home{Account: pool.Parse(k.Keys, cmp.Or(cluster.region, name.region), nil)}, cluster, name, g.Max}
		},
		Observe: cloud.InBatches((*service).batch, observeAll),
		Metrics: []cloud.Metric[*service]{
			{Name: "cpu", Doc: "The share of the tasks' reserved CPU in use.", Query: utilization("CPUUtilization")},
			{Name: "memory", Doc: "The share of the tasks' reserved memory in use.", Query: utilization("MemoryUtilization")},
		},
		Sizes: (*service).sizes,
		Permissions: cloud.Permissions{
			Read:    []string{"ecs:DescribeServices"},
			Resize:  []string{"ecs:UpdateService"},
			Examine: slices.Concat(rivals.ApplicationActions, protectionActions),
			Noun:    "Services", ARN: "ecs:REGION:ACCOUNT:service/{cluster}/{service}",
		},
		Terraform: []cloud.Terraform{{
			Type: "aws_ecs_service", Size: "desired_count",
			Keys: map[string]string{"region": "region", "cluster": "cluster", "service": "name"},
		}},
	})
}

// A ref is a name or an ARN. ECS is sent what was written, so that an ARN of
// another account is not mistaken for a service of the same name in this one.
type ref struct{ written, region, parent, name string }

var refPattern = regexp.MustCompile(`^(?:arn:[a-z-]+:ecs:([a-z0-9-]+):\d+:(cluster|service)/(?:([\w-]+)/)?)?([\w-]+)$`)

func parseRef(v field.Value, what string) ref {
	m := refPattern.FindStringSubmatch(v.Name())
	if m == nil || m[2] != "" && m[2] != what {
		v.Faultf("%.80q is not the name or ARN of an ECS %s", v.Text(), what)
		return ref{}
	}
	return ref{written: m[0], region: m[1], parent: m[3], name: m[4]}
}

type service struct {
	awskind.Home
	cluster, service ref
	// max is the group's max in the policy file.
	max int
}

func (s *service) name() string { return s.cluster.name + "/" + s.service.name }

func (s *service) Identity() cloud.Identity { return s.Account.Identity(kind, s.name()) }

func (s *service) batch() cloud.Batch {
	return s.Account.Batch("ecs", s.cluster.written, maxServices)
}

func observeAll(ctx context.Context, all []cloud.Viewed[*service]) []cloud.Result[cloud.Observation] {
	s := all[0].Resource // All are in its cluster.
	client := account.Client(ctx, s.Account, ecs.NewFromConfig)
	in := ecs.DescribeServicesInput{Cluster: &s.cluster.written}
	for _, r := range all {
		in.Services = append(in.Services, r.Resource.service.written)
	}
	out, err := client.DescribeServices(ctx, &in)
	if account.Code(err) == "ClusterNotFoundException" {
		return cloud.FailAll[cloud.Observation](len(all), s.explain(err))
	}
	results := cloud.FailAll[cloud.Observation](len(all), account.Classify(err))
	for i, r := range all {
		switch {
		case err == nil:
			results[i].Value, results[i].Err = r.Resource.observation(out)
		case len(all) > 1 && cloud.ClassOf(results[i].Err) == cloud.Refused:
			// One service that the role may not see fails the call for all.
			results[i] = observeAll(ctx, all[i:i+1])[0]
		}
	}
	return results
}

const daemon = "it is a DAEMON service, which runs one task on each instance; scale the instances instead"

func (s *service) observation(out *ecs.DescribeServicesOutput) (cloud.Observation, error) {
	i := slices.IndexFunc(out.Services, func(d types.Service) bool { return aws.ToString(d.ServiceName) == s.service.name })
	if i < 0 {
		// An unknown service is a success with a failure inside.
		if j := slices.IndexFunc(out.Failures, func(f types.Failure) bool { return aws.ToString(f.Reason) != "MISSING" }); j >= 0 {
			return cloud.Observation{}, fmt.Errorf("ECS did not describe service %s: %s", s.name(), aws.ToString(out.Failures[j].Reason))
		}
		return cloud.Observation{}, s.missing()
	}
	d := out.Services[i]
	if status := aws.ToString(d.Status); status != "ACTIVE" {
		return cloud.Observation{}, cloud.Refusef("ECS service %s has been deleted (it is %s)", s.name(), status)
	}
	o := cloud.Observation{Key: account.Key(d.ServiceArn, "service/"+s.name()), Size: int(d.DesiredCount), Running: running(d)}
	if d.SchedulingStrategy == types.SchedulingStrategyDaemon {
		o.Blocked = daemon
	}
	if deploying(d) {
		o.NoScaleIn = "a deployment is in progress"
	} else {
		o.Draining = max(o.Running-o.Size, 0)
	}
	if slices.ContainsFunc(d.Deployments, failed) {
		o.Sick = "the tasks of its latest deployment failed, and ECS starts no more until it is deployed again"
	}
	// A service that is already above the quota has had it raised.
	if s.max > maxTasks && o.Size <= maxTasks {
		o.Highest = &policy.Limit{Size: maxTasks, Name: "ECS's quota of tasks in a service"}
	}
	return o, nil
}

func (s *service) Resize(ctx context.Context, order cloud.Order) (cloud.Memory, error) {
	client := account.Client(ctx, s.Account, ecs.NewFromConfig)
	in := ecs.UpdateServiceInput{Cluster: &s.cluster.written, Service: &s.service.written, DesiredCount: new(int32(order.Size))}
	_, err := client.UpdateService(ctx, &in, func(o *ecs.Options) { o.Retryer = account.OnlyThrottles(o.Retryer) })
	return nil, s.explain(err)
}

func (s *service) explain(err error) error {
	switch account.Code(err) {
	case "ClusterNotFoundException":
		return cloud.Refusef("ECS cluster %s does not exist; check the name, the region and the account", s.cluster.name)
	case "ServiceNotFoundException":
		return s.missing()
	}
	return account.Classify(err)
}

func (s *service) missing() error {
	return cloud.Refusef("ECS service %s does not exist in cluster %s", s.service.name, s.cluster.name)
}

func utilization(name string) func(*service, cloud.QueryOptions) *cloud.Query {
	return func(s *service, options cloud.QueryOptions) *cloud.Query {
		metric := cloudwatch.Percentage{Namespace: "AWS/ECS", Name: name, Step: time.Minute}
		return metric.Average(s.Account, options, "ClusterName", s.cluster.name, "ServiceName", s.service.name)
	}
}

// sizes needs no Container Insights, since each task adds one sample a minute to its service's CPU.
func (s *service) sizes() cloud.SizeHistory {
	return cloudwatch.Sizes(s.Account, []cloudwatch.SizeMetric{
		{Namespace: "ECS/ContainerInsights", Name: "RunningTaskCount", Statistic: "Average"},
		{Namespace: "AWS/ECS", Name: "CPUUtilization", Statistic: "SampleCount"},
	}, "ClusterName", s.cluster.name, "ServiceName", s.service.name)
}

func (s *service) Examine(ctx context.Context) []cloud.Finding {
	return []cloud.Finding{rivals.Application(ctx, s.Account, "ecs:service:DesiredCount", "service/"+s.name())}
}

func external(s types.Service) bool {
	return s.DeploymentController != nil && s.DeploymentController.Type == types.DeploymentControllerTypeExternal
}

// deploying reports whether tasks are being exchanged for those of another version.
func deploying(s types.Service) bool {
	if external(s) {
		// Such a service may keep several task sets for good, so only one that is changing counts.
		return len(s.TaskSets) > 1 && slices.ContainsFunc(s.TaskSets, func(set types.TaskSet) bool {
			return set.StabilityStatus == types.StabilityStatusStabilizing || aws.ToString(set.Status) == "DRAINING"
		})
	}
	// Only rolling updates have a rollout state. Other kinds show as a second deployment or task set.
	return len(s.Deployments) > 1 || len(s.TaskSets) > 1 || slices.ContainsFunc(s.Deployments, func(d types.Deployment) bool {
		return d.RolloutState == types.DeploymentRolloutStateInProgress
	})
}

// failed reports whether d failed and was not rolled back, which would have made another the primary.
func failed(d types.Deployment) bool {
	return d.RolloutState == types.DeploymentRolloutStateFailed && aws.ToString(d.Status) == "PRIMARY"
}

// running returns how much of the desired count runs. Each task set of an external
// controller runs its own percentage of that count, so their sum can stay above or
// below it for good. The result is then taken from the largest set.
func running(s types.Service) int {
	if external(s) && len(s.TaskSets) > 0 {
		largest := slices.MaxFunc(s.TaskSets, func(a, b types.TaskSet) int {
			return cmp.Or(cmp.Compare(a.ComputedDesiredCount, b.ComputedDesiredCount), cmp.Compare(a.RunningCount, b.RunningCount))
		})
		if largest.ComputedDesiredCount > 0 {
			return int(s.DesiredCount) * int(largest.RunningCount) / int(largest.ComputedDesiredCount)
		}
	}
	return int(s.RunningCount)
}
