package page

import (
	"net/url"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/markup"
)

// address returns the URL of this page with other options. It is only a query, so it works under any path.
func (p document) address(change func(*Options)) string {
	o := p.Options
	change(&o)
	query := url.Values{"group": o.Names}
	if o.Span%day == 0 && o.Span != DefaultSpan {
		query.Set("since", view.Roughly(o.Span))
	} else if o.Span != DefaultSpan {
		query.Set("since", view.Duration(o.Span))
	}
	if !o.Until.IsZero() && o.Until.Before(o.Now) {
		query.Set("until", o.Until.UTC().Format(time.RFC3339Nano))
	}
	return "?" + query.Encode()
}

// link writes nothing on a saved page.
func (p document) link(b *markup.Builder, text string, change func(*Options)) {
	if p.Server != nil {
		b.Add(` <a href="%v">%v</a>`, p.address(change), text)
	}
}

func (g group) alone(o *Options) { o.Names = []string{g.Status.Group} }

func (p document) navigation(b *markup.Builder) {
	b.Add("<nav>")
	for _, span := range []time.Duration{time.Hour, 6 * time.Hour, day, 7 * day, 30 * day} {
		if span == p.Span {
			b.Add(`<strong aria-current="true">%v</strong>`, view.Roughly(span))
		} else {
			p.link(b, view.Roughly(span), func(o *Options) { o.Span = span })
		}
	}
	p.link(b, "← Earlier", func(o *Options) { o.Until = p.from.Truncate(time.Second) })
	if !p.Until.IsZero() {
		p.link(b, "Later →", func(o *Options) { o.Until = p.to.Add(p.Span) })
	}
	b.Add(`<span class="quiet">`)
	if p.Server.Team != "" {
		b.Add("The groups of team <bdi>%v</bdi>. ", p.Server.Team)
	}
	if len(p.Server.Problems) == 0 {
		b.Add("The server is ready. ")
	}
	b.Add("Refreshes every %vs.</span></nav>", p.refreshSeconds())
}
