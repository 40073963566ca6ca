//go:build bench

// Package bench is what the programs benchscaling and benchqueue share.
package bench

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace/synthetic"
)

// Each trace is scaled so that its 99th percentile fills busyUnits, and cut off at MaxUnits.
const (
	busyUnits = 40
	MaxUnits  = 200
)

// A Trace is a named load, in units.
type Trace struct {
	Name string
	trace.Trace
}

// Traces reads the CSV files in dir. If dir is empty, it generates traces.
func Traces(dir string) ([]Trace, error) {
	traces, err := read(dir)
	if err != nil {
		return nil, err
	}
	for _, tr := range traces {
		busy := slices.Sorted(slices.Values(tr.Load))[len(tr.Load)*99/100]
		if busy == 0 {
			return nil, fmt.Errorf("%s: its 99th percentile is zero, so it cannot be scaled to %d units", tr.Name, busyUnits)
		}
		for t, load := range tr.Load {
			tr.Load[t] = min(load*busyUnits/busy, MaxUnits)
		}
	}
	return traces, nil
}

func read(dir string) (traces []Trace, _ error) {
	if dir == "" {
		for _, shape := range synthetic.Shapes() {
			traces = append(traces, Trace{"generated " + shape.Name, shape.Trace(21, 2026)})
		}
		return traces, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name, isCSV := strings.CutSuffix(entry.Name(), ".csv")
		if !isCSV {
			continue
		}
		source := backtest.Source{File: filepath.Join(dir, entry.Name())}
		tr, err := source.ReadFile()
		if err != nil {
			return nil, err
		}
		traces = append(traces, Trace{name, tr})
	}
	if len(traces) == 0 {
		return nil, fmt.Errorf("%s holds no .csv file", dir)
	}
	return traces, nil
}

// GeometricMean leaves out each ratio to a model that is out of reach or wastes nothing, and counts the others.
func GeometricMean(ratios []float64) (mean float64, count int) {
	var logs float64
	for _, ratio := range ratios {
		if ratio > 0 && !math.IsInf(ratio, 0) {
			logs, count = logs+math.Log(ratio), count+1
		}
	}
	return math.Exp(logs / float64(count)), count
}
