package p2p

import (
	"errors"
	"fmt"
	"time"

	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/net/capability"
)

// Versions is the range of protocol versions that a node speaks.
type Versions struct {
	Newest int `json:"newest"`
	Oldest int `json:"oldest"`
}

// Current returns the versions that this build speaks.
func Current() Versions { return Versions{Newest: 1, Oldest: 1} }

// A SkewError says that a member shares no protocol version with this node.
type SkewError struct{ Ours, Theirs Versions }

func (e *SkewError) Error() string {
	return fmt.Sprintf("it speaks mesh protocol %d and this machine speaks %d", e.Theirs.Newest, e.Ours.Newest)
}

// speaksWith returns the versions that this node speaks with peer. While the peer's release would count
// other members than this node does, they are later than any that the peer knows. So both machines show
// the other as incompatible and name the one to upgrade, and never disagree unnoticed.
func (h *Host) speaksWith(peer Peer) Versions {
	if h.countsOtherMembers(peer) {
		return Versions{Newest: h.config.Speaks.Newest + 1, Oldest: h.config.Speaks.Newest + 1}
	}
	return h.config.Speaks
}

func (h *Host) countsOtherMembers(peer Peer) bool {
	return !peer.Can.Has(capability.Disputes) && h.config.Members.Roster().Dispute().NeedsUpgrade
}

// A skewedHello is a hello that failed on versions. It is kept because a later connect may fail without
// showing that cause: the machine may accept no connections, or libp2p may reuse the one that it is closing.
type skewedHello struct {
	err error
	at  time.Time
}

// skewLifetime is how long a skewedHello counts. It is longer than the pause between a machine's redials.
const skewLifetime = 10 * time.Second

func (h *Host) noteSkew(peer Peer, err error) {
	if peer.IsMachine() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.skews[peer.Key] = skewedHello{err, time.Now()}
	}
}

// orSkew replaces a failure to connect to key with the version error of a recent hello, if there was one.
// It keeps ErrNotMember, which comes from a newer hello.
func (h *Host) orSkew(key identity.Key, err error) error {
	if err == nil || errors.Is(err, ErrNotMember) {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if call, ok := h.skews[key]; ok && time.Since(call.at) < skewLifetime {
		return call.err
	}
	return err
}
