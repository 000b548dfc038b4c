package p2p

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/sec"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/sessionmesh/sessionmesh/identity"
)

type dial struct {
	done chan struct{}
	err  error
}

// ErrNotConnected says that there is no connection to the peer, so nothing was sent.
var ErrNotConnected = errors.New("not connected")

// Connect makes sure of a connection to key that has passed hello. The attempt is shared between
// callers and goes on after ctx ends, so a caller that only waits a moment loses nothing.
func (h *Host) Connect(ctx context.Context, key identity.Key, addrs []netip.AddrPort) error {
	if h.ConnectionID(key) != 0 {
		return nil
	}
	d := h.startDial(key, func() (network.Conn, error) { return h.dialAnyWay(key, addrs) })
	if d == nil {
		return h.ctx.Err()
	}
	for {
		// The peer may get through to us first, as one that can only dial out does.
		changed := h.Changed.Next()
		if h.ConnectionID(key) != 0 {
			return nil
		}
		select {
		case <-d.done:
			return h.orSkew(key, d.err)
		case <-changed:
		case <-ctx.Done():
			return h.orSkew(key, ctx.Err())
		}
	}
}

// TryDirect starts a direct dial to a peer that is connected through a relay. It does not wait.
func (h *Host) TryDirect(key identity.Key, addrs []netip.AddrPort) {
	h.startDial(key, func() (network.Conn, error) {
		conn, err := h.dial(network.WithForceDirectDial(h.ctx, "relayed"), key, toDial(addrs...))
		if err != nil && h.ConnectionID(key) == 0 { // the circuit has ended, and Connect shares this attempt
			return h.dialRelays(key, err)
		}
		return conn, err
	})
}

// startDial returns the attempt that is under way for key, or starts one. It returns nil once the host is closed.
func (h *Host) startDial(key identity.Key, connect func() (network.Conn, error)) *dial {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.dialing[key] != nil || h.ctx.Err() != nil {
		return h.dialing[key]
	}
	d := &dial{done: make(chan struct{})}
	h.dialing[key] = d
	go func() {
		d.err = h.dialAndGreet(key, connect)
		h.mu.Lock()
		delete(h.dialing, key)
		h.mu.Unlock()
		close(d.done)
	}()
	return d
}

// dialAnyWay tries the addresses, and then relays.
func (h *Host) dialAnyWay(key identity.Key, addrs []netip.AddrPort) (network.Conn, error) {
	conn, err := h.dial(h.ctx, key, toDial(addrs...))
	if err == nil {
		return conn, nil
	}
	return h.dialRelays(key, err)
}

// dialRelays follows a direct dial that has failed. Its error is that dial's, which tells the user more.
func (h *Host) dialRelays(key identity.Key, directErr error) (network.Conn, error) {
	ctx, cancel := context.WithTimeout(h.ctx, helloTimeout) // the library would wait a minute for a silent relay
	defer cancel()
	if conn, err := h.dial(ctx, key, h.circuitsTo(key)); err == nil {
		return conn, nil
	}
	return nil, directErr
}

func (h *Host) dialAndGreet(key identity.Key, connect func() (network.Conn, error)) error {
	conn, err := connect()
	if err != nil {
		return err
	}
	// A connection that the peer opened may be in the middle of pairing, and is not ours to close.
	err = h.sayHello(conn)
	if err != nil && (!errors.Is(err, ErrNotMember) || conn.Stat().Direction == network.DirOutbound) {
		conn.Close()
	}
	return err
}

// dial uses exactly these addresses, now. The addresses in libp2p's peerstore expire, and its
// backoff grows to minutes, so callers keep the addresses and pace their retries.
func (h *Host) dial(ctx context.Context, key identity.Key, addrs []ma.Multiaddr) (network.Conn, error) {
	h.addrsInUse.RLock()
	defer h.addrsInUse.RUnlock()
	id := peerID(key)
	h.basic.Peerstore().ClearAddrs(id)
	h.basic.Peerstore().AddAddrs(id, addrs, peerstore.TempAddrTTL)
	h.swarm.Backoff().Clear(id)
	return h.swarm.DialPeer(ctx, id)
}

// Identify returns the key of whatever node listens at addr. libp2p dials only known keys, so this
// asks for a made-up one and reads the real one from the refusal.
func (h *Host) Identify(ctx context.Context, addr netip.AddrPort) (identity.Key, error) {
	nobody := identity.NewSecret().Public()
	defer h.basic.Peerstore().ClearAddrs(peerID(nobody))
	_, err := h.dial(ctx, nobody, toDial(addr))
	if mismatch, ok := errors.AsType[sec.ErrPeerIDMismatch](err); ok {
		return keyOf(mismatch.Actual), nil
	}
	return identity.Key{}, fmt.Errorf("no mesh node answers at %s: %w", addr, err)
}
