package cli_test

import (
	"testing"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/client/api"
	mt "github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/internal/sys/ipc"
	"github.com/sessionmesh/sessionmesh/mesh"
)

// A node that crashes may have sent a message without storing it. These are the calls that a client then repeats.
func TestARepeatedSendWithNoRecordNeverCountsAsFailed(t *testing.T) {
	t.Parallel()
	net := mt.New(t)
	ana, ben := net.Pair()
	db := net.Session(ben, "db")
	mt.WaitListed(t, ana, db.ID)
	mt.Must(t, ben.Run("down").Err())
	mt.WaitListed(t, ana, db.ID, mt.InState("unreachable"))
	node := ipc.NewClient(home.Dir(ana.Home).Machine().Socket(), ipc.Claims{})
	defer node.Close()
	send := func(target, text string, again bool) (mesh.Send, error) {
		return ipc.Call[mesh.Send](t.Context(), node, api.Send, api.SendRequest{Nonce: api.NewNonce(), Again: again, Target: target, Text: text})
	}

	if _, err := send("nobody", "hello", true); !fault.Is(err, fault.Unconfirmed) {
		t.Errorf("with a target that has gone, the error is %v", err)
	}
	reply := api.SendRequest{Nonce: api.NewNonce(), Again: true, ReplyTo: "0123456789abcdef", Text: "hello"}
	if _, err := ipc.Call[mesh.Send](t.Context(), node, api.Send, reply); !fault.Is(err, fault.UnknownTarget) {
		t.Errorf("a reply to no message cannot have left, but the error is %v", err)
	}
	if first, err := send("db", "first try", false); err != nil || first.Recipients[0].Status != mesh.Failed {
		t.Errorf("a first try gives %+v, %v", first, err)
	}
	repeated, err := send("db", "second try", true)
	if err != nil || repeated.Recipients[0].Status != mesh.Unconfirmed {
		t.Fatalf("a second try gives %+v, %v", repeated, err)
	}
	mt.Must(t, ben.Run("up").Err())
	mt.Reaches(t, ana, repeated.ID, mesh.Delivered)
	if got := mt.Mail(t, db, 1)[0].Text; got != "second try" {
		t.Errorf("db has %q", got)
	}
}
