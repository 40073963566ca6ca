//go:build bench

package aws

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/fake/awsfake"
)

const (
	bare   = "../../bin/lambda-bare"
	breach = "direct-metric.json"
)

// Each group has an alarm and a metric, so an evaluation reads both the resource and CloudWatch.
// The alarm sets a size, since a step would wait for units that never run here.
const rules = "min: 1, max: 20, rules: {up: {alarm: high, set: 6}, load: {metric: {source: cloudwatch, namespace: N, name: M}, per_unit: 9}}"

var kinds = []struct{ name, resource, resize string }{
	{"ecs-service", "cluster: prod, service: web", "UpdateService"},
	{"spot-fleet", "id: sfr-1", "ModifySpotFleetRequest"},
	{"emr-instance-group", "cluster: j-G, id: ig-1", "ModifyInstanceGroups"},
	{"emr-instance-fleet", "cluster: j-F, id: if-1, market: spot", "ModifyInstanceFleet"},
	{"auto-scaling-group", "name: render", "SetDesiredCapacity"},
}

func policyOf(b *testing.B, kind int) string {
	return policyFile(b, fmt.Sprintf("groups: {web: {resource: {kind: aws/%s, %s}, %s}}", kinds[kind].name, kinds[kind].resource, rules))
}

// newCloud has had one tick, since a group's first evaluation also enters its resource in the store.
func newCloud(b *testing.B, policy string) *awsfake.Cloud {
	cloud := awsfake.New()
	cloud.With(func(s *awsfake.State) {
		s.Tables["bellows"] = &awsfake.Table{}
		s.Services["prod/web"] = &awsfake.Service{Desired: 4}
		s.SpotFleets["sfr-1"] = &awsfake.SpotFleet{Target: 4}
		s.Clusters["j-G"] = &awsfake.Cluster{Groups: map[string]*awsfake.InstanceGroup{"ig-1": {Requested: 4}}}
		s.Clusters["j-F"] = &awsfake.Cluster{Fleets: map[string]*awsfake.InstanceFleet{"if-1": {Spot: 4}}}
		s.Groups["render"] = &awsfake.Group{Desired: 4, Max: 20}
	})
	coldStart(b, bootstrap, policy, "eventbridge-schedule.json", cloud)
	return cloud
}

// A run is one process's life, from its start to its first reply.
type run struct {
	// ready is when it asked for an event, and called when its first request reached AWS.
	ready, called, replied time.Duration
	readyKB, repliedKB     float64
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// coldStart plays Lambda's Runtime API itself, since the emulator would add its own start to the times.
func coldStart(b *testing.B, program, policy, payload string, cloud http.Handler) run {
	var r run
	var began time.Time
	var first sync.Once
	cmd, event := exec.Command(program), sample(payload, "high", time.Now().Add(-time.Second))
	started, replied := make(chan struct{}), make(chan string, 1)
	memory := func() float64 {
		status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)))
		return must(strconv.ParseFloat(string(peakMemory.FindSubmatch(status)[1]), 64))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		<-started
		switch path := request.URL.Path; {
		case !strings.Contains(path, "/runtime/"):
			first.Do(func() { r.called = time.Since(began) })
			cloud.ServeHTTP(w, request)
		case !strings.HasSuffix(path, "/next"):
			r.replied, r.repliedKB = time.Since(began), memory()
			w.WriteHeader(http.StatusAccepted)
			replied <- path
		case r.ready == 0:
			r.ready, r.readyKB = time.Since(began), memory()
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", "1")
			w.Header().Set("Lambda-Runtime-Deadline-Ms", fmt.Sprint(time.Now().Add(time.Minute).UnixMilli()))
			_, _ = w.Write(event)
		default:
			<-request.Context().Done()
		}
	}))
	defer server.Close()
	cmd.Env = []string{
		"AWS_LAMBDA_RUNTIME_API=" + server.Listener.Addr().String(), "AWS_ENDPOINT_URL=" + server.URL, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=fake", "AWS_SECRET_ACCESS_KEY=fake", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"BELLOWS_CONFIG=" + policy, "BELLOWS_STORE=dynamodb://bellows",
	}
	began = time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatalf("%v; run the benchmarks with make bench-aws", err)
	}
	close(started)
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	select {
	case path := <-replied:
		if !strings.HasSuffix(path, "/response") {
			b.Fatalf("%s replied to %s", program, path)
		}
	case <-time.After(time.Minute):
		b.Fatalf("%s did not reply", program)
	}
	return r
}

// BenchmarkColdStart starts the two programs in turn, and reports medians.
func BenchmarkColdStart(b *testing.B) {
	policy := policyOf(b, 0)
	figures := map[string][]float64{}
	for b.Loop() {
		cloud := newCloud(b, policy)
		plain, ours := coldStart(b, bare, policy, breach, cloud), coldStart(b, bootstrap, policy, breach, cloud)
		cloud.With(func(s *awsfake.State) {
			if s.Services["prod/web"].Desired != 6 {
				b.Fatal("the service was not resized")
			}
		})
		for unit, value := range map[string]float64{
			"bare-ready-ms": plain.ready.Seconds() * 1000, "bare-ready-MB": plain.readyKB / 1024,
			"ready-ms": ours.ready.Seconds() * 1000, "ready-MB": ours.readyKB / 1024, "first-call-ms": ours.called.Seconds() * 1000,
			"resized-ms": ours.replied.Seconds() * 1000, "resized-MB": ours.repliedKB / 1024,
		} {
			figures[unit] = append(figures[unit], value)
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

// BenchmarkRoundTrips reports the longest chain of calls that ends before the
// resize call begins. Every call is slowed, so that those made side by side overlap.
func BenchmarkRoundTrips(b *testing.B) {
	for i, kind := range kinds {
		b.Run(kind.name, func(b *testing.B) {
			policy, most := policyOf(b, i), 0
			for b.Loop() {
				cloud := newCloud(b, policy)
				var mu sync.Mutex
				var ended int
				before := map[string]int{}
				coldStart(b, bootstrap, policy, breach, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					mu.Lock()
					chain := ended
					mu.Unlock()
					time.Sleep(100 * time.Millisecond)
					mu.Lock()
					defer mu.Unlock()
					cloud.ServeHTTP(w, r)
					cloud.With(func(s *awsfake.State) { before[s.Calls[len(s.Calls)-1].Operation] = chain })
					ended = max(ended, chain+1)
				}))
				if before[kind.resize] == 0 {
					b.Fatal("nothing was resized")
				}
				most = max(most, before[kind.resize])
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(most), "round-trips")
		})
	}
}
