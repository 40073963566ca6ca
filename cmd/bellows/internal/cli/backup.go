package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/terminal"
	"github.com/bellows-autoscaler/bellows/internal/backup"
	"github.com/bellows-autoscaler/bellows/internal/builtin"
)

func (a *app) storeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store export|import FILE",
		Short: "Copy a whole store to a file, or from one",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef(`say "store export FILE" or "store import FILE"`) },
	}
	cmd.AddCommand(a.exportCommand(), a.storeImportCommand())
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export FILE",
		Short:   "Write every definition, record and history to a file",
		Long:    "Works while Bellows runs. The file holds the stored groups' secrets, so only its owner may read it.",
		Example: "  bellows store export backup.jsonl --store sqlite:/var/lib/bellows/bellows.db",
		Args:    takes(1, 1),
	}
	formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := admin.CheckExportPath(args[0]); err != nil {
			return err
		}
		s, err := a.openStore(cmd.Context(), builtin.Reads)
		if err != nil {
			return err
		}
		defer s.Close()
		summary, err := admin.Export(cmd.Context(), s, args[0])
		if err != nil {
			return err
		}
		return show(cmd, summary, func(s *view.Screen) { terminal.Exported(s, summary, args[0]) })
	}
	return cmd
}

func (a *app) storeImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Fill a new store from an export",
		Long: `The store may be of any sort. It gets an id of its own, and changes nothing in the cloud until "bellows take-over".
So it is safe to import while the original runs.`,
		Example: "  bellows store import backup.jsonl --store postgres://bellows@db/bellows",
		Args:    takes(1, 1),
	}
	formatFlag(cmd)
	replace := cmd.Flags().Bool("replace", false, "write over a store that is not empty: its stored groups, and its records of the same names")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer in.Close()
		file, err := backup.Open(in)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		s, err := a.openStore(cmd.Context(), builtin.Creates)
		if err != nil {
			return err
		}
		defer s.Close()
		summary, err := file.Import(cmd.Context(), s, *replace)
		if errors.Is(err, backup.ErrInUse) {
			return fmt.Errorf("%w; name a new one, or write over this one with --replace", err)
		} else if err != nil {
			return fmt.Errorf("%w; the import may be incomplete, so repeat it with --replace", err)
		}
		return show(cmd, summary, func(s *view.Screen) { terminal.Imported(s, summary) })
	}
	return cmd
}
