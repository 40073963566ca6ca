package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/simulate"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/tune"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/report"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// backtestFlags adds the flags that simulate and tune share.
func backtestFlags(cmd *cobra.Command) *backtest.Setup {
	b := &backtest.Setup{}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&b.Source.File, "trace", "", "a CSV or JSON `file` of times and loads, or - for standard input")
	flags.StringVar(&b.Source.From, "from", "", "the `time` to begin at, or a duration before now; without --trace, the load is read from the cloud's history")
	flags.StringVar(&b.Source.To, "to", "", "the `time` to end at (default: the trace's end, or now)")
	flags.StringVar(&b.Source.Format.Column, "column", "", "the load's `heading` or number, if several columns hold numbers")
	flags.StringVar(&b.Source.Format.TimeColumn, "time-column", "", "the time's `heading` or number, if several columns hold times")
	flags.Var(into(&b.Source.Format.Zone, time.LoadLocation), "timezone", "the `zone` of times that name none (default UTC)")
	flags.Var(into(&b.Source.Format.DateOrder, parseOneOf[string]("dmy", "mdy", "ymd")), "date-order", "the `order` of dates like 01/02/2026: dmy, mdy or ymd")
	flags.Var(into(&b.Source.Format.Decimal, parseOneOf[string]("point", "comma")), "decimal", "the decimal `mark` of numbers like 1,234: point or comma")
	flags.Var(into(&b.Source.Format.Reduce, parseOneOf[cloud.Reducer]("sum", "mean", "max", "min")), "reduce", "the `way` to combine several series: sum, mean, max or min")
	flags.Var(into(&b.Source.Format.Type, parseOneOf[cloud.QueryType]("gauge", "delta_per_second", "delta_per_minute")), "type", "the `type` of the trace's numbers: gauge, or for a counter delta_per_second or delta_per_minute")

	flags.StringVar(&b.Model.Rule, "rule", "", "the `name` of the rule that the trace records, or to tune, if there are several")
	flags.Var(into(&b.Model.Capacity, parsePositive), "capacity", "the `load` that one unit serves (default: the rule's per_unit)")
	modelFlags(cmd, &b.Model, &b.Ceiling)
	flags.Var(into(&b.Model.LeadIn, field.ParseDuration), "lead-in", "a `duration` at the start that is run but not scored")
	flags.Var(into(&b.Price, parsePositive), "price", "the `cost` of one unit for an hour")

	flags.Var(intoOptional(&b.Limits.Unserved, parseShare), "max-unserved", "limit the `share` of the load that is unserved, such as 1%")
	flags.Var(intoOptional(&b.Limits.Overloaded, parseShare), "max-overloaded", "limit the `share` of the minutes that are overloaded")
	flags.Var(intoOptional(&b.Limits.Resizes, parseAmount), "max-resizes", "limit the `number` of resizes a day")
	flags.Var(intoOptional(&b.Limits.UnitHours, parseAmount), "max-unit-hours", "limit the `number` of unit-hours")
	return b
}

// modelFlags adds the flags that describe the real units and alarms, which audit has too.
func modelFlags(cmd *cobra.Command, model *simulate.Options, ceiling *float64) {
	flags := cmd.Flags()
	flags.Var(into(ceiling, parseCeiling), "ceiling", "for a load rebuilt from utilisation: the `percent` above which a unit is overloaded (default 80)")
	flags.Var(intoOptional(&model.Boot, field.ParseDuration), "boot", "the `duration` until a new unit serves (default: the group's warmup)")
	flags.Var(into(&model.Delay, field.ParseDuration), "delay", "the `duration` by which metrics arrive late")
	flags.Var(&parsedFlag{store: func(text string) error {
		threshold, err := simulate.ParseThreshold(text)
		model.Thresholds = append(model.Thresholds, threshold)
		return err
	}}, "alarm", "an alarm's `threshold` on utilisation, 'NAME>80' or 'NAME<30 for 15m', or on the load, 'NAME:load>5000' (repeatable)")
}

func parseCeiling(text string) (float64, error) {
	percent, err := parseAmount(strings.TrimSuffix(text, "%"))
	if err != nil || percent < 10 || percent > 95 {
		return 0, errors.New("write a percentage from 10 to 95; above that a group is saturated, and its history cannot show overload")
	}
	return percent / 100, nil
}

// startBacktest checks the flags, and loads the group from each policy file.
func (a *app) startBacktest(cmd *cobra.Command, b *backtest.Setup, name string, files ...string) ([]backtest.Policy, error) {
	b.Source.Stdin = cmd.InOrStdin()
	if err := b.Source.Resolve(time.Now()); err != nil {
		return nil, err
	}
	var policies []backtest.Policy
	for _, file := range files {
		cfg, err := a.loadFile(file)
		if err != nil {
			return nil, err
		}
		printWarnings(cmd, cfg.Warnings)
		g := cfg.Group(name)
		if g == nil {
			return nil, fmt.Errorf("%s has no group %q; %s", file, name, field.Suggest(name, groupNames(cfg)))
		}
		policies = append(policies, backtest.Policy{File: file, Group: g})
	}
	return policies, nil
}

func (a *app) simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate GROUP",
		Short: "Backtest a group's policy on recorded load",
		Long: "Runs the group's real policy over recorded load, a minute at a time, and reports what it would have cost and lost.\n" +
			"It changes nothing, and exits 1 if a --max-… limit is exceeded.",
		Example: "  bellows simulate web --trace requests.csv --capacity 120 --report web.html\n" +
			"  bellows simulate workers --trace sent.csv --job-time 45s --protected --max-late 1%\n" +
			"  bellows simulate web --from 14d --lead-in 1d --max-unserved 1%\n" +
			"  bellows simulate web --trace requests.csv --capacity 120 --compare tuned.yaml",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: (&target{app: a}).completeGroups,
	}
	b := backtestFlags(cmd)
	q := queueFlags(cmd, b)
	other := cmd.Flags().String("compare", "", "another policy `file`, whose group of the same name is shown beside this one")
	page := cmd.Flags().String("report", "", "also write a self-contained HTML page to this `file`")
	formatFlag(cmd, "csv")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if formatOf(cmd) == "csv" && *other != "" {
			return usagef("--format csv prints one policy; run it once for each, without --compare")
		}
		if slices.ContainsFunc([]string{a.policyPath(), b.Source.File, q.JobTimesFile, *other}, func(input string) bool { return sameFile(input, *page) }) {
			return usagef("--report would overwrite %s, which is an input", *page)
		}
		files := []string{a.policyPath()}
		if *other != "" {
			files = append(files, *other)
		}
		loaded, err := a.startBacktest(cmd, b, args[0], files...)
		if err != nil {
			return err
		}
		hasQueue, err := q.chosen(loaded)
		if err != nil {
			return err
		}
		if hasQueue {
			policies, err := q.Simulate(cmd.Context(), loaded)
			if err != nil {
				return err
			}
			return printSimulation(cmd, report.OfQueue(b.Source.Name(), policies), *page)
		}
		policies, err := b.Simulate(cmd.Context(), loaded[0], loaded[1:]...)
		if err != nil {
			return err
		}
		return printSimulation(cmd, report.OfLoad(b.Source.Name(), policies), *page)
	}
	return cmd
}

func sameFile(a, b string) bool {
	one, errOne := os.Stat(a)
	other, errOther := os.Stat(b)
	return errOne == nil && errOther == nil && one.Mode().IsRegular() && os.SameFile(one, other)
}

// printSimulation also writes the page, if its path is not empty.
func printSimulation(cmd *cobra.Command, s report.Simulation, page string) error {
	if page != "" {
		if err := os.WriteFile(page, s.HTML(), 0o666); err != nil {
			return fmt.Errorf("writing the report: %w", err)
		}
	}
	writers := map[string]func(io.Writer) error{"text": s.Text, "json": s.JSON, "csv": s.CSV}
	err := writers[formatOf(cmd)](cmd.OutOrStdout())
	printNotes(cmd, "warning: ", s.Warnings...)
	printNotes(cmd, "limit exceeded: ", s.Exceeded...)
	return cmp.Or(err, reportedIf(len(s.Exceeded) > 0))
}

const (
	defaultTuneUnserved = 0.01
	defaultHoldout      = 0.3
)

func (a *app) tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune GROUP",
		Short: "Search a rule's settings for the cheapest that meet an overload limit",
		Long: "Searches on the earlier part of the trace, checks the result on the later part, and prints the policy with the new settings.\n" +
			"The limits must also hold with metrics a minute later and boots half as long again.\n" +
			"Without --max-unserved or --max-overloaded, the limit is 1% of the load unserved.",
		Example:           "  bellows tune web --trace requests.csv --capacity 120 --max-unserved 0.5% >tuned.yaml",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: (&target{app: a}).completeGroups,
	}
	b, holdout := backtestFlags(cmd), defaultHoldout
	q := queueFlags(cmd, b)
	cmd.Flags().Var(into(&holdout, parseShare), "holdout", "the `share` of the trace, at its end, that is kept for the check (default 30%)")
	formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		loaded, err := a.startBacktest(cmd, b, args[0], a.policyPath())
		if err != nil {
			return err
		}
		if hasQueue, err := q.chosen(loaded); err != nil {
			return err
		} else if hasQueue {
			return q.tune(loaded[0], holdout)
		}
		s, err := b.Prepare(cmd.Context(), loaded[0].Group)
		if err != nil {
			return err
		}
		printNotes(cmd, "warning: ", s.Notes...)
		if b.Limits.Unserved == nil && b.Limits.Overloaded == nil {
			b.Limits.Unserved = new(defaultTuneUnserved)
			cmd.PrintErrln("No overload limit was given, so it is --max-unserved 1%.")
		}
		result, err := tune.Search(cmd.Context(), tune.Request{
			Simulation: s, Rule: b.Model.Rule, Limits: b.Limits, Holdout: holdout, Progress: view.Progress("Searching"),
		})
		if err != nil {
			return err
		}
		tuning, err := b.Tuning(result, loaded[0])
		if err != nil {
			return err
		}
		return cmp.Or(printTuning(cmd, tuning), reportedIf(len(result.Exceeded) > 0))
	}
	return cmd
}

func printTuning(cmd *cobra.Command, t backtest.Tuning[simulate.Summary]) error {
	if formatOf(cmd) == "text" {
		if err := t.PrintFigures(cmd.ErrOrStderr()); err != nil {
			return err
		}
	}
	cmd.PrintErrln()
	printNotes(cmd, "no settings fit both parts; on the later one, these leave ", t.Checked.Tuned.Exceeded...)
	printNotes(cmd, "warning: ", t.Warnings...)
	return write(cmd, t, func(w io.Writer) error {
		_, err := fmt.Fprint(w, t.Heading, "\n", t.YAML)
		return err
	})
}
