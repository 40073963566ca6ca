package page

import (
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/markup"
	"github.com/bellows-autoscaler/bellows/internal/redact"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// maxOpen is the most groups that a page shows unfolded.
const maxOpen = 3

// section writes a group's row, which unfolds. By their keys a refresh knows which parts were unfolded.
func (p document) section(b *markup.Builder, g group) {
	if len(p.groups) <= maxOpen {
		b.Add(`<details class="group" data-key="group %v" open>`, g.Status.Group)
	} else {
		b.Add(`<details class="group" data-key="group %v">`, g.Status.Group)
	}
	p.row(b, g)
	b.Add(`<div class="body">`)
	notes(b, g)
	if p.detailed && g.historyErr == nil {
		p.draw(b, g)
	}
	if g.Latest != nil {
		b.Add("<h2>Latest evaluation, at %v UTC: %v</h2>", p.clock(g.Latest.At, time.TimeOnly), view.Headline(*g.Latest))
		working(b, *g.Latest)
	}
	if p.detailed {
		p.members(b, g)
		p.history(b, g)
	} else if len(g.Members) > 0 {
		p.link(b, "Its chart, members and history →", g.alone)
	} else {
		p.link(b, "Its chart and history →", g.alone)
	}
	if g.historyErr != nil {
		b.Add(`<p class="fault">The history could not be read: %v</p>`, redact.Text(g.historyErr.Error()))
	}
	b.Add("</div></details>\n")
}

// clock writes a time of day, after its date if that is not today's.
func (p document) clock(t time.Time, layout string) string {
	if !t.Truncate(day).Equal(p.Now.Truncate(day)) {
		layout = time.DateOnly + " " + layout
	}
	return t.UTC().Format(layout)
}

func (p document) row(b *markup.Builder, g group) {
	b.Add(`<summary class="row"><span class="health %v">%[1]v</span><span class="who">`, g.Health)
	if p.Server != nil && len(p.Names) != 1 {
		b.Add(`<a class="name" href="%v"><bdi>%v</bdi></a>`, p.address(g.alone), g.Status.Group)
	} else {
		b.Add(`<span class="name"><bdi>%v</bdi></span>`, g.Status.Group)
	}
	mark := ""
	if g.sizeUnconfirmed() && g.Size != nil {
		mark = "?"
	}
	b.Add(`<span class="quiet">%v</span></span><span class="figures"><span class="figure now">%v%v</span>`, g.Resource, view.Count(g.Size), mark)
	b.Add(`<span class="figure running">%v%v</span><span class="figure bounds">%v–%v</span></span>`, view.Count(g.Running), mark, g.Min, g.Max)
	p.sparkline(b, g)
	b.Add(`<span class="why">`)
	p.tags(b, g)
	if g.Health != admin.Healthy {
		b.Add(`<span class="fault">%v</span>`, g.Notes()[0].Text)
	} else if g.Latest != nil {
		b.Add("<span>%v</span>", view.Why(*g.Latest))
	}
	b.Add("</span></summary>")
}

func (p document) tags(b *markup.Builder, g group) {
	if g.Mode != policy.Active {
		b.Add(`<span class="tag">%v</span>`, g.Mode)
	}
	if g.Ending != "" {
		b.Add(`<span class="tag bad">being deleted</span>`)
	}
	if g.Override != nil {
		b.Add(`<span class="tag override">%v, until %v UTC</span>`, g.OverrideText(p.Now), p.clock(g.Override.Until, "15:04"))
	}
	if len(g.Firing) > 0 {
		b.Add(`<span class="tag bad">firing: %v</span>`, strings.Join(g.Firing, ", "))
	}
	if g.Roll != nil {
		b.Add(`<span class="tag resized">roll: %v, %v of %v</span>`, g.Roll.State, g.Roll.Updated, g.Roll.Total)
	}
	if g.Unsent > 0 {
		b.Add(`<span class="tag override">%v unsent</span>`, view.Plural(g.Unsent, "notification"))
	}
}

func notes(b *markup.Builder, g group) {
	b.Add("<dl>")
	for _, n := range g.Notes() {
		if n.Fault {
			b.Add(`<dt>%v</dt><dd class="fault">%v</dd>`, n.Topic, n.Text)
		} else {
			b.Add("<dt>%v</dt><dd><bdi>%v</bdi></dd>", n.Topic, n.Text)
		}
	}
	if g.sizeUnconfirmed() && g.Size != nil {
		b.Add("<dt>size</dt><dd>%v is the last one known</dd>", *g.Size)
	}
	if o := g.Override; o != nil && o.By != "" {
		b.Add("<dt>set by</dt><dd>%v</dd>", o.By)
	}
	b.Add("</dl>")
}

func (p document) history(b *markup.Builder, g group) {
	b.Add("<h2>History</h2>")
	for _, e := range g.entries {
		b.Add(`<details class="entry" data-key="entry %v"><summary><span class="quiet">%v</span><span class="key %v">%v</span><span>%v</span></summary>`,
			e.ID, stamp(e.At), kindOf(e), view.Headline(e), view.HistoryLine(e, g.Status.Group))
		working(b, e)
		b.Add(`<p class="quiet">Entry %v</p></details>`, e.ID)
	}
	if len(g.entries) == 0 && g.historyErr == nil {
		b.Add(`<p class="quiet">Nothing was entered in this period.</p>`)
	}
	switch {
	case g.older.IsZero():
	case p.Server == nil:
		b.Add(`<p class="quiet">"bellows history" has the older entries.</p>`)
	default:
		b.Add(`<p class="older">`)
		p.link(b, "Older decisions →", func(o *Options) {
			g.alone(o)
			o.Until = g.older.Truncate(time.Microsecond).Add(time.Microsecond)
		})
		b.Add("</p>")
	}
}

func working(b *markup.Builder, e core.Entry) {
	b.Add(`<table class="working">`)
	for _, r := range view.Rows(e) {
		b.Add(`<tr><th>%v</th><td>%v</td><td class="figure">%v</td><td class="quiet">%v</td></tr>`, r.Name, r.Why, r.Size, r.Note)
	}
	b.Add("</table>")
}
