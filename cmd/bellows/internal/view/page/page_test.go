package page

import (
	"context"
	"errors"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/internal/opstest"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/store"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

func gathered(t *testing.T, c admin.Console, back time.Duration) document {
	groups, err := c.Status(t.Context(), nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	return gather(t.Context(), c, groups, Options{Now: time.Now(), Span: back, Server: &Server{}})
}

func TestTheLineIsTheSizeThatIsKnownToHaveStood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, start := opstest.NewPool(), time.Now()
		c := admin.Local{Engine: engine.New(pool.Config(t, opstest.Policy), memory.New(), engine.Options{}), Now: time.Now}
		for _, hour := range []func(){
			func() {},
			func() { pool.Load = 60 },
			func() { pool.Load, pool.WriteErr = 200, cloud.Refuse(errors.New("over quota")) },
			func() { pool.ReadErr = errors.New("no access") },
			func() { pool.Size, pool.ReadErr = 20, nil },
			nil, // Nothing runs.
			func() {},
			nil,
		} {
			for range 60 {
				if hour != nil {
					hour()
					c.Engine.Tick(t.Context())
				}
				time.Sleep(time.Minute)
			}
		}
		for back, want := range map[time.Duration][][3]int{
			24 * time.Hour:    {{0, 60, 3}, {60, 180, 6}, {240, 299, 20}, {360, 419, 20}},
			330 * time.Minute: {{150, 180, 6}, {240, 299, 20}, {360, 419, 20}},
			270 * time.Minute: {{240, 299, 20}, {360, 419, 20}},
			150 * time.Minute: {{360, 419, 20}},
			90 * time.Minute:  {{390, 419, 20}},
			30 * time.Minute:  nil,
		} {
			p := gathered(t, c, back)
			minute := func(at time.Time) int { return int(at.Sub(start).Round(time.Minute).Minutes()) }
			var got [][3]int
			for _, s := range p.groups[0].line {
				got = append(got, [3]int{minute(s.from), minute(s.to), s.size})
			}
			if !slices.Equal(got, want) {
				t.Errorf("looking back %s, the minutes and sizes are %v, want %v", back, got, want)
			}
			if document := string(p.html()); strings.Contains(document, "NaN") || !strings.Contains(document, "1 group, stale") {
				t.Errorf("looking back %s:\n%s", back, document)
			}
		}
	})
}

type noHistory struct{ admin.Console }

func (noHistory) History(context.Context, string, store.Range) ([]core.Entry, error) {
	return nil, errors.New("no <access>")
}

func TestAHistoryThatCannotBeReadIsSaidToBe(t *testing.T) {
	c := admin.Local{Engine: engine.New(opstest.NewPool().Config(t, opstest.Policy), memory.New(), engine.Options{}), Now: time.Now}
	if document := string(gathered(t, noHistory{c}, time.Hour).html()); !strings.Contains(document, "could not be read: no &lt;access&gt;") {
		t.Error(document)
	}
}

func TestOlderDecisionsLeadThroughTheWholeHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := opstest.NewPool()
		c := admin.Local{Engine: engine.New(pool.Config(t, opstest.Policy), memory.New(), engine.Options{}), Now: time.Now}
		for i := range 250 {
			pool.Size = 5 + i%2
			c.Engine.Tick(t.Context())
			time.Sleep(time.Duration(1+i/100*30) * time.Minute)
		}
		want, _ := c.History(t.Context(), "web", store.Range{})
		groups, _ := c.Status(t.Context(), nil, 0)
		link := regexp.MustCompile(`href="\?([^"]*)">Older decisions`)
		var got []core.Entry
		for o := (Options{Now: time.Now(), Span: DefaultSpan, Server: &Server{}}); len(got) <= len(want); {
			p := gather(t.Context(), c, groups, o)
			got = append(got, p.groups[0].entries...)
			found := link.FindSubmatch(p.html())
			if found == nil {
				break
			}
			query, _ := url.ParseQuery(html.UnescapeString(string(found[1])))
			o.Until, _ = time.Parse(time.RFC3339, query.Get("until"))
		}
		if len(want) < 3*maxListed || !slices.EqualFunc(got, want, func(a, b core.Entry) bool { return a.ID == b.ID }) {
			t.Errorf("the pages list %d entries of %d", len(got), len(want))
		}
	})
}
