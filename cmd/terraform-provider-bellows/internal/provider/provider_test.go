package provider

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/bellows-autoscaler/bellows/internal/attribute"
	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/internal/groups"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

func TestEveryKeyFitsTheSchema(t *testing.T) {
	reply, err := providerserver.NewProtocol6(New("test"))().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range reply.Diagnostics {
		t.Errorf("%s: %s", d.Summary, d.Detail)
	}
	group := attribute.Group(builtin.Providers()...)
	for _, a := range slices.Concat(ownAttributes, statusAttributes) {
		if group.Find(a.Name) != nil {
			t.Errorf("the key %s would hide the resource's own attribute", a.Name)
		}
	}
}

func TestEveryFieldOfAMemberIsAnAttribute(t *testing.T) {
	kinds := map[reflect.Kind]string{reflect.Bool: "boolean", reflect.Pointer: "integer", reflect.Slice: "list", reflect.String: "text", reflect.Struct: "text"}
	member := attribute.Attribute{Attributes: memberAttributes}
	for f := range reflect.TypeFor[members.View]().Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if a := member.Find(name); a == nil || string(a.Kind) != kinds[f.Type.Kind()] {
			t.Errorf("memberAttributes lacks %s, or has it with another type than %s", name, f.Type)
		}
	}
}

// A script is a deployment whose one group follows the minutes since the test began.
type script struct {
	groups.Service
	began time.Time
	at    func(minute int) (groups.Group, error)
}

func (s script) Get(context.Context, string) (groups.Group, error) {
	return s.at(int(time.Since(s.began).Minutes()))
}

var errRefused = &net.OpError{Op: "dial", Err: errors.New("connection refused")}

func TestAnApplyWaitsWhileThereIsProgress(t *testing.T) {
	left := func(n int) (groups.Group, error) {
		return groups.Group{Progress: core.Progress{Left: n, Done: n == 0, Waiting: "No valid host"}}, nil
	}
	rolling := func(roll members.Roll, n int) (groups.Group, error) {
		g, err := left(n)
		g.Status.Roll, g.Status.Evaluated, g.Progress.Stuck = &roll, time.Now(), roll.Failure != ""
		return g, err
	}
	for _, c := range []struct {
		name    string
		at      func(minute int) (groups.Group, error)
		minutes int
		want    string
	}{
		{"slow progress", func(m int) (groups.Group, error) { return left(5 - m/9) }, 45, "<nil>"},
		{"progress that stops", func(m int) (groups.Group, error) { return left(max(5-m, 2)) }, 13, "no progress for 10m0s: No valid host"},
		{"servers that fail and are tried again", func(m int) (groups.Group, error) { return left(3 - m%2) }, 11, "no progress for 10m0s: No valid host"},
		{"a name that the cloud does not know", func(m int) (groups.Group, error) {
			return groups.Group{Progress: core.Progress{Stuck: m > 0, Waiting: "no such service"}}, nil
		}, 3, "it cannot go on: no such service"},
		{"a server that is away for a while", func(m int) (groups.Group, error) {
			if m >= 1 && m < 8 {
				return groups.Group{}, errRefused
			}
			return left(1 - m/8)
		}, 8, "<nil>"},
		{"a canary of half an hour", func(m int) (groups.Group, error) {
			return rolling(members.Roll{State: members.RollCanary, Updated: 1}, 1-m/30)
		}, 30, "<nil>"},
		{"a canary that never serves", func(int) (groups.Group, error) { return rolling(members.Roll{State: members.RollCanary}, 1) }, 10, "no progress for 10m0s: No valid host"},
		{"a roll that failed", func(int) (groups.Group, error) {
			return rolling(members.Roll{State: members.RolledBack, Failure: "ERROR"}, 1)
		}, 0, "its roll has failed: No valid host"},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			first, _ := c.at(0)
			d := &deployment{label: "shop", service: script{began: began, at: c.at}}
			_, err := d.await(t.Context(), first, record{}, defaultProgressTimeout)
			if minutes := int(time.Since(began).Minutes()); fmt.Sprint(err) != c.want || minutes != c.minutes {
				t.Errorf("%s: got %v after %d minutes, want %s after %d", c.name, err, minutes, c.want, c.minutes)
			}
		})
	}
}

func TestAWriteIsRepeatedOnlyIfItsErrorMayPass(t *testing.T) {
	for _, c := range []struct {
		store string
		err   error
		want  time.Duration
	}{
		{"", errRefused, defaultProgressTimeout},
		{"", groups.ErrInFile, publishLag},
		{"", groups.ErrForbidden, 0},
		{"", groups.ErrTaken, 0},
		{"", groups.ErrInvalid, 0},
		{"dynamodb://bellows", groups.ErrForbidden, publishLag},
		{"dynamodb://bellows", errRefused, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, d := time.Now(), &deployment{label: "shop", store: c.store, service: script{}}
			_, err := d.retryWrite(t.Context(), defaultProgressTimeout, func(groups.Service) (groups.Result, error) { return groups.Result{}, c.err })
			if took := time.Since(began); !errors.Is(err, c.err) || took != c.want {
				t.Errorf("%v on %q: got %v after %s, want it after %s", c.err, c.store, err, took, c.want)
			}
		})
	}
}
