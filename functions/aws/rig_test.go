package aws_test

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/functions/aws"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/internal/fake/awsfake"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/store"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

const (
	ecsWeb   = "{kind: aws/ecs-service, cluster: prod, service: web}"
	spot     = "{kind: aws/spot-fleet, id: sfr-1}"
	emrGroup = "{kind: aws/emr-instance-group, cluster: j-GROUPS, id: ig-TASK}"
	emrFleet = "{kind: aws/emr-instance-fleet, cluster: j-FLEETS, id: if-TASK, market: spot}"
	asg      = "{kind: aws/auto-scaling-group, name: render}"

	webCPU = "AWS/ECS CPUUtilization ClusterName=prod ServiceName=web"
	jobs   = "https://sqs.us-east-1.amazonaws.com/111122223333/jobs"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// A rig is the stand-in with one resource of each kind, all of size 4.
type rig struct {
	*awsfake.Cloud
	t       *testing.T
	server  *httptest.Server
	options []aws.Option
}

func newRig(t *testing.T) *rig {
	r := &rig{Cloud: awsfake.New(), t: t}
	r.server = httptest.NewServer(r.Cloud)
	t.Cleanup(r.server.Close)
	r.options = []aws.Option{aws.WithConfig(awsfake.Config(r.server.URL)), func(p *account.Pool) { p.Unpaced = true }}
	r.With(func(s *awsfake.State) {
		s.Services["prod/web"] = &awsfake.Service{Desired: 4, Running: 4}
		s.SpotFleets["sfr-1"] = &awsfake.SpotFleet{Target: 4, Fulfilled: 4}
		s.Clusters["j-GROUPS"] = &awsfake.Cluster{Groups: map[string]*awsfake.InstanceGroup{
			"ig-MASTER": {Type: "MASTER", Requested: 1, Running: 1}, "ig-TASK": {Requested: 4, Running: 4},
		}}
		s.Clusters["j-FLEETS"] = &awsfake.Cluster{Fleets: map[string]*awsfake.InstanceFleet{
			"if-MASTER": {Type: "MASTER", OnDemand: 1}, "if-TASK": {Spot: 4, ProvisionedSpot: 4, OnDemand: 7, ProvisionedOnDemand: 6},
		}}
		s.Groups["render"] = &awsfake.Group{Desired: 4, Max: 100}
		s.Tables["bellows"] = &awsfake.Table{}
	})
	return r
}

func (r *rig) load(policy string) *config.Config {
	r.t.Helper()
	cfg, err := config.Parse("bellows.yaml", []byte(policy), aws.NewProvider(r.options...))
	if err != nil {
		r.t.Fatal(err)
	}
	return cfg
}

func groupOf(resource, rules string) string {
	return "{resource: " + resource + ", min: 1, max: 50, rules: {" + rules + "}}"
}

func (r *rig) resource(resource string) *cloud.Resource {
	r.t.Helper()
	return r.load("groups: {web: " + groupOf(resource, "") + "}").Groups[0].Resource
}

func (r *rig) query(resource, metric string) *cloud.Query {
	r.t.Helper()
	return r.load("groups: {web: " + groupOf(resource, "m: {per_unit: 10, metric: "+metric+"}") + "}").Groups[0].Queries["m"]
}

// calls returns the calls of one operation so far, or all of them for "".
func (r *rig) calls(operation string) (calls []awsfake.Call) {
	r.With(func(s *awsfake.State) {
		for _, call := range s.Calls {
			if operation == "" || call.Operation == operation {
				calls = append(calls, call)
			}
		}
	})
	return calls
}

// fail answers the next n calls of an operation with a fault.
func (r *rig) fail(operation string, n int, fault awsfake.Fault) {
	r.With(func(s *awsfake.State) {
		s.Intercept = func(call awsfake.Call) *awsfake.Fault {
			if call.Operation != operation || n == 0 {
				return nil
			}
			n--
			return &fault
		}
	})
}

func (r *rig) desired(service string) (n int) {
	r.With(func(s *awsfake.State) { n = s.Services[service].Desired })
	return n
}

// minutes returns one sample for each minute, of which the last ends at end.
func minutes(end time.Time, values ...float64) []awsfake.Sample {
	samples := make([]awsfake.Sample, len(values))
	for i, v := range values {
		samples[i] = awsfake.Sample{Time: end.Add(time.Duration(i-len(values)) * time.Minute), Value: v}
	}
	return samples
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error = %v, want one with %q", err, text)
	}
}

func wantClass(t *testing.T, err error, class cloud.Class, text string) {
	t.Helper()
	wantError(t, err, text)
	if got := cloud.ClassOf(err); got != class {
		t.Fatalf("%v has class %d, want %d", err, got, class)
	}
}

func (r *rig) store() store.Store {
	r.t.Helper()
	s, err := aws.OpenStore("dynamodb://bellows", r.options...)
	if err != nil {
		r.t.Fatal(err)
	}
	return s
}

// engine keeps its records in memory, so that every call is to the cloud. It is always noon.
func (r *rig) engine(policy string) *engine.Engine {
	r.t.Helper()
	return engine.New(r.load(policy), memory.New(), engine.Options{Now: func() time.Time { return noon }})
}
