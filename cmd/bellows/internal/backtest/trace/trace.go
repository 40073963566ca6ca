// Package trace turns recorded load into one value a minute.
package trace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/bom"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// MaxSpan is the longest trace. It stops one mistyped year from filling the memory.
const MaxSpan = 5 * 366 * 24 * time.Hour

// A Trace is the load of consecutive minutes.
type Trace struct {
	Start time.Time
	Load  []float64
	// Step is the usual time between the samples from which it was made.
	Step time.Duration
	// Gap is the longest time between two of them, and GapAt is when it began.
	Gap   time.Duration
	GapAt time.Time
	// Skipped is the number of rows that gave no sample: those without a load, and any after the last time.
	Skipped int
}

// Time returns the start of minute t.
func (tr Trace) Time(t int) time.Time { return tr.Start.Add(time.Duration(t) * time.Minute) }

// Between returns the minutes that begin at or after from and before to. A zero time sets no limit.
func (tr Trace) Between(from, to time.Time) (Trace, error) {
	index := func(at time.Time) int {
		return max(0, min(int(math.Ceil(at.Sub(tr.Start).Minutes())), len(tr.Load)))
	}
	first, end := index(from), len(tr.Load)
	if !to.IsZero() {
		end = index(to)
	}
	if end-first < 2 {
		return Trace{}, fmt.Errorf("--from and --to leave nothing of the trace, which runs from %s to %s",
			tr.Start.Format(time.RFC3339), tr.Time(len(tr.Load)-1).Format(time.RFC3339))
	}
	tr.Start, tr.Load = tr.Time(first), tr.Load[first:end]
	if !tr.GapAt.Add(tr.Gap).After(tr.Start) || !tr.GapAt.Before(tr.Time(len(tr.Load))) {
		tr.Gap, tr.GapAt = 0, time.Time{}
	}
	return tr, nil
}

type sample struct {
	at   time.Time
	load float64
	// row is empty unless the sample is from a table.
	row
	// granularity is the seconds that one of Gnocchi's measures covers, and otherwise 0.
	granularity float64
}

// FromReadings makes a trace of a metric's history. A reading that no rule would use is a gap.
func FromReadings(readings []policy.Reading) (Trace, error) {
	var samples []sample
	for _, r := range readings {
		if r.Failure == "" && r.Value >= 0 && !math.IsInf(r.Value, 0) {
			samples = append(samples, sample{at: r.Time.Add(-r.Period), load: r.Value})
		}
	}
	slices.SortFunc(samples, byTime)
	return resample(samples)
}

func byTime(a, b sample) int {
	return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.granularity, b.granularity), a.line-b.line)
}

// resample averages the samples of each minute. A minute without one holds the
// last value, since interpolating would tell the policy what comes next.
func resample(samples []sample) (Trace, error) {
	if len(samples) < 2 {
		return Trace{}, errors.New("a trace needs at least two samples")
	}
	first, last := samples[0].at.UTC(), samples[len(samples)-1].at.UTC()
	if last.Sub(first) > MaxSpan {
		return Trace{}, fmt.Errorf("the samples run from %s to %s, and a trace may cover five years at most",
			first.Format(time.DateOnly), last.Format(time.DateOnly))
	}
	tr := Trace{Start: first.Truncate(time.Minute)}
	minute := func(s sample) int { return int(s.at.Sub(tr.Start) / time.Minute) }
	tr.Load = make([]float64, 0, minute(samples[len(samples)-1])+1)
	inMinute := 0.0
	for i, s := range samples {
		t := minute(s)
		if t < len(tr.Load) {
			inMinute++
			tr.Load[t] += (s.load - tr.Load[t]) / inMinute
			continue
		}
		for len(tr.Load) < t {
			tr.Load = append(tr.Load, samples[i-1].load)
		}
		tr.Load, inMinute = append(tr.Load, s.load), 1
	}
	if len(tr.Load) < 2 {
		return Trace{}, errors.New("every sample falls in one minute, and a trace needs at least two")
	}
	steps := stepsBetween(samples)
	tr.Gap = slices.Max(steps)
	tr.GapAt = samples[slices.Index(steps, tr.Gap)].at.UTC()
	slices.Sort(steps)
	tr.Step = steps[len(steps)/2]
	return tr, nil
}

// maxBytes is the size of the largest file.
const maxBytes = 128 << 20

// Options settle what a file leaves open. Each is a flag, and errors name the one that is wanted.
type Options struct {
	// Column and TimeColumn are headings, or numbers from 1.
	Column, TimeColumn string
	// Zone is that of times which name none. Nil means UTC.
	Zone *time.Location
	// DateOrder is "dmy", "mdy", "ymd" or empty.
	DateOrder string
	// Decimal is "point", "comma" or empty.
	Decimal string
	// Reduce combines several series.
	Reduce cloud.Reducer
	// Type says whether the numbers are loads or a counter. If it is empty, what looks like a counter is refused.
	Type cloud.QueryType
}

// Read reads an export of times and loads. A format's reader only yields series, and the steps
// before and after it are the same for all. A file that could mean two things is an error.
func Read(r io.Reader, o Options) (Trace, error) {
	text, err := io.ReadAll(io.LimitReader(bom.NewReader(r), maxBytes+1))
	switch {
	case err != nil:
		return Trace{}, err
	case len(text) > maxBytes:
		return Trace{}, fmt.Errorf("the file is larger than %d MB; export fewer columns, or one row a minute", maxBytes>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return Trace{}, errors.New("the file is empty")
	case bytes.IndexByte(text, 0) >= 0:
		return Trace{}, errors.New("the file is not text; unpack it, or save it as CSV")
	}
	read := csvSeries
	if jsonStart.Match(text) {
		read = jsonSeries
	}
	all, skipped, err := read(text, o)
	if err != nil {
		return Trace{}, err
	}
	for i := range all {
		if err := all[i].normalize(o); err != nil {
			return Trace{}, err
		}
	}
	samples, err := combine(all, o.Reduce)
	if err != nil {
		return Trace{}, err
	}
	if i := slices.IndexFunc(samples, func(s sample) bool { return !(s.load <= math.MaxFloat64) }); i >= 0 {
		return Trace{}, fmt.Errorf("the load at %s is too large to be a number", samples[i].at.Format(time.RFC3339))
	}
	tr, err := resample(samples)
	tr.Skipped = skipped
	return tr, err
}
