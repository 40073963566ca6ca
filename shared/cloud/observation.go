package cloud

import (
	"context"
	"encoding/json"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// Memory is JSON that a kind keeps in its group's record, such as the name of an
// operation to follow. It is part of the stored format, and must stay bounded.
type Memory = json.RawMessage

// A View is what the engine knows when it observes.
type View struct {
	Now    time.Time
	Memory Memory
	// Size is the one that the record remembers, or nil if it has none.
	Size *int

	// The rest is for a set of members.

	// Store is the id of the store, which members carry. It is lower-case letters and digits.
	Store string
	// TakeOver is set once an operator has asked for another store's members to be claimed.
	TakeOver bool
}

// An Observation is what the cloud reports of a resource.
type Observation struct {
	// Key is the same for every spelling and every kind that means one thing in the
	// cloud, and differs for any other thing. It is stored, and the group's record
	// follows it. If it is empty, Identity.Key is taken to be that exact.
	Key string

	// Size is the units asked for. For a set of members it is their number.
	Size    int
	Running int
	// Draining is the units above the size that protection keeps, or that are still stopping.
	Draining int
	// Grain is the multiple in which the size moves. Zero means 1.
	Grain int
	// Lowest and Highest are the resource's own limits, if it has any.
	Lowest, Highest *policy.Limit

	// Consistent says that a read always shows the last write, so that no order need wait for its lease.
	Consistent bool

	// Busy says why the cloud would refuse a new size now. Size is not trusted
	// meanwhile. Booting, draining and lack of capacity are not busy.
	Busy string
	// NoScaleIn says why the resource may grow but must not shrink now.
	NoScaleIn string
	// Blocked says why the cloud would refuse every size until somebody fixes it,
	// such as a rival autoscaler. Size is right, so shadow mode can still watch.
	Blocked string
	// Drift says which setting beside the size differs from the policy. It causes
	// an order even if the size stays.
	Drift string
	// Problem is shown as the group's error, and stops nothing.
	Problem string
	// Sick says which units are unhealthy, or need a person's attention. If it lasts, the group is degraded.
	Sick string

	// The rest is for a set of members.

	Inventory *members.Inventory
	// Foreign is the id of another store that some members carry. Nothing is decided
	// or planned then, unless View.TakeOver is set, in which case the plan claims them.
	Foreign string
}

// An Order is a committed instruction to a resource.
type Order struct {
	// ID is unique to the order, and the same if it is repeated.
	ID   string
	Size int
	// Now is the engine's time.
	Now    time.Time
	Memory Memory

	// Work is what is to be done to a set of members. FirstTry promises that it has never
	// been sent, which saves looking for members that an earlier try created.
	Work     members.Work
	FirstTry bool
}

// An AlarmReader asks one account or project about its alarms.
type AlarmReader interface {
	// Batch says which readers give the same answers, and how many names fit one call.
	Batch() Batch

	// ReadAlarms answers by name. It leaves out an alarm that the cloud does not
	// know or whose state it cannot tell, and returns an error rather than a partial answer.
	ReadAlarms(ctx context.Context, names []string) (map[string]AlarmAnswer, error)
}

// An AlarmAnswer is all that the cloud reports of one alarm.
type AlarmAnswer struct {
	// Levels has an entry for each series, under the Instance that the alarm's
	// events carry. Those left out are ok. Their times are not used.
	Levels []policy.Level
	// Lag is the time that the alarm takes to show a change of load: its period
	// times the periods that it needs. It is zero if unknown.
	Lag time.Duration
}
