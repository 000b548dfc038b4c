package delivery

import (
	"runtime"
	"strings"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
)

// A SendMode says whether a message may leave before its sender's copy is stored.
type SendMode int

const (
	// StoreFirst sends a message only once it is stored.
	StoreFirst SendMode = iota
	// Early lets a message travel while it is being stored. It must have exactly one recipient. A crash in that
	// moment leaves no record of it, so the caller's next try must be [Repeated].
	Early
	// Repeated is like StoreFirst, for a message that may have arrived although it is not in the mailbox.
	Repeated
)

// sendEarly begins the first attempt of an item that is not stored yet. It does nothing, and returns false, if the
// recipient has a backlog or if storing is likely to fail.
func (o *Outbox) sendEarly(to store.Recipient, it *item) bool {
	if o.storeFailed.Load() || !o.box.Folder().HasRoom() {
		return false
	}
	o.mu.Lock()
	first := o.queues[to.Key] == nil
	if first {
		o.push(to.Address, it)
	}
	o.mu.Unlock()
	runtime.Gosched() // on one processor, the commit would otherwise come first
	return first
}

// UnrecordedError turns the error of a call into unconfirmed. It is for a message that may have left, and that the
// mailbox has no record of.
func UnrecordedError(cause error) error {
	failure := fault.From(cause)
	return fault.New(fault.Unconfirmed, "it may have arrived, but mesh has no record of it: %s", failure.Message).
		Try("%s", strings.TrimSuffix("send it again only if a second copy would do no harm; "+failure.Hint, "; "))
}
