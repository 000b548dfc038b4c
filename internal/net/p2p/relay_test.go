package p2p

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"

	"github.com/sessionmesh/sessionmesh/internal/dev/trusttest"
)

// besideARelay returns a machine that does not relay yet, and two that hold reservations with it.
func besideARelay(t *testing.T) (relay, b, c *Host) {
	t.Helper()
	ana := trusttest.Found("ana")
	ben, cy := ana.Admit("ben", "ben"), ana.Admit("cy", "cy")
	relay, b, c = machineHost(t, ana, ben, cy), machineHost(t, ben, ana, cy), machineHost(t, cy, ana, ben)
	for _, h := range []*Host{b, c} {
		check(t, h.Connect(t.Context(), relay.Key(), relay.Addrs()))
		check(t, h.Reserve(t.Context(), relay.Key()))
	}
	return relay, b, c
}

func TestAMachineWithNoAddressIsReachedThroughARelay(t *testing.T) {
	t.Parallel()
	relay, b, c := besideARelay(t)
	if b.Connect(t.Context(), c.Key(), nil) == nil {
		t.Fatal("a machine relayed before it was told to")
	}
	relay.SetRelaying(true)
	check(t, b.Connect(t.Context(), c.Key(), nil))
	_, err := Call(t.Context(), b, c.Key(), echo, "hello", time.Minute)
	check(t, err)
	if b.Via(c.Key()) != relay.Key() || c.Via(b.Key()) != relay.Key() {
		t.Error("the two do not name their relay")
	}
	b.TryDirect(c.Key(), c.Addrs())
	until(t, "a direct connection", func() bool { return b.Direct(c.Key()) })
	if _, reused := b.takeKept(c.Key(), echo.Name); reused {
		t.Error("the next call would still take the circuit")
	}
	until(t, "the circuit to be closed", func() bool { return len(b.swarm.ConnsToPeer(peerID(c.Key()))) == 1 })
}

func TestACircuitThatEndsDuringADirectDialIsReplaced(t *testing.T) {
	t.Parallel()
	relay, b, c := besideARelay(t)
	relay.SetRelaying(true)
	check(t, c.Connect(t.Context(), b.Key(), nil))
	// The kernel accepts the connection and nobody answers, so the dial lasts until its timeout.
	silent, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort("127.0.0.1:0")))
	check(t, err)
	defer silent.Close()
	addrs := []netip.AddrPort{netip.MustParseAddrPort(silent.Addr().String())}
	b.TryDirect(c.Key(), addrs)
	b.Drop(c.Key())
	check(t, b.Connect(t.Context(), c.Key(), addrs))
	if b.Via(c.Key()) != relay.Key() {
		t.Error("the two are not connected through their relay")
	}
}

func TestARelayServesOnlyMembersMachines(t *testing.T) {
	t.Parallel()
	ana := trusttest.Found("ana")
	ben, key := ana.Admit("ben", "ben"), trusttest.Secret("session")
	relay, member := machineHost(t, ana, ben), machineHost(t, ben, ana)
	relay.SetRelaying(true)
	check(t, member.Connect(t.Context(), relay.Key(), relay.Addrs()))
	check(t, member.Reserve(t.Context(), relay.Key()))
	session := startHost(t, Config{Secret: key, Certificate: ben.Certify(key), Members: ben.Membership(ana)})
	check(t, session.Connect(t.Context(), relay.Key(), relay.Addrs()))
	outsider := machineHost(t, trusttest.Found("eve"))
	_, err := outsider.dial(t.Context(), relay.Key(), toDial(relay.Addrs()...))
	check(t, err)
	for name, h := range map[string]*Host{"a session": session, "another mesh's machine": outsider} {
		_, err := client.Reserve(network.WithNoDial(t.Context(), "connected"), h.basic, peer.AddrInfo{ID: peerID(relay.Key())})
		if err == nil {
			t.Errorf("%s got a reservation", name)
		}
		if (relayRules{relay}).AllowConnect(peerID(h.Key()), nil, peerID(member.Key())) {
			t.Errorf("%s may open a circuit to a member", name)
		}
	}
}
