// Package sqs reads the length of a queue from the queue itself. CloudWatch's
// count drops to 0 while workers are still busy, and sleeps when a queue is idle.
package sqs

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/functions/aws/internal/cloudwatch"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

var (
	hostRegion = regexp.MustCompile(`(?:^|\.)([a-z]+(?:-[a-z]+)+-\d+)\.(?:queue\.|vpce\.)?(?:amazonaws\.|api\.aws)`)
	queuePath  = regexp.MustCompile(`/\d+/[\w.-]+$`)
	sent       = cloudwatch.Counter{Namespace: "AWS/SQS", Name: "NumberOfMessagesSent", Dimension: "QueueName"}
	deleted    = cloudwatch.Counter{Namespace: "AWS/SQS", Name: "NumberOfMessagesDeleted", Dimension: "QueueName", Settled: true}
	// Delayed messages are left out, since no worker could take them yet.
	counts = []types.QueueAttributeName{
		types.QueueAttributeNameApproximateNumberOfMessages,
		types.QueueAttributeNameApproximateNumberOfMessagesNotVisible,
	}
)

type keys struct {
	field.Place `doc:"The messages waiting or in flight in an SQS queue."`
	Queue       string `key:"queue,required" doc:"The queue's URL."`
	account.Keys
}

// Source returns the sqs metric source.
func Source(pool *account.Pool) cloud.Source {
	permissions := cloud.Permissions{Read: []string{"sqs:GetQueueAttributes"}, Noun: "Queues", ARN: "sqs:REGION:ACCOUNT:{queue}"}
	source := cloud.NewSource("sqs", permissions, func(k keys, options cloud.QueryOptions, resource *cloud.Resource) *cloud.Query {
		var address, region string
		if u, err := url.Parse(k.Queue); err != nil || u.Host == "" || !queuePath.MatchString(u.Path) {
			k.At("queue").Faultf("must be the queue's URL, such as https://sqs.us-east-1.amazonaws.com/111122223333/jobs")
		} else {
			// SQS has no use for a password or a query, and errors quote the address.
			address = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
			if match := hostRegion.FindStringSubmatch(u.Host); match != nil {
				region = match[1]
			}
		}
		if options.Type == cloud.DeltaPerSecond || options.Type == cloud.DeltaPerMinute {
			k.At("type").Faultf("a queue's length is no counter; remove the type")
		}
		home := pool.Parse(k.Keys, region, resource)
		jobs := cloud.NewQuery("aws/sqs", queue{account: home, url: address, period: options.Period}, nil)
		whole := cloud.Queue{Jobs: jobs, Arrivals: sent.PerSecond(home, options.MaxAge, path.Base(address))}
		if !options.WithRates {
			jobs.Arrivals = whole.Arrivals // Only a backtest reads them.
			return jobs
		}
		whole.Completions = deleted.PerSecond(home, options.MaxAge, path.Base(address))
		return whole.Query()
	})
	source.IsQueue = true
	return source
}

type queue struct {
	account *account.Account
	url     string
	period  time.Duration
}

func (q queue) Period() time.Duration { return q.period }

func (q queue) Read(ctx context.Context, now time.Time) (policy.Reading, error) {
	client := account.Client(ctx, q.account, sqs.NewFromConfig)
	out, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &q.url, AttributeNames: counts})
	if err != nil {
		return policy.Reading{}, fmt.Errorf("queue %s: %w", q.url, account.Classify(err))
	}
	reading := policy.Reading{Time: now}
	for _, name := range counts {
		n, err := strconv.ParseUint(out.Attributes[string(name)], 10, 64)
		if err != nil {
			return policy.Reading{}, fmt.Errorf("queue %s: SQS gave no %s", q.url, name)
		}
		if reading.Value += float64(n); name == types.QueueAttributeNameApproximateNumberOfMessagesNotVisible {
			reading.InFlight = &policy.Reading{Value: float64(n), Time: now}
		}
	}
	return reading, nil
}
