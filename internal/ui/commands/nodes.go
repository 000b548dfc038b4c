package commands

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sessionmesh/sessionmesh/internal/agents/clients"
	"github.com/sessionmesh/sessionmesh/internal/base/version"
	"github.com/sessionmesh/sessionmesh/internal/client/conn"
	"github.com/sessionmesh/sessionmesh/internal/sys/config"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/internal/sys/proc"
	"github.com/sessionmesh/sessionmesh/internal/sys/program"
	"github.com/sessionmesh/sessionmesh/internal/ui/owner"
)

func (a *app) downCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "down",
		Short:   "Stop every node on this machine, until mesh up",
		Long:    "Stop every node of this MESH_HOME, until mesh up. Agents keep running, and mail is kept.",
		Example: "  mesh down",
		Args:    arity(0, 0),
		RunE: plain(func(ctx context.Context, _ []string) error { // it must work with a broken config.toml
			if err := a.open(); err != nil {
				return err
			}
			if err := owner.RequireTerminal(a.conn); err != nil {
				return err
			}
			done := waiting("waiting for the nodes to stop")
			err := conn.StopAll(ctx, a.conn.Home)
			done()
			if err != nil {
				return err
			}
			return show(a, struct {
				Down bool `json:"down"`
			}{true}, func(w io.Writer) { fmt.Fprintln(w, "mesh is down. Start it again with: mesh up") })
		}),
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of mesh and of its protocol",
		Example: "  mesh version",
		Args:    arity(0, 0),
		// A running node moves to a new mesh once this succeeds, so the small one must not answer without its mesh-node.
		RunE: a.withParts(plain(func(context.Context, []string) error {
			v := struct {
				Version  string `json:"version"`
				Protocol int    `json:"protocol"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{version.String(), a.parts.Protocol, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return show(a, v, func(w io.Writer) {
				fmt.Fprintf(w, "mesh %s (protocol %d, %s, %s)\n", v.Version, v.Protocol, v.Go, v.Platform)
			})
		})),
	}
}

// nodeCommand groups the hidden commands that mesh runs for itself. They are not part of its public interface.
func (a *app) nodeCommand() *cobra.Command {
	var detach bool
	machineCommand := &cobra.Command{Use: "machine", Args: arity(0, 0), RunE: a.withParts(plain(func(ctx context.Context, _ []string) error {
		if detach {
			return detachMachineNode()
		}
		proc.RestoreTimers() // a session's node may have started it, and workers inherit from it
		return a.runNode(ctx, func(ctx context.Context, ready func()) error {
			return a.parts.Machine(ctx, a.conn, ready, nil)
		})
	}))}
	machineCommand.Flags().BoolVar(&detach, "detach", false, "")
	cmd := &cobra.Command{Use: "node", Hidden: true}
	cmd.AddCommand(machineCommand, a.loginCommand(),
		&cobra.Command{Use: "session ID", Args: arity(1, 1), RunE: a.withParts(plain(func(ctx context.Context, args []string) error {
			// Each processor costs memory in every session, and waking a second one takes longer than most steps of a call.
			runtime.GOMAXPROCS(1)
			proc.CoarsenTimers()
			return a.runNode(ctx, func(ctx context.Context, ready func()) error {
				return a.parts.Session(ctx, a.conn, args[0], ready)
			})
		}))},
		&cobra.Command{Use: "puppet", DisableFlagParsing: true, RunE: a.withParts(plain(func(context.Context, []string) error {
			return a.parts.Puppet()
		}))})
	return cmd
}

// runNode runs a node until it gets a signal. It reports on stdout, to the parent process, whether the start
// succeeded.
func (a *app) runNode(ctx context.Context, run func(ctx context.Context, ready func()) error) error {
	// The parent may exit before it reads the report, so catch SIGPIPE. Ignoring the signal would also work, but
	// workers would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := a.open()
	if err == nil {
		a.conn.Binary = conn.InstalledProgram(a.conn.Binary)
		err = run(ctx, func() {
			a.printed = true
			conn.ReportStart(os.Stdout, nil)
			go program.CacheInHugePages(a.conn.Binary)
		})
	}
	if !a.printed {
		a.printed = true
		conn.ReportStart(os.Stdout, err)
	}
	return err
}

// detachMachineNode is the short-lived parent of the machine node, which chooses the node's variables.
func detachMachineNode() error {
	dir, err := home.Find("")
	if err != nil {
		return err
	}
	settings, _ := config.Load(dir.Config()) // the node reports a bad file
	keep := settings.Workers.KeepEnv
	for _, name := range clients.Names() {
		keep = append(keep, name+"_*")
	}
	conn.DropProjectVariables(dir, keep)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return conn.StartDetached(self, []string{"node", "machine"}, os.Environ())
}
