package aws_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/bellows-autoscaler/bellows/functions/aws"
	"github.com/bellows-autoscaler/bellows/internal/fake/awsfake"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

type state = awsfake.State

// writes has each kind's resize operation.
var writes = map[string]string{
	ecsWeb: "UpdateService", spot: "ModifySpotFleetRequest", emrGroup: "ModifyInstanceGroups", emrFleet: "ModifyInstanceFleet", asg: "SetDesiredCapacity",
}

func resize(t *testing.T, r *cloud.Resource, size int) error {
	_, err := r.Resize(t.Context(), cloud.Order{ID: "order", Size: size})
	return err
}

func observe(t *testing.T, r *cloud.Resource) cloud.Observation {
	t.Helper()
	o, err := r.Observe(t.Context(), cloud.View{})
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestObservations(t *testing.T) {
	deploying := cloud.Observation{Size: 4, Running: 4, NoScaleIn: "a deployment is in progress"}
	testedElsewhere := cmpopts.IgnoreFields(cloud.Observation{}, "Key", "Lowest", "Highest")
	type set = awsfake.TaskSet
	taskSets := func(controller string, sets ...set) func(*state) {
		return func(s *state) { s.Services["prod/web"].Controller, s.Services["prod/web"].TaskSets = controller, sets }
	}
	for name, c := range map[string]struct {
		resource string
		change   func(*state)
		want     cloud.Observation
	}{
		"tasks that cannot be placed": {ecsWeb, func(s *state) { s.Services["prod/web"].Running = 1 }, cloud.Observation{Size: 4, Running: 1}},
		"a rolling update":            {ecsWeb, func(s *state) { s.Services["prod/web"].Rollouts = []string{"IN_PROGRESS"} }, deploying},
		"an update with no state":     {ecsWeb, func(s *state) { s.Services["prod/web"].Rollouts = []string{"", ""} }, deploying},
		"a blue/green deployment":     {ecsWeb, taskSets("CODE_DEPLOY", set{Percent: 100}, set{Percent: 100, Missing: 4}), deploying},
		"a blue/green deployment that is baking": {
			ecsWeb, taskSets("CODE_DEPLOY", set{Percent: 100}, set{Percent: 100}), cloud.Observation{Size: 4, Running: 8, NoScaleIn: deploying.NoScaleIn},
		},
		"two standing task sets":           {ecsWeb, taskSets("EXTERNAL", set{Percent: 100}, set{Percent: 100}), cloud.Observation{Size: 4, Running: 4}},
		"task sets of less than the count": {ecsWeb, taskSets("EXTERNAL", set{Percent: 50}, set{}), cloud.Observation{Size: 4, Running: 4}},
		"a lone task set that is short":    {ecsWeb, taskSets("EXTERNAL", set{Percent: 100, Missing: 3}), cloud.Observation{Size: 4, Running: 1}},
		"a task set that is starting":      {ecsWeb, taskSets("EXTERNAL", set{Percent: 100}, set{Percent: 100, Missing: 3}), deploying},
		"a task set that is draining":      {ecsWeb, taskSets("EXTERNAL", set{Percent: 100}, set{Percent: 25, Draining: true}), deploying},
		"a deployment that failed": {ecsWeb, func(s *state) { s.Services["prod/web"].Rollouts = []string{"FAILED", "COMPLETED"} }, cloud.Observation{
			Size: 4, Running: 4, NoScaleIn: deploying.NoScaleIn,
			Sick: "the tasks of its latest deployment failed, and ECS starts no more until it is deployed again",
		}},
		"a rollback": {ecsWeb, func(s *state) { s.Services["prod/web"].Rollouts = []string{"IN_PROGRESS", "FAILED"} }, deploying},
		"an unhealthy instance": {asg, func(s *state) {
			s.Groups["render"].Instances = []awsfake.Instance{{State: "Terminating:Wait", Unhealthy: true}, {State: "InService", Unhealthy: true}}
		}, cloud.Observation{Size: 4, Running: 1, Draining: 1, Sick: "Auto Scaling finds 1 of the instances in service unhealthy, such as i-1"}},
		"a service by its ARN": {
			"{kind: aws/ecs-service, cluster: 'arn:aws:ecs:us-east-1:111122223333:cluster/prod', service: 'arn:aws:ecs:us-east-1:111122223333:service/prod/web'}",
			func(*state) {}, cloud.Observation{Size: 4, Running: 4},
		},
		"a fleet over its target": {spot, func(s *state) { s.SpotFleets["sfr-1"].Fulfilled = 5.5 }, cloud.Observation{Size: 4, Running: 5}},
		"a group that is resizing, on a later page": {
			emrGroup, func(s *state) { s.PageSize, s.Clusters["j-GROUPS"].Groups["ig-TASK"].State = 1, "RESIZING" }, cloud.Observation{Size: 4, Running: 4},
		},
		"a suspended group": {
			emrGroup, func(s *state) { s.Clusters["j-GROUPS"].Groups["ig-TASK"].State = "SUSPENDED" },
			cloud.Observation{Size: 4, Running: 4, Problem: "EMR could not finish the last resize: it gave no reason"},
		},
		"a cluster that is starting": {
			emrGroup, func(s *state) { s.Clusters["j-GROUPS"].State = "STARTING" }, cloud.Observation{Size: 4, Running: 4, Busy: "the cluster is STARTING"},
		},
		"the other market, on a later page": {
			strings.Replace(emrFleet, "spot", "on-demand", 1), func(s *state) { s.PageSize = 1 }, cloud.Observation{Size: 7, Running: 6},
		},
		"weights": {asg, func(s *state) {
			s.Groups["render"].Instances = []awsfake.Instance{{State: "InService", Weight: "2"}, {State: "InService"}, {State: "Pending", Weight: "4"}}
		}, cloud.Observation{Size: 4, Running: 3}},
		"launches suspended": {
			asg, func(s *state) { s.Groups["render"].Suspended = []string{"AZRebalance", "Launch"} },
			cloud.Observation{Size: 4, Problem: "the group's Launch process is suspended, so its instances do not follow its size"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.With(c.change)
			if diff := cmp.Diff(c.want, observe(t, r.resource(c.resource)), testedElsewhere); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhatCannotBeResizedSaysWhy(t *testing.T) {
	for want, c := range map[string]struct {
		resource string
		change   func(*state)
	}{
		"DAEMON service":                           {ecsWeb, func(s *state) { s.Services["prod/web"].Daemon = true }},
		"service api does not exist in cluster":    {strings.Replace(ecsWeb, "web", "api", 1), nil},
		"cluster test does not exist":              {strings.Replace(ecsWeb, "prod", "test", 1), nil},
		"has been deleted (it is INACTIVE)":        {ecsWeb, func(s *state) { s.Services["prod/web"].Status = "INACTIVE" }},
		"one-time Spot Fleet request":              {spot, func(s *state) { s.SpotFleets["sfr-1"].Type = "request" }},
		"has ended (it is cancelled_running)":      {spot, func(s *state) { s.SpotFleets["sfr-1"].State = "cancelled_running" }},
		"request sfr-2 does not exist":             {strings.Replace(spot, "sfr-1", "sfr-2", 1), nil},
		"primary (master) node":                    {strings.Replace(emrGroup, "TASK", "MASTER", 1), nil},
		"only core and task nodes":                 {strings.Replace(emrFleet, "TASK", "MASTER", 1), nil},
		"ig-GONE does not exist in EMR cluster":    {strings.Replace(emrGroup, "TASK", "GONE", 1), nil},
		"use kind aws/emr-instance-fleet":          {strings.Replace(emrGroup, "GROUPS", "FLEETS", 1), nil},
		"has ended (it is TERMINATED)":             {emrFleet, func(s *state) { s.Clusters["j-FLEETS"].State = "TERMINATED" }},
		`Auto Scaling group "gone" does not exist`: {strings.Replace(asg, "render", "gone", 1), nil},
		"is being deleted":                         {asg, func(s *state) { s.Groups["render"].Deleting = true }},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			if c.change != nil {
				r.With(c.change)
			}
			resource := r.resource(c.resource)
			if o, err := resource.Observe(t.Context(), cloud.View{}); !strings.Contains(o.Blocked, want) {
				wantClass(t, err, cloud.Refused, want)
			}
			wantClass(t, resize(t, resource, 5), cloud.Refused, "")
		})
	}
}

func TestAResizeIsRepeatedOnlyIfItWasTurnedAwayUnread(t *testing.T) {
	for resource, operation := range writes {
		t.Run(operation, func(t *testing.T) {
			throttle := awsfake.Fault{Code: "ThrottlingException", Message: "Rate exceeded"}
			if resource == spot {
				throttle.Status, throttle.Code = http.StatusServiceUnavailable, "RequestLimitExceeded"
			}
			r := newRig(t)
			target := r.resource(resource)

			r.fail(operation, 1, awsfake.Fault{Status: http.StatusInternalServerError, Code: "InternalFailure", Late: true})
			wantClass(t, resize(t, target, 5), cloud.Uncertain, "InternalFailure")
			r.fail(operation, 1, awsfake.Fault{Status: http.StatusForbidden, Code: "AccessDenied", Message: "not allowed"})
			wantClass(t, resize(t, target, 6), cloud.Refused, operation+": AccessDenied: not allowed")
			if n := len(r.calls(operation)); n != 2 {
				t.Fatalf("two orders made %d calls", n)
			}

			r.fail(operation, 3, throttle)
			wantClass(t, resize(t, target, 7), cloud.Deferred, "Rate exceeded")
			r.fail(operation, 2, throttle)
			if err := resize(t, target, 8); err != nil || observe(t, target).Size != 8 {
				t.Fatalf("after two throttles: %v", err)
			}

			r.server.Close()
			wantClass(t, resize(t, r.resource(resource), 9), cloud.Deferred, "")
		})
	}
}

func TestAModifyingFleetIsWaitedFor(t *testing.T) {
	r := newRig(t)
	r.With(func(s *state) { s.SpotFleets["sfr-1"].Slow, s.SpotFleets["sfr-1"].ExcessPolicy = true, "NoTermination" })
	fleet := r.resource(spot)
	if err := resize(t, fleet, 9); err != nil {
		t.Fatal(err)
	}
	wantClass(t, resize(t, fleet, 10), cloud.Deferred, "the fleet is modifying")
	if o := observe(t, fleet); o.Busy == "" {
		t.Errorf("while modifying: %+v", o)
	}
	r.With(func(s *state) {
		if s.SpotFleets["sfr-1"].Settle(); s.SpotFleets["sfr-1"].ExcessPolicy != "noTermination" {
			t.Errorf("the termination policy became %q", s.SpotFleets["sfr-1"].ExcessPolicy)
		}
	})
	if o := observe(t, fleet); o.Busy != "" || o.Size != 9 {
		t.Errorf("once settled: %+v", o)
	}
}

func TestASpotFleetStaysAboveItsOnDemandPart(t *testing.T) {
	r := newRig(t)
	r.With(func(s *state) { s.SpotFleets["sfr-1"].OnDemandTarget = 2 })
	wantClass(t, resize(t, r.resource(spot), 1), cloud.Refused, "below the fleet's On-Demand target of 2")
}

func TestAClusterThatIsStartingOnlyDefers(t *testing.T) {
	r := newRig(t)
	r.With(func(s *state) { s.Clusters["j-GROUPS"].State = "BOOTSTRAPPING" })
	wantClass(t, resize(t, r.resource(emrGroup), 5), cloud.Deferred, "ValidationException")
}

func TestAnEMRFleetKeepsItsOtherMarket(t *testing.T) {
	r := newRig(t)
	groups := r.load("groups: {a: " + groupOf(emrFleet, "") + ", b: " + groupOf(strings.Replace(emrFleet, "spot", "on-demand", 1), "") + "}").Groups
	want := func(spot, onDemand int) {
		t.Helper()
		r.With(func(s *state) {
			if f := s.Clusters["j-FLEETS"].Fleets["if-TASK"]; f.Spot != spot || f.OnDemand != onDemand {
				t.Errorf("the targets are %d and %d, want %d and %d", f.Spot, f.OnDemand, spot, onDemand)
			}
		})
	}
	observe(t, groups[0].Resource)
	r.With(func(s *state) { s.Clusters["j-FLEETS"].Fleets["if-TASK"].OnDemand = 9 })
	if err := resize(t, groups[0].Resource, 0); err != nil {
		t.Fatal(err)
	}
	want(0, 9)

	var both sync.WaitGroup
	for i, g := range groups {
		both.Go(func() {
			if err := resize(t, g.Resource, 20+i); err != nil {
				t.Error(err)
			}
		})
	}
	both.Wait()
	want(20, 21)
}

func TestTheDoctorFindsManagedScaling(t *testing.T) {
	for _, resource := range []string{emrGroup, emrFleet} {
		r := newRig(t)
		for _, managed := range []bool{false, true} {
			r.With(func(s *state) { s.Clusters["j-GROUPS"].Managed, s.Clusters["j-FLEETS"].Managed = managed, managed })
			f := r.resource(resource).Examine(t.Context())[0]
			if (f.Fix != "") != managed || strings.Contains(f.Detail, "managed scaling") != managed {
				t.Errorf("%s, managed = %t: %+v", resource, managed, f)
			}
		}
	}
}

func TestAnAutoScalingGroupsOwnLimits(t *testing.T) {
	r := newRig(t)
	r.With(func(s *state) { s.Groups["render"].Min, s.Groups["render"].Max = 2, 10 })
	group := r.resource(asg)
	for _, size := range []int{1, 11} {
		wantClass(t, resize(t, group, size), cloud.Refused, "outside the Auto Scaling group's own limits of 2 to 10")
	}
	r.With(func(s *state) { s.Groups["render"].Max = 11 })
	if err := resize(t, group, 11); err != nil || len(r.calls("SetDesiredCapacity")) != 1 {
		t.Errorf("once the limit was raised: %v, after %d calls", err, len(r.calls("SetDesiredCapacity")))
	}
}

func TestRegionAndRole(t *testing.T) {
	r := newRig(t)
	const abroad = "{kind: aws/ecs-service, cluster: prod, service: web, region: eu-west-1, role_arn: 'arn:aws:iam::444455556666:role/scale'}"
	r.With(func(s *state) { s.Queues[jobs] = &awsfake.Queue{} })
	g := r.load("groups: {web: " + groupOf(abroad, `
  cpu: {metric: cpu, target: 60},
  far: {metric: {source: cloudwatch, namespace: N, name: M, region: ap-south-1}, per_unit: 1},
  jobs: {metric: {source: sqs, queue: '`+jobs+`'}, per_unit: 1}`) + "}").Groups[0]
	observe(t, g.Resource)
	for _, rule := range []string{"cpu", "far", "jobs"} {
		if _, err := g.Queries[rule].Read(t.Context(), noon); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, call := range r.calls("") {
		got = append(got, call.Operation+" "+call.Region+" "+call.AccessKey)
	}
	want := []string{
		"AssumeRole eu-west-1 FAKE", "DescribeServices eu-west-1 ASSUMED", "GetMetricData eu-west-1 ASSUMED",
		"AssumeRole ap-south-1 FAKE", "GetMetricData ap-south-1 ASSUMED", "AssumeRole us-east-1 FAKE", "GetQueueAttributes us-east-1 ASSUMED",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	r.fail("AssumeRole", 1, awsfake.Fault{Status: http.StatusForbidden, Code: "AccessDenied", Message: "no trust"})
	wantClass(t, resize(t, r.resource(abroad), 5), cloud.Refused, "STS AssumeRole: AccessDenied: no trust")
}

func TestWithoutARegionEveryCallIsRefusedUnsent(t *testing.T) {
	r := newRig(t)
	config := awsfake.Config(r.server.URL)
	config.Region = ""
	r.options = []aws.Option{aws.WithConfig(config)}
	for _, resource := range []string{ecsWeb, spot, emrGroup, emrFleet, asg} {
		_, err := r.resource(resource).Observe(t.Context(), cloud.View{})
		wantClass(t, err, cloud.Refused, "no AWS region is set")
		wantClass(t, resize(t, r.resource(resource), 5), cloud.Refused, "no AWS region is set")
	}
	_, err := r.query(ecsWeb, "cpu").Read(t.Context(), noon)
	wantClass(t, err, cloud.Refused, "no AWS region is set")
	_, err = r.store().Load(t.Context(), "web")
	wantClass(t, err, cloud.Refused, "no AWS region is set")
	if calls := r.calls(""); len(calls) > 0 {
		t.Errorf("AWS was called: %v", calls)
	}
}
