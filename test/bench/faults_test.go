//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/prometheus"
	"github.com/bellows-autoscaler/bellows/shared/store"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

// BenchmarkHungQueries ticks as a server does. The groups whose queries hang come first, on the same Prometheus as the others.
// All fit in one batch of a tick's reads. In a batch of their own, the others could overtake them.
func BenchmarkHungQueries(b *testing.B) {
	const hung, working, ticks, interval = 900, 100, 4, 15 * time.Second
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("query") == "hung" {
			<-r.Context().Done()
			return
		}
		fmt.Fprintf(w, `{"status": "success", "data": {"resultType": "scalar", "result": [%s, "100"]}}`, r.FormValue("time"))
	}))
	defer server.Close()
	var text strings.Builder
	fmt.Fprintf(&text, "prometheus: {url: %q}\ngroups:\n", server.URL)
	for name, count := range map[string]int{"hung": hung, "working": working} {
		for i := range count {
			fmt.Fprintf(&text, "  %s%d: {resource: %s, min: 1, max: 100, rules: {load: {metric: {source: prometheus, query: %[1]s}, per_unit: 10}}}\n", name, i, standInResource)
		}
	}
	cfg, err := config.Parse("bench.yaml", []byte(text.String()), &standIn{}, prometheus.NewProvider())
	if err != nil {
		b.Fatal(err)
	}
	var mu sync.Mutex
	var evaluated [ticks]int
	var slowest [ticks]time.Duration
	began := time.Now()
	e := engine.New(cfg, memory.New(), engine.Options{Tick: interval, OnResult: func(result core.Entry) {
		mu.Lock()
		defer mu.Unlock()
		if since := time.Since(began); result.Error == "" && since < ticks*interval {
			evaluated[since/interval]++
			slowest[since/interval] = since % interval
		}
	}})
	var running sync.WaitGroup
	for tick := range time.Duration(ticks) {
		time.Sleep(time.Until(began.Add(tick * interval)))
		running.Go(func() { e.Tick(b.Context()) })
	}
	running.Wait()
	if evaluated != [ticks]int{working, working, working, working} {
		b.Errorf("of the %d groups whose queries work, the ticks evaluated %v", working, evaluated)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slowest[0].Seconds(), "s/first-tick")
	b.ReportMetric(max(slowest[1], slowest[2], slowest[3]).Seconds(), "s/later-tick")
}

// BenchmarkClockJump lives 20 days, then 5 with the clock a year ahead, and then one with it put right.
func BenchmarkClockJump(b *testing.B) {
	const day = 24 * time.Hour
	cloud, past, now := &standIn{}, memory.New(), time.Now()
	cfg, err := config.Parse("bench.yaml", []byte("groups: {web: {resource: "+standInResource+", min: 1, max: 100}}"), cloud)
	if err != nil {
		b.Fatal(err)
	}
	e := engine.New(cfg, past, engine.Options{Tick: time.Hour, Now: func() time.Time { return now }})
	changes := -1
	for _, period := range [][2]time.Duration{{0, 20 * day}, {365 * day, 5 * day}, {-365 * day, day}} {
		now = now.Add(period[0])
		for range period[1] / time.Hour {
			changes, now = changes+1, now.Add(time.Hour)
			cloud.pools[0].size.Store(int64(10 + changes%50))
			mustTick(b, e)
		}
	}
	entries, err := e.History(b.Context(), "web", store.Range{})
	lost := changes
	for _, entry := range entries {
		if entry.Outcome == core.Outside {
			lost--
		}
	}
	if err != nil || lost != 0 {
		b.Errorf("%d of %d changes were lost: %v", lost, changes, err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(changes), "changes")
	b.ReportMetric(float64(lost), "lost")
}
