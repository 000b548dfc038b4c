package stoppedmail

import (
	"context"
	"sync"
	"time"

	"github.com/sessionmesh/sessionmesh/internal/base/notify"
	"github.com/sessionmesh/sessionmesh/internal/mail/delivery"
	"github.com/sessionmesh/sessionmesh/internal/node/endpoint"
)

// Run sends the stopped sessions' mail through router, until ctx ends. It starts with the mailboxes
// that were busy when the machine node last ran.
func (k *Keeper) Run(ctx context.Context, router delivery.Router) {
	for _, s := range k.deps.Registry.Active() {
		k.Open(s.ID) // does nothing for a live session
	}
	var senders sync.WaitGroup
	defer senders.Wait()
	k.opened.Until(ctx, func() bool {
		k.mu.Lock()
		defer k.mu.Unlock()
		for id, m := range k.mailboxes {
			if m.busy && m.stopSender == nil {
				ctx, stop := context.WithCancel(ctx)
				m.stopSender = stop
				senders.Go(func() { k.send(ctx, router, id, m) })
				senders.Go(func() { k.deps.Changes.WatchBox(ctx, id, m.Box) })
			}
		}
		return false
	})
}

// send runs a mailbox's outbox until the mailbox has nothing left to send, report or expire.
func (k *Keeper) send(ctx context.Context, router delivery.Router, id string, m *stoppedMailbox) {
	outbox, err := delivery.OpenOutbox(k.deps.Mail, router, m.Mailbox)
	for wait := 20 * time.Millisecond; err != nil; wait = min(2*wait, endpoint.HeldCheck) { // its node may still be closing
		if !notify.Sleep(ctx, wait) {
			return
		}
		outbox, err = delivery.OpenOutbox(k.deps.Mail, router, m.Mailbox)
	}
	defer outbox.Close()
	for wait := linger; notify.Sleep(ctx, wait); wait = min(2*wait, endpoint.HeldCheck) {
		held, err := endpoint.DropOverdue(m.Box, time.Now())
		if err != nil || held > 0 || !outbox.Idle() {
			continue
		}
		owed, err := m.Box.Unreported()
		if err == nil && len(owed) == 0 && k.release(id, m) {
			return
		}
	}
}

// release stops a mailbox's sender and returns true, unless the mailbox has been used recently.
func (k *Keeper) release(id string, m *stoppedMailbox) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.mailboxes[id] != m || !k.deps.Registry.ReleaseMailbox(id, time.Now().Add(-linger)) {
		return false
	}
	m.stopSender()
	m.busy, m.stopSender = false, nil
	if m.receiver.Stateless() {
		delete(k.mailboxes, id)
	}
	return true
}
