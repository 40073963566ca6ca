package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/policy"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// What budget rules have learnt is saved about once an hour, in a record of its own, and
// the group's record has the readings since. Only a state that is already committed is
// saved, so a process may die between the two writes, and any number may make them.

// ModelsPrefix begins the name of each record of models.
const ModelsPrefix = store.Reserved + "models-"

// ModelsKey names the record that has the models of the resource with the given key.
func ModelsKey(resource string) string {
	return fmt.Sprintf("%s%x", ModelsPrefix, sha256.Sum256([]byte(resource)))
}

// savedModels are stored under the resource's key, so that they follow it through a rename.
type savedModels struct {
	Format int           `json:"format"`
	Models policy.Models `json:"models"`
}

// restoreModels puts the models back in a copy of a committed record. It saves them if they are due.
func (e *Engine) restoreModels(ctx context.Context, g *group, r *core.Record) error {
	if !r.State.HasModels() {
		return nil
	}
	name := ModelsKey(r.Key)
	stored, err := e.read(ctx, name)
	if err != nil {
		return err
	}
	var saved savedModels
	damage := core.Decode(stored.Data, &saved, &saved.Format)
	if saved.Format > core.Format {
		return fmt.Errorf("the record %q %w; it was left as it is", name, damage)
	} else if damage != nil {
		saved.Models = nil
	}
	var lost []string
	r.State, lost = r.State.Restored(saved.Models)
	for _, rule := range lost {
		e.options.Log.WarnContext(ctx, "what a rule had learnt is missing or damaged, so it learns again", "group", g.name, "rule", rule)
	}

	models, shorter := r.State.ModelsToSave()
	if models == nil {
		return nil
	}
	if _, err = e.writeJSON(ctx, name, stored.Version, savedModels{core.Format, models}); err == nil {
		r.State = shorter
	} else if !errors.Is(err, store.ErrConflict) {
		e.options.Log.WarnContext(ctx, "what a rule has learnt stays in its group's record for now", "group", g.name, "error", core.Clip(err.Error()))
	}
	return nil
}
