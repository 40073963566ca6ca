package definitions_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/groups"
	"github.com/bellows-autoscaler/bellows/internal/opstest"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/definitions"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/store"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

// A rig is a store that counts the calls for its own records, and can lose the replies to writes of the index.
type rig struct {
	store.Store
	t           *testing.T
	pool        *opstest.Pool
	loseReplies bool

	mu    sync.Mutex
	calls []string
}

func newRig(t *testing.T) *rig { return &rig{Store: memory.New(), t: t, pool: opstest.NewPool()} }

func (r *rig) note(call, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if own, ok := strings.CutPrefix(name, store.Reserved); ok {
		r.calls = append(r.calls, call+" "+own)
	}
}

func (r *rig) Load(ctx context.Context, name string) (store.Record, error) {
	r.note("load", name)
	return r.Store.Load(ctx, name)
}

func (r *rig) Swap(ctx context.Context, name string, old store.Version, data []byte, entries ...store.Entry) (store.Version, error) {
	r.note("swap", name)
	version, err := r.Store.Swap(ctx, name, old, data, entries...)
	if r.loseReplies && name == definitions.IndexKey {
		return "", errors.New("timed out")
	}
	return version, err
}

func (r *rig) deploy(file string) *engine.Engine {
	return engine.New(definitions.ForDeployment(r.pool.Config(r.t, file), r), r, engine.Options{})
}

func (r *rig) put(size int, more string) {
	r.t.Helper()
	c := groups.Change{Name: "web", Definition: fmt.Appendf(nil, "{resource: {kind: pool}, min: %d, max: %[1]d, %s}", size, more)}
	if _, err := groups.OnStore(r, "ann", r.pool).Put(r.t.Context(), c); err != nil {
		r.t.Fatal(err)
	}
}

// tick wants the pool to have the size afterwards, and the tick's error to hold the text.
func (r *rig) tick(e *engine.Engine, size int, text string) {
	r.t.Helper()
	if err := e.Tick(r.t.Context()).Err(); r.pool.Size != size || (err == nil) != (text == "") || !strings.Contains(fmt.Sprint(err), text) {
		r.t.Fatalf("the size is %d and the error %v; want %d and %q", r.pool.Size, err, size, text)
	}
}

func TestATickWithNoChangeTakesOneMoreRead(t *testing.T) {
	r := newRig(t)
	e := r.deploy("{}")
	r.put(5, "")
	r.tick(e, 5, "")
	r.calls = nil
	if r.tick(e, 5, ""); fmt.Sprint(r.calls) != "[load groups]" {
		t.Errorf("the calls were %q", r.calls)
	}
}

func TestAColdStartReadsTheIndexOnce(t *testing.T) {
	r := newRig(t)
	r.put(5, "")
	r.calls = nil
	if err := r.deploy("{}").Refresh(t.Context()); err != nil || strings.Count(fmt.Sprint(r.calls), "load groups") != 1 {
		t.Errorf("the calls were %q, and the error %v", r.calls, err)
	}
}

func TestGoingBackToAnEarlierDefinitionActsAtOnceInANewProcess(t *testing.T) {
	r := newRig(t)
	r.pool.Consistent = true
	for _, size := range []int{5, 6, 5} {
		r.put(size, "")
		r.tick(r.deploy("{}"), size, "")
	}
}

func TestABadDefinitionStopsNoOtherGroup(t *testing.T) {
	r := newRig(t)
	r.put(5, "")
	err := definitions.ForCommand(nil, r).Change(t.Context(), func(*definitions.View) (definitions.Change, error) {
		return definitions.Change{Put: &definitions.Definition{Name: "bad", Group: `{"resource": {"kind": "newer"}, "min": 1, "max": 1}`}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	r.tick(r.deploy("{}"), 5, `bad: reading the resource: its stored definition does not load`)
}

func TestNarrowedLimitsStopAGroupAndLeaveItsSize(t *testing.T) {
	r := newRig(t)
	r.put(5, "wake_on: [spike]")
	r.tick(r.deploy("stored_groups: {alarms: [web-*]}"), 3, `"spike" is not allowed`)
}

func TestWhicheverHadAResourceFirstKeepsIt(t *testing.T) {
	const file = "groups: {theirs: {resource: {kind: pool}, min: 8, max: 8}}"
	r := newRig(t)
	r.put(5, "")
	r.tick(r.deploy("{}"), 5, "")
	r.tick(r.deploy(file), 5, `taken by the stored group "web", which belongs to "admin"`)

	r = newRig(t)
	r.put(5, "") // The deployment has not yet said what its file has.
	r.tick(r.deploy(file), 8, `the policy file's group "theirs" has its resource`)
}

func TestAChangeWhoseReplyIsLostIsMadeOnce(t *testing.T) {
	r := newRig(t)
	r.loseReplies = true
	r.put(5, "")
	if g, err := groups.OnStore(r, "ann", r.pool).Get(t.Context(), "web"); err != nil || g.Revision != 1 {
		t.Errorf("got revision %d, %v", g.Revision, err)
	}
}

func TestThePublishedPolicyHasNoSecretAndTheSameFingerprints(t *testing.T) {
	r := newRig(t)
	e := r.deploy("x-note: hunter2\nnotify: {url: 'http://127.0.0.1:1/hunter2', events: [degraded]}\ngroups: {web: {resource: {kind: pool}, min: 3, max: 0x10p0}}")
	r.tick(e, 3, "")
	command := definitions.ForCommand(nil, r, r.pool)
	if err := errors.Join(command.Refresh(t.Context()), command.View().Err); err != nil {
		t.Fatal(err)
	}
	fingerprint := func(c *config.Config) string { return c.Group("web").Fingerprint }
	if seen := command.View().Settings; strings.Contains(string(seen.Text()), "hunter2") || fingerprint(seen) != fingerprint(e.Config()) {
		t.Errorf("the store has %s", seen.Text())
	}
}

func TestATeamsRequestActsOnAnotherTeamsChangeToo(t *testing.T) {
	r := newRig(t)
	e := r.deploy("teams: {shop: {groups: [shop-*]}}")
	r.tick(e, 3, "")
	r.put(5, "")
	if err := errors.Join(e.As(engine.Caller{Team: "shop"}).Follow(t.Context()), e.Drain(t.Context())); err != nil || r.pool.Size != 5 {
		t.Errorf("the size is %d: %v", r.pool.Size, err)
	}
}

func TestATeamWatchesNoGroupOfAnotherWhoseNameItCouldHave(t *testing.T) {
	r := newRig(t)
	source := definitions.ForDeployment(r.pool.Config(t, "teams: {shop: {groups: [w*]}, search: {groups: [w*]}}"), r)
	e := engine.New(source, r, engine.Options{})
	shop := groups.Local{Engine: e.As(engine.Caller{Team: "shop"}), Source: source}
	if _, err := shop.Put(t.Context(), groups.Change{Name: "web", Definition: []byte("{resource: {kind: pool}, min: 5, max: 5}")}); err != nil {
		t.Fatal(err)
	}
	r.tick(e, 5, "")
	for team, want := range map[string]error{"": nil, "shop": nil, "search": engine.ErrUnknownGroup} {
		watcher := &config.Group{Stored: config.Stored{Team: team}, Watches: map[string]config.Watch{"r": {Group: "web"}}}
		if _, err := e.Query(watcher, "r").Read(t.Context(), time.Now()); !errors.Is(err, want) {
			t.Errorf("team %q got %v, want %v", team, err, want)
		}
	}
}
