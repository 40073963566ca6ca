// Package webhook turns a decoder into an HTTP handler, and guards handlers with a token.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"

	"github.com/bellows-autoscaler/bellows/internal/bom"
	"github.com/bellows-autoscaler/bellows/internal/redact"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/internal/pace"
)

// maxInFlight bounds the deliveries that one route is storing at once, and so its memory.
const maxInFlight = 512

// A Route says how one kind of sender is answered.
type Route struct {
	Decode event.Decoder
	// AcknowledgeBad answers 200 to a body that can never be used, for a sender
	// that delivers again after any error. Otherwise the answer is 400 or 413.
	AcknowledgeBad bool
}

// ErrForbidden is wrapped by a Sink's error for a payload that its sender may not send.
var ErrForbidden = errors.New("this token may not send that")

// A Sink takes a payload. It returns nil only once the payload is stored.
type Sink func(context.Context, event.Payload) error

// Handler answers 200 once sink has the payload, and 503 if sink fails or too many deliveries
// are waiting for it. It never answers 429, after which Alertmanager would not try again.
func Handler(route Route, sink Sink, log *slog.Logger) http.Handler {
	slots := make(chan struct{}, maxInFlight)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "only POST is taken here", http.StatusMethodNotAllowed)
			return
		}
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		default:
			w.Header().Set("Retry-After", "1")
			http.Error(w, "too many events are waiting to be stored; send this one again", http.StatusServiceUnavailable)
			return
		}

		payload, status, err := route.read(w, r)
		if err != nil {
			log.WarnContext(r.Context(), "payload dropped", "route", r.URL.Path, "error", err)
			http.Error(w, redact.Text(err.Error()), status)
			return
		}
		// Some senders never try again, so the payload is stored even if its sender hangs up.
		ctx, cancel := pace.Detach(r.Context())
		defer cancel()
		if err := sink(ctx, payload); errors.Is(err, ErrForbidden) {
			log.WarnContext(ctx, "payload refused", "route", r.URL.Path, "error", err)
			http.Error(w, err.Error(), route.refusal(http.StatusForbidden))
		} else if err != nil {
			log.ErrorContext(ctx, "payload not stored", "route", r.URL.Path, "error", err)
			http.Error(w, "the event was not stored; send it again", http.StatusServiceUnavailable)
		}
	})
}

// read returns the request's payload, or an error and its status.
func (route Route) read(w http.ResponseWriter, r *http.Request) (event.Payload, int, error) {
	var payload event.Payload
	status := http.StatusBadRequest
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, event.MaxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		status, err = http.StatusRequestEntityTooLarge, errors.New("the body is larger than 1 MiB")
	} else if err != nil {
		// Another delivery may arrive whole, so this one is never acknowledged.
		return payload, status, fmt.Errorf("reading the body: %w", err)
	} else {
		payload, err = route.Decode(r.Header, bom.Strip(body))
	}
	return payload, route.refusal(status), err
}

// refusal returns the status for a body that can never be used.
func (route Route) refusal(status int) int {
	if route.AcknowledgeBad {
		return http.StatusOK
	}
	return status
}
