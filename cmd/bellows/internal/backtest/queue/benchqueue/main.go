//go:build bench

// Benchqueue prints what a rule with a waiting time costs, untuned, beside a model of KEDA that is tuned in
// hindsight to leave as many jobs late. Its argument is a directory of traces. Without one they are generated.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/bench"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/queue"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/prometheus"
)

const (
	concurrency = 2
	leadIn      = 6 * time.Hour
	// The rule has every default, and learns the job time and the concurrency.
	group = "group: {min: 0, max: %d, warmup: 3m, rules: {jobs: {max_wait: %s, queue: {waiting: {source: prometheus}}}}}"
)

var (
	jobTimes = []time.Duration{5 * time.Second, time.Minute, 10 * time.Minute}
	maxWaits = []time.Duration{30 * time.Second, 10 * time.Minute}

	days = flag.Int("days", 5, "the days to take from the end of each trace, or from its start if negative")
	tick = flag.Duration("tick", 15*time.Second, "the time between decisions")
)

// A cell is one trace with one job time and one longest wait.
type cell struct {
	trace            bench.Trace
	jobTime, maxWait time.Duration
	// ratio is the rule's cost over KEDA's. It is 0 if no setting of KEDA's is as punctual.
	ratio, late float64
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	traces, err := bench.Traces(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	var cells []*cell
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for _, tr := range traces {
		for _, maxWait := range maxWaits {
			for _, jobTime := range jobTimes {
				c := &cell{trace: tr, jobTime: jobTime, maxWait: maxWait}
				cells = append(cells, c)
				work.Go(func() error { return c.run(context.Background()) })
			}
		}
	}
	if err := work.Wait(); err != nil {
		log.Fatal(err)
	}
	report(cells)
}

// arrivals returns the days that are run, as jobs a minute.
func (c *cell) arrivals() trace.Trace {
	tr := c.trace.Trace
	if minutes := min(max(*days, -*days)*24*60, len(tr.Load)); *days < 0 {
		tr.Load = slices.Clone(tr.Load[:minutes])
	} else {
		tr.Load = slices.Clone(tr.Load[len(tr.Load)-minutes:])
	}
	for t, load := range tr.Load {
		tr.Load[t] = load * concurrency / c.jobTime.Minutes()
	}
	return tr
}

func (c *cell) run(ctx context.Context) error {
	file, err := field.Parse("bench", fmt.Appendf(nil, group, bench.MaxUnits, c.maxWait))
	if err != nil {
		return err
	}
	g := config.Inline(file.Documents()[0].Map(), "group", "workers", prometheus.NewProvider())
	if err := file.Err(); err != nil {
		return err
	}
	s, err := queue.New(g.Policy, c.arrivals(), queue.Options{
		JobTimes: queue.JobTimes{Mean: c.jobTime.Seconds()}, Concurrency: concurrency, Protected: true, Tick: *tick, LeadIn: leadIn,
	})
	if err != nil {
		return err
	}
	run, err := s.Run(ctx)
	if err != nil {
		return err
	}
	cost, err := s.KEDACostAt(ctx, run.LateShare())
	c.ratio, c.late = run.UnitSeconds/cost, run.LateShare()
	return err
}

func report(cells []*cell) {
	fmt.Println("The rule's cost as a share of that of a model of KEDA, which is tuned to leave as many jobs late. In brackets is the share of late jobs.")
	columns := len(jobTimes) * len(maxWaits)
	fmt.Print("\n| Job time, longest wait")
	for _, c := range cells[:columns] {
		fmt.Printf(" | %s, %s", view.Duration(c.jobTime), view.Duration(c.maxWait))
	}
	fmt.Print(" |\n|---", strings.Repeat("|--:", columns), "|\n")
	byColumn := make([][]float64, columns)
	for row := range slices.Chunk(cells, columns) {
		fmt.Print("| ", row[0].trace.Name)
		for i, c := range row {
			ratio := fmt.Sprintf("%.2f", c.ratio)
			if byColumn[i] = append(byColumn[i], c.ratio); c.ratio == 0 {
				ratio = "out of reach"
			}
			fmt.Printf(" | %s (%.2f%%)", ratio, 100*c.late)
		}
		fmt.Println(" |")
	}
	fmt.Print("| Geometric mean")
	for _, column := range byColumn {
		mean, _ := bench.GeometricMean(column)
		fmt.Printf(" | %.2f", mean)
	}
	mean, count := bench.GeometricMean(slices.Concat(byColumn...))
	dearer := slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool { return c.ratio <= 1.05 })
	worst := slices.MaxFunc(cells, func(a, b *cell) int { return cmp.Compare(a.ratio, b.ratio) })
	slices.SortFunc(cells, func(a, b *cell) int { return cmp.Compare(a.late, b.late) })
	fmt.Printf(" |\n\nThe geometric mean is %.3f, over the %d of %d cases in which KEDA can be as punctual. The highest is %.2f, and %d are above 1.05.\n",
		mean, count, len(cells), worst.ratio, len(dearer))
	fmt.Printf("The median share of late jobs is %s.\n", simulate.Percent(cells[len(cells)/2].late))
}
