package metrics

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/api"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// subscriptionShape takes a name, or the path that Terraform has as a subscription's id.
var subscriptionShape = regexp.MustCompile(`^(?:projects/([^/]+)/subscriptions/)?([a-zA-Z][\w.~+%-]{2,})$`)

type subscriptionKeys struct {
	field.Place  `doc:"The unacknowledged messages of a Pub/Sub subscription."`
	Subscription string      `key:"subscription,required" doc:"The subscription's name, or 'projects/PROJECT/subscriptions/NAME'."`
	Project      api.Project `key:"project" unset:"the resource's" doc:"The subscription's project."`
}

// SubscriptionSource returns the source "pubsub". Pub/Sub itself tells no counts, so they come from Monitoring.
func SubscriptionSource(clients *api.Clients) cloud.Source {
	source := cloud.NewSource("pubsub", readPermissions, func(k subscriptionKeys, options cloud.QueryOptions, resource *cloud.Resource) *cloud.Query {
		project, name := k.locate(resource)
		if options.Type != cloud.Gauge {
			k.At("type").Faultf("a subscription's backlog is no counter; remove the type")
		}
		checkPeriod(k.Place, options.Period)
		metric := func(metric string, kind cloud.QueryType, reduce cloud.Reducer) Query {
			options.Type, options.Reduce = kind, reduce
			return Query{
				Clients: clients, Project: project, Metric: "pubsub.googleapis.com/subscription/" + metric, Options: options,
				// A project's Monitoring can also show those of other projects.
				Filter: fmt.Sprintf("resource.labels.subscription_id = %q", name) + ownProject(project),
			}
		}
		q := cloud.Queue{
			Jobs: metric("num_undelivered_messages", cloud.Gauge, "").Open(),
			// Only a push subscription has this metric.
			InFlight: metric("num_outstanding_messages", cloud.Gauge, "").Open(), InFlightIfAny: true,
		}
		if options.WithRates {
			q.Completions = cloud.NewQuery("gcp/monitoring", acknowledged{metric("ack_message_count", cloud.DeltaPerSecond, cloud.Sum)}, nil)
		}
		return q.Query()
	})
	source.IsQueue = true
	return source
}

var projectNumber = regexp.MustCompile(`^\d+$`)

// ownProject narrows a filter to the project. The label holds its ID, so a number cannot.
func ownProject(project string) string {
	if projectNumber.MatchString(project) {
		return ""
	}
	return fmt.Sprintf(" AND resource.labels.project_id = %q", project)
}

func (k subscriptionKeys) locate(resource *cloud.Resource) (project, name string) {
	m := subscriptionShape.FindStringSubmatch(k.Subscription)
	if m == nil || len(m[2]) > 255 {
		k.At("subscription").Faultf("%.80q is not a subscription; write its name, or projects/PROJECT/subscriptions/NAME", k.Subscription)
		return "", ""
	}
	project = projectOf(k.Place, k.Project, resource)
	// Grants and teams' limits go by the key, so a path must not lead anywhere else.
	if m[1] != "" && m[1] != project && resource != nil {
		k.At("subscription").Faultf("is in project %.80q; write that as project beside it", m[1])
	}
	return project, m[2]
}

// acknowledged is a rate that has no points while it is zero.
type acknowledged struct{ Query }

func (q acknowledged) Read(ctx context.Context, now time.Time) (policy.Reading, error) {
	reading, err := q.Query.Read(ctx, now)
	if settled := now.Add(-visibleAfter).Truncate(time.Minute); err == nil && reading.Time.Before(settled) {
		return policy.Reading{Time: settled, Period: q.Period()}, nil
	}
	return reading, err
}
