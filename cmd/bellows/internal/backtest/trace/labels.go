package trace

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

var labelHeading = regexp.MustCompile(`(?i)(^|[ _.])(instance|host|hostname|node|pod|container|task|server|series|metric|name|label|shard|partition|zone|region|queue|service|job|resource)([ _]?(id|name))?$`)

// maxLabels is the number of columns, from the left, in which labels are sought.
const maxLabels = 64

// series splits a table's samples, one for each row, by the columns that label them.
func (t *table) series(samples []sample, load int) []series {
	slices.SortFunc(samples, byTime)
	parts, labels := [][]sample{samples}, []int(nil)
	// The heading is the surest sign, so those columns go first.
	for _, byHeading := range []bool{true, false} {
		for column := range min(max(len(t.header().cells), len(t.rows[0].cells)), maxLabels) {
			text := t.rows[0].cell(column).text
			if slices.Contains([]int{t.date, t.clock, t.granularity, load}, column) ||
				byHeading != labelHeading.MatchString(t.header().cell(column).text) || !byHeading && (isQuantity(text) || isDate(text) || isClock(text)) {
				continue
			}
			finer, changes := splitBy(column, parts)
			// A number under a heading such as "queue" may be a measurement.
			if byHeading && !isQuantity(text) || 5*changes >= len(samples) && isSteady(finer) {
				parts, labels = finer, append(labels, column)
			}
		}
	}
	all := make([]series, len(parts))
	for i, part := range parts {
		var names []string
		for _, column := range labels {
			names = append(names, part[0].cell(column).text)
		}
		all[i] = series{metric: t.header().cell(load).text, label: strings.Join(names, " "), samples: part}
	}
	return all
}

// splitBy splits each list of samples by a column's text, and counts how often that changes from one sample to the next.
func splitBy(column int, parts [][]sample) (finer [][]sample, changes int) {
	for _, part := range parts {
		index := map[string]int{}
		for n, s := range part {
			text := s.cell(column).text
			if _, ok := index[text]; !ok {
				index[text], finer = len(finer), append(finer, nil)
			}
			finer[index[text]] = append(finer[index[text]], s)
			if n > 0 && text != part[n-1].cell(column).text {
				changes++
			}
		}
	}
	return finer, changes
}

// isSteady reports whether each list is sampled at a pace of its own, as a series is and a status or a remark is not.
func isSteady(parts [][]sample) bool {
	var steady, all int
	for _, part := range parts {
		usual := usualStep(part)
		for _, step := range stepsBetween(part) {
			if usual <= time.Hour && (step-usual).Abs() <= usual/4 {
				steady++
			}
		}
		all += max(1, len(part)-1)
	}
	return 100*steady >= 85*all
}
