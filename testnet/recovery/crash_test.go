//go:build unix

package recovery_test

import (
	"database/sql"
	"syscall"
	"testing"

	mt "github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/mesh"
	"github.com/sessionmesh/sessionmesh/testnet"
)

// lockMailbox takes SQLite's write lock, so that the mailbox's node can commit nothing until unlock is called.
func lockMailbox(t *testing.T, folder home.Folder) (unlock func() error) {
	t.Helper()
	db, err := sql.Open("sqlite", store.DSN(folder.Mail(), "mode=rw&_txlock=immediate"))
	mt.Must(t, err)
	t.Cleanup(func() { db.Close() })
	tx, err := db.BeginTx(t.Context(), nil)
	mt.Must(t, err)
	return tx.Rollback
}

func TestANodeThatCrashesBeforeItStoresASentMessageDeliversItOnce(t *testing.T) {
	t.Parallel()
	net := mt.New(t)
	ana := net.Machine("ana")
	api, web := net.Session(ana, "api"), net.Session(ana, "web")
	folder := home.Dir(ana.Home).Session(api.ID)
	if !folder.HasRoom() {
		t.Skip("no message leaves early from a nearly full disk, or under ulimit -f")
	}
	unlock := lockMailbox(t, folder)

	result := make(chan testnet.Result, 1)
	go func() { result <- mt.JSON(api, "send", "web", "only once") }()
	arrived := mt.Mail(t, web, 1)[0]
	signal(t, syscall.SIGKILL, api.Node())
	mt.Must(t, unlock())

	if sent := mt.Value[mesh.Send](t, <-result); sent.ID != arrived.ID {
		t.Errorf("the command reports %s, but %s arrived", sent.ID, arrived.ID)
	}
	mt.Reaches(t, api, arrived.ID, mesh.Read)
	mt.NoMail(t, web)
}
