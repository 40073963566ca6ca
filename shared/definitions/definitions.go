// Package definitions keeps groups' definitions in a store, and runs them beside those of the policy file.
//
// Each definition is a record that is written once and never changed. One more record, the index, says which are in
// force. Swapping the index is what makes a change, so no two changes can take one name, and one read shows that none was made.
package definitions

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

const (
	// IndexKey names the index.
	IndexKey = store.Reserved + "groups"
	// bodyPrefix begins the name of each record that the index points to.
	bodyPrefix = store.Reserved + "definition-"

	// MaxBytes is the largest definition, and maxRecord the largest record that every store takes.
	MaxBytes  = 256 << 10
	maxRecord = 380 << 10

	storeTimeout     = 10 * time.Second
	storeParallelism = 64
)

// A Definition is a stored group. It is a stored format, and is never changed in place.
type Definition struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// Revision counts this group's changes, from 1.
	Revision int    `json:"revision"`
	Owner    string `json:"owner"`
	// Team is the one whose limits apply, or is empty.
	Team      string    `json:"team,omitempty"`
	ChangedBy string    `json:"changed_by"`
	Changed   time.Time `json:"changed"`
	// RenamedFrom is its last name, if the last change was a rename.
	RenamedFrom string         `json:"renamed_from,omitempty"`
	Ending      members.Ending `json:"ending,omitempty"`
	// Group is the JSON that would stand in a policy file. It is kept as text, so that no encoder alters it.
	Group string `json:"group"`

	// The rest follows from Group, for a process that cannot load that.
	Resource    cloud.Identity `json:"resource"`
	Fingerprint string         `json:"fingerprint"`
	// KeepsMembers says that Bellows creates and deletes the group's members, which it does not in shadow mode.
	KeepsMembers bool `json:"keeps_members,omitempty"`

	pointer
	// unread says why the record could not be read. Only the name and the pointer are known then.
	unread error
}

// Readable reports whether the definition's record could be read.
func (d *Definition) Readable() bool { return d.unread == nil }

// index is a stored format.
type index struct {
	Format     int                `json:"format"`
	Generation int                `json:"generation"`
	Groups     map[string]pointer `json:"groups,omitempty"`
	// Policy is the id of the deployment's publication.
	Policy string `json:"policy,omitempty"`
	// Swept is when records that nothing uses were last looked for.
	Swept time.Time  `json:"swept,omitzero"`
	Jumps core.Jumps `json:"jumps,omitempty"`
}

type pointer struct {
	ID         string `json:"id,omitempty"`
	Generation int    `json:"generation,omitempty"`
}

var errMissing = errors.New("is missing")

// read decodes the named record into target, whose format field is at format. Its error wraps errMissing if there is none.
func read[T any](ctx context.Context, s store.Store, name string, target *T, format *int) error {
	stored, err := load(ctx, s, name)
	if err != nil {
		return err
	}
	return decode(name, stored, target, format)
}

func load(ctx context.Context, s store.Store, name string) (store.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	stored, err := s.Load(ctx, name)
	if err != nil {
		return stored, fmt.Errorf("reading the store's groups: %w", err)
	}
	return stored, nil
}

func decode[T any](name string, stored store.Record, target *T, format *int) error {
	err := errMissing
	if stored.Version != "" {
		err = core.Decode(stored.Data, target, format)
	}
	if err != nil {
		return fmt.Errorf("the store's record %q %w", strings.TrimPrefix(name, store.Reserved), err)
	}
	return nil
}

// ErrTooLarge is wrapped by the error for a record that some store would not take.
var ErrTooLarge = errors.New("it would be too large for the store")

func write[T any](ctx context.Context, s store.Store, name string, old store.Version, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if len(data) > maxRecord {
		return fmt.Errorf("%w: %d KiB, where %d fit", ErrTooLarge, len(data)>>10, maxRecord>>10)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if _, err := s.Swap(ctx, name, old, data); err != nil {
		return fmt.Errorf("writing to the store: %w", err)
	}
	return nil
}

// discard deletes a record that the index does not point to. If that fails, a later sweep does it.
func discard(ctx context.Context, s store.Store, id string) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if stored, err := s.Load(ctx, bodyPrefix+id); err == nil && stored.Version != "" {
		_ = s.Delete(ctx, bodyPrefix+id, stored.Version)
	}
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }
