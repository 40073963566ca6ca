package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/trace/synthetic"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

func run(t *testing.T, name string, load []float64) Policy {
	t.Helper()
	rule := &policy.MetricRule{PerUnit: 10, MaxAge: time.Hour}
	g := policy.Group{Name: name, Max: 1000, Warmup: time.Minute, Rules: []policy.Rule{{Name: name, Metric: rule}}}
	s, err := simulate.New(g, trace.Trace{Start: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC), Load: load}, simulate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := s.Run()
	return Policy{Name: name, Run: r, Summary: r.Summary(name, 3)}
}

var spike = []float64{10, 25.5, 25.5, 25.5}

func TestText(t *testing.T) {
	var out strings.Builder
	const want = `a: 4 minutes from 2026-01-05 00:00 UTC. A unit serves 10 and boots in 1 minute.

                           a               b
  Unit-hours               0.1             0.1
  Cost                     0.40            0.20
  Load unserved            35.8%           0%
  Minutes overloaded       2 (50%)         0 (0%)
  Resizes                  1 (360 a day)   0 (0 a day)
  Oracle's unit-hours      0.1             0.1
  Oracle's cost            0.30            0.20
  Waste above the oracle   31.9%           0%
`
	if err := Text(&out, []Policy{run(t, "a", spike), run(t, "b", []float64{5, 5, 5, 5})}); err != nil || out.String() != want {
		t.Errorf("error %v, got\n%s", err, &out)
	}
}

func TestCSV(t *testing.T) {
	var out strings.Builder
	const want = `time,load,size,serving,unserved,scored,reason
2026-01-05T00:00:00Z,10,1,1,0,true,missing
2026-01-05T00:01:00Z,25.5,1,1,15.5,true,tolerance
2026-01-05T00:02:00Z,25.5,3,1,15.5,true,need
2026-01-05T00:03:00Z,25.5,3,3,0,true,need
`
	if err := loadCSV(&out, run(t, "a", spike).Run); err != nil || out.String() != want {
		t.Errorf("error %v, got\n%s", err, &out)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `"><script>%s&`
	p := run(t, name, spike)
	p.Summary.Warnings, p.Summary.Exceeded = []string{name}, []string{name}
	if page := string(loadHTML(name, []Policy{p, p})); strings.Contains(page, "<script") || !strings.Contains(page, "&#34;&gt;&lt;script&gt;%s&amp;") {
		t.Errorf("got\n%s", page)
	}
}

func TestAnyTraceDrawsASmallSelfContainedPage(t *testing.T) {
	broken := regexp.MustCompile(`NaN|Inf|%!|https?:|src=|href=|@import`)
	for name, c := range map[string]struct {
		load     []float64
		overload bool
	}{
		"two minutes":    {[]float64{1, 1}, false},
		"no load":        {make([]float64, 2000), false},
		"beyond the max": {slices.Repeat([]float64{1e9}, 100), true},
		"a week":         {synthetic.Shop.Trace(7, 1).Load, true},
	} {
		page := string(loadHTML("load.csv", []Policy{run(t, "a", c.load)}))
		if found := broken.FindString(page); found != "" || len(page) > 300_000 {
			t.Errorf("%s: %d bytes, holding %q", name, len(page), found)
		}
		if marked := strings.Contains(page, `class="area over" d="M`); marked != c.overload {
			t.Errorf("%s: overload marked is %v", name, marked)
		}
	}
}

func TestOneMinuteOfOverloadSurvivesInALongTrace(t *testing.T) {
	load := slices.Repeat([]float64{10}, 20_000)
	load[12_345] = 35
	r := run(t, "a", load).Run
	marked := slices.DeleteFunc(r.Columns(0, len(load), 19), func(c simulate.Column) bool { return c.WorstLoad == 0 })
	if len(marked) != 1 || marked[0].WorstLoad != 35 || marked[0].WorstCapacity != 10 || !slices.Equal(worstStarts(r), []int{12_300 - closeUp/2}) {
		t.Errorf("got %+v, and close-ups from %d", marked, worstStarts(r))
	}
}

func TestEachPolicyShowsItsOwnWorstPeriods(t *testing.T) {
	spikedOn := func(name string, days ...int) Policy {
		load := slices.Repeat([]float64{10}, 10*1440)
		for i, day := range days {
			load[day*1440+720] = 90 - 10*float64(i)
		}
		return run(t, name, load)
	}
	page := string(loadHTML("load.csv", []Policy{spikedOn("a", 1), spikedOn("b", 8, 2)}))
	var titles []string
	for _, m := range regexp.MustCompile(`<figcaption>(\w, 12 hours from \S+)`).FindAllStringSubmatch(page, -1) {
		titles = append(titles, m[1])
	}
	if want := []string{"a, 12 hours from 2026-01-06", "b, 12 hours from 2026-01-13", "b, 12 hours from 2026-01-07"}; !slices.Equal(titles, want) {
		t.Errorf("got %q, want %q", titles, want)
	}
	if charts := strings.Count(page, "class=plot"); charts != strings.Count(page, "<figcaption>") || strings.Contains(page, "AWS") {
		t.Errorf("one of the %d charts has no title, or a model has a vendor's name", charts)
	}
}
