package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// serveHistory writes the entries as it reads them.
func (s *server) serveHistory(w http.ResponseWriter, r *http.Request) error {
	selected, err := rangeOf(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	list, begun := view.NewList[core.Entry](w, false), false
	for entry, err := range admin.Entries(r.Context(), s.console(r), r.URL.Query().Get("group"), selected) {
		if err != nil && !begun {
			return err
		}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // The timeout applies to each entry, since the whole answer may take longer.
		if begun = true; err != nil || list.Add(entry) != nil {
			panic(http.ErrAbortHandler) // The status is already sent, so only an aborted reply can show that the list is incomplete.
		}
	}
	_ = list.Close() // It fails only if the client has gone.
	return nil
}

// overRange answers a question about part of a group's history.
func overRange[T any](s *server, ask func(c admin.Local, ctx context.Context, group string, r store.Range) (T, error)) handler {
	return asJSON(func(r *http.Request) (none T, _ error) {
		selected, err := rangeOf(r)
		if err != nil {
			return none, err
		}
		return ask(s.console(r), r.Context(), r.URL.Query().Get("group"), selected)
	})
}

func rangeOf(r *http.Request) (store.Range, error) {
	query := r.URL.Query()
	since, sinceErr := parameter(query, "since", parseTime)
	until, untilErr := parameter(query, "until", parseTime)
	limit, limitErr := parameter(query, "limit", func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 31) })
	return store.Range{Since: since, Until: until, Limit: int(limit)}, errors.Join(sinceErr, untilErr, limitErr)
}

func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		err = fmt.Errorf("%.60q is not a time; write one such as 2026-01-05T03:00:00Z", text)
	}
	return t, err
}
