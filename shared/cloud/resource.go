// Package cloud is the contract between the engine and a provider: resources
// that have a size, queries that give readings, and alarms that can be asked.
//
// A provider writes a small driver for each kind and declares what it can do.
// The rest of Bellows sees only the concrete Resource and Query. Each is built
// offline from the policy file, opens its client at first use, and is safe for
// concurrent use.
package cloud

import "context"

// A Resource is something in a cloud that has a size. It is of one of two types: SizedKind
// makes those whose cloud keeps the size, and MemberKind those that are a set of members.
type Resource struct {
	// HasMembers says that the resource is a set of members.
	HasMembers bool
	// Batch says which resources can be given to ObserveAll together.
	Batch Batch
	// Resize carries out an order, with the promises of SizedDriver.
	Resize func(context.Context, Order) (Memory, error)
	// Metrics returns the resource's named metrics, each in percent.
	Metrics func(QueryOptions) map[string]*Query
	// Sizes are those that the cloud recorded.
	Sizes SizeHistory

	identity Identity
	driver   Driver
	// observeAll takes only resources that share this one's Batch.
	observeAll func(context.Context, []Viewed[*Resource]) []Result[Observation]
	// inert must be checked by every method that would change something.
	inert bool

	// The rest may be nil.
	alarms AlarmReader
	home   any
}

// A Driver is what a provider writes for one resource. It is a SizedDriver or a MemberDriver.
type Driver interface {
	Identity() Identity

	// Examine looks for faults in the set-up that an Observation does not show, such as
	// a rival autoscaler. It changes nothing. It is a method, and not a function in the
	// Declaration, so that the linker leaves it out of programs that have no doctor.
	Examine(ctx context.Context) []Finding
}

// A SizedDriver is that of a resource whose cloud keeps the size. Its kind's Declaration says how it is observed.
type SizedDriver interface {
	Driver

	// Resize asks for an absolute size and returns once the cloud has accepted it,
	// waiting for no boot or drain. Repeating an order is harmless. An error of
	// class Refused or Deferred promises that no request is still under way, so
	// the SDK must not retry a write whose outcome it does not know.
	//
	// A Memory that is not nil replaces the stored one, even beside an error.
	Resize(ctx context.Context, order Order) (Memory, error)
}

// A Model is a resource that lives in the process, such as a scenario's. Its methods have the promises of Resource's.
type Model interface {
	Identity() Identity
	Observe(ctx context.Context, view View) (Observation, error)
	Resize(ctx context.Context, order Order) (Memory, error)
}

type standIn struct{ Model }

func (standIn) Examine(context.Context) []Finding { return nil }

// StandIn returns a resource of no declared kind. It has no metrics, and alarms may be nil.
func StandIn(model Model, alarms AlarmReader) *Resource {
	d := Declaration[struct{}, standIn]{Observe: OneByOne(standIn.Observe)}
	r := d.resource(standIn{model})
	r.Resize, r.alarms = model.Resize, alarms
	return r
}

// Inert returns a copy that reads as r does. It reports success for every order and call, and sends none.
func (r *Resource) Inert() *Resource {
	copied := *r
	copied.inert, copied.Resize = true, func(context.Context, Order) (Memory, error) { return nil, nil }
	return &copied
}

// Identity tells the resource from others.
func (r *Resource) Identity() Identity { return r.identity }

// Observe reports the resource as it is now, and changes nothing. It returns an
// error rather than a partial count.
func (r *Resource) Observe(ctx context.Context, view View) (Observation, error) {
	result := ObserveAll(ctx, []Viewed[*Resource]{{r, view}})[0]
	return result.Value, result.Err
}

// ObserveAll observes one or more resources that have the same Batch, and returns a result for each, in order.
func ObserveAll(ctx context.Context, all []Viewed[*Resource]) []Result[Observation] {
	return all[0].Resource.observeAll(ctx, all)
}

// Examine returns the results of the kind's own checks of the set-up.
func (r *Resource) Examine(ctx context.Context) []Finding { return r.driver.Examine(ctx) }

// Alarms returns the reader of the alarms in the resource's account or project, or nil if they cannot be asked.
func (r *Resource) Alarms() AlarmReader { return r.alarms }

// HomeOf returns the Home that r's kind declares. It is how a provider knows its own
// resources: it reports false for another provider's, and for nil.
func HomeOf[H any](r *Resource) (home H, ok bool) {
	if r != nil {
		home, ok = r.home.(H)
	}
	return home, ok
}

// An Identity tells resources apart.
type Identity struct {
	// Kind is the policy file's, such as "aws/ecs-service".
	Kind string `json:"kind"`
	// Name is for people, such as "prod/web".
	Name string `json:"name"`
	// Key tells resources apart as far as the policy file alone can. Only the cloud
	// knows that two spellings mean one resource: see Observation.Key.
	Key string `json:"key"`
}

func (id Identity) String() string { return id.Kind + " " + id.Name }

// TemplateCheck is the Check of the Finding that says whether the cloud knows every name that members are made from.
const TemplateCheck = "template"

// A Finding is the result of one check.
type Finding struct {
	// Check is a few words, such as "rival autoscaler".
	Check  string
	Detail string
	// Fix says what to change. It is empty if the check passed.
	Fix string
}
