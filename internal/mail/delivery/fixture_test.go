package delivery

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"testing"
	"time"

	"github.com/sessionmesh/sessionmesh/gossip"
	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/internal/dev/trusttest"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/internal/net/lan"
	"github.com/sessionmesh/sessionmesh/internal/net/membership"
	"github.com/sessionmesh/sessionmesh/internal/net/p2p"
	"github.com/sessionmesh/sessionmesh/internal/sys/config"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/mesh"
)

// A site is one machine's sessions, in this process, on real hosts and mailboxes. It has no machine
// node, so every path is direct.
type site struct {
	t       testing.TB
	machine *trusttest.Machine
	members *membership.Membership
	book    *gossip.Book
	list    *gossip.Node
	policy  Policy
}

type testSession struct {
	*site
	receiver *Receiver
	deps     *Deps
	router   Router
	outbox   *Outbox
	team     *Team
}

func newSite(t testing.TB) *site {
	s := &site{t: t, machine: trusttest.Found("ana"), policy: Policy{Limits: config.Default().Limits}}
	s.members = s.machine.Membership()
	s.book = gossip.NewBook(s.members)
	s.list = gossip.New(gossip.Config{Host: s.host(s.machine.Secret, nil), Secret: s.machine.Secret, Book: s.book, Cache: filepath.Join(t.TempDir(), "none")})
	return s
}

func (s *site) host(secret identity.Secret, certificate *identity.Signed[identity.Certificate]) *p2p.Host {
	host, err := p2p.New(p2p.Config{Secret: secret, Certificate: certificate, Members: s.members})
	meshtest.Must(s.t, err)
	s.t.Cleanup(func() { host.Close() })
	meshtest.Must(s.t, host.Listen(lan.Scope{}, 0))
	return host
}

func (s *site) session(name string) *testSession {
	secret := trusttest.Secret(name)
	box, err := store.Open(home.Folder(s.t.TempDir()))
	meshtest.Must(s.t, err)
	s.t.Cleanup(func() { box.Close() })
	deps := &Deps{Secret: secret, Host: s.host(secret, s.machine.Certify(secret)), Members: s.members, Book: s.book, Policy: func() Policy { return s.policy }}
	card := gossip.Card{Machine: s.machine.Key(), Name: name, Addrs: deps.Host.Addrs(), Repo: "/shop"}
	meshtest.Must(s.t, s.list.List(identity.Sign(secret, card), time.Time{}))
	mailbox := Mailbox{Self: message.Address{Key: secret.Public(), Machine: s.machine.Key()}, Box: box, Card: func() *gossip.Card { return &card }}
	mail, err := OpenSession(s.t.Context(), deps, mailbox, nil)
	meshtest.Must(s.t, err)
	s.t.Cleanup(mail.Outbox.Close)
	mail.Serve()
	return &testSession{site: s, deps: deps, receiver: mail.receiver, router: mail.router, outbox: mail.Outbox, team: mail.Team}
}

// reopen gives the session a new outbox, as a restart does.
func (n *testSession) reopen() {
	n.outbox.Close()
	outbox, err := OpenOutbox(n.deps, n.router, n.receiver.Mailbox)
	meshtest.Must(n.t, err)
	n.t.Cleanup(outbox.Close)
	n.outbox = outbox
}

func (n *testSession) letter(text string, to ...*testSession) (message.Envelope, message.Letter) {
	envelope := message.Envelope{Nonce: rand.Text(), Machine: n.machine.Key(), Name: n.receiver.Card().Name, Kind: mesh.KindMessage, Text: text}
	for _, r := range to {
		envelope.To = append(envelope.To, r.receiver.Self.Key)
	}
	if len(to) > 1 {
		envelope.Kind, envelope.Team = mesh.KindBroadcast, n.receiver.Card().Team()
	}
	return envelope, message.Letter{Envelope: identity.Sign(n.deps.Secret, envelope), Certificate: n.machine.Certify(n.deps.Secret)}
}

type sendOptions struct {
	durable bool
	expires time.Duration
	mode    SendMode
}

// send returns the message's id and its recipients' first statuses. With several it is a broadcast.
func (n *testSession) send(text string, options sendOptions, to ...*testSession) (string, []mesh.Status) {
	n.t.Helper()
	envelope, letter := n.letter(text, to...)
	m := store.Outgoing{ID: message.ID(n.receiver.Self.Key, envelope.Nonce), Kind: envelope.Kind, Text: text, Expires: time.Now().Add(time.Hour + options.expires)}
	for _, r := range to {
		m.Recipients = append(m.Recipients, store.Recipient{Party: store.Party{Address: r.receiver.Self, Name: r.receiver.Card().Name}, Durable: options.durable})
	}
	var team *Team
	if len(to) > 1 {
		team = n.team
	}
	ctx, cancel := context.WithTimeout(n.t.Context(), meshtest.Patience)
	defer cancel()
	recipients, err := n.outbox.Send(ctx, m, letter, team, options.mode)
	meshtest.Must(n.t, err)
	var statuses []mesh.Status
	for _, r := range recipients {
		statuses = append(statuses, r.Status)
	}
	return m.ID, statuses
}

func (n *testSession) texts() (texts []string) {
	unread, err := n.receiver.Box.Unread(1000)
	meshtest.Must(n.t, err)
	for _, m := range unread {
		texts = append(texts, m.Text)
	}
	return texts
}

func (n *testSession) reaches(id string, status mesh.Status) {
	n.t.Helper()
	meshtest.Eventually(n.t, "the status "+string(status), func() bool {
		sent, err := n.receiver.Box.Sent(id)
		meshtest.Must(n.t, err)
		return sent[0].Recipients[0].Status == status
	})
}
