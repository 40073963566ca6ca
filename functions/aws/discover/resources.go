package discover

import (
	"context"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/spotfleet"
	"github.com/bellows-autoscaler/bellows/internal/discovery"
)

var (
	services   = service{"ecs", "ECS service", (*finder).services}
	spotFleets = service{"ec2", "Spot Fleet", (*finder).spotFleets}
)

// maxServices is the most that one DescribeServices call takes.
const maxServices = 10

func newCandidate(name string, size *int32, keys map[string]string) candidate {
	return candidate{Unscaled: discovery.Unscaled{Name: name, Size: int(aws.ToInt32(size)), Keys: keys}, tags: map[string]string{}}
}

func (s *finder) services(ctx context.Context) (map[string]candidate, bool) {
	client, listed := account.Client(ctx, s.account, ecs.NewFromConfig), map[string]candidate{}
	clusters, complete := list(ctx, s, "ECS clusters", "ecs:ListClusters", func(token *string) ([]string, *string, error) {
		out, err := reply(client.ListClusters(ctx, &ecs.ListClustersInput{NextToken: token}))
		return out.ClusterArns, out.NextToken, err
	})
	var include []ecstypes.ServiceField
	if len(s.filter.Tags) > 0 {
		include = append(include, ecstypes.ServiceFieldTags)
	}
	for _, arn := range clusters {
		cluster := path.Base(arn)
		what := "the services of ECS cluster " + cluster
		arns, ok := list(ctx, s, what, "ecs:ListServices", func(token *string) ([]string, *string, error) {
			out, err := reply(client.ListServices(ctx, &ecs.ListServicesInput{Cluster: &cluster, MaxResults: new(int32(100)), NextToken: token}))
			return out.ServiceArns, out.NextToken, err
		})
		complete = complete && ok
		arns = slices.DeleteFunc(arns, func(arn string) bool { return !s.filter.MatchesName(path.Base(arn), cluster+"/"+path.Base(arn)) })
		for batch := range slices.Chunk(arns, maxServices) {
			described, ok := list(ctx, s, what, "ecs:DescribeServices", func(*string) ([]ecstypes.Service, *string, error) {
				out, err := reply(client.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: batch, Include: include}))
				return out.Services, nil, err
			})
			complete = complete && ok
			for _, d := range described {
				c := describeService(cluster, d)
				listed["service/"+c.Name] = c
			}
		}
	}
	return listed, complete
}

func describeService(cluster string, d ecstypes.Service) candidate {
	name := aws.ToString(d.ServiceName)
	c := newCandidate(cluster+"/"+name, &d.DesiredCount, map[string]string{"kind": "aws/ecs-service", "cluster": cluster, "service": name})
	for _, tag := range d.Tags {
		c.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	switch {
	case aws.ToString(d.Status) != "ACTIVE":
		c.unfit = "it is being deleted"
	case d.SchedulingStrategy == ecstypes.SchedulingStrategyDaemon:
		c.unfit = "it is a DAEMON service, which runs one task on each instance"
	}
	return c
}

func (s *finder) spotFleets(ctx context.Context) (map[string]candidate, bool) {
	client, listed := account.Client(ctx, s.account, spotfleet.NewClient), map[string]candidate{}
	requests, complete := list(ctx, s, "Spot Fleets", "ec2:DescribeSpotFleetRequests", func(token *string) ([]ec2types.SpotFleetRequestConfig, *string, error) {
		out, err := reply(client.Describe(ctx, &ec2.DescribeSpotFleetRequestsInput{NextToken: token}))
		return out.SpotFleetRequestConfigs, out.NextToken, err
	})
	for _, r := range requests {
		id, config := aws.ToString(r.SpotFleetRequestId), r.SpotFleetRequestConfig
		// EC2 lists a request for two days after it has ended.
		if config == nil || !slices.Contains([]ec2types.BatchState{ec2types.BatchStateActive, ec2types.BatchStateModifying, ec2types.BatchStateSubmitted}, r.SpotFleetRequestState) {
			continue
		}
		c := newCandidate(id, config.TargetCapacity, map[string]string{"kind": "aws/spot-fleet", "id": id})
		for _, tag := range r.Tags {
			c.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
		if config.Type != "" && config.Type != ec2types.FleetTypeMaintain {
			c.unfit = "it is a one-time request, which cannot be resized"
		}
		listed["spot-fleet-request/"+id] = c
	}
	return listed, complete
}
