// Package cloudwatch reads metrics and the states of alarms.
package cloudwatch

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// maxQueries is the most that one GetMetricData call takes.
const maxQueries = 500

// A query is one metric, or one expression over several.
type query struct {
	account *account.Account
	options cloud.QueryOptions

	// Either stat is set, or expression is, with its inputs by id.
	stat       stat
	expression string
	inputs     []input

	// complement turns a percentage that is free into the one that is used.
	complement bool
	// settled leaves out the period that has only just ended.
	settled bool
}

// A stat is one statistic of one metric.
type stat struct {
	metric    types.Metric
	statistic string
}

type input struct {
	id string
	stat
}

func (s stat) at(period time.Duration) *types.MetricStat {
	return &types.MetricStat{Metric: &s.metric, Stat: &s.statistic, Period: seconds(period)}
}

// additive reports whether the statistic grows with the length of its period.
func (s stat) additive() bool { return s.statistic == "Sum" || s.statistic == "SampleCount" }

func seconds(d time.Duration) *int32 { return new(int32(d / time.Second)) }

func roundUp(d, step time.Duration) time.Duration { return max(step, (d + step - 1).Truncate(step)) }

// Period implements cloud.History.
func (q *query) Period() time.Duration { return q.options.Period }

// batch groups queries by period. A call has one start, from which
// CloudWatch counts every period, so only equal periods share one.
func (q *query) batch() cloud.Batch {
	if q.expression != "" {
		// An expression can see every other query in its call, and a bad one fails them all.
		return q.account.Batch("cloudwatch", "expression", 1)
	}
	return q.account.Batch("cloudwatch", q.options.Period.String(), maxQueries)
}

func readAll(ctx context.Context, queries []*query, now time.Time) []cloud.Result[policy.Reading] {
	period := queries[0].options.Period
	var requests []types.MetricDataQuery
	var maxAge time.Duration
	for i, q := range queries {
		requests = append(requests, q.request(resultID(i), period)...)
		maxAge = max(maxAge, q.options.MaxAge)
	}
	// One period reaches back to the oldest usable reading's start, and another to the point before it.
	end := lastEnd(now, period)
	answers, err := fetch(ctx, queries[0].account, requests, end.Add(-roundUp(maxAge, period)-2*period), end)
	if err != nil {
		return cloud.FailAll[policy.Reading](len(queries), err)
	}
	results := make([]cloud.Result[policy.Reading], len(queries))
	for i, q := range queries {
		results[i].Value, results[i].Err = q.newest(answers[resultID(i)], end)
	}
	return results
}

// resultID has two underscores, which no id of a user's may.
func resultID(i int) string { return fmt.Sprintf("result__%d", i) }

// lastEnd leaves out the period under way. CloudWatch starts a long period at any whole minute.
func lastEnd(now time.Time, period time.Duration) time.Time {
	return now.Truncate(min(period, time.Minute))
}

func (q *query) request(id string, period time.Duration) []types.MetricDataQuery {
	if q.expression == "" {
		return []types.MetricDataQuery{{Id: &id, MetricStat: q.stat.at(period), ReturnData: new(true)}}
	}
	var requests []types.MetricDataQuery
	for _, in := range q.inputs {
		requests = append(requests, types.MetricDataQuery{Id: &in.id, MetricStat: in.at(period), ReturnData: new(false)})
	}
	return append(requests, types.MetricDataQuery{Id: &id, Expression: &q.expression, Period: seconds(period), ReturnData: new(true)})
}

const day = 24 * time.Hour

// retention is how long CloudWatch keeps each resolution, coarsest first. The
// ages are a little short, because a request that starts too early gets nothing.
var retention = []struct{ step, age time.Duration }{
	{time.Hour, 455 * day},
	{5 * time.Minute, 63*day - time.Hour},
	{time.Minute, 15*day - time.Hour},
	{time.Second, 3*time.Hour - 10*time.Minute},
}

// Range implements cloud.History.
func (q *query) Range(ctx context.Context, from, to time.Time) ([]policy.Reading, error) {
	now := time.Now()
	var readings []policy.Reading
	var done time.Time // The end of the last stretch.
	for i, kept := range retention {
		period := roundUp(q.options.Period, kept.step)
		first := from.Add(period - 1).Truncate(period)
		if !done.IsZero() {
			first = done.Add(period)
		}
		if oldest := now.Add(-kept.age).Truncate(period).Add(3 * period); done.IsZero() && first.Before(oldest) {
			first = oldest
		}
		last := to
		if i+1 < len(retention) && period != q.options.Period {
			if handover := now.Add(-retention[i+1].age).Add(3 * period); handover.Before(last) {
				last = handover
			}
		}
		if last.After(now) {
			last = now
		}
		// What a longer period does to an expression's value cannot be known, so it is never given one.
		if last.Before(first) || q.expression != "" && period != q.options.Period {
			continue
		}
		done = first.Add(last.Sub(first).Truncate(period))
		answers, err := fetch(ctx, q.account, q.request(resultID(0), period), first.Add(-2*period), done)
		if err != nil {
			return nil, err
		}
		stretch, err := q.readings(answers[resultID(0)], period)
		if err != nil {
			return nil, err
		}
		for _, r := range stretch {
			if !r.Time.Before(first) && !r.Time.After(done) {
				readings = append(readings, r.Reading)
			}
		}
	}
	return readings, nil
}
