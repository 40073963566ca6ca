// Package discovery is what the clouds' discoverers share: the filter, the form of what they
// find, and retries under rate limits. No function links it.
package discovery

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/retry"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// A Filter picks resources. The zero value picks all.
type Filter struct {
	// Names are patterns as for path.Match, of which one must match.
	Names []string
	// Tags must all be there. An empty value stands for any.
	Tags map[string]string
}

// MatchesName reports whether any of a resource's names is wanted.
func (f Filter) MatchesName(names ...string) bool {
	return len(f.Names) == 0 || slices.ContainsFunc(f.Names, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match(pattern, name) // The flag has refused a bad pattern.
			return matched
		})
	})
}

// Matches reports whether a resource with these tags and names is wanted.
func (f Filter) Matches(tags map[string]string, names ...string) bool {
	for key, wanted := range f.Tags {
		if value, has := tags[key]; !has || wanted != "" && wanted != value {
			return false
		}
	}
	return f.MatchesName(names...)
}

// Found is the result of a search. An address is a few words that tell a person which thing is meant.
type Found struct {
	// Scalers are the cloud's own autoscalers, as Terraform would describe them.
	Scalers []Resource
	// Unscaled are the resources for which no autoscaler was found.
	Unscaled []Unscaled
	// Stacks are those of Heat that have a scaling group.
	Stacks []Stack
	// Skipped says what was left out and why, each starting with an address.
	Skipped []string
}

// Skipf records that something was left out.
func (f *Found) Skipf(address, format string, args ...any) {
	f.Skipped = append(f.Skipped, address+": skipped: "+fmt.Sprintf(format, args...))
}

// Failed reports whether a call failed, and if so records what that costs and, for a refusal, the permission that the call needs.
func (f *Found) Failed(what, permission string, err error) bool {
	if cloud.ClassOf(err) == cloud.Refused {
		f.Skipf(what, "could not be read, which needs %s: %v", permission, err)
	} else if err != nil {
		f.Skipf(what, "could not be read: %v", err)
	}
	return err != nil
}

// A Resource has one of Terraform's resource types, and that type's attributes.
type Resource struct {
	Type    string     `json:"type"`
	Address string     `json:"address"`
	Name    string     `json:"name"`
	Values  Attributes `json:"values"`
}

// An Unscaled is a resource that Bellows can resize.
type Unscaled struct {
	Address, Name string
	// Keys are those of a group's resource, with its kind.
	Keys map[string]string
	Size int
	// Min and Max are the resource's own bounds. Max is zero if it has none.
	Min, Max int
}

// A Stack is what Heat keeps of one.
type Stack struct {
	Name                  string
	Template, Environment []byte
	// Files are by the names that the templates use.
	Files map[string]string
}

// pauses outlast a quota that is counted by the minute.
var pauses = []time.Duration{time.Second, 4 * time.Second, 16 * time.Second, time.Minute}

// RetryThrottled repeats a read while the cloud throttles it, once after each of the pauses.
func RetryThrottled[T any](ctx context.Context, read func() (T, error)) (result T, err error) {
	err = retry.Do(ctx, pauses, func() (bool, error) {
		result, err = read()
		return cloud.IsThrottle(err), err
	})
	return result, err
}
