package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/backtest/replay"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/terminal"
	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history GROUP",
		Short: "List what happened to a group, newest first",
		Long:  "Lists each resize, healing action, outside change, refusal and override, and changes in the reason for holding.",
		Example: `  bellows history web
  bellows history web --since "2026-01-05 02:00" --until "2026-01-05 04:00"
  bellows history web --limit 0 --format json`,
		Args: takes(1, 1),
	}
	target, selection := a.operatorFlags(cmd, builtin.Reads), rangeFlags(cmd, 50)
	cmd.RunE = target.run(func(c admin.Console, args []string) error {
		older, err := terminal.History(cmd.Context(), cmd.OutOrStdout(), c, args[0], *selection, formatOf(cmd) == "json")
		if older {
			cmd.PrintErrln("There are older entries; raise --limit, or set it to 0 for all.")
		}
		return err
	})
	return cmd
}

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain GROUP [ID]",
		Short: "Show why a group has its size, or the working of one decision",
		Long: `Shows the latest evaluation: each rule's proposal, and each limit that altered the result. If the size stayed, it names
what holds it and shows the last change too. With an ID from "bellows history", it shows that entry. Times are in UTC.`,
		Example: "  bellows explain web\n  bellows explain web k3vq7xw2mzab --format json",
		Args:    takes(1, 2),
	}
	cmd.RunE = a.operatorFlags(cmd, builtin.Reads).run(func(c admin.Console, args []string) error {
		id := ""
		if len(args) == 2 {
			id = args[1]
		}
		x, err := admin.Explain(cmd.Context(), c, args[0], id)
		if err != nil {
			return err
		}
		return show(cmd, x, func(s *view.Screen) { terminal.Explanation(s, x, time.Now()) })
	})
	return cmd
}

func (a *app) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay GROUP",
		Short: "Decide a group's recorded decisions again, under this policy file",
		Long: `Runs the policy file on the inputs of each decision in the history, and shows those that come out at another size.
It changes nothing. It exits 1 only if a decision is not reproduced by the very policy that made it.
With --server and no policy file here, it uses the server's.`,
		Example: "  bellows replay web\n  bellows replay web --config edited.yaml --since 7d",
		Args:    takes(1, 1),
	}
	target, selection := a.operatorFlags(cmd, builtin.Reads), rangeFlags(cmd, 0)
	cmd.RunE = target.run(func(c admin.Console, args []string) (err error) {
		var result replay.Report
		source := a.policyPath()
		if target.server != "" && a.hasPolicyFile() {
			result, err = a.replayHere(cmd.Context(), c, args[0], *selection)
		} else if result, err = c.Replay(cmd.Context(), args[0], *selection); target.server != "" {
			source = "the server's policy"
		} else if !a.hasPolicyFile() {
			source = "the deployment's policy"
		}
		if err != nil {
			return err
		}
		err = show(cmd, result, func(s *view.Screen) { terminal.Replay(s, result, source) })
		if n := result.Unreproduced; err == nil && n > 0 {
			return fmt.Errorf("the same policy did not reproduce %s, so this version of Bellows decides otherwise than the one that ran", view.Plural(n, "decision"))
		}
		return err
	})
	return cmd
}

// replayHere runs this machine's policy file on a server's history.
func (a *app) replayHere(ctx context.Context, c admin.Console, name string, r store.Range) (replay.Report, error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return replay.Report{}, err
	}
	if _, err := c.Status(ctx, []string{name}, 0); err != nil {
		return replay.Report{}, err
	}
	g := cfg.Group(name)
	if g == nil {
		return replay.Report{}, fmt.Errorf("the server has group %q, but %s does not", name, a.policyPath())
	}
	return replay.Run(g, admin.Entries(ctx, c, name, r))
}
