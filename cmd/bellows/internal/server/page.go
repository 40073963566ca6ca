package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/page"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/internal/redact"
)

const (
	pageRoute = "GET /{$}"
	// pageTimeout lets the page say that the store hangs.
	pageTimeout = 20 * time.Second
)

// servePage serves the page. Its query may name groups, a duration to look back, and a time to look back from.
func (s *server) servePage(w http.ResponseWriter, r *http.Request) error {
	query, c := r.URL.Query(), s.console(r)
	span, spanErr := parameter(query, "since", field.ParseDuration)
	until, untilErr := parameter(query, "until", parseTime)
	if err := errors.Join(spanErr, untilErr); err != nil {
		return err
	}
	if query.Has("since") && span < time.Second {
		return fmt.Errorf("%w: since: it must be a second or more", admin.ErrBadRequest)
	}
	ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
	defer cancel()
	o := page.Options{Span: cmp.Or(span, page.DefaultSpan), Until: until, Names: slices.Compact(slices.Sorted(slices.Values(query["group"])))}
	groups, err := c.Status(ctx, o.Names, 0)
	if err != nil {
		return err
	}
	team := c.Engine.Caller().Team
	o.Server = &page.Server{Team: team, Problems: s.problems(team == "")}
	o.Now = time.Now()
	writePage(w, http.StatusOK, page.HTML(ctx, c, groups, o))
	return nil
}

// problems says what is wrong with the server itself. The details can name any team's groups.
func (s *server) problems(detailed bool) []page.Problem {
	var all []page.Problem
	if err := s.ready(); err != nil {
		all = append(all, page.Problem{What: err.Error()})
	}
	add := func(what string, err error) {
		if err != nil && detailed {
			all = append(all, page.Problem{What: what, Detail: fmt.Sprintf("%.2000s", redact.Text(err.Error()))})
		} else if err != nil {
			all = append(all, page.Problem{What: what})
		}
	}
	s.readiness.mu.Lock()
	defer s.readiness.mu.Unlock()
	add("the policy was not reloaded, so the old one is in force", s.readiness.reload)
	add("the last tick's chores failed", s.readiness.chores)
	return all
}

// refuse answers in plain text, but with a page if a browser asked for the page.
func refuse(w http.ResponseWriter, r *http.Request, status int, why string) {
	if r.Pattern == pageRoute && strings.Contains(r.Header.Get("Accept"), "text/html") {
		writePage(w, status, page.Refusal(status, why))
	} else {
		http.Error(w, why, status)
	}
}

func writePage(w http.ResponseWriter, status int, document []byte) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", page.ContentPolicy()+"; frame-ancestors 'none'")
	w.WriteHeader(status)
	_, _ = w.Write(document) // It fails only if the browser has gone.
}
