// Package payload reads what AWS hands to a Lambda. It recognises each shape by
// hand: aws-lambda-go has no type for an alarm's own action, and its SNS and SQS
// types each accept the other's payload as an empty one.
package payload

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/bom"
	"github.com/bellows-autoscaler/bellows/internal/jsonerr"
	"github.com/bellows-autoscaler/bellows/shared/event"
)

// maxDepth allows SQS around SNS around an event, and one forwarding of all that.
const maxDepth = 6

// A Delivery is one invocation's payload.
type Delivery struct {
	// Queued marks a batch from SQS, whose messages are acknowledged one by one.
	Queued bool
	Parts  []Part
}

// A Part is one message of an SQS batch, or else the whole payload.
type Part struct {
	MessageID string
	Payload   event.Payload
	Err       error
}

// envelope has the keys by which the shapes are told apart. They are raw, so that
// another sender's use of a name is no error. encoding/json ignores letter case.
type envelope struct {
	Records     json.RawMessage
	AlarmData   json.RawMessage
	DetailType  json.RawMessage `json:"detail-type"`
	NewState    json.RawMessage `json:"NewStateValue"`
	TopicARN    json.RawMessage
	SpecVersion json.RawMessage
}

type record struct {
	EventSource string
	MessageID   string
	Body        string
	SNS         struct{ Message string }
}

// Read splits a payload into its parts. Its error wraps event.ErrUnrecognised.
func Read(body []byte) (Delivery, error) { return read(body, 0) }

// Merge returns everything that the parts hold. A part that cannot be read is
// ignored with its reason, unless no part can be.
func (d Delivery) Merge() (event.Payload, error) {
	var all event.Payload
	var failures []error
	for _, part := range d.Parts {
		if part.Err != nil {
			failures = append(failures, part.Err)
			all.Ignored = append(all.Ignored, part.Err.Error())
		}
		all.Alarms = append(all.Alarms, part.Payload.Alarms...)
		all.Ignored = append(all.Ignored, part.Payload.Ignored...)
		if part.Payload.Tick != nil {
			all.Tick = part.Payload.Tick
		}
	}
	if len(failures) > 0 && len(failures) == len(d.Parts) {
		return event.Payload{}, errors.Join(failures...)
	}
	return all, nil
}

func read(body []byte, depth int) (Delivery, error) {
	body = bom.Strip(body)
	var e envelope
	if err := jsonerr.Unmarshal(body, &e); err != nil {
		return Delivery{}, fmt.Errorf("%w: it is not a JSON object: %w", event.ErrUnrecognised, err)
	}
	var part Part
	switch {
	case e.Records != nil:
		return readRecords(e.Records, depth)
	case e.AlarmData != nil:
		part.Payload, part.Err = fromAction(body)
	case e.DetailType != nil:
		part.Payload, part.Err = fromEventBridge(body)
	case e.NewState != nil:
		part.Payload, part.Err = fromNotification(body)
	case e.TopicARN != nil:
		part.Payload, part.Err = fromTopic(body, depth)
	case e.SpecVersion != nil:
		if part.Payload, part.Err = event.Decode(nil, body); errors.Is(part.Err, event.ErrUnrecognised) {
			return Delivery{}, part.Err
		}
	default:
		return Delivery{}, fmt.Errorf("%w: it is no CloudWatch alarm, EventBridge event, SNS message or SQS batch", event.ErrUnrecognised)
	}
	return Delivery{Parts: []Part{part}}, nil
}

func readRecords(raw json.RawMessage, depth int) (Delivery, error) {
	var records []record
	if err := json.Unmarshal(raw, &records); err != nil {
		return Delivery{}, fmt.Errorf("%w: Records is not a list of SNS or SQS messages", event.ErrUnrecognised)
	}
	var d Delivery
	for i, r := range records {
		part := Part{MessageID: r.MessageID}
		switch r.EventSource {
		case "aws:sqs":
			d.Queued = true
			part.Payload, part.Err = unwrap(fmt.Sprintf("SQS message %.80q", r.MessageID), r.Body, depth)
		case "aws:sns":
			part.Payload, part.Err = unwrap("the SNS message", r.SNS.Message, depth)
		default:
			return Delivery{}, fmt.Errorf("%w: record %d is from %.80q, not aws:sns or aws:sqs", event.ErrUnrecognised, i+1, r.EventSource)
		}
		d.Parts = append(d.Parts, part)
	}
	return d, nil
}

// maxConfirmation bounds a topic's ARN and its token together. A bound within a pattern would take milliseconds to compile at each cold start.
const maxConfirmation = 1400

// These match only what is safe to paste into a shell.
var (
	topicARN   = regexp.MustCompile(`^arn:[a-z-]+:sns:([a-z][a-z\d-]+):\d{12}:[\w.-]+$`)
	topicToken = regexp.MustCompile(`^[[:alnum:]]+$`)
)

// fromTopic reads the envelope that SNS puts around a message for a queue or a server.
func fromTopic(body []byte, depth int) (event.Payload, error) {
	var n struct{ Type, Message, TopicARN, Token string }
	if err := jsonerr.Unmarshal(body, &n); err != nil {
		return event.Payload{}, fmt.Errorf("not a valid SNS envelope: %w", err)
	}
	if n.Type == "SubscriptionConfirmation" && len(n.TopicARN)+len(n.Token) <= maxConfirmation && topicARN.MatchString(n.TopicARN) && topicToken.MatchString(n.Token) {
		// Its SubscribeURL is not fetched, since any sender could name any address there.
		return ignored("an SNS topic asks to send here; to agree, run: aws sns confirm-subscription --region %s --topic-arn %s --token %s",
			topicARN.FindStringSubmatch(n.TopicARN)[1], n.TopicARN, n.Token), nil
	}
	if n.Type != "Notification" {
		return ignored("an SNS message of type %.80q is no notification", n.Type), nil
	}
	return unwrap("the SNS message", n.Message, depth)
}

func unwrap(what, message string, depth int) (event.Payload, error) {
	if depth == maxDepth {
		return event.Payload{}, fmt.Errorf("%s is inside more than %d envelopes", what, maxDepth)
	}
	d, err := read([]byte(message), depth+1)
	if err != nil {
		// The envelope was recognised, so no other decoder should be tried.
		return event.Payload{}, errors.New(what + ": " + err.Error())
	}
	p, err := d.Merge()
	if err != nil {
		return p, fmt.Errorf("%s: %w", what, err)
	}
	return p, nil
}

func fromEventBridge(body []byte) (event.Payload, error) {
	var e struct {
		ID, Source, Time string
		DetailType       string `json:"detail-type"`
		Resources        []string
		Detail           json.RawMessage
	}
	if err := jsonerr.Unmarshal(body, &e); err != nil {
		return event.Payload{}, fmt.Errorf("not a valid EventBridge event: %w", err)
	}
	var resource string
	if len(e.Resources) > 0 {
		resource = e.Resources[0]
	}
	switch e.DetailType {
	case "CloudWatch Alarm State Change":
		return fromDetail(resource, e.Detail)
	case "Scheduled Event":
		at, err := parseTime(e.Time)
		if err != nil {
			return event.Payload{}, err
		}
		tick := event.Tick{ID: event.NewID(resource, e.ID, e.Time), Source: source(resource, "aws.events"), Time: at}
		return event.Payload{Tick: &tick}, nil
	case "EC2 Spot Instance Interruption Warning", "EC2 Instance Rebalance Recommendation":
		// A fleet's own scale-in sends these too, so acting on them would undo it.
		return ignored("a Spot notice adds no capacity: the fleet replaces what it loses"), nil
	}
	return ignored("the EventBridge event %.80q is neither an alarm's change of state nor a tick", e.DetailType), nil
}

func ignored(format string, args ...any) event.Payload {
	return event.Payload{Ignored: []string{fmt.Sprintf(format, args...)}}
}

// parseTime reads RFC 3339 and CloudWatch's own form, which has no colon in its
// offset. No text is no time.
func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{"2006-01-02T15:04:05Z0700", time.RFC3339} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%.80q is not a time such as 2026-03-04T10:15:27.412+0000", text)
}
