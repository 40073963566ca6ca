package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/bellows-autoscaler/bellows/internal/groups"
	"github.com/bellows-autoscaler/bellows/internal/redact"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/webhook"
)

// The keys under which a request's context says whose token it carries.
type (
	callerKey struct{}
	senderKey struct{}
)

// maxUser bounds the name that a client gives for its user, in characters.
const maxUser = 100

const howToSignIn = "sign in with any user name and, as the password, the server's BELLOWS_ADMIN_TOKEN or your team's admin token. " +
	"A program may send it as a Bearer token."

// requireAdmin passes on only the requests that carry an admin token in a header. A browser resends Basic
// credentials by itself, so a request that could change something is refused if another site made it.
func (s *server) requireAdmin(next http.Handler) http.Handler {
	guarded := http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, known := webhook.TokenHolder(r, s.adminByToken)
		if !known {
			w.Header().Set("WWW-Authenticate", webhook.Challenge)
			refuse(w, r, http.StatusUnauthorized, "the token is missing or wrong; "+howToSignIn)
			return
		}
		if user, _ := url.PathUnescape(r.Header.Get(groups.UserHeader)); user != "" {
			c.Name = fmt.Sprintf("%.*s with %s", maxUser, redact.Printable(user), c.Name)
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, c)))
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch {
		case s.adminClosed():
			refuse(w, r, http.StatusForbidden, "the admin routes are closed, because the server has no BELLOWS_ADMIN_TOKEN")
		case r.URL.Query().Has("token"):
			refuse(w, r, http.StatusUnauthorized, "the admin token is not taken in a URL, which logs keep; "+howToSignIn)
		default:
			guarded.ServeHTTP(w, r)
		}
	})
}

func (s *server) adminClosed() bool { return s.AdminToken == "" && len(s.policy.Current().Tokens) == 0 }

func (s *server) adminByToken(token string) (engine.Caller, bool) {
	if webhook.SameToken(token, s.AdminToken) {
		return engine.Caller{Name: "the admin token"}, true
	}
	t := s.policy.Current().Tokens[sha256.Sum256([]byte(token))]
	// Aodh's API shows the webhook token, so it opens nothing here, whatever the policy says.
	return engine.Caller{Name: fmt.Sprintf("token %s/%s", t.Team, t.Name), Team: t.Team}, t.Admin && !webhook.SameToken(token, s.WebhookToken)
}

// engineFor returns the engine as the caller of an admin request may use it.
func (s *server) engineFor(r *http.Request) *engine.Engine {
	return s.engine.As(r.Context().Value(callerKey{}).(engine.Caller))
}

// A sender tells which alarms a webhook's token may raise. It is nil for the server's own token, which may send anything.
type sender func(alarm string) bool

func (s *server) senderByToken(token string) (sender, bool) {
	if webhook.SameToken(token, s.WebhookToken) {
		return nil, true
	}
	cfg := s.policy.Current()
	if t, ok := cfg.Tokens[config.Digest(sha256.Sum256([]byte(token)))]; ok && !t.Admin {
		return cfg.Teams[t.Team].Alarms.Match, true
	}
	return webhook.OpenAlarmToken(s.WebhookToken, token)
}

// serveWebhook takes a route's deliveries from whoever has a webhook token.
func (s *server) serveWebhook(route webhook.Route) http.Handler {
	next := webhook.Handler(route, s.submit, s.Log)
	return webhook.RequireToken(s.senderByToken, func(w http.ResponseWriter, r *http.Request, may sender) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), senderKey{}, may)))
	})
}

// submit stores the alarms that the sender may raise, even if it must refuse the others in the same payload.
func (s *server) submit(ctx context.Context, p event.Payload) error {
	may := ctx.Value(senderKey{}).(sender)
	if may == nil {
		return s.engine.Submit(ctx, p)
	}
	var refusal error
	if p.Tick != nil {
		p.Tick, refusal = nil, errors.New("a tick")
	}
	p.Alarms = slices.DeleteFunc(p.Alarms, func(a event.Alarm) bool {
		if !may(a.Name) {
			refusal = fmt.Errorf("alarm %.200q", a.Name)
		}
		return !may(a.Name)
	})
	if err := s.engine.Submit(ctx, p); err != nil || refusal == nil {
		return err
	}
	return fmt.Errorf("%w: %w", webhook.ErrForbidden, refusal)
}
