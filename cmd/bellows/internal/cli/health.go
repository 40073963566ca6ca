package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/doctor"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/page"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/terminal"
	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/engine"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [GROUP...]",
		Short: "Show each group's size, alarms, override and health",
		Long:  "Shows each group as its last evaluation left it, and calls no cloud. Exits 1 if any is degraded, failing or not evaluated.",
		Example: `  bellows status
  bellows status web --server https://bellows.internal:8443
  bellows status --html status.html --since 7d`,
	}
	target := a.operatorFlags(cmd, builtin.Reads)
	cmd.ValidArgsFunction = target.completeGroups
	var staleAfter time.Duration
	var since time.Time
	cmd.Flags().Var(lengthFlag(&staleAfter), "stale-after", "count a group as stale after this long without an evaluation (default 3m, or three of the server's ticks)")
	file := cmd.Flags().String("html", "", "also write a page with each group's size over time to this `file`")
	cmd.Flags().Var(pastFlag(&since), "since", "how far back the page looks (default 24h)")

	onlyUnused := cmd.Flags().Bool("unused", false, "list only the records that no group uses any longer")
	span := page.DefaultSpan

	cmd.PreRunE = func(_ *cobra.Command, names []string) error {
		if !since.IsZero() {
			span = time.Since(since).Round(time.Second)
		}
		if span <= 0 {
			return usagef("--since must be in the past")
		}
		if *onlyUnused && (len(names) > 0 || *file != "") {
			return usagef("--unused takes no group and no --html")
		}
		if cmd.Flags().Changed("since") && *file == "" {
			return usagef("--since is for the page, so it needs --html")
		}
		return nil
	}
	cmd.RunE = target.run(func(c admin.Console, names []string) error {
		if *onlyUnused {
			unused, err := c.Unused(cmd.Context())
			if err != nil {
				return err
			}
			return show(cmd, unused, func(s *view.Screen) { terminal.Unused(s, unused, time.Now()) })
		}
		groups, err := c.Status(cmd.Context(), names, staleAfter)
		if err != nil {
			return err
		}
		now := time.Now()
		if *file != "" {
			document := page.HTML(cmd.Context(), c, groups, page.Options{Now: now, Span: span, Names: names})
			if err := os.WriteFile(*file, document, 0o666); err != nil {
				return fmt.Errorf("writing the page: %w", err)
			}
		}
		err = show(cmd, groups, func(s *view.Screen) {
			if terminal.Status(s, groups, now); len(names) == 0 {
				appendUnused(cmd, s, c)
			}
		})
		return cmp.Or(err, reportedIf(slices.ContainsFunc(groups, func(g admin.Group) bool { return g.Health != admin.Healthy })))
	})
	return cmd
}

// appendUnused only warns of an error, since listing a store needs a permission that reading a status does not.
func appendUnused(cmd *cobra.Command, s *view.Screen, c admin.Console) {
	if unused, err := c.Unused(cmd.Context()); err != nil {
		printNotes(cmd, "warning: unused records are not shown: ", err.Error())
	} else if len(unused) > 0 {
		s.Gap()
		terminal.Unused(s, unused, time.Now())
	}
}

// doctorStoreWait is how long the doctor waits for the store to open.
const doctorStoreWait = 20 * time.Second

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [GROUP...]",
		Short: "Check credentials, resources, metrics, alarms, rival autoscalers and the store",
		Long: `Reads each group's resource, metrics and alarms with your credentials, and changes nothing.
Each check that does not pass says what to change. Exits 1 if any fails; warnings do not count.`,
		Example:           "  bellows doctor\n  bellows doctor web --store dynamodb://bellows --external-alarm WebLatencyHigh",
		ValidArgsFunction: (&target{app: a}).completeGroups,
	}
	formatFlag(cmd)
	external := cmd.Flags().StringArray("external-alarm", nil, "do not look in the cloud for the alarm of this `name`, such as one of Alertmanager's (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		cfg, err := a.optionalConfig()
		if err != nil {
			return err
		}
		d := doctor.Doctor{Config: cfg, DefaultStore: a.namedStore() == "", External: *external, Now: time.Now}
		opening, cancel := context.WithTimeout(cmd.Context(), doctorStoreWait)
		defer cancel()
		if d.Store, d.StoreErr = a.openStore(opening, builtin.Reads); d.StoreErr == nil {
			defer d.Store.Close()
			source, err := a.readGroups(opening, cfg, d.Store)
			if source == nil {
				return err
			}
			d.Config, d.StoreErr = source.Current(), err
		} else if errors.As(d.StoreErr, new(usageError)) {
			return d.StoreErr
		} else if cfg == nil {
			return errors.Join(noPolicyFile(a.policyPath()), d.StoreErr)
		}
		if d.Groups, err = groupsNamed(d.Config, names); err != nil {
			return err
		}

		checks := d.Run(cmd.Context())
		err = show(cmd, checks, func(s *view.Screen) { terminal.Checks(s, checks) })
		return cmp.Or(err, reportedIf(doctor.Count(checks, doctor.Fail) > 0))
	}
	return cmd
}

// groupsNamed returns every group if none is named.
func groupsNamed(cfg *config.Config, names []string) ([]*config.Group, error) {
	if len(names) == 0 {
		return cfg.Groups, nil
	}
	var groups []*config.Group
	for _, name := range names {
		g := cfg.Group(name)
		if g == nil {
			return nil, fmt.Errorf("%w %q; %s", engine.ErrUnknownGroup, name, field.Suggest(name, groupNames(cfg)))
		}
		groups = append(groups, g)
	}
	return groups, nil
}
