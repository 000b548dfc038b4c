// Package stoppedmail receives and sends mail for the sessions that have stopped, and so have no
// node of their own. It also removes sessions that stopped long ago.
package stoppedmail

import (
	"context"
	"sync"
	"time"

	"github.com/sessionmesh/sessionmesh/gossip"
	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/base/notify"
	"github.com/sessionmesh/sessionmesh/internal/mail/delivery"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/internal/node/maillog"
	"github.com/sessionmesh/sessionmesh/internal/node/registry"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
)

const (
	// linger is how long a mailbox keeps its sender after its last use. It outlasts any delivery
	// that was under way.
	linger = 10 * time.Second
	// forgetAfter keeps a mailbox's rate meter and its refusals for as long as they matter. One that has
	// neither is forgotten as soon as it is idle.
	forgetAfter = 10 * time.Minute
)

// Deps is what a keeper uses.
type Deps struct {
	Home     home.Dir
	Mail     *delivery.Deps
	Registry *registry.Registry
	Changes  *maillog.Changes
}

// A Keeper looks after the mailboxes of stopped sessions. It is a [delivery.StoppedSessions].
type Keeper struct {
	deps Deps
	// opened notifies [Keeper.Run] of a mailbox that needs a sender.
	opened notify.Signal

	mu        sync.Mutex
	mailboxes map[string]*stoppedMailbox
}

type stoppedMailbox struct {
	delivery.Mailbox
	receiver *delivery.Receiver

	// The keeper's mu guards the remaining fields.

	used time.Time
	// busy says that the mailbox needs a sender.
	busy bool
	// stopSender is set while it has one.
	stopSender context.CancelFunc
}

// New returns a keeper. It sends nothing until [Keeper.Run] is called.
func New(deps Deps) *Keeper { return &Keeper{deps: deps, mailboxes: map[string]*stoppedMailbox{}} }

// Receiver returns the receiver for a stopped session, or nil for any other key.
func (k *Keeper) Receiver(key identity.Key) *delivery.Receiver {
	if s, _ := k.deps.Registry.Get(key.ID()); s.Key() != key {
		return nil
	}
	return k.Open(key.ID())
}

// Gone reports whether this machine has no session with this key, live or stopped.
func (k *Keeper) Gone(key identity.Key) bool {
	return !home.Exists(string(k.deps.Home.Session(key.ID())))
}

// Open returns the receiver for the stopped session with this id, or nil. The keeper then sends
// what that mailbox has to send, now or as a result of the caller's next write.
func (k *Keeper) Open(id string) *delivery.Receiver {
	if _, stopped := k.deps.Registry.UseMailbox(id); !stopped {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	// Checked again under mu: Resumed may have been called since.
	s, ok := k.deps.Registry.Get(id)
	if !ok || s.Live() {
		return nil
	}
	m := k.mailboxes[id]
	if m == nil {
		mailbox := delivery.Mailbox{
			Self: message.Address{Key: s.Key(), Machine: k.deps.Mail.Secret.Public()},
			Box:  store.OpenStopped(s.Folder),
			Card: func() *gossip.Card { return &s.Card },
		}
		m = &stoppedMailbox{Mailbox: mailbox, receiver: delivery.NewStoppedReceiver(k.deps.Mail, mailbox)}
		k.mailboxes[id] = m
	}
	m.used = time.Now()
	if !m.busy {
		m.busy = true
		k.opened.Notify()
	}
	return m.receiver
}

// Resumed gives a mailbox back to its session, which the registry now has as live.
func (k *Keeper) Resumed(id string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if m := k.mailboxes[id]; m != nil && m.stopSender != nil {
		m.stopSender()
	}
	delete(k.mailboxes, id)
}
