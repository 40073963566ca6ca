package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/functions/aws"
	"github.com/bellows-autoscaler/bellows/functions/gcp"
	"github.com/bellows-autoscaler/bellows/functions/openstack"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/prometheus"
	"github.com/bellows-autoscaler/bellows/shared/webhook"
)

// maxRequest bounds the body of an override.
const maxRequest = 16 << 10

// routes returns everything that the server serves.
func (s *server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.serveReady)
	mux.Handle("GET /metrics", s.metrics.handler)
	for path, route := range map[string]webhook.Route{
		"/v1/events":        {Decode: event.Decode},
		"/v1/cloudwatch":    {Decode: aws.Decode},
		"/v1/alertmanager":  {Decode: prometheus.DecodeAlertmanager},
		"/v1/pubsub":        {Decode: event.FirstOf(gcp.Decode, event.Decode), AcknowledgeBad: true},
		openstack.AodhRoute: {Decode: openstack.DecodeAodh},
	} {
		mux.Handle(path, s.metrics.countWebhooks(path, s.serveWebhook(route)))
	}
	s.mountAdmin(mux)
	s.mountGroups(mux)
	return mux
}

// console returns what the caller of an admin request may ask.
func (s *server) console(r *http.Request) admin.Local {
	return admin.Local{Engine: s.engineFor(r), Now: time.Now, StaleAfter: max(admin.DefaultStaleAfter, 3*s.Tick), Evaluates: true}
}

// mountAdmin adds the page and the routes that admin.Client calls, all behind a token.
func (s *server) mountAdmin(mux *http.ServeMux) {
	handle := func(pattern string, h handler) { mux.Handle(pattern, s.requireAdmin(h)) }
	handle(pageRoute, s.servePage)
	handle("GET /v1/status", asJSON(func(r *http.Request) ([]admin.Group, error) {
		staleAfter, err := parameter(r.URL.Query(), "stale_after", field.ParseDuration)
		if err != nil {
			return nil, err
		}
		return s.console(r).Status(r.Context(), r.URL.Query()["group"], staleAfter)
	}))
	handle("GET /v1/history", s.serveHistory)
	handle("GET /v1/sizes", overRange(s, admin.Local.Sizes))
	handle("GET /v1/replay", overRange(s, admin.Local.Replay))
	handle("GET /v1/unused", asJSON(func(r *http.Request) ([]core.Unused, error) { return s.console(r).Unused(r.Context()) }))
	handle("GET /v1/members", asJSON(func(r *http.Request) (admin.MemberList, error) {
		return s.console(r).Members(r.Context(), r.URL.Query().Get("group"))
	}))
	for _, verb := range []admin.Verb{admin.Pin, admin.Pause, admin.Resume, admin.Resize, admin.TakeOver} {
		handle("POST /v1/"+string(verb), withBody(maxRequest, func(r *http.Request, request admin.Request) (admin.Receipt, error) {
			receipt, err := s.console(r).Override(r.Context(), verb, request)
			if receipt.Entry != nil {
				s.Log.InfoContext(r.Context(), "override", "verb", verb, "request", request, "effect", receipt.Effect, "by", receipt.Entry.By, "from", r.RemoteAddr)
			}
			return receipt, err
		}))
	}
	for _, steering := range admin.Steerings {
		handle("POST /v1/"+steering.Route(), withBody(maxRequest, func(r *http.Request, request admin.SteerRequest) (admin.Receipt, error) {
			receipt, err := s.console(r).Steer(r.Context(), steering, request)
			if receipt.Entry != nil {
				s.Log.InfoContext(r.Context(), "steered", "verb", steering.Verb, "request", request, "effect", receipt.Effect, "by", receipt.Entry.By, "from", r.RemoteAddr)
			}
			return receipt, err
		}))
	}
}

// Decode reads a payload of any of the webhook routes, with whichever decoder recognises it.
func Decode(body []byte) (event.Payload, error) {
	if len(body) > event.MaxBody {
		return event.Payload{}, errors.New("the payload is larger than 1 MiB")
	}
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return event.Payload{}, fmt.Errorf("not valid JSON: %w", err)
	}
	payload, err := event.FirstOf(event.Decode, prometheus.DecodeAlertmanager, openstack.DecodeAodh, aws.Decode, gcp.Decode)(http.Header{}, body)
	if errors.Is(err, event.ErrUnrecognised) {
		err = fmt.Errorf("%w; it takes those of CloudWatch, Google Monitoring, Aodh and Alertmanager, and its own CloudEvents", err)
	}
	return payload, err
}
