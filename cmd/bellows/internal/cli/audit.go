package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/audit"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/report"
	"github.com/bellows-autoscaler/bellows/internal/bom"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/config"
)

// longestAudit bounds the memory of each group. No cloud keeps fine history for longer.
const longestAudit = 92 * 24 * time.Hour

type auditFlags struct {
	request   audit.Request
	period    backtest.Source
	discovery scope
	// prices are by group, and the price under "" is that of the others.
	prices           map[string]float64
	page, policyFile string
}

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [GROUP...]",
		Short: "Say what Bellows would have saved, from the cloud's own history",
		Long: "Rebuilds each group's load from its utilisation and its recorded sizes. It sets what really ran beside the policy,\n" +
			"and beside the cheapest settings that have no more overload. It only reads, and exits 1 if a group's history could not be read.",
		Example: "  bellows audit --discover aws --price 0.04 --report audit.html\n" +
			"  bellows audit web api --recommend recommended.yaml",
		ValidArgsFunction: (&target{app: a}).completeGroups,
	}
	f, flags := &auditFlags{prices: map[string]float64{}}, cmd.Flags()
	flags.SortFlags = false
	flags.Var(into(&f.discovery.cloud, parseOneOf[string](clouds...)), "discover", "audit what is found in this `cloud`, in place of a policy file: aws, gcp or openstack")
	f.discovery.addFlags(cmd)
	flags.StringVar(&f.period.From, "from", "14d", "the `time` to begin at, or a duration before now")
	flags.StringVar(&f.period.To, "to", "", "the `time` to end at (default: now)")
	flags.Var(&parsedFlag{store: func(text string) (err error) {
		at := strings.LastIndex(text, "=")
		f.prices[text[:max(at, 0)]], err = parsePositive(text[at+1:])
		return err
	}}, "price", "the `cost` of one unit for an hour, or GROUP=COST for one group's (repeatable)")
	f.request.Model.Delay = audit.UsualDelay
	modelFlags(cmd, &f.request.Model, &f.request.Ceiling)
	flags.Lookup("delay").DefValue = "1m"
	flags.StringVar(&f.page, "report", "", "also write a self-contained HTML page to this `file`")
	flags.StringVar(&f.policyFile, "recommend", "", "also write the policy, with the recommended settings, to this `file`")
	formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if err := f.check(cmd, a); err != nil {
			return err
		}
		policy, groups, err := a.auditedGroups(cmd, f, names)
		if err != nil {
			return err
		}
		f.request.Progress = view.Progress("Auditing")
		cmd.PrintErrf("Reading the history of %s.\n", view.Plural(len(groups), "group"))
		result, err := audit.Run(cmd.Context(), groups, f.request)
		if err != nil {
			return err
		}
		return cmp.Or(f.write(cmd, result, policy), reportedIf(result.Failed()))
	}
	return cmd
}

// check refuses what it can before any cloud is read.
func (f *auditFlags) check(cmd *cobra.Command, a *app) error {
	if err := f.period.Resolve(time.Now()); err != nil {
		return err
	}
	f.request.From, f.request.To = f.period.Span()
	switch {
	case f.request.To.Sub(f.request.From) > longestAudit:
		return usagef("an audit covers 92 days at most")
	case f.discovery.cloud == "" && slices.ContainsFunc([]string{"region", "project", "name", "tag"}, cmd.Flags().Changed):
		return usagef("--region, --project, --name and --tag go with --discover; to audit some groups of a policy, name them")
	case f.discovery.cloud != "" && a.configPath != "":
		return usagef("give either --discover or --config")
	case f.page != "" && filepath.Clean(f.page) == filepath.Clean(f.policyFile):
		return usagef("--report and --recommend name the same file")
	}
	for _, output := range []string{f.page, f.policyFile} {
		if sameFile(output, a.policyPath()) {
			return usagef("that would overwrite the policy %s; write to another file", output)
		}
		if _, err := os.Stat(filepath.Dir(output)); err != nil {
			return fmt.Errorf("cannot write %s: %w", output, err)
		}
	}
	return nil
}

// auditedGroups returns the policy's text and the groups to audit, and sets their prices.
func (a *app) auditedGroups(cmd *cobra.Command, f *auditFlags, names []string) ([]byte, []*config.Group, error) {
	text, err := a.auditedPolicy(cmd, &f.discovery)
	if err != nil {
		return nil, nil, err
	}
	cfg, err := config.Parse(a.policyPath(), text, a.providers...)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Concat(names, slices.Sorted(maps.Keys(f.prices))) {
		if name != "" && cfg.Group(name) == nil {
			return nil, nil, fmt.Errorf("there is no group %q; %s", name, field.Suggest(name, groupNames(cfg)))
		}
	}
	groups := slices.DeleteFunc(slices.Clone(cfg.Groups), func(g *config.Group) bool { return len(names) > 0 && !slices.Contains(names, g.Policy.Name) })
	f.request.Prices = map[string]float64{}
	for _, g := range groups {
		name := g.Policy.Name
		if f.request.Prices[name] = cmp.Or(f.prices[name], f.prices[""]); f.request.Prices[name] == 0 && len(f.prices) > 0 {
			return nil, nil, usagef("group %q has no price; give it one, or add a --price with no name for all others", name)
		}
	}
	return text, groups, nil
}

func (a *app) auditedPolicy(cmd *cobra.Command, d *scope) ([]byte, error) {
	switch {
	case d.cloud != "":
		return a.discover(cmd, d)
	case !a.hasPolicyFile():
		return nil, usagef("there is no policy file; name one with --config, or look in a cloud with --discover aws, gcp or openstack")
	}
	var text []byte
	err := withDocument(cmd, a.policyPath(), func(_ string, in io.Reader) (err error) {
		text, err = io.ReadAll(io.LimitReader(bom.NewReader(in), field.MaxBytes+1))
		return err
	})
	return text, err
}

// write prints the result first, so that a file that cannot be written does not lose it.
func (f *auditFlags) write(cmd *cobra.Command, result audit.Report, policy []byte) error {
	err := write(cmd, result, func(w io.Writer) error { return report.AuditText(w, result) })
	if f.page != "" {
		err = errors.Join(err, os.WriteFile(f.page, report.AuditHTML(result), 0o666))
	}
	if f.policyFile == "" {
		return err
	}
	recommended, failure := result.Recommended(policy)
	if failure == nil {
		failure = os.WriteFile(f.policyFile, recommended, 0o666)
	}
	return errors.Join(err, failure)
}
