// Package metrics reads time series from Cloud Monitoring.
package metrics

import (
	"regexp"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/api"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

var (
	metricShape  = regexp.MustCompile(`^[^\s"\\]+/[^\s"\\]+$`)
	quotedText   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	typeSelector = regexp.MustCompile(`\bmetric\.type\b`)
)

var readPermissions = cloud.Permissions{Read: []string{"monitoring.timeSeries.list"}}

type keys struct {
	field.Place `doc:"A Cloud Monitoring metric."`
	Name        string         `key:"name,required" doc:"The metric type."`
	Filter      field.Verbatim `key:"filter" doc:"Further terms of a Monitoring filter, without 'metric.type'."`
	Project     api.Project    `key:"project" unset:"the resource's" doc:"The project to ask."`
	Statistic   string         `key:"statistic" choices:"mean,p5,p50,p95,p99" doc:"For a distribution, such as a latency: what to take of the samples of all series. It takes the place of 'type' and 'reduce'."`
}

// Source returns the metric source "monitoring".
func Source(clients *api.Clients) cloud.Source {
	return cloud.NewSource("monitoring", readPermissions, func(k keys, options cloud.QueryOptions, resource *cloud.Resource) *cloud.Query {
		k.check(options)
		q := Query{
			Clients: clients, Project: projectOf(k.Place, k.Project, resource), Metric: k.Name, Filter: strings.TrimSpace(string(k.Filter)),
			Options: options, Statistic: k.Statistic,
		}
		return q.Open()
	})
}

// projectOf returns the project that a query names, or else its resource's.
func projectOf(k field.Place, named api.Project, resource *cloud.Resource) string {
	if k.Has("project") || resource == nil {
		return string(named)
	}
	project, ok := cloud.HomeOf[api.Project](resource)
	if !ok {
		k.At("project").Faultf("is required, since the resource is not in a Google Cloud project; add it")
	}
	return string(project)
}

func (k keys) check(options cloud.QueryOptions) {
	if !metricShape.MatchString(k.Name) {
		k.At("name").Faultf("%.80q is not a metric type; write one such as custom.googleapis.com/queue/depth", k.Name)
	}
	switch bare := quotedText.ReplaceAllString(string(k.Filter), ""); {
	case strings.Contains(bare, `"`):
		k.At("filter").Faultf("has a quotation mark that is never closed")
	case typeSelector.MatchString(bare):
		k.At("filter").Faultf("must not select metric.type; name does")
	}
	if k.Statistic != "" && options.Reduce != "" {
		k.At("reduce").Faultf("cannot stand beside statistic, which is taken over the samples of all series; remove it")
	}
	if k.Statistic != "" && options.Type != cloud.Gauge {
		k.At("type").Faultf("cannot stand beside statistic, which is a level and not a rate; remove it")
	}
	checkPeriod(k.Place, options.Period)
}

func checkPeriod(k field.Place, period time.Duration) {
	if period < time.Minute || period%time.Second != 0 {
		k.At("period").Faultf("Monitoring needs a period of at least 1m, in whole seconds")
	}
}

// CPU returns the mean CPU use, in percent, of the VMs that filter selects.
func CPU(clients *api.Clients, project string, options cloud.QueryOptions, filter string) Query {
	options.Type, options.Reduce, options.Period = cloud.Gauge, cloud.Mean, max(options.Period, time.Minute)
	return Query{
		Clients: clients, Project: project, Options: options, Percent: true,
		Metric: "compute.googleapis.com/instance/cpu/utilization",
		Filter: `resource.type = "gce_instance" AND ` + filter,
	}
}
