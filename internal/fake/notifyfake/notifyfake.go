// Package notifyfake stands in for Slack's incoming webhooks and PagerDuty's Events API v2, and refuses what they refuse.
package notifyfake

import (
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"sync"
	"time"
	"unicode/utf8"
)

// The secrets that the stand-ins take, and their paths.
const (
	SlackPath     = "/services/T0/B0/slack-secret"
	PagerDutyPath = "/v2/enqueue"
	RoutingKey    = "0123456789abcdef0123456789abcdef"
)

// slackBurst is the number of messages that may come quicker than one a second.
const slackBurst = 5

// Services is both stand-ins, as one handler.
type Services struct {
	mu    sync.Mutex
	state State
	// slackFree is when Slack's allowance is whole again.
	slackFree time.Time
}

// State is what the services have accepted.
type State struct {
	// Down, if set, is the status of every answer.
	Down     int
	Messages []string
	// Actions are PagerDuty's, in order. Incidents are the open ones, by their dedup_key.
	Actions   []string
	Incidents map[string]Alert
}

// An Alert is the payload of a trigger.
type Alert struct{ Summary, Source, Severity, Timestamp string }

// With reads or changes the state.
func (s *Services) With(use func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(&s.state)
}

func (s *Services) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.state.Down != 0:
		w.WriteHeader(s.state.Down)
	case r.Method != http.MethodPost || media != "application/json" || !utf8.Valid(body):
		http.Error(w, "invalid_payload", http.StatusBadRequest)
	case r.URL.Path == PagerDutyPath:
		s.enqueue(w, body)
	case r.URL.Path == SlackPath:
		s.postMessage(w, body)
	default:
		http.Error(w, "no_service: "+r.URL.Path, http.StatusNotFound)
	}
}

func (s *Services) postMessage(w http.ResponseWriter, body []byte) {
	var message struct{ Text string }
	switch err, owed := json.Unmarshal(body, &message), max(0, time.Until(s.slackFree)); {
	case err != nil:
		http.Error(w, "invalid_payload", http.StatusBadRequest)
	case message.Text == "":
		http.Error(w, "no_text", http.StatusBadRequest)
	case owed >= slackBurst*time.Second:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "rate_limited", http.StatusTooManyRequests)
	default:
		s.slackFree, s.state.Messages = time.Now().Add(owed+time.Second), append(s.state.Messages, message.Text)
		fmt.Fprint(w, "ok")
	}
}

type event struct {
	RoutingKey string `json:"routing_key"`
	Action     string `json:"event_action"`
	DedupKey   string `json:"dedup_key"`
	Payload    Alert  `json:"payload"`
}

func (e event) fault() string {
	_, badTime := time.Parse(time.RFC3339, e.Payload.Timestamp)
	switch {
	case len(e.RoutingKey) != len(RoutingKey):
		return "Length of 'routing_key' is incorrect (should be 32 characters)"
	case e.RoutingKey != RoutingKey:
		return "Invalid routing key"
	case len(e.DedupKey) > 255 || e.DedupKey == "" && e.Action != "trigger":
		return "'dedup_key' is missing or too long"
	case e.Action == "resolve" || e.Action == "acknowledge":
		return ""
	case e.Action != "trigger":
		return "'event_action' is invalid"
	case e.Payload.Summary == "" || len(e.Payload.Summary) > 1024 || e.Payload.Source == "":
		return "'payload.summary' or 'payload.source' is missing or too long"
	case !slices.Contains([]string{"critical", "error", "warning", "info"}, e.Payload.Severity):
		return "'payload.severity' is invalid"
	case e.Payload.Timestamp != "" && badTime != nil:
		return "'payload.timestamp' is invalid"
	}
	return ""
}

func (s *Services) enqueue(w http.ResponseWriter, body []byte) {
	var e event
	if err := json.Unmarshal(body, &e); err != nil || len(body) > 512<<10 || e.fault() != "" {
		http.Error(w, fmt.Sprintf(`{"status":"invalid event","message":"Event object is invalid","errors":[%q]}`, e.fault()), http.StatusBadRequest)
		return
	}
	if s.state.Incidents == nil {
		s.state.Incidents = map[string]Alert{}
	}
	switch s.state.Actions = append(s.state.Actions, e.Action); e.Action {
	case "trigger":
		s.state.Incidents[e.DedupKey] = e.Payload
	case "resolve":
		delete(s.state.Incidents, e.DedupKey)
	}
	w.WriteHeader(http.StatusAccepted)
	fmt.Fprintf(w, `{"status":"success","message":"Event processed","dedup_key":%q}`, e.DedupKey)
}
