// Package page draws each group's size over time, with its members and its decisions, as one HTML document that loads nothing.
// A server's page has links, and one script, which keeps it current. A saved page has neither.
package page

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/markup"
)

var (
	//go:embed page.css
	style string
	//go:embed refresh.js
	script string
)

// ContentPolicy is the Content-Security-Policy of a server's page.
func ContentPolicy() string { return markup.ContentPolicy(style, script) }

// HTML reads the groups' histories, and returns their page.
func HTML(ctx context.Context, c admin.Console, groups []admin.Group, o Options) []byte {
	return gather(ctx, c, groups, o).html()
}

func (p document) html() []byte {
	b := &markup.Builder{}
	if p.Server == nil {
		b.Head("Bellows: "+p.verdict(), style, "")
	} else {
		b.Head("Bellows: "+p.verdict(), style, script)
		b.Add(`<noscript><meta http-equiv="refresh" content="%v"></noscript>`, p.refreshSeconds())
	}
	b.Add(`<link rel="icon" href="data:,"></head><body data-refresh="%v">`, p.refreshSeconds())
	p.header(b)
	b.Add(`<main><div class="row heads"><span>Health</span><span>Group</span><span class="figure">Size</span><span class="figure">Running</span>
<span class="figure">Bounds</span><span>Over time</span><span>Why</span></div>`)
	for _, g := range p.groups {
		p.section(b, g)
	}
	b.Add("</main></body></html>\n")
	return []byte(b.String())
}

// refreshSeconds is longer for many groups, since each refresh reads their histories.
func (p document) refreshSeconds() int {
	if len(p.groups) > maxDetailed {
		return 60
	}
	return 15
}

// Refusal returns the page for a request that failed, with its HTTP status and the cause.
func Refusal(status int, why string) []byte {
	b := &markup.Builder{}
	b.Head("Bellows: "+http.StatusText(status), style, "")
	b.Add(`<link rel="icon" href="data:,"></head><body><header><h1>Bellows</h1><span class="verdict">%v</span></header>`, http.StatusText(status))
	for line := range strings.Lines(why) {
		b.Add(`<p class="banner alarm">%v</p>`, strings.TrimSpace(line))
	}
	if status == http.StatusUnauthorized {
		b.Add(`<nav><a href="?">Sign in</a></nav>`)
	} else {
		b.Add(`<nav><a href="?">← All groups</a></nav>
<p class="quiet">This page takes <code>?group=web</code>, <code>?since=7d</code> and <code>?until=2026-01-05T03:00:00Z</code>.</p>`)
	}
	b.Add("</body></html>\n")
	return []byte(b.String())
}

func (p document) header(b *markup.Builder) {
	b.Add(`<header><h1>Bellows</h1><span class="verdict">%v</span>`, p.verdict())
	b.Add(`<span class="quiet span">The %v to %v UTC</span></header>`, view.Roughly(p.Span), stamp(p.to))
	if p.Server == nil {
		b.Add(`<p class="banner">This is a saved page. It shows how things stood at %v UTC.</p>`, stamp(p.Now))
	} else {
		b.Add(`<p class="banner alarm" id="outdated" role="alert" hidden>This page is out of date. It is from %v UTC, <span></span></p>`, stamp(p.Now))
		for _, t := range p.Server.Problems {
			b.Add(`<p class="banner alarm" role="alert"><strong>Bellows needs attention: %v.</strong>`, t.What)
			for line := range strings.Lines(t.Detail) {
				b.Add("<br>%v", strings.TrimSpace(line))
			}
			b.Add("</p>")
		}
		p.navigation(b)
	}
	if len(p.Names) > 0 {
		b.Add(`<p class="banner">This page shows only <bdi>%v</bdi>.`, strings.Join(p.Names, ", "))
		p.link(b, "← All groups", func(o *Options) { o.Names = nil })
		b.Add("</p>")
	}
	if !p.Until.IsZero() {
		b.Add(`<p class="banner">The charts and the history end %v ago. Health and sizes are the present ones.`, view.Roughly(p.Now.Sub(p.Until)))
		p.link(b, "Back to now", func(o *Options) { o.Until = time.Time{} })
		b.Add("</p>")
	}
}

// verdict sums up the groups' health. It mentions a problem of the server's even if every group is healthy.
func (p document) verdict() string {
	unhealthy := 0
	for _, g := range p.groups {
		if g.Health != admin.Healthy {
			unhealthy++
		}
	}
	n, hasProblems := len(p.groups), p.Server != nil && len(p.Server.Problems) > 0
	switch {
	case hasProblems && unhealthy == 0:
		return "the server needs attention"
	case hasProblems:
		return fmt.Sprintf("the server needs attention, and %d of %s not ok", unhealthy, view.Plural(n, "group"))
	case n == 0:
		return "there are no groups"
	case n == 1:
		return "1 group, " + string(p.groups[0].Health)
	case unhealthy == 0:
		return fmt.Sprintf("%d groups, all ok", n)
	}
	return fmt.Sprintf("%d of %d groups not ok", unhealthy, n)
}

func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) }
