package cli

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/server/admin"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/internal/bom"
	"github.com/bellows-autoscaler/bellows/internal/builtin"
	"github.com/bellows-autoscaler/bellows/internal/groups"
	"github.com/bellows-autoscaler/bellows/shared/engine"
	"github.com/bellows-autoscaler/bellows/shared/store"
	"github.com/bellows-autoscaler/bellows/shared/store/memory"
)

// completionWait is how long a shell's completion waits for a server.
const completionWait = 2 * time.Second

// A target is where an operator's command goes: to a server, or else to the store.
type target struct {
	app            *app
	server, caFile string
	access         builtin.Access
}

// operatorFlags adds the flags that every operator's command has. The access is what it needs of a store.
func (a *app) operatorFlags(cmd *cobra.Command, access builtin.Access) *target {
	t := &target{app: a, access: access}
	formatFlag(cmd)
	cmd.Flags().StringVar(&t.server, "server", "", "go through the server at this `URL`, with $BELLOWS_ADMIN_TOKEN, in place of the store")
	cmd.Flags().StringVar(&t.caFile, "server-ca", "", "trust the PEM certificates in this `file` for --server")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return t.completeGroups(cmd, args, prefix)
	}
	return t
}

// run returns a command's RunE, which gives work the console. Checks of flags belong in
// the command's PreRunE, so that a mistake is refused before any store is opened.
func (t *target) run(work func(c admin.Console, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if t.isServer(cmd) {
			client, err := t.client()
			if err != nil {
				return err
			}
			return work(admin.Client{Client: client}, args)
		}
		cfg, err := t.app.optionalConfig()
		if err != nil {
			return err
		}
		s, err := t.openStore(cmd)
		if err != nil {
			return err
		}
		defer s.Close()
		source, err := t.app.readGroups(cmd.Context(), cfg, s)
		if source == nil {
			return err
		} else if err != nil {
			printNotes(cmd, "warning: ", err.Error())
		}
		e := engine.New(source, s, engine.Options{OneOff: true}).As(engine.Caller{Name: groups.User()})
		return work(admin.Local{Engine: e, Now: time.Now}, args)
	}
}

// withGroups gives work the target's stored groups. No local policy file has a say in them.
func (t *target) withGroups(cmd *cobra.Command, work func(groups.Service) error) error {
	if t.isServer(cmd) {
		client, err := t.client()
		if err != nil {
			return err
		}
		return work(client)
	}
	s, err := t.openStore(cmd)
	if err != nil {
		return err
	}
	defer s.Close()
	return work(groups.OnStore(s, groups.User(), t.app.providers...))
}

// isServer is true even for an empty --server, so that an unset variable in a script cannot send a pin to some other store.
func (t *target) isServer(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("server") || t.caFile != ""
}

// openStore never creates the default store, since an override would seem to succeed
// there though no deployment reads it. A named store that does not exist is read as empty.
func (t *target) openStore(cmd *cobra.Command) (store.Store, error) {
	const advice = "name the one in use with --store or BELLOWS_STORE, or use --server"
	need, named := t.access, t.app.namedStore() != ""
	if need == builtin.Creates && !named {
		need = builtin.Amends
	}
	switch s, err := t.app.openStore(cmd.Context(), need); {
	case !errors.Is(err, store.ErrAbsent):
		return s, err
	case !named:
		return nil, fmt.Errorf("BELLOWS_STORE is not set, and %w; %s", err, advice)
	default:
		printNotes(cmd, "warning: ", err.Error()+"; "+advice)
		return memory.New(), nil
	}
}

func (t *target) client() (*groups.Client, error) {
	base, err := url.Parse(t.server)
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "":
		return nil, usagef("--server must be a URL that starts with https:// or http://")
	case base.User != nil || base.RawQuery != "":
		return nil, usagef("--server must hold no password or query; put the token in BELLOWS_ADMIN_TOKEN")
	case t.app.storeURL != "":
		return nil, usagef("give --server or --store, not both")
	case adminToken() == "":
		return nil, errors.New("--server needs the server's admin token in BELLOWS_ADMIN_TOKEN")
	}
	server := groups.Server{URL: base, Token: adminToken(), User: groups.User()}
	if t.caFile == "" {
		return groups.NewClient(server), nil
	}
	pem, err := os.ReadFile(t.caFile)
	if err != nil {
		return nil, fmt.Errorf("reading --server-ca: %w", err)
	}
	server.Roots = x509.NewCertPool()
	if !server.Roots.AppendCertsFromPEM(bom.Strip(pem)) {
		return nil, fmt.Errorf("%s holds no PEM certificate", t.caFile)
	}
	return groups.NewClient(server), nil
}

// completeGroups offers the groups that are not among args: the server's, or else the policy file's.
func (t *target) completeGroups(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if t.server == "" {
		if cfg, err := t.app.loadConfig(); err == nil {
			names = groupNames(cfg)
		}
	} else if client, err := t.client(); err == nil {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
		defer cancel()
		all, _ := admin.Client{Client: client}.Status(ctx, nil, 0) // A shell has nowhere to show an error.
		for _, g := range all {
			names = append(names, view.Plain(g.Group))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, prefix) || slices.Contains(args, name)
	}), cobra.ShellCompDirectiveNoFileComp
}
