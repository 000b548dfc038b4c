package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/base/notify"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/net/p2p"
	"github.com/sessionmesh/sessionmesh/internal/sys/proc"
	"github.com/sessionmesh/sessionmesh/mesh"
)

const (
	// temporaryFor is how long a temporary error is retried before the sender is told. It covers the
	// restart of a node.
	temporaryFor   = 2 * time.Second
	temporaryRetry = 40 * time.Millisecond
)

// A queue is the mail for one recipient. Only its head is ever in flight, which is what keeps the
// order over every path.
type queue struct {
	*Outbox
	to    message.Address
	added chan struct{}
	items []*item // guarded by the outbox's mu
	// blocked says that the last attempt ended in an error, or that none has been made since a restart.
	blocked bool
}

func (q *queue) run() {
	proc.GrowStack()
	for q.ctx.Err() == nil {
		head, onTopic := q.head()
		switch {
		case head == nil:
			return
		case onTopic != nil:
			q.awaitTopic(head, onTopic)
			continue
		}
		before := presenceOf(q.deps.Book, q.to)
		if wait, stuck := q.deliver(head); stuck {
			q.pause(before, wait)
		}
	}
}

// head returns the first item, or removes the queue from the outbox if it is empty.
func (q *queue) head() (*item, chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-q.added:
	default:
	}
	if len(q.items) == 0 {
		delete(q.queues, q.to.Key)
		q.Changed.Notify()
		return nil, nil
	}
	return q.items[0], q.items[0].onTopic
}

func (q *queue) awaitTopic(head *item, confirmed chan struct{}) {
	select {
	case <-confirmed:
	case <-q.ctx.Done():
	case <-time.After(q.fallback):
		q.mu.Lock()
		head.onTopic = nil
		q.mu.Unlock()
	}
}

// deliver tries the head until it gets a receipt or a lasting error. stuck says that the head is still
// in the queue, and wait is how long the recipient asked the sender to wait, if it did.
func (q *queue) deliver(head *item) (wait time.Duration, stuck bool) {
	if q.outcome(head).Status != message.Sending && time.Now().After(head.expires) {
		return 0, q.setStatus(head, expiredOutcome(head)) != nil
	}
	began := time.Now()
	receipt, failure := q.attempt(head)
	if head.commit != nil && head.commit() != nil { // it left early and could not be stored, which Send reports
		q.mu.Lock()
		defer q.mu.Unlock()
		q.items = q.items[1:]
		return 0, false
	}
	for failure != nil && failure.Temporary && time.Since(began) < temporaryFor && notify.Sleep(q.ctx, temporaryRetry) {
		receipt, failure = q.attempt(head)
	}
	q.blocked = failure != nil
	if q.blocked && q.ctx.Err() != nil {
		return 0, false
	}
	switch {
	case failure != nil && failure.Code == fault.Refused: // that is about this message, and the next may pass
		outcome := message.Outcome{Status: mesh.Failed, Code: failure.Code, Note: failure.Note}
		if head.mayHaveArrived {
			outcome = expiredOutcome(head)
		}
		return 0, q.setStatus(head, outcome) != nil
	case failure != nil:
		q.markBlocked(*failure)
	case receipt.Status == mesh.Queued:
		q.markBlocked(DeliveryError{Code: receipt.Code, Note: receipt.Note})
	default:
		return 0, q.setStatus(head, receipt.Outcome) != nil
	}
	return millis(receipt.RetryIn), true
}

func (q *queue) attempt(head *item) (message.Receipt, *DeliveryError) {
	parcel := Parcel{From: q.self, To: q.to}
	if q.outcome(head).Status == mesh.Queued {
		// Send an empty parcel first. While that fails, the message has certainly not arrived, and its
		// status can stay "queued".
		if q.blocked {
			if failure := q.router.Deliver(q.ctx, parcel).Error; failure != nil {
				return message.Receipt{}, sanitizeError(failure)
			}
		}
		// A crash from here on must not leave it marked as never sent.
		if q.setStatus(head, message.Outcome{Status: mesh.Unconfirmed, Code: fault.Unconfirmed}) != nil {
			return message.Receipt{}, ownStorageError()
		}
	}
	q.mu.Lock()
	parcel.Letter, parcel.Durable = head.letter, head.durable || head.mayHaveArrived && head.outcome.Status != message.Sending
	q.mu.Unlock()
	if parcel.Letter == nil {
		encoded, err := q.box.Letter(head.id)
		letter, decodeErr := p2p.Decode[message.Letter](encoded)
		if err != nil || len(encoded) == 0 {
			return q.storedOutcome(head)
		}
		if decodeErr != nil {
			return message.Receipt{}, &DeliveryError{Code: fault.Refused, Note: "the sender's stored copy of it is damaged"}
		}
		parcel.Letter = &letter
	}
	answer := q.router.Deliver(q.ctx, parcel)
	if answer.Receipt != nil {
		if receipt, err := openReceipt(*answer.Receipt, q.to, q.self); err == nil && receipt.Message == head.id {
			return receipt, nil
		}
	}
	if answer.Error == nil {
		answer.Error = &DeliveryError{Code: fault.Unconfirmed, Note: "its receipt does not verify", MayHaveArrived: true}
	}
	head.mayHaveArrived = head.mayHaveArrived || answer.Error.MayHaveArrived
	return message.Receipt{}, sanitizeError(answer.Error)
}

// storedOutcome returns the status of a message whose letter is no longer in the mailbox. That happens
// when a report gives the message its final status while it is still in the queue.
func (q *queue) storedOutcome(head *item) (message.Receipt, *DeliveryError) {
	if found, err := q.box.Sent(head.id); err == nil && len(found) == 1 {
		for _, r := range found[0].Recipients {
			if r.Address == q.to && !message.IsPending(r.Status) {
				return message.Receipt{Outcome: r.Outcome}, nil
			}
		}
	}
	return message.Receipt{}, ownStorageError()
}

func ownStorageError() *DeliveryError {
	return &DeliveryError{Code: fault.Storage, Note: "the sender's own mailbox cannot be used"}
}

func sanitizeError(t *DeliveryError) *DeliveryError {
	t.Code, t.Note = sanitize(t.Code, t.Note)
	if t.Code == "" {
		t.Code = fault.Unreachable
	}
	return t
}

// markBlocked sets the status of every waiting item, after the head could not be delivered.
func (q *queue) markBlocked(failure DeliveryError) {
	final := failure.Code == fault.UnknownTarget // waiting does not fix that
	for _, it := range q.backlog(q.to.Key) {
		outcome := message.Outcome{Status: mesh.Queued, Code: failure.Code, Note: failure.Note}
		if failure.Code == fault.Unconfirmed && !it.mayHaveArrived { // it was an earlier message that got no receipt
			outcome.Code, outcome.Note = fault.Unreachable, "it does not answer"
		}
		switch {
		case q.outcome(it).Status != message.Sending && time.Now().After(it.expires), final && it.mayHaveArrived:
			outcome = expiredOutcome(it)
		case it.mayHaveArrived:
			outcome.Status, outcome.Code = mesh.Unconfirmed, fault.Unconfirmed
		case final || !it.durable:
			outcome.Status = mesh.Failed
		}
		if outcome != q.outcome(it) {
			_ = q.setStatus(it, outcome) // on failure the item stays, and its sender is told so
		}
	}
}

func expiredOutcome(it *item) message.Outcome {
	if it.mayHaveArrived {
		return message.Outcome{Status: mesh.Unknown, Code: fault.Unconfirmed, Note: "no receipt ever came"}
	}
	return message.Outcome{Status: mesh.Expired, Code: fault.Unreachable, Note: "it could not be delivered in time"}
}

// needsSync reports whether a status must be on disk before the sender sees it.
func needsSync(status mesh.Status) bool {
	return message.IsPending(status) || message.IsFailure(status) || status == mesh.Held
}

// setStatus stores an item's status, and only then lets the sender see it. Otherwise a crash could
// lose a "failed" that the sender has seen, and the message would be sent after all.
func (q *queue) setStatus(it *item, outcome message.Outcome) (err error) {
	if needsSync(outcome.Status) {
		err = q.box.SetStatus(it.id, q.to.Key, outcome)
	} else {
		q.box.SetStatusLater(it.id, q.to.Key, outcome)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.Changed.Notify()
	it.letter = nil
	if err != nil {
		if it.outcome.Status == message.Sending {
			it.outcome, it.mayHaveArrived = message.Outcome{Status: mesh.Unconfirmed, Code: fault.Unconfirmed, Note: ownStorageError().Note}, true
		}
		return err
	}
	it.outcome = outcome
	if !message.IsPending(outcome.Status) {
		q.items = slices.DeleteFunc(q.items, func(other *item) bool { return other == it })
	}
	return nil
}

// pause waits for a reason to try again: new mail, a change in the recipient's presence, an expiry,
// or the timer.
func (q *queue) pause(before presence, wait time.Duration) {
	if wait == 0 {
		wait = before.retry()
	}
	items := q.backlog(q.to.Key)
	for _, it := range items {
		wait = min(wait, max(time.Until(it.expires), temporaryFor/4))
	}
	ctx, cancel := context.WithTimeout(q.ctx, wait)
	defer cancel()
	for len(items) > 0 && ctx.Err() == nil {
		changed := q.deps.Book.Changed.Next()
		if presenceOf(q.deps.Book, q.to) != before {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-q.added:
			return
		}
	}
}
