package page

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/markup"
	"github.com/bellows-autoscaler/bellows/shared/core"
)

// A chart draws a group's size against time. Its lines are stretched to the page's width, and its labels and marks are not.
type chart struct {
	*markup.Builder
	line     []segment
	from, to time.Time
	// width and height are in the lines' own units. The top of the chart stands for the size high.
	width, height, high float64
}

func (p document) chart(b *markup.Builder, g group, width, height float64) chart {
	peak := 1
	for _, s := range g.line {
		peak = max(peak, s.size, s.wanted)
	}
	return chart{b, g.line, p.from, p.to, width, height, float64(peak)}
}

// across is from 0 to 1.
func (c chart) across(t time.Time) float64 {
	return max(0, min(float64(t.Sub(c.from))/float64(c.to.Sub(c.from)), 1))
}

func (c chart) y(size float64) float64 { return c.height * (1 - size/c.high) }

// disagrees reports whether shadow mode ever wanted another size.
func (c chart) disagrees() bool {
	return slices.ContainsFunc(c.line, func(s segment) bool { return s.wanted != s.size })
}

func (p document) sparkline(b *markup.Builder, g group) {
	c := p.chart(b, g, 160, 28)
	c.Add(`<svg class="spark" viewBox="0 0 160 28" preserveAspectRatio="none" aria-hidden="true">`)
	c.lines()
	c.Add("</svg>")
}

// draw writes the full chart, with the group's bounds, and marks the entries that are listed.
func (p document) draw(b *markup.Builder, g group) {
	if len(g.line) == 0 {
		b.Add(`<p class="quiet">The size is not known for this period.</p>`)
		return
	}
	c := p.chart(b, g, 1000, 180)
	c.Add(`<div class="plot"><svg class="chart" role="img" aria-label="The size of %v over time, at most %v">`, g.Status.Group, c.high)
	if float64(g.Max) <= 2*c.high { // A distant max would flatten the line.
		c.high = max(c.high, float64(g.Max))
	}
	step := max(1, markup.RoundStep(c.high/5))
	c.high = math.Ceil(c.high/step) * step
	c.axes(step)
	c.Add(`<svg viewBox="0 0 1000 180" preserveAspectRatio="none">`)
	c.lines()
	c.Add("</svg>")
	c.bound("max", g.Max)
	if c.y(float64(g.Min))-max(c.y(float64(g.Max)), 0) > 16 { // The labels would overlap if they were closer.
		c.bound("min", g.Min)
	}
	for _, e := range slices.Backward(g.entries) {
		c.mark(e)
	}
	c.Add(`</svg></div><p class="legend"><span class="key resized">resize</span><span class="key outside">outside change</span>
<span class="key override">somebody asked</span><span class="key bad">error or degraded</span>`)
	if c.disagrees() {
		c.Add(`<span class="key dashes">wanted in shadow</span>`)
	}
	if c.Add("<span>a gap: size not known</span></p>"); g.cut {
		c.Add(`<p class="quiet">The period has too many changes to draw, so the line begins at %v UTC.</p>`, stamp(g.line[0].from))
	}
}

func (c chart) axes(step float64) {
	for size := 0.0; size <= c.high; size += step {
		label := view.Number(size)
		if size >= 100_000 {
			label = view.Number(size/1000) + "k"
		}
		c.Add(`<line class="grid" x2="100%%" y1="%v" y2="%[1]v"/><text x="-8" y="%v" text-anchor="end">%v</text>`, c.y(size), c.y(size)+4, label)
	}
	interval := timeStep(c.to.Sub(c.from))
	for t := c.from.UTC().Truncate(interval).Add(interval); !t.After(c.to); t = t.Add(interval) {
		layout, class := "15:04", "minor" // A narrow page leaves out every other label.
		if t.Equal(t.Truncate(2 * interval)) {
			class = "major"
		}
		if interval < time.Minute {
			layout = time.TimeOnly
		} else if t.Equal(t.Truncate(day)) {
			layout = "Jan 2"
		}
		c.Add(`<text class="%v" x="%v%%" y="%v" text-anchor="middle">%v</text>`, class, 100*c.across(t), c.height+22, t.Format(layout))
	}
}

func (c chart) bound(name string, size int) {
	if y := c.y(float64(size)); y >= 0 {
		c.Add(`<line class="bound" x2="100%%" y1="%v" y2="%[1]v"/><text class="limit" x="4" y="%v">%v %v</text>`, y, y-4, name, view.Number(float64(size)))
	}
}

func (c chart) lines() {
	if len(c.line) == 0 {
		return
	}
	size, area := c.steps(func(s segment) int { return s.size })
	c.Add(`<path class="area" d="%v"/><path class="size" d="%v"/>`, area, size)
	if c.disagrees() {
		wanted, _ := c.steps(func(s segment) int { return s.wanted })
		c.Add(`<path class="wanted" d="%v"/>`, wanted)
	}
}

// steps returns the paths of a value that stands until it changes, and of the area under it. Both break at each gap.
// Within one unit of width they keep only the steps that reach a new extreme, and the last.
func (c chart) steps(value func(segment) int) (line, area string) {
	var lines, areas, run []byte
	add := func(command byte, n float64) { run = strconv.AppendInt(append(run, command), int64(math.Round(n)), 10) }
	var start, column, low, high float64
	for i, s := range c.line {
		left, right, y := math.Round(c.width*c.across(s.from)), math.Round(c.width*c.across(s.to)), c.y(float64(value(s)))
		last := i == len(c.line)-1 || c.line[i+1].from.After(s.to)
		switch {
		case len(run) == 0:
			add('M', left)
			add(' ', y)
			start, column, low, high = left, left, y, y
		case right > column || last || y < low || y > high:
			add('V', y)
			low, high = min(low, y), max(high, y)
		}
		if right > column || last {
			add('H', right)
			column, low, high = right, y, y
		}
		if last {
			lines, areas, run = append(lines, run...), fmt.Appendf(areas, "%sV%vH%vZ", run, c.height, start), run[:0]
		}
	}
	return string(lines), string(areas)
}

// mark puts an entry on the line, or on the axis where there is none.
func (c chart) mark(e core.Entry) {
	kind, size := kindOf(e), 0
	if kind == "" {
		return
	}
	// A store keeps times to the microsecond.
	after, _ := slices.BinarySearchFunc(c.line, e.At.Add(time.Microsecond), func(s segment, t time.Time) int { return s.from.Compare(t) })
	if after > 0 && e.Outcome != core.Failed && e.At.Sub(c.line[after-1].to) < time.Minute {
		size = c.line[after-1].size
	}
	c.Add(`<circle class="%v" cx="%v%%" cy="%v" r="4"><title>%v  %v  %v</title></circle>`,
		kind, 100*c.across(e.At), c.y(float64(size)), stamp(e.At), view.Headline(e), view.HistoryLine(e, e.Group))
}

// kindOf is the class that colours an entry, or is empty for one that changed nothing.
func kindOf(e core.Entry) string {
	switch {
	case e.Error != "" || e.Outcome == core.Lapsed:
		return "bad"
	case e.Outcome == core.Resized || e.Outcome == core.Repaired:
		return "resized"
	case e.Change != nil:
		return "outside"
	case slices.Contains([]core.Outcome{core.Overridden, core.Resumed, core.TakenOver, core.Steered, core.Defined}, e.Outcome):
		return "override"
	case e.Degraded != "":
		return "bad"
	}
	return ""
}

const day = 24 * time.Hour

// timeStep is the smallest round step that crosses the span in eight.
func timeStep(span time.Duration) time.Duration {
	for _, seconds := range []time.Duration{15, 30, 60, 120, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600} {
		if step := seconds * time.Second; 8*step >= span {
			return step
		}
	}
	return (span/8 + day - 1).Truncate(day)
}
