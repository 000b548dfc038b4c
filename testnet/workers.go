package testnet

import (
	"context"
	"errors"
	"os"

	"github.com/sessionmesh/sessionmesh/internal/api"
	"github.com/sessionmesh/sessionmesh/internal/home"
	"github.com/sessionmesh/sessionmesh/internal/terminal"
)

// stopWorkers ends what mesh spawn started, which outlives the nodes.
func (m *Machine) stopWorkers(ctx context.Context) (err error) {
	dir := home.Dir(m.Home)
	sessions, _ := os.ReadDir(dir.Path("sessions"))
	for _, s := range sessions {
		// Not uplink.Record: that package imports some whose tests import this one.
		if record, _ := home.Load[struct{ Spawned *api.Spawned }](dir.Session(s.Name()).Path("session.json")); record.Spawned != nil {
			err = errors.Join(err, terminal.Terminal(dir.Path("workers", record.Spawned.Key)).Stop(ctx, record.Spawned.Holder, ""))
		}
	}
	return err
}
