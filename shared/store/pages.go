package store

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// pageSize bounds the entries that are held at once.
const pageSize = 250

// A Place is where an entry stands in a history.
type Place struct {
	At time.Time
	ID string
}

// Place returns where the entry stands.
func (e Entry) Place() Place { return Place{e.At, e.ID} }

// Compare orders places as History does, newest first.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(other.At.UnixMicro(), p.At.UnixMicro()), cmp.Compare(other.ID, p.ID))
}

// Pages yields every entry from r.Since to r.Until, however many there are, a page at a time. The function read has the
// promises of History. The caller stops when it has enough, and r.Limit only says how soon that is likely to be. An error ends the sequence.
func Pages[T interface{ Place() Place }](r Range, read func(Range) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		page := Range{Since: r.Since, Until: r.Until, Limit: min(cmp.Or(r.Limit, pageSize), pageSize)}
		var last *Place
		for {
			entries, err := read(page)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			full := len(entries) >= page.Limit
			// Entries can share a time, so each page begins with the last time of the one before.
			entries = slices.DeleteFunc(entries, func(e T) bool { return last != nil && e.Place().Compare(*last) <= 0 })
			for _, e := range entries {
				if !yield(e, nil) {
					return
				}
			}
			if !full {
				return
			}
			if page.Limit < pageSize || len(entries) == 0 {
				page.Limit *= 2
			}
			if len(entries) > 0 {
				last = new(entries[len(entries)-1].Place())
				page.Until = last.At.Truncate(time.Microsecond).Add(time.Microsecond)
			}
		}
	}
}
