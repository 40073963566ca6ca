package cloud

import (
	"context"
	"time"
)

// An AlarmKeeper is the AlarmReader of a resource whose group can declare alarms, for Bellows to keep in the cloud.
type AlarmKeeper interface {
	// DeclaredAlarms returns, by name, the time that each takes to show a change of load.
	DeclaredAlarms() map[string]time.Duration

	// RemoveAlarms deletes every alarm that the given store keeps for the resource.
	RemoveAlarms(ctx context.Context, store string) error
}

// DeclaredAlarms asks the resource's AlarmKeeper. It is empty for a resource that has none, and for nil.
func (r *Resource) DeclaredAlarms() map[string]time.Duration {
	if r != nil {
		if keeper, ok := r.Alarms().(AlarmKeeper); ok {
			return keeper.DeclaredAlarms()
		}
	}
	return nil
}

// RemoveAlarms calls the resource's AlarmKeeper. It does nothing for a resource that has none.
func (r *Resource) RemoveAlarms(ctx context.Context, store string) error {
	if keeper, ok := r.Alarms().(AlarmKeeper); ok && !r.inert {
		return keeper.RemoveAlarms(ctx, store)
	}
	return nil
}
