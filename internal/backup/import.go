package backup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/definitions"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// One write has at most this many entries, and this many bytes of them, which every store takes.
const (
	batchEntries = 90
	batchBytes   = 2 << 20
)

// ErrInUse is the error for a store that has records already.
var ErrInUse = errors.New("the store is not empty")

// A File is an export that has been found whole.
type File struct {
	in      io.ReadSeeker
	records map[string][]byte
}

// Open reads all of an export, so that a damaged one changes no store.
func Open(in io.ReadSeeker) (*File, error) {
	f := &File{in: in, records: map[string][]byte{}}
	return f, read(in, func(l line) error {
		if l.Record != "" {
			f.records[l.Record] = l.Data
		}
		return nil
	})
}

// Import copies the file into a store, which must be empty unless replace is set. Then the file's records take the place of
// any with the same names, and its definitions that of all the store's. Unless the store is the very one that was exported, it
// has an id of its own, and each group waits for a take-over. So a copy never fights its original.
func (f *File) Import(ctx context.Context, s store.Store, replace bool) (Summary, error) {
	if names, err := s.Names(ctx); err != nil {
		return Summary{}, err
	} else if len(names) > 0 && !replace {
		return Summary{}, ErrInUse
	}
	original := markOf(f.records[engine.MarkKey])
	mark, err := markAsCopy(ctx, s, original)
	if err != nil {
		return Summary{}, err
	}
	summary, records := Summary{Store: mark.ID}, maps.Clone(f.records)
	if mark.ID != original.ID {
		summary.CopyOf = cmp.Or(original.ID, "without an id")
	}
	for name, data := range records {
		if !isReserved(name) {
			records[name] = asCopy(name, data, summary)
			summary.Groups++
		}
	}
	if summary.CalledOff, err = callOffDeletions(ctx, s, records); err != nil {
		return Summary{}, err
	}
	if summary.Entries, err = f.importHistory(ctx, s, records); err != nil {
		return Summary{}, err
	}
	var writes errgroup.Group
	writes.SetLimit(parallelism)
	for name, data := range records {
		if name != engine.MarkKey && name != definitions.IndexKey {
			writes.Go(func() error { return put(ctx, s, name, data, nil) })
		}
	}
	// The index goes last, so that a deployment which is running finds all that it points to.
	if err = writes.Wait(); err == nil && records[definitions.IndexKey] != nil {
		err = put(ctx, s, definitions.IndexKey, records[definitions.IndexKey], nil)
	}
	return summary, err
}

// callOffDeletions keeps an old export from deleting the servers of a group that has been applied again since. It
// returns the groups' names. A definition that the store already has is never changed, so that one stays as it is there.
func callOffDeletions(ctx context.Context, s store.Store, records map[string][]byte) (groups []string, err error) {
	for name, data := range records {
		group, kept := definitions.CallOff(name, data)
		if kept == nil {
			continue
		}
		present, err := s.Load(ctx, name)
		if err != nil {
			return nil, err
		}
		if present.Version != "" {
			kept = present.Data
		}
		if records[name] = kept; !bytes.Equal(kept, data) {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return groups, nil
}

// markOf is zero for a mark that is absent or damaged.
func markOf(data []byte) (mark engine.Mark) {
	if core.Decode(data, &mark, &mark.Format) != nil {
		return engine.Mark{}
	}
	return mark
}

// markAsCopy gives the store an id unless it has one, and notes the original's.
func markAsCopy(ctx context.Context, s store.Store, original engine.Mark) (engine.Mark, error) {
	stored, err := s.Load(ctx, engine.MarkKey)
	if err != nil {
		return engine.Mark{}, err
	}
	mark := markOf(stored.Data)
	mark.Format, mark.ID = core.Format, cmp.Or(mark.ID, strings.ToLower(rand.Text()[:12]))
	for _, id := range append(original.Former, original.ID) {
		if id != "" && id != mark.ID && !slices.Contains(mark.Former, id) {
			mark.Former = append(mark.Former, id)
		}
	}
	data, err := json.Marshal(mark)
	if err == nil {
		_, err = s.Swap(ctx, engine.MarkKey, stored.Version, data)
	}
	return mark, err
}

// asCopy returns a group's record as the importing store's. One that cannot be read stays as it is.
func asCopy(name string, data []byte, into Summary) []byte {
	r, err := core.DecodeRecord(name, data)
	if err != nil || into.CopyOf == "" {
		return data
	}
	// A take-over that was asked of the original is not asked of the copy. The outbox stays, since nothing else would close its incidents.
	r.Store, r.CopyOf, r.TakeOver = into.Store, into.CopyOf, false
	if copied, err := r.Stored(); err == nil {
		return copied
	}
	return data
}

func (f *File) importHistory(ctx context.Context, s store.Store, records map[string][]byte) (count int, err error) {
	if _, err := f.in.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	var name string
	var batch []store.Entry
	var size int
	flush := func() (err error) {
		// A history has no record if that was deleted during the export.
		if data, ok := records[name]; ok && len(batch) > 0 {
			count, err = count+len(batch), put(ctx, s, name, data, batch)
		}
		batch, size = nil, 0
		return err
	}
	err = read(f.in, func(l line) (err error) {
		if l.History != name || len(batch) == batchEntries || size+len(l.Data) > batchBytes {
			err = flush()
		}
		if name = l.History; name != "" {
			batch, size = append(batch, store.Entry{ID: l.ID, At: l.At, Data: l.Data}), size+len(l.Data)
		}
		return err
	})
	if err == nil {
		err = flush()
	}
	return count, err
}

// put writes over whatever is there.
func put(ctx context.Context, s store.Store, name string, data []byte, entries []store.Entry) error {
	var err error
	for range maxTries {
		var old store.Record
		if old, err = s.Load(ctx, name); err == nil {
			_, err = s.Swap(ctx, name, old.Version, data, entries...)
		}
		if !errors.Is(err, store.ErrConflict) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("writing the record %q: %w", strings.TrimPrefix(name, store.Reserved), err)
	}
	return nil
}
