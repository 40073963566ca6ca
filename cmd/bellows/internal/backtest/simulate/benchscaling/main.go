//go:build bench

// Benchscaling prints the waste of an overload budget beside that of the models
// of other autoscalers, as a Markdown table. Its argument is a directory of CSV
// traces; without one it generates its own.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/bench"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const leadIn = 72 * time.Hour

// conditions are the same for every trace.
type conditions struct {
	budget      float64
	boot, delay time.Duration
	sensor      simulate.Sensor
}

func main() {
	log.SetFlags(0)
	var c conditions
	percent := flag.Float64("budget", 1, "the overload budget, in percent")
	flag.DurationVar(&c.boot, "boot", 3*time.Minute, "how long a new unit takes to serve")
	flag.DurationVar(&c.delay, "delay", 0, "how late each reading arrives")
	flag.IntVar(&c.sensor.Period, "period", 1, "the minutes between Bellows' readings")
	flag.Float64Var(&c.sensor.Target, "cpu", 0, "let Bellows see only CPU, with this target")
	flag.Float64Var(&c.sensor.Idle, "idle", 0, "the CPU of a unit with no load")
	flag.Parse()
	c.budget = *percent / 100
	if err := run(flag.Arg(0), c); err != nil {
		log.Fatal(err)
	}
}

func run(dir string, c conditions) error {
	traces, err := bench.Traces(dir)
	if err != nil {
		return err
	}
	fmt.Printf("Waste in percent, with a budget of %s. Each model is set to leave as much load unserved as Bellows did.\n", simulate.Percent(c.budget))
	fmt.Print("The models are of published behaviour, not the vendors' code. The bill is against the HPA model set to spend the whole budget.\n\n")
	fmt.Println("| Trace | Heat model | AWS model | GCE model | HPA model | Tuned model | Bellows | Bill | Unserved | Minutes overloaded | Resizes a day |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	var unserved, overloaded float64
	var ofHPA, ofTuned, billOfHPA, billOfTuned, resizes []float64
	for _, tr := range traces {
		s, err := prepare(tr.Trace, c)
		if err != nil {
			return fmt.Errorf("%s: %w", tr.Name, err)
		}
		score, baselines := s.Run().Score(), simulate.Baselines()
		var costs []float64
		for _, b := range baselines {
			costs = append(costs, b.CostAt(s.World, score.Lost))
		}
		hpa, tuned, oracle := costs[len(costs)-1], s.Tuned(score.Lost), s.Oracle(score.Lost)
		fmt.Print("| ", tr.Name)
		for _, cost := range append(costs, tuned, score.UnitMinutes) {
			fmt.Print(" | ", waste(cost, oracle))
		}
		allowed, minutes := c.budget*score.Offered, float64(score.Overloaded)/float64(score.Minutes)
		bill := score.UnitMinutes / baselines[len(baselines)-1].CostAt(s.World, allowed)
		fmt.Printf(" | %.2f | %.3f%% | %.2f%% | %.0f |\n", bill, 100*score.Unserved(), 100*minutes, score.PerDay(score.Resizes))
		ofHPA = append(ofHPA, (score.UnitMinutes-oracle)/(hpa-oracle))
		ofTuned = append(ofTuned, (score.UnitMinutes-oracle)/(tuned-oracle))
		billOfHPA, billOfTuned = append(billOfHPA, bill), append(billOfTuned, score.UnitMinutes/s.Tuned(allowed))
		unserved, overloaded = max(unserved, score.Lost/allowed), max(overloaded, minutes)
		resizes = append(resizes, score.PerDay(score.Resizes))
	}
	slices.Sort(resizes)
	n := len(traces)
	fmt.Printf("\nBy geometric mean, its waste is %s and %s; at worst it is %.2f of Tuned's.\n",
		geometricMean(ofHPA, "HPA"), geometricMean(ofTuned, "Tuned"), slices.Max(ofTuned))
	fmt.Printf("Where the models spend the whole budget, its bill is %s and %s.\n", geometricMean(billOfHPA, "HPA"), geometricMean(billOfTuned, "Tuned"))
	fmt.Printf("It left at most %.2f times the budget unserved, was overloaded in at most %.2f%% of the minutes, and made a median of %.0f resizes a day.\n",
		unserved, 100*overloaded, (resizes[(n-1)/2]+resizes[n/2])/2)
	return nil
}

func geometricMean(ratios []float64, model string) string {
	mean, count := bench.GeometricMean(ratios)
	return fmt.Sprintf("%.2f of the %s model's (%d traces)", mean, model, count)
}

func waste(cost, oracle float64) string {
	switch percent := 100 * (cost/oracle - 1); {
	case math.IsInf(cost, 0):
		return "out of reach"
	case percent >= 100:
		return fmt.Sprintf("%.0f", percent)
	default:
		return fmt.Sprintf("%.1f", percent)
	}
}

func prepare(tr trace.Trace, c conditions) (*simulate.Simulation, error) {
	rule := &policy.MetricRule{PerUnit: 1, OverloadBudget: c.budget, MaxAge: c.delay + 10*time.Minute}
	g := policy.Group{Min: 1, Max: bench.MaxUnits, Warmup: c.boot, Rules: []policy.Rule{{Name: "load", Metric: rule}}}
	s, err := simulate.New(g, tr, simulate.Options{LeadIn: leadIn, Delay: c.delay})
	if err != nil {
		return nil, err
	}
	return s.WithSensor(c.sensor), nil
}
