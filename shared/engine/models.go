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

// withModels returns the state of a committed record with its models restored. It saves them if they are due.
func (e *Engine) withModels(ctx context.Context, g *group, r *core.Record) (policy.State, error) {
	if !r.State.HasModels() {
		return r.State, nil
	}
	name := ModelsKey(r.Key)
	stored, err := e.read(ctx, name)
	if err != nil {
		return r.State, err
	}
	var saved savedModels
	damage := core.Decode(stored.Data, &saved, &saved.Format)
	if saved.Format > core.Format {
		return r.State, fmt.Errorf("the record %q %w; it was left as it is", name, damage)
	} else if damage != nil {
		saved.Models = nil
	}
	state, lost := r.State.Restored(saved.Models)
	for _, rule := range lost {
		e.options.Log.WarnContext(ctx, "what a rule had learnt is missing or damaged, so it learns again", "group", g.name, "rule", rule)
	}

	models, shorter := state.ModelsToSave()
	if models == nil {
		return state, nil
	}
	if _, err = e.writeJSON(ctx, name, stored.Version, savedModels{core.Format, models}); err == nil {
		return shorter, nil
	} else if !errors.Is(err, store.ErrConflict) {
		e.options.Log.WarnContext(ctx, "what a rule has learnt stays in its group's record for now", "group", g.name, "error", core.Clip(err.Error()))
	}
	return state, nil
}
