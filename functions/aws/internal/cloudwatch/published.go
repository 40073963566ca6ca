package cloudwatch

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// A Percentage is a metric that AWS publishes once in each Step.
type Percentage struct {
	Namespace, Name string
	Step            time.Duration
	// Free marks a share that is free, which is read as the share in use.
	Free bool
}

// Average returns the query for the metric's mean. The dimensions alternate names and values.
func (p Percentage) Average(a *account.Account, options cloud.QueryOptions, dimensions ...string) *cloud.Query {
	options.Period = roundUp(options.Period, p.Step)
	q := &query{account: a, options: options, stat: stat{metricOf(p.Namespace, p.Name, dimensions...), "Average"}, complement: p.Free}
	return cloud.NewBatchedQuery(q.batch(), q, readAll)
}

// A Counter is a number of events that AWS publishes for each minute.
type Counter struct {
	Namespace, Name, Dimension string
	// Settled leaves out the minute that has only just ended, which may still be short of some events.
	Settled bool
}

// PerSecond returns the query for the events' rate, where the metric's one dimension has the given value.
func (c Counter) PerSecond(a *account.Account, maxAge time.Duration, value string) *cloud.Query {
	options := cloud.QueryOptions{Type: cloud.DeltaPerSecond, Period: time.Minute, MaxAge: maxAge}
	q := &query{account: a, options: options, stat: stat{metricOf(c.Namespace, c.Name, c.Dimension, value), "Sum"}, settled: c.Settled}
	return cloud.NewBatchedQuery(q.batch(), q, readAll)
}

// A SizeMetric is a statistic that AWS publishes each minute, and whose value is a number of units.
type SizeMetric struct{ Namespace, Name, Statistic string }

// Sizes returns a history that takes each minute from the first of the metrics that has it,
// since some of them can be turned on and off. The dimensions alternate names and values.
func Sizes(a *account.Account, metrics []SizeMetric, dimensions ...string) cloud.SizeHistory {
	return cloud.SizeHistory{Range: func(ctx context.Context, from, to time.Time) (sizes []policy.Reading, err error) {
		for _, m := range metrics {
			q := query{account: a, options: cloud.QueryOptions{Type: cloud.Gauge, Period: time.Minute}, stat: stat{metricOf(m.Namespace, m.Name, dimensions...), m.Statistic}}
			readings, err := q.Range(ctx, from, to)
			if err != nil {
				return nil, err
			}
			sizes = append(sizes, readings...)
		}
		slices.SortStableFunc(sizes, func(a, b policy.Reading) int { return a.Time.Compare(b.Time) })
		return slices.CompactFunc(sizes, func(a, b policy.Reading) bool { return a.Time.Equal(b.Time) }), nil
	}}
}

func metricOf(namespace, name string, dimensions ...string) types.Metric {
	metric := types.Metric{Namespace: &namespace, MetricName: &name}
	for i := 0; i < len(dimensions); i += 2 {
		metric.Dimensions = append(metric.Dimensions, types.Dimension{Name: &dimensions[i], Value: &dimensions[i+1]})
	}
	return metric
}
