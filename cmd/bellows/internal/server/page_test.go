package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/opstest"
	"github.com/bellows-autoscaler/bellows/shared/store"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

// A fullStore can be read, but takes no writes while it is full.
type fullStore struct {
	store.Store
	full bool
}

func (s *fullStore) Swap(ctx context.Context, name string, old store.Version, data []byte, entries ...store.Entry) (store.Version, error) {
	if s.full {
		return "", errors.New("the disk is full")
	}
	return s.Store.Swap(ctx, name, old, data, entries...)
}

func TestThePageShowsTheServersOwnHealth(t *testing.T) {
	disk := &fullStore{Store: memory.New()}
	s := newServer(Options{Config: opstest.NewPool().Config(t, opstest.Policy), Store: disk, Tick: time.Minute, AdminToken: "secret", Log: slog.New(slog.DiscardHandler)})
	wantAfterATick := func(texts ...string) {
		t.Helper()
		s.recordTick(s.engine.Tick(t.Context()), 0)
		request, reply := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.SetBasicAuth("", "secret")
		s.routes().ServeHTTP(reply, request)
		_, body, _ := strings.Cut(reply.Body.String(), "<title>")
		for _, text := range texts {
			if !strings.Contains(body, text) {
				t.Errorf("the page lacks %q:\n%.2500s", text, body)
			}
		}
	}
	wantAfterATick("1 group, ok", "The server is ready")
	disk.full = true
	wantAfterATick("the server needs attention", "the last tick could store nothing", `"health failing"`, "the disk is full")
	disk.full = false
	s.recordReload(errors.New("bellows.yaml:3: another team's fault"))
	wantAfterATick("the server needs attention", "the old one is in force", "bellows.yaml:3", `"health ok"`)
	if forATeam := s.problems(false); len(forATeam) != 1 || forATeam[0].Detail != "" {
		t.Errorf("a team is shown %+v", forATeam)
	}
	s.recordReload(nil)
	wantAfterATick("1 group, ok")
}
