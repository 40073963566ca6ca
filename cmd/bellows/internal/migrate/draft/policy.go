// Package draft is a policy file under construction: what an importer found,
// with notes on all that it could not carry over.
package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
)

// A Policy is a draft of a policy file.
type Policy struct {
	Groups list[*Group] `yaml:"groups"`
	Aodh   *Aodh        `yaml:"aodh,omitempty"`
	// Command is the one that wrote it, if that is not import.
	Command string `yaml:"-"`
	// Notes are those that concern no imported group.
	Notes `yaml:"-"`
}

// Notes say what became of each thing that has no exact equivalent. Each is one
// line, safe to print, that starts with the thing's address in the input.
type Notes []string

// Notef adds a note, unless it is there already.
func (ns *Notes) Notef(source, format string, args ...any) {
	if note := view.Plain(source + ": " + fmt.Sprintf(format, args...)); !slices.Contains(*ns, note) {
		*ns = append(*ns, note)
	}
}

// LeftOut notes that source was not imported, and why.
func (ns *Notes) LeftOut(source, format string, args ...any) {
	ns.Notef(source, "not imported: "+format, args...)
}

// Failed reports whether there is an error, and if so notes that source was left out for it.
func (ns *Notes) Failed(source string, err error) bool {
	if err != nil {
		ns.LeftOut(source, "%v", err)
	}
	return err != nil
}

// An Origin is the name of a group, rule or schedule, and where it came from.
type Origin struct{ Name, Source string }

// A Group is always written in shadow mode.
type Group struct {
	Origin     `yaml:"-"`
	Notes      `yaml:"-"`
	Resource   Resource        `yaml:"resource"`
	Mode       shadow          `yaml:"mode"`
	Min        int             `yaml:"min"`
	Max        int             `yaml:"max"`
	Warmup     *Duration       `yaml:"warmup,omitempty"`
	MaxScaleIn *RateLimit      `yaml:"max_scale_in,flow,omitempty"`
	Rules      list[*Rule]     `yaml:"rules,omitempty"`
	Schedules  list[*Schedule] `yaml:"schedules,omitempty"`
}

// A RateLimit has Units or Percent.
type RateLimit struct {
	Units   int      `yaml:"units,omitempty"`
	Percent Number   `yaml:"percent,omitempty"`
	Per     Duration `yaml:"per"`
}

// A Rule has Alarm, with one change or Steps, or else Metric.
type Rule struct {
	Origin   `yaml:"-"`
	Alarm    string `yaml:"alarm,omitempty"`
	Step     `yaml:",inline"`
	Steps    []Step    `yaml:"steps,omitempty"`
	Cooldown *Duration `yaml:"cooldown,omitempty"`

	Metric    *Metric   `yaml:"metric,omitempty"`
	Target    Number    `yaml:"target,omitempty"`
	PerUnit   Number    `yaml:"per_unit,omitempty"`
	Tolerance *Number   `yaml:"tolerance,omitempty"`
	Window    *Duration `yaml:"window,omitempty"`
	GrowOnly  bool      `yaml:"grow_only,omitempty"`
}

// A Step is one change, with at most one bound.
type Step struct {
	AtLeast   *Number `yaml:"at_least,omitempty"`
	AtMost    *Number `yaml:"at_most,omitempty"`
	Add       *int    `yaml:"add,omitempty"`
	Percent   *int    `yaml:"percent,omitempty"`
	Set       *int    `yaml:"set,omitempty"`
	MinChange int     `yaml:"min_change,omitempty"`
}

// Grows reports whether the step can lift a group from zero.
func (s Step) Grows() bool { return amount(s.Add)+amount(s.Percent)+amount(s.Set) > 0 }

// Shrinks reports whether the step makes its rule a shrinking rule.
func (s Step) Shrinks() bool { return amount(s.Add)+amount(s.Percent) < 0 }

func amount(n *int) int { return *cmp.Or(n, new(0)) }

// Has reports whether the rule's change, or any of its steps, passes the test.
func (r *Rule) Has(test func(Step) bool) bool {
	return test(r.Step) || slices.ContainsFunc(r.Steps, test)
}

// A Metric is a name that the resource knows or, if it has a Source, a query.
type Metric struct {
	Source       string            `yaml:"source,omitempty"`
	Namespace    string            `yaml:"namespace,omitempty"`
	Name         string            `yaml:"name,omitempty"`
	Dimensions   map[string]string `yaml:"dimensions,omitempty"`
	Statistic    string            `yaml:"statistic,omitempty"`
	Expression   string            `yaml:"expression,omitempty"`
	Metrics      map[string]*Input `yaml:"metrics,omitempty"`
	Filter       string            `yaml:"filter,omitempty"`
	ResourceType string            `yaml:"resource_type,omitempty"`
	Query        string            `yaml:"query,omitempty"`
	Type         string            `yaml:"type,omitempty"`
	Period       Duration          `yaml:"period,omitempty"`
	Reduce       string            `yaml:"reduce,omitempty"`
}

// An Input is a metric that a CloudWatch expression names. It has no Source.
type Input Metric

// A Schedule has Min, Max or both.
type Schedule struct {
	Origin   `yaml:"-"`
	Cron     string   `yaml:"cron"`
	Timezone string   `yaml:"timezone,omitempty"`
	For      Duration `yaml:"for"`
	Min      *int     `yaml:"min,omitempty"`
	Max      *int     `yaml:"max,omitempty"`
}

// Aodh is the alarms that Bellows keeps in step in Aodh.
type Aodh struct {
	Callback string                `yaml:"callback"`
	Alarms   map[string]*AodhAlarm `yaml:"alarms"`
}

// An AodhAlarm has Above or Below.
type AodhAlarm struct {
	Source  string   `yaml:"-"`
	Group   string   `yaml:"group"`
	Metric  *Metric  `yaml:"metric"`
	Above   *Number  `yaml:"above,omitempty"`
	Below   *Number  `yaml:"below,omitempty"`
	Period  Duration `yaml:"period"`
	Periods int      `yaml:"periods"`
}

// Seconds returns a duration of n seconds.
func Seconds(n int) *Duration { return new(Duration(time.Duration(n) * time.Second)) }

type named interface{ origin() *Origin }

func (o *Origin) origin() *Origin { return o }

// A list holds groups, rules or schedules, each under a name of its own.
type list[T named] []T

// Add adds an item under the nearest free name.
func (l *list[T]) Add(item T) {
	o := item.origin()
	slug := Slug(o.Name)
	taken := map[string]bool{}
	for _, other := range *l {
		if suffix, ok := strings.CutPrefix(other.origin().Name, slug); ok {
			taken[suffix] = true
		}
	}
	suffix := ""
	for n := 2; taken[suffix]; n++ {
		suffix = "-" + strconv.Itoa(n)
	}
	o.Name = slug + suffix
	*l = append(*l, item)
}

func (l list[T]) find(name string) int {
	return slices.IndexFunc(l, func(item T) bool { return item.origin().Name == name })
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Slug makes a short name of letters, digits, "-" and "_".
func Slug(text string) string {
	slug := notInName.ReplaceAllString(text, "-")
	return cmp.Or(strings.Trim(slug[:min(len(slug), 48)], "-_"), "unnamed")
}
