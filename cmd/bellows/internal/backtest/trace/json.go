package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/internal/jsonerr"
)

var (
	jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[\[{\]])`)

	errUnknownJSON = errors.New("this JSON is not the output of CloudWatch's get-metric-data or get-metric-statistics, of Prometheus's query_range, or of Gnocchi's measures")
)

// A scalar is a time or a number, which each API writes either as a JSON number or as a string.
type scalar = json.RawMessage

func unquote(s scalar) (text string) {
	if !bytes.HasPrefix(s, []byte(`"`)) || json.Unmarshal(s, &text) != nil {
		return string(s)
	}
	return text
}

// A reply has the keys of every JSON object that is read.
type reply struct {
	// CloudWatch's get-metric-data.
	MetricDataResults []struct {
		ID, Label, StatusCode string
		Timestamps, Values    []scalar
	}
	NextToken string
	// CloudWatch's get-metric-statistics.
	Datapoints []map[string]scalar
	// Prometheus's query_range.
	Error string
	Data  struct {
		ResultType string
		Result     []item
	}
	// Gnocchi's aggregates.
	Measures struct{ Aggregated [][3]scalar }
}

// An item is one of Prometheus's series, or a measure as Gnocchi's client prints it.
type item struct {
	Metric map[string]string
	Values [][2]scalar

	Name                          string
	Timestamp, Granularity, Value scalar
}

// A collector gathers samples into series by their labels.
type collector struct {
	Options
	all     []series
	index   map[string]int
	skipped int
	err     error
}

// jsonSeries reads what a monitoring system's API or client printed, and counts the points that have no load.
func jsonSeries(text []byte, o Options) (all []series, skipped int, err error) {
	c := &collector{Options: o, index: map[string]int{}}
	c.Zone = cmp.Or(c.Zone, time.UTC)
	switch start := jsonStart.FindSubmatch(text)[1]; {
	case start[0] == '{':
		var r reply
		if err = jsonerr.Unmarshal(text, &r); err == nil {
			err = c.reply(r)
		}
	case start[len(start)-1] == '[':
		var measures [][3]scalar
		err = jsonerr.Unmarshal(text, &measures)
		c.measures(measures)
	default:
		var items []item
		if err = jsonerr.Unmarshal(text, &items); err == nil {
			err = c.items(items)
		}
	}
	return c.all, c.skipped, cmp.Or(err, c.err)
}

func (c *collector) add(metric, label string, at, granularity, load scalar) {
	if isMissing(unquote(load)) {
		c.skipped++
		return
	}
	s := sample{at: c.timeOf(parseTime(unquote(at), c.Zone, false), "")}
	s.granularity, _ = parseNumber(unquote(granularity))
	x, err := strconv.ParseFloat(unquote(load), 64)
	switch s.load = math.Abs(x); {
	case c.err != nil:
	case s.at.IsZero():
		c.err = fmt.Errorf("%s is not a date or a Unix time", quote(unquote(at)))
	case err != nil || x < 0 || math.IsNaN(x) || math.IsInf(x, 0):
		c.err = fmt.Errorf("the value at %s is %s, which no load can be", s.at.Format(time.RFC3339), quote(unquote(load)))
	}
	if _, ok := c.index[label]; !ok {
		c.index[label], c.all = len(c.all), append(c.all, series{metric: metric, label: label})
	}
	own := &c.all[c.index[label]]
	own.samples = append(own.samples, s)
}

func (c *collector) reply(r reply) error {
	switch {
	case r.MetricDataResults != nil:
		return c.metricData(r)
	case r.Datapoints != nil:
		return c.statistics(r.Datapoints)
	case r.Error != "":
		return fmt.Errorf("the query failed: %s", quote(r.Error))
	case r.Data.ResultType == "matrix":
		return c.items(r.Data.Result)
	case r.Data.ResultType != "":
		return errors.New("this is the answer for one instant; ask Prometheus's query_range")
	case r.Measures.Aggregated == nil:
		return errUnknownJSON
	}
	c.measures(r.Measures.Aggregated)
	return nil
}

func (c *collector) measures(measures [][3]scalar) {
	for _, m := range measures {
		c.add("", "measures", m[0], m[1], m[2])
	}
}

func (c *collector) items(items []item) error {
	for _, it := range items {
		if it.Timestamp != nil && it.Value != nil {
			c.add("", cmp.Or(it.Name, "measures"), it.Timestamp, it.Granularity, it.Value)
		} else if it.Values == nil {
			return errUnknownJSON
		}
		label := strings.TrimPrefix(fmt.Sprint(it.Metric), "map")
		for _, point := range it.Values {
			c.add(it.Metric["__name__"], label, point[0], nil, point[1])
		}
	}
	return nil
}

// metricData reads the results that --column names by their id or label, or else all. A result may come in several pages.
func (c *collector) metricData(r reply) error {
	if r.NextToken != "" {
		return errors.New("this is only one page of CloudWatch's answer; ask again without --max-items or --no-paginate")
	}
	var others []string
	for _, result := range r.MetricDataResults {
		switch {
		case c.Column != "" && !strings.EqualFold(c.Column, result.ID) && !strings.EqualFold(c.Column, result.Label):
			others = append(others, result.ID)
			continue
		case result.StatusCode == "InternalError" || result.StatusCode == "Forbidden":
			return fmt.Errorf("CloudWatch's answer for %s is %s", quote(result.ID), result.StatusCode)
		case len(result.Timestamps) != len(result.Values):
			return fmt.Errorf("%s has %d times and %d values", quote(result.ID), len(result.Timestamps), len(result.Values))
		}
		label := result.ID + " " + result.Label
		for i, at := range result.Timestamps {
			c.add("", label, at, nil, result.Values[i])
		}
	}
	if len(others) > 0 && len(others) == len(r.MetricDataResults) {
		return fmt.Errorf("--column: no result has the id or label %s; %s", quote(c.Column), field.Suggest(c.Column, others))
	}
	return nil
}

// statistics reads the statistic that --column names, or else the only one.
func (c *collector) statistics(points []map[string]scalar) error {
	for _, point := range points {
		var percentiles map[string]scalar
		if json.Unmarshal(point["ExtendedStatistics"], &percentiles) == nil {
			maps.Copy(point, percentiles)
		}
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(point)), func(key string) bool {
			return key == "Timestamp" || key == "Unit" || key == "ExtendedStatistics"
		})
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, c.Column) || c.Column == "" && len(names) == 1 })
		if i < 0 {
			return fmt.Errorf("choose the statistic that is the load with --column; %s", field.Suggest(c.Column, names))
		}
		c.add("", names[i], point["Timestamp"], nil, point[names[i]])
	}
	return nil
}
