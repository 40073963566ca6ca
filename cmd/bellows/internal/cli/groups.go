package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/terminal"
	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/internal/groups"
	"github.com/bellows-autoscaler/bellows/shared/config"
)

func claimFlags(cmd *cobra.Command) *groups.Claim {
	var c groups.Claim
	cmd.Flags().StringVar(&c.Owner, "owner", "", "act as the owner of this `name` (default: the token's team, or "+groups.DefaultOwner+")")
	cmd.Flags().BoolVar(&c.Force, "force", false, "act on a group of another owner's, and take it from them")
	return &c
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE|-",
		Short: "Add groups to the store, or change them",
		Long: `FILE is a policy file that has only "groups". Each is checked, also against its cloud, before any is stored.
Groups that the file leaves out are left alone. A server acts within a second, and a function by its next tick.`,
		Example: "  bellows apply groups.yaml --dry-run --server https://bellows.internal:8443\n  bellows apply groups.yaml --store dynamodb://bellows",
		Args:    takes(1, 1),
	}
	target, claim := a.operatorFlags(cmd, builtin.Reads), claimFlags(cmd)
	cmd.ValidArgsFunction = nil
	var change groups.Change
	cmd.Flags().BoolVar(&change.DryRun, "dry-run", false, "show the difference and the size that would follow, and store nothing")
	cmd.Flags().BoolVar(&change.SkipCheck, "skip-check", false, "do not ask the cloud")
	cmd.Flags().BoolVar(&change.Move, "move", false, "allow groups that the deployment's policy file has; they stand by until it drops them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var definitions []config.Definition
		err := withDocument(cmd, args[0], func(name string, in io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(in, field.MaxBytes+1))
			if err == nil {
				definitions, err = config.ReadDefinitions(name, data, a.providers...)
			}
			return err
		})
		if err != nil {
			return err
		}
		if change.Claim = *claim; !change.DryRun {
			target.access = builtin.Creates
		}
		return target.withGroups(cmd, func(s groups.Service) error {
			applied, err := groups.Apply(cmd.Context(), s, definitions, change)
			for _, one := range applied {
				printNotes(cmd, "warning: "+one.Name+": ", one.Warnings...)
			}
			return errors.Join(show(cmd, applied, func(s *view.Screen) { terminal.Applied(s, applied, change.DryRun) }), err)
		})
	}
	return cmd
}

func (a *app) renameCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rename GROUP NAME",
		Short:   "Give a stored group another name",
		Long:    "The group keeps its members, its size, any pin or pause, and its history.",
		Example: "  bellows rename web shop-web",
		Args:    takes(2, 2),
	}
	target, claim := a.operatorFlags(cmd, builtin.Amends), claimFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return target.withGroups(cmd, func(s groups.Service) error {
			g, err := s.Rename(cmd.Context(), groups.Rename{Name: args[0], To: args[1], Claim: *claim})
			if err != nil {
				return err
			}
			return show(cmd, g, func(s *view.Screen) {
				s.Line(view.Normal, fmt.Sprintf("%s  renamed to %s, at revision %d", args[0], g.Name, g.Revision))
			})
		})
	}
	return cmd
}

func (a *app) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete GROUP",
		Short: "Delete a stored group, and the servers that Bellows keeps for it",
		Long: `Has the deployment drain and delete the group's servers and its Aodh alarms. That goes on if this command ends.
A resource of any other kind keeps its size. The group's history stays for history.keep.`,
		Example: "  bellows delete web --wait 10m\n  bellows delete web --members keep",
		Args:    takes(1, 1),
	}
	target, claim := a.operatorFlags(cmd, builtin.Amends), claimFlags(cmd)
	var fate groups.Fate
	var wait time.Duration
	cmd.Flags().Var(into(&fate, parseOneOf[groups.Fate]("delete", "keep", "forget")), "members",
		"the servers' `fate`: delete (the default), keep them running without Bellows's tags, or forget them and touch nothing")
	cmd.Flags().Var(lengthFlag(&wait), "wait", "wait this long for the group to be gone, and fail if it is not")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return target.withGroups(cmd, func(s groups.Service) error {
			result, err := s.Delete(cmd.Context(), groups.Deletion{Name: args[0], Claim: *claim, Members: fate})
			if err != nil {
				return err
			}
			if printNotes(cmd, "warning: ", result.Warnings...); wait > 0 && result.Group != nil {
				result.Group, err = admin.AwaitDeletion(cmd.Context(), s, result.Group, wait)
			}
			return cmp.Or(err, show(cmd, result, func(s *view.Screen) { terminal.Deletion(s, args[0], result.Group) }))
		})
	}
	return cmd
}
