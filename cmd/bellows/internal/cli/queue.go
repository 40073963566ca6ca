package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/field"
)

const defaultTuneLate = 0.01

// A queueBacktest is the part of simulate and tune that has a queue.
type queueBacktest struct {
	backtest.QueueSetup
	cmd *cobra.Command
	// flags are those that mean nothing without a queue.
	flags *pflag.FlagSet
}

func queueFlags(cmd *cobra.Command, base *backtest.Setup) *queueBacktest {
	q := &queueBacktest{backtest.QueueSetup{Base: base}, cmd, pflag.NewFlagSet("queue", pflag.ContinueOnError)}
	flags := q.flags
	flags.SortFlags = false
	flags.Var(into(&q.Model.JobTimes.Mean, parseJobTime), "job-time", "with a queue: the mean `duration` of a job (default: the rule's job_time)")
	flags.StringVar(&q.JobTimesFile, "job-times", "", "with a queue: a `file` of measured job times, one on each line")
	flags.Var(lengthFlag(&q.Model.Per), "arrivals-per", "with a queue: the `duration` in which the trace counts arrivals (default 1m)")
	flags.Var(into(&q.Model.Concurrency, parseConcurrency), "concurrency", "with a queue: the `number` of jobs that a unit runs at once (default: the rule's, or 1)")
	flags.BoolVar(&q.Model.Protected, "protected", false, "with a queue: a unit finishes its jobs before it is removed")
	flags.Var(lengthFlag(&q.Model.Tick), "tick", "with a queue: the `duration` between decisions (default 1m)")
	flags.Var(lengthFlag(&q.Model.MaxWait), "max-wait", "with a queue: the `duration` after which a waiting job is late (default: the rule's max_wait)")
	flags.Var(intoOptional(&q.Limits.Late, parseShare), "max-late", "limit the `share` of the jobs that are late, such as 1%")
	flags.Var(intoOptional(&q.Limits.P95, field.ParseDuration), "max-p95-wait", "limit the `duration` within which 95% of the jobs start")
	flags.Var(intoOptional(&q.Limits.Worst, field.ParseDuration), "max-worst-wait", "limit the `duration` of the longest wait")
	flags.Var(intoOptional(&q.Limits.CutOff, parseAmount), "max-cut-off", "limit the `number` of jobs that a smaller size cuts off")
	cmd.Flags().AddFlagSet(flags)
	return q
}

func parseJobTime(text string) (float64, error) {
	d, err := field.ParseDuration(text)
	if err == nil && d < time.Millisecond {
		err = errors.New("it must be at least 1ms")
	}
	return d.Seconds(), err
}

func parseConcurrency(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number above zero")
	}
	return n, nil
}

// chosen reports whether the backtest has a queue, and refuses any flag that would then be ignored.
func (q *queueBacktest) chosen(policies []backtest.Policy) (_ bool, err error) {
	given := q.cmd.Flags().Changed
	if !q.Applies(policies) {
		q.flags.VisitAll(func(f *pflag.Flag) {
			if f.Changed {
				err = usagef("--%s is for a backtest with a queue; give --job-time or --job-times too", f.Name)
			}
		})
		return false, err
	}
	for _, name := range []string{"capacity", "ceiling", "alarm", "max-unserved", "max-overloaded"} {
		if given(name) {
			return true, usagef("--%s is not for a backtest with a queue, which has --concurrency and --max-late", name)
		}
	}
	switch {
	case given("job-time") && given("job-times"):
		err = usagef("give --job-time or --job-times, not both")
	case given("arrivals-per") && !given("trace"):
		err = usagef("--arrivals-per is for --trace; a rule's own arrivals need none")
	}
	return true, err
}

func (q *queueBacktest) tune(p backtest.Policy, holdout float64) error {
	if l := &q.Limits; l.Late == nil && l.P95 == nil && l.Worst == nil {
		l.Late = new(defaultTuneLate)
		q.cmd.PrintErrln("No limit on waits was given, so it is --max-late 1%.")
	}
	t, err := q.Tune(q.cmd.Context(), p, holdout, view.Progress("Searching"))
	if err != nil {
		return err
	}
	err = write(q.cmd, t, func(w io.Writer) error {
		if err := t.PrintFigures(q.cmd.ErrOrStderr()); err != nil {
			return err
		}
		q.cmd.PrintErrln()
		_, err := fmt.Fprint(w, t.Heading, "\n", t.YAML)
		return err
	})
	printNotes(q.cmd, "warning: ", t.Checked.Tuned.Warnings...)
	printNotes(q.cmd, "the settings fail their check: on the later part they leave ", t.Checked.Tuned.Exceeded...)
	return cmp.Or(err, reportedIf(len(t.Checked.Tuned.Exceeded) > 0))
}
