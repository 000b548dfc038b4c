package delivery

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/base/notify"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/internal/net/p2p"
	"github.com/sessionmesh/sessionmesh/mesh"
)

// MaxBacklog is how many messages may wait for one recipient.
const MaxBacklog = 1000

// An Outbox sends one mailbox's mail and reports, until each has a final status.
type Outbox struct {
	// Changed fires when a message gets a status, or a round of reports ends.
	Changed notify.Signal

	deps   *Deps
	router Router
	self   message.Address
	box    *store.Box
	// fallback is topicWait, except in tests.
	fallback time.Duration

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	// storeFailed says that the latest message could not be stored.
	storeFailed atomic.Bool

	mu     sync.Mutex
	queues map[identity.Key]*queue
	// reporting is set until the mailbox is found to owe no report.
	reporting bool
}

// An item is one message on its way to one recipient.
type item struct {
	id      string
	expires time.Time
	durable bool
	// commit stores the message, or waits until that is done. It is nil for one that was read from the mailbox.
	commit func() error
	// mayHaveArrived is set once any attempt may have reached the recipient. From then on the item can
	// never be called failed. Only the queue's goroutine uses this field.
	mayHaveArrived bool

	// The rest is guarded by the outbox's mu.

	// letter is dropped once the item has to wait, and read back for each retry.
	letter *message.Letter
	// outcome is what is stored and what the sender may be told. It is "sending" until the first
	// attempt ends.
	outcome message.Outcome
	// onTopic is set while the queue waits for gossipsub to deliver the item. The receipt closes it.
	onTopic chan struct{}
}

// OpenOutbox resumes whatever a mailbox still has to send.
func OpenOutbox(deps *Deps, router Router, mailbox Mailbox) (*Outbox, error) {
	o := newOutbox(deps, router, mailbox)
	if err := o.resume(); err != nil {
		return nil, err
	}
	return o, nil
}

func newOutbox(deps *Deps, router Router, mailbox Mailbox) *Outbox {
	return &Outbox{
		deps: deps, router: router, self: mailbox.Self, box: mailbox.Box,
		fallback: topicWait, queues: map[identity.Key]*queue{}, reporting: true,
	}
}

// resume queues the stored mail that is still pending, and starts sending reports.
func (o *Outbox) resume() error {
	pending, err := o.box.Pending()
	if err != nil {
		return err
	}
	o.ctx, o.stop = context.WithCancel(context.Background())
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range pending {
		for _, r := range m.Recipients {
			if message.IsPending(r.Status) {
				// A message that a crash left as "sending" may have gone out.
				o.push(r.Address, &item{id: m.ID, expires: m.Expires, durable: true, outcome: r.Outcome, mayHaveArrived: r.Status != mesh.Queued})
				o.queues[r.Key].blocked = true
			}
		}
	}
	o.tasks.Go(o.sendReports)
	return nil
}

// Close stops sending. What is pending stays in the mailbox for the next outbox.
func (o *Outbox) Close() {
	o.mu.Lock()
	o.stop()
	o.mu.Unlock()
	o.tasks.Wait()
}

// Idle reports whether there is nothing to send.
func (o *Outbox) Idle() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queues) == 0 && !o.reporting
}

// Send stores and sends a message, in the order that mode gives, and returns each recipient with its status after
// the first attempt. If team is set, the recipients that subscribe to its topic get the message by gossipsub.
// If ctx ends first, the sending goes on.
func (o *Outbox) Send(ctx context.Context, m store.Outgoing, letter message.Letter, team *Team, mode SendMode) ([]store.Recipient, error) {
	for _, r := range m.Recipients {
		if len(o.backlog(r.Key)) >= MaxBacklog {
			return nil, fault.New(fault.Unreachable, "%d messages already wait for %s", MaxBacklog, r.Name).Try("wait until it is back; mesh sent shows what is queued")
		}
	}
	encoded, err := p2p.Encode(letter)
	if err != nil {
		return nil, err
	}
	commit := o.box.BeginPost(m, encoded)
	items := make([]*item, len(m.Recipients))
	for i, r := range m.Recipients {
		items[i] = &item{
			id: m.ID, expires: m.Expires, durable: r.Durable, commit: commit, mayHaveArrived: mode == Repeated,
			letter: &letter, outcome: message.Outcome{Status: message.Sending},
		}
	}
	early := mode == Early && o.sendEarly(m.Recipients[0], items[0])
	err = commit()
	o.storeFailed.Store(err != nil)
	switch {
	case err != nil && early:
		return nil, UnrecordedError(err)
	case err != nil:
		return nil, err
	case !early:
		o.sendStored(ctx, m.Recipients, items, letter, team)
	}
	recipients := slices.Clone(m.Recipients)
	for i, it := range items {
		if !o.Changed.Until(ctx, func() bool {
			recipients[i].Outcome = o.outcome(it)
			return recipients[i].Status != message.Sending
		}) {
			return nil, ctx.Err()
		}
	}
	return recipients, nil
}

// sendStored queues each recipient's item, and publishes the letter for those who subscribe to the team's topic.
func (o *Outbox) sendStored(ctx context.Context, to []store.Recipient, items []*item, letter message.Letter, team *Team) {
	var subscribers []identity.Key
	subscribed := team.subscribers(ctx, to)
	o.mu.Lock()
	for i, r := range to {
		// A recipient with a backlog is left to its queue, because the topic would overtake the backlog.
		if o.queues[r.Key] == nil && slices.Contains(subscribed, r.Key) {
			items[i].mayHaveArrived, items[i].onTopic = true, make(chan struct{})
			subscribers = append(subscribers, r.Key)
		}
		o.push(r.Address, items[i])
	}
	o.mu.Unlock()
	if subscribers != nil {
		team.publish(o.ctx, letter, subscribers)
	}
}

// Await waits until a message that was stored earlier has its first status for every recipient.
func (o *Outbox) Await(ctx context.Context, m store.Outgoing) {
	for _, r := range m.Recipients {
		o.Changed.Until(ctx, func() bool {
			return !slices.ContainsFunc(o.backlog(r.Key), func(it *item) bool { return it.id == m.ID && o.outcome(it).Status == message.Sending })
		})
	}
}

// confirm completes a message that went by gossipsub. It returns false if the receipt is for no such
// message, or has a status that must be synced first. The queue then sends the message itself.
func (o *Outbox) confirm(from message.Address, receipt message.Receipt) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	q := o.queues[from.Key]
	if q == nil || q.to != from || len(q.items) == 0 || needsSync(receipt.Status) {
		return false
	}
	head := q.items[0]
	if head.id != receipt.Message || head.onTopic == nil {
		return false
	}
	o.box.SetStatusLater(head.id, from.Key, receipt.Outcome)
	close(head.onTopic)
	head.outcome, head.onTopic, q.items = receipt.Outcome, nil, q.items[1:]
	o.Changed.Notify()
	return true
}

func (o *Outbox) outcome(it *item) message.Outcome {
	o.mu.Lock()
	defer o.mu.Unlock()
	return it.outcome
}

func (o *Outbox) backlog(key identity.Key) []*item {
	o.mu.Lock()
	defer o.mu.Unlock()
	if q := o.queues[key]; q != nil {
		return slices.Clone(q.items)
	}
	return nil
}

// push appends to a recipient's queue. The caller has locked mu.
func (o *Outbox) push(to message.Address, it *item) {
	q := o.queues[to.Key]
	if q == nil {
		q = &queue{Outbox: o, to: to, added: make(chan struct{}, 1)}
		o.queues[to.Key] = q
		if o.ctx.Err() == nil {
			o.tasks.Go(q.run)
		}
	} else {
		select {
		case q.added <- struct{}{}:
		default:
		}
	}
	q.items = append(q.items, it)
}
