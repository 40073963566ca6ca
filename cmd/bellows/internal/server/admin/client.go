package admin

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/replay"
	"github.com/bellows-autoscaler/bellows/internal/groups"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// A Client is a Console on a server.
type Client struct{ *groups.Client }

// Status implements Console.
func (c Client) Status(ctx context.Context, names []string, staleAfter time.Duration) ([]Group, error) {
	query := url.Values{"group": names}
	if staleAfter > 0 {
		query.Set("stale_after", strconv.FormatFloat(staleAfter.Seconds(), 'f', -1, 64))
	}
	all, err := groups.Call[[]Group](ctx, c.Client, http.MethodGet, "status", query, nil)
	if err == nil && len(names) > 0 && len(all) != len(names) {
		return nil, c.NotBellows(errors.New("it left a group out"))
	}
	return all, err
}

// History implements Console.
func (c Client) History(ctx context.Context, group string, r store.Range) ([]core.Entry, error) {
	return groups.Call[[]core.Entry](ctx, c.Client, http.MethodGet, "history", rangeQuery(group, r), nil)
}

// Sizes implements Console.
func (c Client) Sizes(ctx context.Context, group string, r store.Range) ([]core.Point, error) {
	return groups.Call[[]core.Point](ctx, c.Client, http.MethodGet, "sizes", rangeQuery(group, r), nil)
}

// Replay implements Console.
func (c Client) Replay(ctx context.Context, group string, r store.Range) (replay.Report, error) {
	return groups.Call[replay.Report](ctx, c.Client, http.MethodGet, "replay", rangeQuery(group, r), nil)
}

// Override implements Console.
func (c Client) Override(ctx context.Context, verb Verb, r Request) (Receipt, error) {
	return post(ctx, c, string(verb), r)
}

func post[R Request | SteerRequest](ctx context.Context, c Client, route string, r R) (Receipt, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return Receipt{}, err
	}
	receipt, err := groups.Call[Receipt](ctx, c.Client, http.MethodPost, route, nil, body)
	if err == nil && (receipt.Effect == "" || receipt.Entry == nil && route != string(Resume)) {
		return Receipt{}, c.NotBellows(errors.New("it gave no receipt"))
	}
	return receipt, err
}

// Members implements Console.
func (c Client) Members(ctx context.Context, group string) (MemberList, error) {
	list, err := groups.Call[MemberList](ctx, c.Client, http.MethodGet, "members", url.Values{"group": {group}}, nil)
	if err == nil && list.Members == nil {
		return MemberList{}, c.NotBellows(errors.New("it gave no list"))
	}
	return list, err
}

// Steer implements Console.
func (c Client) Steer(ctx context.Context, s Steering, r SteerRequest) (Receipt, error) {
	return post(ctx, c, s.Route(), r)
}

func rangeQuery(group string, r store.Range) url.Values {
	query := url.Values{"group": {group}, "limit": {strconv.Itoa(r.Limit)}}
	for name, t := range map[string]time.Time{"since": r.Since, "until": r.Until} {
		if !t.IsZero() {
			query.Set(name, t.UTC().Format(time.RFC3339Nano))
		}
	}
	return query
}

// Unused implements Console.
func (c Client) Unused(ctx context.Context) ([]core.Unused, error) {
	return groups.Call[[]core.Unused](ctx, c.Client, http.MethodGet, "unused", nil, nil)
}
