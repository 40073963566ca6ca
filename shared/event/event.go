// Package event defines the CloudEvents that Bellows takes in and gives out,
// and what a decoder makes of a cloud's payload.
package event

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"github.com/bellows-autoscaler/bellows/internal/jsonerr"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

const typePrefix = "dev.bellows."

// The event types.
const (
	AlarmType    = "dev.bellows.alarm.v1"
	tickType     = "dev.bellows.tick.v1"
	DecisionType = "dev.bellows.decision.v1"
)

// MaxBody is the largest payload, in bytes, that is taken over HTTP or from a file.
const MaxBody = 1 << 20

// An Alarm is a normalised notification.
type Alarm struct {
	// ID is the same for every delivery of one notification, where the payload allows.
	ID string `json:"-"`
	// Source is the alarm's full identity in its cloud.
	Source string `json:"-"`
	// Name is the one that rules use.
	Name string `json:"-"`
	// Time is when the source said so, or zero if the payload does not say.
	Time time.Time `json:"-"`

	State     policy.AlarmState `json:"state"`
	Value     *float64          `json:"value,omitempty"`
	Threshold *float64          `json:"threshold,omitempty"`
	// Instance names the series, where one alarm fires for each.
	Instance string `json:"instance,omitempty"`
	// Momentary marks an alarm that no all-clear follows.
	Momentary bool `json:"momentary,omitempty"`
}

// A Tick asks for an evaluation of every group.
type Tick struct {
	ID     string
	Source string
	Time   time.Time
}

// A Payload is everything that one delivery held.
type Payload struct {
	Alarms []Alarm
	Tick   *Tick
	// Ignored says why each part that is rightly ignored was.
	Ignored []string
}

// A Decoder normalises a delivery. The header is empty outside HTTP. No error of
// a Decoder can be cured by delivering again.
type Decoder func(header http.Header, body []byte) (Payload, error)

// ErrUnrecognised is wrapped by a Decoder that was given a payload of another shape.
var ErrUnrecognised = errors.New("not a payload that Bellows knows")

// FirstOf returns a Decoder that uses the first of decoders to recognise the payload.
func FirstOf(decoders ...Decoder) Decoder {
	return func(header http.Header, body []byte) (Payload, error) {
		for _, decode := range decoders {
			if p, err := decode(header, body); !errors.Is(err, ErrUnrecognised) {
				return p, err
			}
		}
		return Payload{}, ErrUnrecognised
	}
}

// NewID derives an event's ID from the parts that identify its notification.
func NewID(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// Level returns what the alarm says, as the policy stores it.
func (a Alarm) Level() policy.Level {
	return policy.Level{Instance: a.Instance, State: a.State, Value: a.Value, Time: a.Time, Momentary: a.Momentary}
}

// CloudEvents returns the payload's alarms, and then its tick.
func (p Payload) CloudEvents() ([]cloudevents.Event, error) {
	var events []cloudevents.Event
	for _, a := range p.Alarms {
		e := envelope(AlarmType, a.ID, a.Source, a.Time)
		e.SetSubject(a.Name)
		if err := errors.Join(e.SetData(cloudevents.ApplicationJSON, a), e.Validate()); err != nil {
			return nil, fmt.Errorf("alarm %q: %w", a.Name, err)
		}
		events = append(events, e)
	}
	if t := p.Tick; t != nil {
		e := envelope(tickType, t.ID, t.Source, t.Time)
		if err := e.Validate(); err != nil {
			return nil, fmt.Errorf("tick: %w", err)
		}
		events = append(events, e)
	}
	return events, nil
}

func envelope(eventType, id, source string, at time.Time) cloudevents.Event {
	e := cloudevents.New()
	e.SetType(eventType)
	e.SetID(id)
	e.SetSource(source)
	e.SetTime(at.UTC())
	return e
}

// Decode is the Decoder of Bellows's own events: structured, binary, or a batch
// of structured ones. Other CloudEvents are unrecognised.
func Decode(header http.Header, body []byte) (Payload, error) {
	var p Payload
	if t := header.Get("Ce-Type"); t != "" {
		if !strings.HasPrefix(t, typePrefix) {
			return p, foreignType(t)
		}
		e, err := fromBinary(header, body)
		if err != nil {
			return p, err
		}
		err = p.add(e)
		return p, err
	}
	batch := []json.RawMessage{body}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		batch = nil
		if err := jsonerr.Unmarshal(body, &batch); err != nil {
			return p, fmt.Errorf("%w: %w", ErrUnrecognised, err)
		}
	}
	for _, raw := range batch {
		e, err := fromStructured(raw)
		if err == nil {
			err = p.add(e)
		}
		if err != nil {
			return Payload{}, err
		}
	}
	return p, nil
}

func foreignType(t string) error {
	return fmt.Errorf("%w: the event's type is %q, not %s or %s", ErrUnrecognised, t, AlarmType, tickType)
}

func fromStructured(body []byte) (cloudevents.Event, error) {
	var e cloudevents.Event
	var head struct {
		Type string `json:"type"`
	}
	if err := jsonerr.Unmarshal(body, &head); err != nil {
		return e, fmt.Errorf("%w: %w", ErrUnrecognised, err)
	}
	if !strings.HasPrefix(head.Type, typePrefix) {
		return e, foreignType(head.Type)
	}
	if err := json.Unmarshal(body, &e); err != nil {
		return e, invalid(err)
	}
	return e, nil
}

func fromBinary(header http.Header, body []byte) (cloudevents.Event, error) {
	attribute := func(name string) string {
		raw := header.Get("Ce-" + name)
		// The binding percent-encodes values, but many senders leave a lone % as it is.
		if text, err := url.PathUnescape(raw); err == nil {
			return text
		}
		return raw
	}
	var at time.Time
	if text := attribute("Time"); text != "" {
		if err := at.UnmarshalText([]byte(text)); err != nil {
			return cloudevents.Event{}, fmt.Errorf("ce-time %q is not an RFC 3339 time", text)
		}
	}
	e := envelope(attribute("Type"), attribute("Id"), attribute("Source"), at)
	e.SetSubject(attribute("Subject"))
	e.DataEncoded = body
	return e, nil
}

func (p *Payload) add(e cloudevents.Event) error {
	if err := e.Validate(); err != nil {
		return invalid(err)
	}
	switch e.Type() {
	case tickType:
		p.Tick = &Tick{ID: e.ID(), Source: e.Source(), Time: e.Time()}
	case DecisionType:
		p.Ignored = append(p.Ignored, "a decision is an output of Bellows")
	case AlarmType:
		a := Alarm{ID: e.ID(), Source: e.Source(), Name: e.Subject(), Time: e.Time()}
		if a.Name == "" {
			return errors.New("the event has no subject, which must be the alarm's name")
		}
		if err := jsonerr.Unmarshal(e.Data(), &a); err != nil {
			return fmt.Errorf(`the event's data is not an object such as {"state": "firing", "value": 90}: %w`, err)
		}
		if a.State != policy.Firing && a.State != policy.OK && a.State != policy.Unknown {
			return fmt.Errorf("data.state is %q; it must be firing, ok or unknown", a.State)
		}
		p.Alarms = append(p.Alarms, a)
	default:
		return fmt.Errorf("the event's type is %q, not %s or %s", e.Type(), AlarmType, tickType)
	}
	return nil
}

// invalid puts the SDK's error, which has a line for each fault, on one line.
func invalid(err error) error {
	return fmt.Errorf("not a valid CloudEvent: %s", strings.Join(strings.Fields(err.Error()), " "))
}
