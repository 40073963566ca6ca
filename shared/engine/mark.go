package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// MarkKey names the record that holds a store's Mark.
const MarkKey = store.Reserved + "id"

// A Mark sets a store apart from any other. It is a stored format.
type Mark struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Former holds the ids of the stores from which this one was imported, the latest last.
	Former []string `json:"former,omitempty"`
}

// StoreMark returns the store's. Without create its id is empty for a store that has none yet.
func (e *Engine) StoreMark(ctx context.Context, create bool) (Mark, error) {
	var mark Mark
	stored, err := e.read(ctx, MarkKey)
	switch {
	case stored.Version != "":
		if err := core.Decode(stored.Data, &mark, &mark.Format); err != nil || mark.ID == "" {
			return Mark{}, fmt.Errorf("the record %q %w; it was left as it is", MarkKey, cmp.Or(err, errors.New("is damaged: it has no id")))
		}
	case err == nil && create:
		mark.Format, mark.ID = core.Format, e.options.NewID()
		if _, err = e.writeJSON(ctx, MarkKey, "", mark); errors.Is(err, store.ErrConflict) {
			if theirs, readErr := e.StoreMark(ctx, false); readErr != nil || theirs.ID != "" {
				return theirs, readErr
			}
		}
	}
	return mark, err
}
