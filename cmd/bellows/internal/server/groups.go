package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/internal/groups"
	"github.com/bellows-autoscaler/bellows/shared/definitions"
)

// followEvery is how often a server looks for a change that was made through another, or straight in the store.
const followEvery = 900 * time.Millisecond

// mountGroups adds the routes that groups.Client calls.
func (s *server) mountGroups(mux *http.ServeMux) {
	service := func(r *http.Request) groups.Local {
		return groups.Local{Engine: s.engineFor(r), Source: s.stored, Deployed: true}
	}
	handle := func(pattern string, h handler) { mux.Handle(pattern, s.requireAdmin(s.asRefusal(h))) }
	handle("GET /v1/store", asJSON(func(r *http.Request) (groups.Info, error) { return service(r).Info(r.Context()) }))
	handle("GET /v1/groups", asJSON(func(r *http.Request) ([]groups.Group, error) { return service(r).List(r.Context()) }))
	handle("GET /v1/groups/{name}", asJSON(func(r *http.Request) (groups.Group, error) { return service(r).Get(r.Context(), r.PathValue("name")) }))
	handle("PUT /v1/groups/{name}", withBody(4*definitions.MaxBytes, func(r *http.Request, change groups.Change) (groups.Result, error) {
		change.Name = r.PathValue("name")
		return service(r).Put(r.Context(), change)
	}))
	handle("POST /v1/groups/{name}/rename", withBody(maxRequest, func(r *http.Request, rename groups.Rename) (groups.Group, error) {
		rename.Name = r.PathValue("name")
		return service(r).Rename(r.Context(), rename)
	}))
	handle("DELETE /v1/groups/{name}", asJSON(func(r *http.Request) (groups.Result, error) {
		deletion, err := readDeletion(r)
		if err != nil {
			return groups.Result{}, err
		}
		return service(r).Delete(r.Context(), deletion)
	}))
}

// readDeletion refuses whatever it does not understand, since a misspelt "members=keep" would delete them.
func readDeletion(r *http.Request) (groups.Deletion, error) {
	query := r.URL.Query()
	revision, revisionErr := parameter(query, "revision", strconv.Atoi)
	force, forceErr := parameter(query, "force", strconv.ParseBool)
	d := groups.Deletion{
		Name: r.PathValue("name"), Members: groups.Fate(query.Get("members")),
		Claim: groups.Claim{Owner: query.Get("owner"), Revision: revision, Force: force},
	}
	for _, known := range []string{"members", "owner", "revision", "force"} {
		if len(query[known]) == 1 {
			query.Del(known)
		}
	}
	if _, err := url.ParseQuery(r.URL.RawQuery); err != nil || len(query) > 0 || r.ContentLength != 0 {
		return d, fmt.Errorf("%w: it takes no body, and no parameters but members, owner, revision and force, each once", admin.ErrBadRequest)
	}
	return d, cmp.Or(revisionErr, forceErr)
}

// asRefusal answers a refusal as JSON, so that a client can tell it from a proxy's answer. It logs each request that would change something.
func (s *server) asRefusal(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		err := next(w, r)
		if r.Method != http.MethodGet {
			s.Log.InfoContext(r.Context(), "group request", "method", r.Method, "path", r.URL.Path, "by", s.engineFor(r).Caller().Name, "from", r.RemoteAddr, "accepted", err == nil)
		}
		refusal, ok := errors.AsType[*groups.Error](err)
		if errors.Is(err, admin.ErrBadRequest) {
			refusal = &groups.Error{Code: groups.ErrInvalid, Message: err.Error()}
		} else if !ok {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(refusal.Code.Status())
		_ = json.NewEncoder(w).Encode(refusal) // It fails only if the client has gone.
		return nil
	}
}

// followUntil acts on changes to the store's groups until ctx ends. The ticks report a store that cannot be read.
func (s *server) followUntil(ctx context.Context) {
	repeat(ctx, followEvery, func() {
		if s.engine.Follow(ctx) == nil {
			s.countGroups()
		}
	})
}

// countGroups brings the metrics up to date with the groups in force.
func (s *server) countGroups() {
	current := s.engine.Config()
	if old := s.counted.Swap(current); old != current {
		s.metrics.changeGroups(cmp.Or(old, current), current)
	}
}
