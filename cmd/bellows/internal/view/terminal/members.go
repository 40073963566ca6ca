package terminal

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// Members lists a group's members, and then its roll, its waiting requests and what its slots have kept.
func Members(screen *view.Screen, r admin.MemberList, now time.Time) {
	if len(r.Members) == 0 {
		screen.Line(view.Normal, "No member is listed.")
	} else {
		screen.Table("", memberRows(r.Members, now))
	}
	var notes [][]view.Cell
	for _, n := range r.Notes() {
		notes = append(notes, []view.Cell{{Text: n.Topic, Tone: view.Notice}, {Text: n.Text}})
	}
	if len(notes) > 0 {
		screen.Gap()
		screen.Table("", notes)
	}
	if len(r.Kept) > 0 {
		rows := [][]view.Cell{view.Cells(view.Faint, "KEPT", "SLOT", "NAME", "ID")}
		for _, k := range r.Kept {
			rows = append(rows, view.Cells(view.Normal, string(k.Kind), strconv.Itoa(k.Slot), k.Name, k.ID))
		}
		screen.Gap()
		screen.Table("", rows)
	}
}

// memberRows leaves out each column in which no member has anything.
func memberRows(all []members.View, now time.Time) [][]view.Cell {
	tones := map[members.Health]view.Tone{members.Serving: view.Good, members.Unhealthy: view.Bad, members.Failed: view.Bad}
	rows := [][]view.Cell{view.Cells(view.Faint, "SLOT", "NAME", "ADDRESS", "FLOATING", "ZONE", "AGE", "TEMPLATE", "HEALTH", "NOTE")}
	for _, m := range all {
		slot, age := "", ""
		if m.Slot != nil {
			slot = strconv.Itoa(*m.Slot)
		}
		if !m.Created.IsZero() {
			age = view.Roughly(now.Sub(m.Created))
		}
		rows = append(rows, append(view.Cells(view.Normal, slot, m.Name, address(m.Address), address(m.FloatingAddress), m.Zone, age, m.Template),
			view.Cell{Text: string(m.Health), Tone: cmp.Or(tones[m.Health], view.Notice)}, view.Cell{Text: view.Member(m)}))
	}
	for column := len(rows[0]) - 1; column >= 0; column-- {
		used := slices.ContainsFunc(rows[1:], func(row []view.Cell) bool { return row[column].Text != "" })
		for i, row := range rows {
			if row[column].Text = cmp.Or(row[column].Text, "–"); !used {
				rows[i] = slices.Delete(row, column, column+1)
			}
		}
	}
	return rows
}

func address(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return a.String()
}

// Steered says what came of a request about a member or a roll.
func Steered(screen *view.Screen, r admin.Receipt) {
	for _, a := range r.Entry.Actions {
		screen.Line(view.Normal, r.Entry.Group+": "+a.Verb+" "+a.Member)
	}
	effect(screen, r)
}
