// Package emr resizes the instance groups and instance fleets of EMR clusters.
package emr

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"
	"golang.org/x/sync/errgroup"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/awskind"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/cloudwatch"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/rivals"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const (
	// maxBatch puts all of an account's resources in one batch.
	maxBatch         = 1000
	parallelClusters = 4
	master           = "it holds the cluster's primary (master) node; only core and task nodes can be resized"
)

// A resource is an instance group, or one market of an instance fleet.
type resource struct {
	awskind.Home
	layout      *layout
	cluster, id string
	// market is empty for a group.
	market market
	// writer is set for a fleet. Both markets share it, since a resize of one writes back the other's target.
	writer *sync.Mutex
}

// A layout is how a cluster arranges its nodes: in groups or in fleets.
type layout struct {
	noun string
	// list returns the cluster's groups or fleets by id.
	list   func(context.Context, *resource) (map[string]nodeSet, error)
	resize func(context.Context, *resource, int32) error
}

// A nodeSet is a group or a fleet as EMR lists it.
type nodeSet struct {
	master, core bool
	// target and running are by market.
	target, running map[market]int32
	problem         string
	autoscaled      bool
}

type clusterKeys struct {
	Cluster string `key:"cluster,required" doc:"The cluster's id."`
	account.Keys
}

func (k clusterKeys) open(pool *account.Pool, l *layout, id string) *resource {
	home := awskind.Home{Account: pool.Parse(k.Keys, "", nil)}
	return &resource{Home: home, layout: l, cluster: account.ID(k.At("cluster"), "an EMR cluster", "j-2AXXXXXXGAPLF"), id: id}
}

func (r *resource) Identity() cloud.Identity {
	name := r.cluster + "/" + r.id
	if r.market != "" {
		name += "/" + string(r.market)
	}
	return r.Account.Identity("aws/emr-instance-"+r.layout.noun, name)
}

func (r *resource) client(ctx context.Context) *emr.Client {
	return account.Client(ctx, r.Account, emr.NewFromConfig)
}

func onlyThrottles(o *emr.Options) { o.Retryer = account.OnlyThrottles(o.Retryer) }

func (r *resource) batch() cloud.Batch { return r.Account.Batch("emr", "", maxBatch) }

func permissions(noun, list, modify string) cloud.Permissions {
	const service = "elasticmapreduce:"
	return cloud.Permissions{
		Read:    []string{service + "DescribeCluster", service + list},
		Resize:  []string{service + modify},
		Examine: []string{service + "GetManagedScalingPolicy"},
		Noun:    noun, ARN: service + "REGION:ACCOUNT:cluster/{cluster}",
	}
}

// observeAll makes two calls for each cluster. EMR allows so few that a tick may
// not reach them all, so they are taken in the order given: longest waiting first.
func observeAll(ctx context.Context, all []cloud.Viewed[*resource]) []cloud.Result[cloud.Observation] {
	results := make([]cloud.Result[cloud.Observation], len(all))
	var clusters errgroup.Group
	clusters.SetLimit(parallelClusters)
	seen := map[string]bool{}
	for _, first := range all {
		if seen[first.Resource.cluster] {
			continue
		}
		seen[first.Resource.cluster] = true
		clusters.Go(func() error {
			listed, status, err := first.Resource.describeCluster(ctx)
			for i, v := range all {
				if v.Resource.cluster != first.Resource.cluster {
					continue
				}
				if results[i].Err = err; err == nil {
					results[i].Value, results[i].Err = v.Resource.observation(listed, status)
				}
			}
			return nil
		})
	}
	_ = clusters.Wait()
	return results
}

// describeCluster lists the cluster's groups or fleets while it asks for the cluster's status.
func (r *resource) describeCluster(ctx context.Context) (listed map[string]nodeSet, s status, err error) {
	var listErr error
	var listing sync.WaitGroup
	listing.Go(func() { listed, listErr = r.layout.list(ctx, r) })
	s, err = r.status(ctx)
	listing.Wait()
	return listed, s, cmp.Or(err, listErr)
}

func (r *resource) find(listed map[string]nodeSet) (nodeSet, error) {
	set, ok := listed[r.id]
	if !ok {
		return set, cloud.Refusef("instance %s %s does not exist in EMR cluster %s", r.layout.noun, r.id, r.cluster)
	}
	return set, nil
}

func (r *resource) observation(listed map[string]nodeSet, s status) (cloud.Observation, error) {
	set, err := r.find(listed)
	if err != nil {
		return cloud.Observation{}, err
	}
	size, ok := set.target[r.market]
	if !ok {
		return cloud.Observation{}, fmt.Errorf("EMR described instance %s %s without its size", r.layout.noun, r.id)
	}
	o := cloud.Observation{
		Key:  account.Key(s.arn, "cluster/"+r.Identity().Name),
		Size: int(size), Running: int(set.running[r.market]), Busy: s.busy, Problem: set.problem,
	}
	if set.master {
		o.Blocked = master
	}
	// A fleet's last core node may be in its other market.
	if set.core && (r.market == "" || set.target[spot]+set.target[onDemand] == size) {
		o.Lowest = &policy.Limit{Size: 1, Name: "EMR's minimum of core nodes"}
	}
	return o, nil
}

type status struct {
	arn *string
	// busy says why the cluster cannot be resized yet. A resize under way does not make it busy, since a new size overrides it.
	busy string
}

// status fails if the cluster can never be resized.
func (r *resource) status(ctx context.Context) (status, error) {
	out, err := r.client(ctx).DescribeCluster(ctx, &emr.DescribeClusterInput{ClusterId: &r.cluster})
	if err != nil {
		return status{}, account.Classify(err)
	}
	if out.Cluster == nil || out.Cluster.Status == nil {
		return status{}, cloud.Refusef("EMR cluster %s does not exist; check the id, the region and the account", r.cluster)
	}
	if noun := strings.ToLower(strings.TrimPrefix(string(out.Cluster.InstanceCollectionType), "INSTANCE_")); noun != "" && noun != r.layout.noun {
		return status{}, cloud.Refusef("EMR cluster %s has instance %ss; use kind aws/emr-instance-%s", r.cluster, noun, noun)
	}
	switch state := out.Cluster.Status.State; state {
	case types.ClusterStateRunning, types.ClusterStateWaiting:
		return status{arn: out.Cluster.ClusterArn}, nil
	case types.ClusterStateStarting, types.ClusterStateBootstrapping:
		return status{out.Cluster.ClusterArn, "the cluster is " + string(state)}, nil
	default:
		return status{}, cloud.Refusef("EMR cluster %s has ended (it is %s)", r.cluster, state)
	}
}

func (r *resource) Resize(ctx context.Context, order cloud.Order) (cloud.Memory, error) {
	err := account.Classify(r.layout.resize(ctx, r, int32(order.Size)))
	// A cluster that is still starting refuses a resize too, but only for a while.
	if account.Code(err) == "ValidationException" {
		if s, _ := r.status(ctx); s.busy != "" {
			return nil, cloud.Defer(err)
		}
	}
	return nil, err
}

func unfinishedResize(why *string) string {
	return "EMR could not finish the last resize: " + cmp.Or(aws.ToString(why), "it gave no reason")
}

// metrics has only YARN's memory, since EMR publishes no CPU figure.
var metrics = []cloud.Metric[*resource]{{Name: "memory", Doc: "The share of YARN's memory in use in the whole cluster.", Query: (*resource).memory}}

func (r *resource) memory(options cloud.QueryOptions) *cloud.Query {
	free := cloudwatch.Percentage{Namespace: "AWS/ElasticMapReduce", Name: "YARNMemoryAvailablePercentage", Step: 5 * time.Minute, Free: true}
	return free.Average(r.Account, options, "JobFlowId", r.cluster)
}

func (r *resource) Examine(ctx context.Context) []cloud.Finding {
	var found []string
	out, err := r.client(ctx).GetManagedScalingPolicy(ctx, &emr.GetManagedScalingPolicyInput{ClusterId: &r.cluster})
	if err == nil && out.ManagedScalingPolicy != nil && out.ManagedScalingPolicy.ComputeLimits != nil {
		found = append(found, "EMR managed scaling")
	}
	// Only a group can have a scaling policy of its own.
	if r.market == "" {
		listed, listErr := r.layout.list(ctx, r)
		if err = cmp.Or(err, listErr); listed[r.id].autoscaled {
			found = append(found, "the instance group's automatic scaling policy")
		}
	}
	return []cloud.Finding{rivals.Finding(found, err)}
}
