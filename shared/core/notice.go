package core

import (
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/event"
)

// An Event is something that a destination may want to hear of.
type Event string

// The events. Failing, degraded and at-max are conditions, which last until the group has recovered.
const (
	EventResized   Event = "resized"
	EventRepaired  Event = "repaired"
	EventFailing   Event = "failing"
	EventDegraded  Event = "degraded"
	EventAtMax     Event = "at-max"
	EventRecovered Event = "recovered"
)

// A Medium is the way in which a destination hears of conditions.
type Medium int

// The media.
const (
	// AsEntries is each history entry in which a condition shows.
	AsEntries Medium = iota
	// AsMessages is one notice when a condition begins, and one when it is over.
	AsMessages
	// AsIncidents is AsMessages where whatever was opened must be closed, and closing twice is harmless.
	AsIncidents
)

// A Subscriber is a destination, with what it wants to hear of one group.
type Subscriber struct {
	ID     string
	Medium Medium
	Events []Event
	// After is how long a failure must last before it is told.
	After time.Duration
}

// Wants reports whether the subscriber is to hear of the event. A group at its max is a degraded one.
func (s Subscriber) Wants(e Event) bool {
	return slices.Contains(s.Events, e) || e == EventAtMax && slices.Contains(s.Events, EventDegraded)
}

// eventOf returns the event as which the subscriber wants a history entry, if it does.
func (s Subscriber) eventOf(e Entry) (Event, bool) {
	everyEntry := s.Medium == AsEntries
	switch {
	case e.Outcome == Resized && s.Wants(EventResized):
		return EventResized, true
	case e.Outcome == Repaired && s.Wants(EventRepaired):
		return EventRepaired, true
	case everyEntry && (e.Error != "" || e.Outcome == Lapsed) && s.Wants(EventFailing):
		return EventFailing, true
	case everyEntry && e.AtMax && s.Wants(EventAtMax):
		return EventAtMax, true
	}
	return EventDegraded, everyEntry && e.Degraded != "" && s.Wants(EventDegraded)
}

// A Condition is something wrong that lasts.
type Condition struct {
	Event Event
	// Incident names it at a destination, and is the same in every process.
	Incident string
	Text     string
}

// News is what there is to tell after a write.
type News struct {
	// Entries are new in the history.
	Entries []Entry
	// Latest is the result in which Conditions are all that hold.
	Latest     Entry
	Conditions []Condition
	// Undecided says that Latest cannot show the end of a failure, since it waits for something.
	Undecided bool
	// Forgotten are conditions that no longer hold, and that a process which is now gone may have told.
	Forgotten []Condition
}

// A Notice is one message that waits for a destination.
type Notice struct {
	ID    string `json:"id"`
	Event Event  `json:"event"`
	// Incident is set for a transition: the beginning of a condition, which Text describes, or with Over its end.
	Incident string `json:"incident,omitempty"`
	Over     bool   `json:"over,omitempty"`
	Text     string `json:"text,omitempty"`
	// Entry is whole in any notice but a transition, where it only says which group and when.
	Entry Entry `json:"entry"`
}

func entryNotice(as Event, e Entry) Notice {
	return Notice{ID: event.NewID(e.ID, string(e.Outcome), e.Error), Event: as, Entry: e.WithoutInputs()}
}

func transition(i incident, e Entry) Notice {
	return Notice{
		ID: event.NewID(e.ID, string(e.Outcome), e.Error, i.Key), Event: i.Event, Incident: i.Key,
		Entry: Entry{ID: e.ID, At: e.At, Group: e.Group, Resource: e.Resource, Outcome: e.Outcome},
	}
}

// Announce puts in the outbox what follows from an evaluation's write, which has these entries.
// It returns the number of older notices that had to go.
func (r *Record) Announce(g *Group, audience []Subscriber, entries []Entry) (dropped int) {
	if r.Latest == nil || r.MovedFrom(g) || len(audience)+len(r.Outbox) == 0 {
		return 0
	}
	latest := *r.Latest
	news := News{Entries: entries, Latest: latest, Undecided: latest.Outcome == Waiting || r.Pending != nil && !r.Pending.Accepted}
	add := func(e Event, text string) {
		if text != "" {
			news.Conditions = append(news.Conditions, Condition{e, "bellows-" + event.NewID(latest.Group, latest.Resource.Key, string(e)), text})
		}
	}
	atMax, others := r.amiss(latest.At)
	add(EventFailing, Shorten(latest.Error))
	add(EventDegraded, others)
	add(EventAtMax, atMax)
	r.Outbox, dropped = r.Outbox.postedAfter(r.Moved).Post(audience, news)
	return dropped
}

// Dismiss closes the incidents of a group that has left the policy. The audience wants nothing, and the entry dates the end.
// Its error is ErrUnchanged.
func (r *Record) Dismiss(audience []Subscriber, entry Entry) error {
	if len(r.Outbox) == 0 || !r.Moved.IsZero() {
		return ErrUnchanged
	}
	r.Outbox, _ = r.Outbox.Post(audience, News{Latest: entry})
	return nil
}
