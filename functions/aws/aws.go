// Package aws is Bellows for Amazon Web Services: the decoder of CloudWatch
// alarms, the resource kinds and metric sources, the DynamoDB store, and the
// Lambda's handler.
package aws

import (
	"errors"
	"net/http"
	"regexp"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/autoscaling"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/cloudwatch"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/dynamodb"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/ecs"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/emr"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/payload"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/spotfleet"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/sqs"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/event"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// An Option adjusts a provider or a store.
type Option func(*account.Pool)

// WithConfig uses the given configuration alone. Without it, the SDK's usual one
// is loaded at first use.
func WithConfig(config sdk.Config) Option { return func(p *account.Pool) { p.Base = &config } }

func newPool(options []Option) *account.Pool {
	pool := &account.Pool{}
	for _, option := range options {
		option(pool)
	}
	return pool
}

// NewProvider returns the aws/ kinds, and the cloudwatch and sqs sources.
func NewProvider(options ...Option) cloud.Provider { return provider{newPool(options)} }

type provider struct{ pool *account.Pool }

func (p provider) Catalog(*field.Map) cloud.Catalog {
	return cloud.Catalog{
		Kinds: []cloud.Kind{
			ecs.Kind(p.pool),
			spotfleet.Kind(p.pool),
			emr.GroupKind(p.pool),
			emr.FleetKind(p.pool),
			autoscaling.Kind(p.pool),
		},
		AlarmPermissions: cloudwatch.AlarmPermissions,
		Finish:           account.CheckDuplicates,
		Sources:          []cloud.Source{cloudwatch.Source(p.pool), sqs.Source(p.pool)},
	}
}

var tableAddress = regexp.MustCompile(`^dynamodb://([\w.-]{3,})/?$`)

// OpenStore returns the store at an address of the form dynamodb://TABLE. It makes no call.
func OpenStore(address string, options ...Option) (store.Store, error) {
	m := tableAddress.FindStringSubmatch(address)
	if m == nil {
		// The address is not shown, because another store's may hold a password.
		return nil, errors.New("the store must be dynamodb://TABLE, with a name of three or more letters, digits, dots, hyphens and underscores")
	}
	return dynamodb.New(newPool(options).Account("", ""), m[1]), nil
}

// Decode is the event.Decoder of a Lambda's payloads: a CloudWatch alarm by its own
// action, EventBridge or SNS, a scheduled tick, a structured Bellows event, and
// SNS or SQS around any of them.
func Decode(_ http.Header, body []byte) (event.Payload, error) {
	delivery, err := payload.Read(body)
	if err != nil {
		return event.Payload{}, err
	}
	return delivery.Merge()
}
