// Package store is the contract for keeping a record and a history for each
// group. The bytes in both belong to the engine.
package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// ErrConflict means that the record was not at the expected version, and that nothing was written.
var ErrConflict = errors.New("the record was changed by another writer")

// ErrAbsent is wrapped by the error for a store that does not exist yet, from an opener that may not create it.
var ErrAbsent = errors.New("there is no store")

// Reserved begins the name of each record that does not belong to a group.
const Reserved = "\x1f"

// A Version is an opaque value that changes with every write of a record. The
// empty Version means that there is no record.
type Version string

// A Record is a group's stored state.
type Record struct {
	Data    []byte
	Version Version
}

// An Entry is one item of a group's history, identified by At and ID together.
// At is kept to the microsecond. ID is ASCII letters and digits.
type Entry struct {
	ID   string
	At   time.Time
	Data []byte
}

// Distinct keeps the last of any entries with one identity, for a database that cannot write a row twice at once.
func Distinct(entries []Entry) []Entry {
	var kept []Entry
	for i, e := range entries {
		if !slices.ContainsFunc(entries[i+1:], func(later Entry) bool { return later.Place().Compare(e.Place()) == 0 }) {
			kept = append(kept, e)
		}
	}
	return kept
}

// A Range selects the newest Limit entries with Since <= At < Until. A zero field sets no bound.
type Range struct {
	Since, Until time.Time
	Limit        int
}

// A Store is safe for concurrent use by any number of processes. A group's name
// is any printable UTF-8 of up to 255 bytes, which may follow Reserved, and is compared exactly.
type Store interface {
	// Load returns the latest record, never a stale one, or the zero Record if there is none.
	Load(ctx context.Context, group string) (Record, error)

	// Swap replaces the record if it is still at version old, and adds the entries
	// to the history: all of it or none, and durably once it returns. An entry
	// replaces one with the same identity. After an error other than ErrConflict
	// the write may or may not have happened.
	Swap(ctx context.Context, group string, old Version, data []byte, entries ...Entry) (Version, error)

	// History returns entries newest first, and by descending ID at equal times.
	History(ctx context.Context, group string, r Range) ([]Entry, error)

	// Prune deletes the group's entries from before the given time.
	Prune(ctx context.Context, group string, before time.Time) error

	// Names returns, in any order, every name that has a record. It may add some that have only a history.
	Names(ctx context.Context) ([]string, error)

	// Delete removes the record if it is still at version old, and leaves its history. A later
	// record of the same name may repeat its versions, so delete only what nobody is writing.
	Delete(ctx context.Context, group string, old Version) error

	Close() error
}
