package cloudwatch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
)

// A point is stamped, as CloudWatch stamps it, with the start of its period.
type point struct {
	start time.Time
	value float64
}

// A series holds its points oldest first.
type series struct {
	label  string
	points []point
	// fault is set unless CloudWatch called the series complete.
	fault error
	// page is the number of the last page that added to the series.
	page int
}

var insightsQuery = regexp.MustCompile(`^\s*(?i:SELECT)\s`)

func isInsights(q types.MetricDataQuery) bool {
	return insightsQuery.MatchString(aws.ToString(q.Expression))
}

// fetch returns every series of every request, by the request's id.
func fetch(ctx context.Context, a *account.Account, requests []types.MetricDataQuery, start, end time.Time) (map[string][]*series, error) {
	client := account.Client(ctx, a, cloudwatch.NewFromConfig)
	pace := func(o *cloudwatch.Options) {
		if slices.ContainsFunc(requests, isInsights) {
			o.APIOptions = append(o.APIOptions, a.Pace(account.Insights))
		}
	}
	answers := map[string][]*series{}
	in := cloudwatch.GetMetricDataInput{MetricDataQueries: requests, StartTime: &start, EndTime: &end}
	for page := 0; page == 0 || aws.ToString(in.NextToken) != ""; page++ {
		out, err := client.GetMetricData(ctx, &in, pace)
		if err != nil {
			return nil, account.Classify(err)
		}
		if len(out.Messages) > 0 {
			return nil, errors.New("CloudWatch answered in part" + describe(out.Messages))
		}
		for _, result := range out.MetricDataResults {
			id, label := aws.ToString(result.Id), aws.ToString(result.Label)
			// A series goes on from an earlier page. Two on one page may share a label.
			i := slices.IndexFunc(answers[id], func(s *series) bool { return s.label == label && s.page < page })
			if i < 0 {
				i, answers[id] = len(answers[id]), append(answers[id], &series{label: label})
			}
			answers[id][i].add(result, page)
		}
		in.NextToken = out.NextToken
	}
	for _, all := range answers {
		for _, s := range all {
			slices.SortFunc(s.points, func(a, b point) int { return a.start.Compare(b.start) })
		}
	}
	return answers, nil
}

func (s *series) add(result types.MetricDataResult, page int) {
	s.page, s.fault = page, nil
	if result.StatusCode != types.StatusCodeComplete || len(result.Timestamps) != len(result.Values) {
		s.fault = fmt.Errorf("CloudWatch's answer has status %s%s", result.StatusCode, describe(result.Messages))
	}
	for i := range min(len(result.Timestamps), len(result.Values)) {
		s.points = append(s.points, point{result.Timestamps[i].UTC(), result.Values[i]})
	}
}

func describe(messages []types.MessageData) string {
	var text strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&text, "; %s: %s", aws.ToString(m.Code), aws.ToString(m.Value))
	}
	return text.String()
}
