package terminal

import (
	"cmp"
	"fmt"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/groups"
	"github.com/bellows-autoscaler/bellows/shared/core"
)

// Applied shows what became of each group of a file, or what would.
func Applied(screen *view.Screen, all []groups.Applied, dryRun bool) {
	for _, a := range all {
		what := "changed"
		switch {
		case a.New:
			what = "created"
		case len(a.Changes) == 0:
			what = "unchanged"
		}
		if dryRun {
			what = "would be " + what
		} else if what += fmt.Sprintf(", at revision %d", a.Group.Revision); a.Group.Standby {
			what += "; it stands by until the policy file drops it"
		}
		screen.Line(view.Normal, a.Name+"  "+what)
		var rows [][]view.Cell
		for _, d := range a.Changes {
			switch {
			case a.New && !dryRun:
			case d.From == nil:
				rows = append(rows, view.Cells(view.Good, "+ "+d.Key, *d.To))
			case d.To == nil:
				rows = append(rows, view.Cells(view.Bad, "- "+d.Key, *d.From))
			default:
				rows = append(rows, view.Cells(view.Notice, "~ "+d.Key, *d.From+" → "+*d.To))
			}
		}
		switch size := a.Size; {
		case size == nil:
		case size.From == size.To:
			rows = append(rows, view.Cells(view.Normal, "size", fmt.Sprintf("stays at %d", size.To)))
		default:
			rows = append(rows, view.Cells(view.Notice, "size", fmt.Sprintf("%d → %d", size.From, size.To)))
		}
		screen.Details(rows)
	}
}

// Deletion says how far one has come. The group is nil if it is gone.
func Deletion(screen *view.Screen, name string, g *groups.Group) {
	if g == nil {
		screen.Line(view.Normal, name+"  deleted")
		return
	}
	screen.Line(view.Notice, name+`  is being deleted; "bellows status" shows how far that has come`)
}

// Unused lists the records that no group uses.
func Unused(screen *view.Screen, all []core.Unused, now time.Time) {
	rows := [][]view.Cell{view.Cells(view.Faint, "UNUSED RECORD", "RESOURCE", "LAST USED", "KEPT")}
	for _, u := range all {
		last, kept := "never", view.Cell{Text: "until history.keep has passed"}
		if !u.Last.IsZero() {
			last = view.Roughly(now.Sub(u.Last)) + " ago"
		}
		if u.Holds != "" {
			kept = view.Cell{Text: "while it lists " + u.Holds, Tone: view.Notice}
		}
		rows = append(rows, append(view.Cells(view.Normal, u.Group, cmp.Or(u.Resource, "–"), last), kept))
	}
	screen.Table("", rows)
}
