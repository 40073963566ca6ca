package builtin_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/shared/config"
)

const everyProvider = `
prometheus: {url: "http://127.0.0.1:9"}
aodh: {callback: "http://127.0.0.1:9", alarms: {high: {group: nova, metric: cpu, above: 80}}}
notify: [{url: "http://127.0.0.1:9"}]
groups:
  nova:
    min: 1
    max: 2
    resource: {kind: openstack/servers, name: web, flavor: small, image: debian, networks: [private], probe: {port: 80}}
    rules: {up: {alarm: high, add: 1}, jobs: {metric: {source: prometheus, query: jobs}, per_unit: 1}}
  ecs:
    min: 1
    max: 2
    resource: {kind: aws/ecs-service, region: us-east-1, cluster: prod, service: web}
    rules: {cpu: {metric: cpu, target: 60}, follow: {metric: {source: group, name: nova}, per_unit: 1}}
  mig:
    min: 1
    max: 2
    resource: {kind: gcp/instance-group, project: shop-prod, zone: us-central1-a, name: web}
    rules: {cpu: {metric: cpu, target: 60}}
`

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A kind may keep the place of its own keys. That must not keep the rest of the file's syntax tree, which is many times the file's size.
func TestALoadedPolicyLetsGoOfItsSyntaxTree(t *testing.T) {
	const values = 100_000
	text := []byte(everyProvider + "x-padding: [" + strings.Repeat("0,", values) + "]\n")
	before := liveHeap()
	cfg, err := config.Parse("bellows.yaml", text, builtin.Providers()...)
	if err != nil {
		t.Fatal(err)
	}
	if kept := liveHeap() - before; kept > 20*values {
		t.Errorf("a file of %d bytes keeps %d in memory", len(text), kept)
	}
	runtime.KeepAlive(cfg)
}
