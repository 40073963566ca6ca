// Package workerpool sets the instance count of Cloud Run worker pools.
package workerpool

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/api/run/v2"

	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/api"
	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/gcpkind"
	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/metrics"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const (
	kindName = "gcp/worker-pool"
	// countMask must name the count alone. Cloud Run resets whatever a mask names and the
	// body leaves out, such as the service account, and makes a revision of the result.
	countMask = "scaling.manualInstanceCount"
)

type keys struct {
	field.Place `doc:"A Cloud Run worker pool with manual scaling. A unit is an instance, and a resize makes no revision. Cloud Run does not say how many instances run, so Bellows takes them all to be running. Grant Bellows Service Account User on the pool's service account yourself: the module does not, since a grant on the project would let it act as any account." example:"project: shop-prod, region: europe-west1, name: jobs"`
	api.Keys
	Region api.Name `key:"region,required" doc:"The pool's region."`
	Name   api.Name `key:"name,required" doc:"The pool's name."`
}

type pool struct {
	clients               *api.Clients
	project, region, name string
}

// Kind returns gcp/worker-pool.
func Kind(clients *api.Clients) cloud.Kind {
	return gcpkind.New(clients, cloud.Declaration[keys, *pool]{
		Name: kindName,
		Unit: "instance",
		Open: func(k keys, _ policy.Group) *pool {
			return &pool{clients, string(k.Project), string(k.Region), string(k.Name)}
		},
		Observe: cloud.OneByOne((*pool).observe),
		Metrics: []cloud.Metric[*pool]{
			{Name: "cpu", Doc: "The mean CPU use of the instances.", Query: utilization("cpu")},
			{Name: "memory", Doc: "The mean memory use of the instances.", Query: utilization("memory")},
		},
		Sizes:       (*pool).sizes,
		Permissions: cloud.Permissions{Read: []string{"run.workerpools.get"}, Resize: []string{"run.workerpools.update"}},
		Terraform: []cloud.Terraform{{
			Type: "google_cloud_run_v2_worker_pool", Size: "scaling.0.manual_instance_count",
			Keys: map[string]string{"project": "project", "region": "location", "name": "name"},
		}},
	})
}

func (p *pool) path() string {
	return fmt.Sprintf("projects/%s/locations/%s/workerPools/%s", p.project, p.region, p.name)
}

func (p *pool) Identity() cloud.Identity {
	return cloud.Identity{Kind: kindName, Name: p.project + "/" + p.region + "/" + p.name, Key: "//run.googleapis.com/" + p.path()}
}

func (p *pool) Project() string { return p.project }

func (p *pool) observe(ctx context.Context, _ cloud.View) (cloud.Observation, error) {
	s, err := api.Run(p.clients)
	if err != nil {
		return cloud.Observation{}, err
	}
	found, err := s.Projects.Locations.WorkerPools.Get(p.path()).Context(ctx).Do()
	if err != nil {
		return cloud.Observation{}, api.Explain("read worker pool "+p.name, err)
	}
	scaling := cmp.Or(found.Scaling, &run.GoogleCloudRunV2WorkerPoolScaling{})
	size := int(scaling.ManualInstanceCount)
	// A reply spells the project as the request did, so only the uid is the same for its ID and its number.
	o := cloud.Observation{Key: "//run.googleapis.com/workerPools/" + found.Uid, Size: size, Running: size}
	if scaling.ScalingMode == "AUTOMATIC" {
		o.Blocked = "Cloud Run scales this pool itself; set its scaling mode to MANUAL"
	}
	if c := found.TerminalCondition; c != nil && c.State == "CONDITION_FAILED" {
		o.Sick = "Cloud Run could not apply the pool's last change: " + c.Message
	}
	return o, nil
}

func (p *pool) Resize(ctx context.Context, order cloud.Order) (cloud.Memory, error) {
	return nil, p.setCount(ctx, order.Size, false)
}

// setCount does not follow the operation, since a failure shows in the pool's own condition.
func (p *pool) setCount(ctx context.Context, count int, validateOnly bool) error {
	s, err := api.Run(p.clients)
	if err != nil {
		return err
	}
	scaling := &run.GoogleCloudRunV2WorkerPoolScaling{ManualInstanceCount: int64(count), ForceSendFields: []string{"ManualInstanceCount"}}
	call := s.Projects.Locations.WorkerPools.Patch(p.path(), &run.GoogleCloudRunV2WorkerPool{Scaling: scaling}).UpdateMask(countMask).ValidateOnly(validateOnly)
	if _, err := call.Context(ctx).Do(); err != nil {
		return api.Explain("resize worker pool "+p.name, err)
	}
	return nil
}

// Examine has Cloud Run validate a resize, which tests the grant on the service account too.
func (p *pool) Examine(ctx context.Context) []cloud.Finding {
	f := cloud.Finding{Check: "permission to resize", Detail: "Cloud Run would accept a resize"}
	o, err := p.observe(ctx, cloud.View{})
	if err == nil && o.Blocked != "" {
		return []cloud.Finding{{Check: "rival autoscaler", Detail: o.Blocked, Fix: `set scaling_mode = "MANUAL", or keep the group in shadow mode`}}
	}
	if err == nil {
		err = p.setCount(ctx, o.Size, true)
	}
	if err != nil {
		f.Detail, f.Fix = err.Error(), "grant run.workerpools.get and run.workerpools.update, and roles/iam.serviceAccountUser on the pool's service account"
	}
	return []cloud.Finding{f}
}

// utilization returns the query of a container's use of cpu or memory, which Monitoring keeps as a distribution.
func utilization(of string) func(*pool, cloud.QueryOptions) *cloud.Query {
	return func(p *pool, options cloud.QueryOptions) *cloud.Query {
		q := p.query(of+"/utilizations", options)
		q.Statistic = "mean"
		return q.Open()
	}
}

// sizes adds up the instances of every revision and state.
func (p *pool) sizes() cloud.SizeHistory {
	q := p.query("instance_count", cloud.QueryOptions{})
	q.Options.Reduce, q.Percent = cloud.Sum, false
	return cloud.SizeHistory{Range: q.Range}
}

func (p *pool) query(containerMetric string, options cloud.QueryOptions) metrics.Query {
	q := metrics.CPU(p.clients, p.project, options, "")
	q.Metric = "run.googleapis.com/container/" + containerMetric
	q.Filter = fmt.Sprintf(`resource.type = "cloud_run_worker_pool" AND resource.labels.location = %q AND resource.labels.worker_pool_name = %q`, p.region, p.name)
	return q
}
