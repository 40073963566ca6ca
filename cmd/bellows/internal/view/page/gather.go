package page

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

const (
	// DefaultSpan is how far back a page looks.
	DefaultSpan = 24 * time.Hour
	// pointBudget is shared among a page's groups, each of which charts from minPoints to maxPoints changes.
	pointBudget, minPoints, maxPoints = 200_000, 50, 50_000
	// listBudget is shared likewise, among the entries that are listed.
	listBudget, minListed, maxListed = 1000, 5, 100
	// maxDetailed is the most groups for which a server's page has more than a link to the chart, the members and the history.
	maxDetailed = 10
	parallelism = 8
)

// Options say what a page is to show.
type Options struct {
	Now time.Time
	// The page covers the Span that ends at Until, or now if that is zero.
	Span  time.Duration
	Until time.Time
	// Names are the groups that were asked for, if not all were.
	Names []string
	// Server is nil for a page that is saved to a file, which cannot ask for another.
	Server *Server
}

// A Server is the deployment that serves a page.
type Server struct {
	// Team is set if the reader sees only that team's groups.
	Team     string
	Problems []Problem
}

// A Problem is something wrong with a deployment itself. The text of What follows the words "Bellows needs attention:".
type Problem struct{ What, Detail string }

// A document is everything that one page shows.
type document struct {
	Options
	from, to time.Time
	detailed bool
	groups   []group
}

type group struct {
	admin.Group
	line []segment
	// cut is set if the line leaves out the span's oldest changes.
	cut bool
	// entries are newest first, and older is the time of the one that would follow them.
	entries    []core.Entry
	older      time.Time
	historyErr error
}

// gather reads the groups' histories. One that cannot be read is shown as such.
// The groups that need attention come first, and then those that are overridden.
func gather(ctx context.Context, c admin.Console, groups []admin.Group, o Options) document {
	if !o.Until.Before(o.Now) {
		o.Until = time.Time{}
	}
	p := document{Options: o, to: cmp.Or(o.Until, o.Now), detailed: o.Server == nil || len(groups) <= maxDetailed, groups: make([]group, len(groups))}
	p.from = p.to.Add(-o.Span)
	var work errgroup.Group
	work.SetLimit(parallelism)
	for i := range groups {
		work.Go(func() error {
			g := &p.groups[i]
			g.Group = groups[i]
			if g.historyErr = p.readLine(ctx, c, g); g.historyErr == nil && p.detailed {
				g.historyErr = p.readEntries(ctx, c, g)
			}
			return nil
		})
	}
	_ = work.Wait() // Each group keeps its own error.
	slices.SortStableFunc(p.groups, func(a, b group) int { return cmp.Compare(a.rank(), b.rank()) })
	return p
}

// share is each group's part of a budget.
func (p document) share(budget, least, most int) int {
	return max(least, min(budget/len(p.groups), most))
}

func (p document) readLine(ctx context.Context, c admin.Console, g *group) error {
	limit := p.share(pointBudget, minPoints, maxPoints)
	points, err := c.Sizes(ctx, g.Status.Group, store.Range{Since: p.from, Until: p.to, Limit: limit})
	if g.cut = len(points) == limit; err == nil && !g.cut {
		var before []core.Point
		before, err = c.Sizes(ctx, g.Status.Group, store.Range{Until: p.from, Limit: 1})
		points = append(points, before...)
	}
	if err != nil {
		return err
	}
	// A steady group adds nothing to its history, which may have expired altogether.
	if len(points) == 0 && g.Latest != nil && p.Until.IsZero() {
		if latest, ok := g.Latest.Point(); ok {
			latest.At, latest.Size = p.from, latest.From
			points = append(points, latest)
		}
	}
	g.line = segments(points, p.from, earlier(g.Evaluated, p.to), g.Shadow != nil)
	return nil
}

func (p document) readEntries(ctx context.Context, c admin.Console, g *group) error {
	limit := p.share(listBudget, minListed, maxListed)
	entries, err := c.History(ctx, g.Status.Group, store.Range{Until: p.to, Limit: limit + 1})
	for _, e := range entries {
		if len(g.entries) == limit || e.At.Before(p.from) {
			g.older = e.At
			break
		}
		g.entries = append(g.entries, e.WithoutInputs())
	}
	return err
}

func (g group) rank() int {
	switch {
	case g.Health == admin.Degraded:
		return 1
	case g.Health != admin.Healthy:
		return 0
	case g.Override != nil || g.Roll != nil || g.Ending != "":
		return 2
	}
	return 3
}

// sizeUnconfirmed reports whether the group's size is only the last one known.
func (g group) sizeUnconfirmed() bool {
	return g.Health == admin.Stale || g.Latest != nil && g.Latest.Outcome == core.Failed
}

// A segment is a time through which a size is known to have stood, with the size that shadow mode wanted.
type segment struct {
	from, to     time.Time
	size, wanted int
}

// segments turns points, newest first, into segments between two times, oldest first. There is none where nothing is known.
func segments(points []core.Point, from, to time.Time, shadow bool) []segment {
	var line []segment
	wanted := 0
	for i, p := range slices.Backward(points) {
		oldest := i == len(points)-1
		if oldest || !shadow || !p.Outside {
			wanted = p.Wanted
		}
		if oldest && p.From != p.Size && !p.At.Before(from) {
			line = append(line, segment{p.At, p.At, p.From, p.From})
		}
		s := segment{later(later(p.At, p.Resumed), from), later(to, p.At), p.Size, wanted}
		if i > 0 {
			s.to = points[i-1].At
		}
		switch n := len(line); {
		case p.Unknown || s.to.Before(s.from):
		case n > 0 && line[n-1].to.Equal(s.from) && line[n-1].size == s.size && line[n-1].wanted == s.wanted:
			line[n-1].to = s.to
		default:
			line = append(line, s)
		}
	}
	return line
}

func earlier(a, b time.Time) time.Time {
	if a.After(b) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
