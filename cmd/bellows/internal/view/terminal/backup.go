package terminal

import (
	"fmt"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/backup"
)

// Exported says what was written to the file.
func Exported(screen *view.Screen, s backup.Summary, file string) {
	screen.Line(view.Normal, "Exported "+copied(s)+" to "+file+".")
}

// Imported says what was read into a store, and what is left to do.
func Imported(screen *view.Screen, s backup.Summary) {
	screen.Line(view.Normal, fmt.Sprintf("Imported %s into store %s.", copied(s), s.Store))
	if s.CopyOf != "" {
		screen.Line(view.Notice, `Its groups change nothing yet. Stop whatever uses the original, and then run "bellows take-over" on this store.`)
	}
	if len(s.CalledOff) > 0 {
		screen.Line(view.Notice, "These groups were being deleted, and now run again; delete any that should still go: "+strings.Join(s.CalledOff, ", "))
	}
}

func copied(s backup.Summary) string {
	return fmt.Sprintf("%s and %s of history", view.Plural(s.Groups, "group"), view.Plural(s.Entries, "line"))
}
