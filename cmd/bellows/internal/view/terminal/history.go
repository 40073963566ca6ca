package terminal

import (
	"context"
	"io"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// History prints a group's entries as it reads them, as a table or as JSON. It reports whether the range's limit left older ones out.
func History(ctx context.Context, w io.Writer, c admin.Console, group string, r store.Range, asJSON bool) (older bool, _ error) {
	var out entryWriter = &historyTable{w: w, group: group}
	if asJSON {
		out = view.NewList[core.Entry](w, true)
	}
	if r.Limit > 0 {
		r.Limit++ // One more shows whether any were left out.
	}
	count := 0
	for e, err := range admin.Entries(ctx, c, group, r) {
		if err != nil {
			return false, err
		}
		if count++; count == r.Limit {
			return true, out.Close()
		}
		if err := out.Add(e); err != nil {
			return false, err
		}
	}
	return false, out.Close()
}

type entryWriter interface {
	Add(core.Entry) error
	Close() error
}

// A historyTable holds entries back to align them. It prints a long list in parts, of which only the first has headings.
type historyTable struct {
	w         io.Writer
	group     string
	entries   []core.Entry
	continued bool
}

func (t *historyTable) Add(e core.Entry) (err error) {
	const maxRows = 2000
	if len(t.entries) == maxRows {
		err = view.Print(t.w, t.draw)
		t.entries, t.continued = nil, true
	}
	t.entries = append(t.entries, e.WithoutInputs())
	return err
}

func (t *historyTable) Close() error { return view.Print(t.w, t.draw) }

func (t *historyTable) draw(screen *view.Screen) {
	if len(t.entries) == 0 {
		screen.Line(view.Normal, "There are no entries.")
		return
	}
	var rows [][]view.Cell
	if !t.continued {
		rows = append(rows, view.Cells(view.Faint, "TIME (UTC)", "ID", "WHAT", "WHY"))
	}
	for _, e := range t.entries {
		tone := view.Notice
		switch {
		case e.Error != "" || e.Outcome == core.Lapsed:
			tone = view.Bad
		case e.Outcome == core.Resized || e.Outcome == core.Repaired:
			tone = view.Good
		case e.Degraded == "" && (e.Outcome == core.Held || e.Outcome == core.Shadowed):
			tone = view.Normal
		}
		rows = append(rows, []view.Cell{
			{Text: e.At.UTC().Format(time.DateTime)}, {Text: e.ID, Tone: view.Faint}, {Text: view.Headline(e), Tone: tone}, {Text: view.HistoryLine(e, t.group)},
		})
	}
	screen.Table("", rows)
}
