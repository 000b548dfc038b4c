package p2p

import (
	"context"
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/multiformats/go-multistream"

	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/net/capability"
)

// helloProtocol never changes, so that any two versions can at least tell each other apart.
const helloProtocol = "/mesh/hello/1"

const (
	// helloTimeout is long for a LAN, because a laptop under load can stall for seconds.
	helloTimeout = 5 * time.Second
	// maxGreeting bounds what a non-member can make a node decode.
	maxGreeting = 128 << 10
	// maxRoster bounds what a member can make a node decode.
	maxRoster = 4 << 20
)

// ErrNotMember says that one side does not count the other as a member.
var ErrNotMember = errors.New("the two machines are not members of one mesh")

// A greeting opens a connection, from the side that dialled.
type greeting struct {
	Speaks      Versions                               `json:"speaks"`
	Can         capability.Set                         `json:"can,omitempty"`
	Certificate *identity.Signed[identity.Certificate] `json:"certificate,omitempty"`
	Roster      identity.Hash                          `json:"roster"`
	// Proof is the caller's admission, for a member that was offline when the caller joined. It is
	// encrypted under the mesh's id, which only its machines have seen, because the caller may not
	// know who listens.
	Proof []byte `json:"proof,omitempty"`
}

// A helloResponse answers a greeting. If the rosters differ, the caller then sends its records too.
type helloResponse struct {
	greeting
	Refused bool `json:"refused,omitempty"`
	// Records are the whole roster for a member, and only its revocation for a revoked machine.
	Records identity.Records `json:"records"`
}

func (h *Host) greeting() greeting {
	return greeting{Speaks: h.config.Speaks, Can: *h.config.can, Certificate: h.config.Certificate, Roster: h.config.Members.Roster().Digest()}
}

// RepeatHello runs hello again on an open connection, which makes the two rosters agree.
func (h *Host) RepeatHello(key identity.Key) error {
	var latest network.Conn
	h.mu.Lock()
	if l := h.links[key]; l != nil {
		latest = l.conns[len(l.conns)-1]
	}
	h.mu.Unlock()
	if latest == nil {
		return ErrNotConnected
	}
	return h.sayHello(latest)
}

func (h *Host) sayHello(conn network.Conn) error {
	ctx, cancel := context.WithTimeout(h.ctx, helloTimeout)
	defer cancel()
	raw, err := conn.NewStream(ctx)
	if err != nil {
		return err
	}
	defer raw.Close()
	_ = raw.SetDeadline(time.Now().Add(helloTimeout))
	if err := errors.Join(raw.SetProtocol(helloProtocol), multistream.SelectProtoOrFail(helloProtocol, raw)); err != nil {
		return err
	}
	stream, members := Stream{raw}, h.config.Members
	mine := h.greeting()
	mine.Proof, err = h.sealProof()
	if err != nil {
		return err
	}
	if err := Write(stream, mine, helloTimeout); err != nil {
		return err
	}
	theirs, err := Read[helloResponse](stream, maxRoster, helloTimeout)
	if err != nil {
		return err
	}
	members.Merge(theirs.Records)
	peer, err := h.identify(conn, theirs.greeting)
	if err != nil || theirs.Refused {
		return ErrNotMember
	}
	if members.Roster().Digest() != theirs.Roster {
		if err := Write(stream, members.Roster().Records(), helloTimeout); err != nil {
			return err
		}
		// The peer closes once it has merged them. Until then it would ignore gossip about a new member.
		_ = raw.SetReadDeadline(time.Now().Add(helloTimeout))
		_, _ = raw.Read(make([]byte, 1))
	}
	return h.accept(conn, peer, theirs.Speaks)
}

func (h *Host) answerHello(raw network.Stream) {
	defer raw.Close()
	stream, members := Stream{raw}, h.config.Members
	theirs, err := Read[greeting](stream, maxGreeting, helloTimeout)
	if err != nil {
		return
	}
	if members.Roster().Digest() != theirs.Roster {
		proof, err := unseal(members.Roster().Mesh(), theirs.Proof)
		if err == nil && members.ChangesMembers(proof) {
			members.Merge(proof)
		}
	}
	peer, err := h.identify(raw.Conn(), theirs)
	if err != nil {
		refusal := helloResponse{Refused: true}
		if known, _ := members.Roster().Member(peer.Machine); known.Out {
			refusal.Records = members.Roster().Proof(peer.Machine)
		}
		_ = Write(stream, refusal, helloTimeout)
		return
	}
	answer := helloResponse{greeting: h.greeting()}
	answer.Speaks = h.speaksWith(peer)
	if answer.Roster != theirs.Roster {
		answer.Records = members.Roster().Records()
	}
	_ = h.accept(raw.Conn(), peer, theirs.Speaks) // the caller sees the versions in the answer
	if Write(stream, answer, helloTimeout) != nil {
		return
	}
	if records, err := Read[identity.Records](stream, maxRoster, helloTimeout); err == nil {
		members.Merge(records)
	}
}

// identify follows the chain from the key that Noise proved, through its certificate, to the roster.
func (h *Host) identify(conn network.Conn, g greeting) (Peer, error) {
	key := keyOf(conn.RemotePeer())
	peer := Peer{Key: key, Machine: key, Can: g.Can.Known()}
	if g.Certificate != nil {
		if certificate, err := g.Certificate.Open(); err != nil || certificate.Session != key {
			return peer, ErrNotMember
		}
		peer.Machine = g.Certificate.Signer
	}
	if _, member := h.config.Members.Member(peer.Machine); !member {
		return peer, ErrNotMember
	}
	return peer, nil
}

func (h *Host) accept(conn network.Conn, peer Peer, theirs Versions) error {
	ours := h.speaksWith(peer)
	if theirs.Newest < ours.Oldest || ours.Newest < theirs.Oldest {
		skew := &SkewError{Ours: ours, Theirs: theirs}
		h.noteSkew(peer, skew)
		return skew
	}
	h.remember(conn, peer)
	return nil
}
