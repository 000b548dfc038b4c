package p2p

import (
	"context"
	"errors"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/sessionmesh/sessionmesh/internal/dev/trusttest"
)

func TestAConnectThatFailsAfterAVersionMismatchReportsTheMismatch(t *testing.T) {
	ana := trusttest.Found("ana")
	ben := ana.Admit("ben", "ben")
	later := Versions{Newest: Current().Newest + 1, Oldest: Current().Newest + 1}
	// Each makes the next connect to the host fail, and may end the caller's wait.
	failures := map[string]func(h *Host, giveUp func()){
		"the dial is refused": func(h *Host, _ func()) { h.Close() },
		"the connection closes during hello": func(h *Host, _ func()) {
			h.basic.SetStreamHandler(helloProtocol, func(s network.Stream) { s.Conn().Close() })
		},
		"the caller stops waiting": func(h *Host, giveUp func()) {
			h.basic.SetStreamHandler(helloProtocol, func(network.Stream) { giveUp() })
		},
	}
	for name, fail := range failures {
		for _, firstCaller := range []string{"ana", "ben"} {
			t.Run(name+" after a hello from "+firstCaller, func(t *testing.T) {
				a, b := machineHost(t, ana, ben), startHost(t, Config{Secret: ben.Secret, Members: ben.Membership(ana), Speaks: later})
				from, to, addrs := a, b, b.Addrs()
				if firstCaller == "ben" {
					from, to = b, a
				}
				if _, ok := errors.AsType[*SkewError](from.Connect(t.Context(), to.Key(), to.Addrs())); !ok {
					t.Fatal("the first hello has not failed on versions")
				}
				ctx, giveUp := context.WithCancel(t.Context())
				defer giveUp()
				fail(b, giveUp)
				err := a.Connect(ctx, b.Key(), addrs)
				if skew, ok := errors.AsType[*SkewError](err); !ok || skew.Theirs != later {
					t.Errorf("got %v, want ben's versions", err)
				}
			})
		}
	}
}

func TestErrNotMemberIsReportedEvenAfterAVersionMismatch(t *testing.T) {
	ana := trusttest.Found("ana")
	ben := ana.Admit("ben", "ben")
	a := machineHost(t, ana, ben)
	b := startHost(t, Config{Secret: ben.Secret, Members: ben.Membership(ana), Speaks: Versions{Newest: -1, Oldest: -1}})
	if _, ok := errors.AsType[*SkewError](b.Connect(t.Context(), a.Key(), a.Addrs())); !ok {
		t.Fatal("the first hello has not failed on versions")
	}
	inAnotherMesh := startHost(t, Config{Secret: ben.Secret, Members: trusttest.Found("eve").Membership()})
	until(t, "the first connection to close", func() bool { return len(a.swarm.ConnsToPeer(peerID(b.Key()))) == 0 })
	if err := a.Connect(t.Context(), b.Key(), inAnotherMesh.Addrs()); !errors.Is(err, ErrNotMember) {
		t.Errorf("got %v, want %v", err, ErrNotMember)
	}
}
