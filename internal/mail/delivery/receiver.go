package delivery

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/policy"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/mesh"
)

// A Receiver takes parcels for one mailbox.
type Receiver struct {
	Mailbox

	deps *Deps
	// stopped is set when a machine node receives for a stopped session.
	stopped bool
	// note returns a note for the receipt of a delivered message. Only a running session has it.
	note func(mesh.Message) string
	// outbox waits for the receipts of broadcasts that went by gossipsub. Only a running session has it.
	outbox *Outbox

	meter policy.Meter
	// judged is set once a message has been counted or refused.
	judged atomic.Bool

	mu sync.Mutex
	// refusals maps a message id to its refusal, so that a late copy of the message is refused too.
	refusals map[string]message.Outcome
	// refusalOrder has the keys of refusals, oldest first.
	refusalOrder []string
}

// NewStoppedReceiver returns the receiver with which a machine node stores mail for a stopped session.
func NewStoppedReceiver(deps *Deps, mailbox Mailbox) *Receiver {
	return &Receiver{Mailbox: mailbox, deps: deps, stopped: true}
}

// Stopped reports whether the mailbox is a stopped session's.
func (r *Receiver) Stopped() bool { return r.stopped }

// Stateless reports whether the receiver remembers no rate and no refusal, so that a new one would act the same.
func (r *Receiver) Stateless() bool { return !r.judged.Load() }

// Receive stores a parcel's letter or applies its reports. The caller has checked that the parcel comes
// from parcel.From.
func (r *Receiver) Receive(ctx context.Context, parcel Parcel) Answer {
	if parcel.Letter == nil {
		return answerFor(r.receiveReports(parcel))
	}
	envelope, err := r.verify(parcel.From, *parcel.Letter)
	if err != nil {
		return Answer{Error: &DeliveryError{Code: fault.Refused, Note: "the message does not verify: " + err.Error()}}
	}
	receipt, err := r.receive(ctx, parcel, envelope)
	if err != nil {
		return answerFor(err)
	}
	runtime.Gosched() // a reader that waits gets the message before its receipt is signed
	signed := identity.Sign(r.deps.Secret, receipt)
	return Answer{Receipt: &signed}
}

func answerFor(err error) Answer {
	switch {
	case err == nil:
		return Answer{}
	case errors.Is(err, store.ErrLocked):
		return Answer{Error: &DeliveryError{Code: fault.Unreachable, Note: "its node is starting or stopping", Temporary: true}}
	case errors.Is(err, store.ErrGone):
		return Answer{Error: &DeliveryError{Code: fault.Unreachable, Note: "its mailbox's files were deleted while it ran"}}
	}
	note := "it cannot store mail"
	if fault.From(err).Hint == fault.NoSpaceHint {
		note += ", because its disk is full"
	}
	return Answer{Error: &DeliveryError{Code: fault.Storage, Note: note}}
}

// verify checks the envelope's signature, the sender's certificate, and that its machine is a member.
func (r *Receiver) verify(from message.Address, letter message.Letter) (message.Envelope, error) {
	envelope, err := letter.Envelope.Open()
	if err != nil {
		return envelope, err
	}
	_, member := r.deps.Members.Member(from.Machine)
	switch {
	case letter.Envelope.Signer != from.Key || envelope.Machine != from.Machine || !member:
		return envelope, errors.New("it is not signed by a session of the machine that brought it")
	case !slices.Contains(envelope.To, r.Self.Key):
		return envelope, errors.New("it is for someone else")
	case !from.IsTerminal() && !certified(from, letter.Certificate):
		return envelope, errors.New("its sender has no certificate from its machine")
	}
	return envelope, envelope.Check(from)
}

func (r *Receiver) receive(ctx context.Context, parcel Parcel, envelope message.Envelope) (message.Receipt, error) {
	m := r.stamp(parcel.From, envelope)
	receipt := message.Receipt{Message: m.ID, Recipient: r.Self.Key}
	var refusal *message.Outcome
	if envelope.Kind == mesh.KindBroadcast {
		m.GrantedBy, refusal = r.checkBroadcast(ctx, parcel.From, envelope)
	}
	charge := policy.Charge{At: m.At, Broadcast: m.Kind == mesh.KindBroadcast, Notice: m.Kind == mesh.KindNotice, Digest: policy.Digest(m.From.ID+m.ReplyTo, m.Text)}
	var decision *message.Receipt // the store may run the callback twice, and the meter must count once
	outcome, err := r.Box.Receive(m, func(facts store.Facts) message.Outcome {
		if decision == nil {
			decision = &message.Receipt{}
			decision.Outcome, decision.RetryIn = r.applyPolicy(m, parcel.Durable, refusal, charge, facts)
		}
		return decision.Outcome
	})
	if err != nil {
		r.meter.Forget(charge)
		return receipt, err
	}
	receipt.Outcome = outcome
	if decision != nil {
		receipt.RetryIn = decision.RetryIn
	}
	if outcome.Status == mesh.Delivered && r.note != nil {
		receipt.Note = r.note(m.Message)
	}
	if decision != nil && m.GrantedBy != "" && !message.IsFailure(outcome.Status) {
		r.deps.GrantUsed(GrantUse{Message: m.ID, Sender: m.From.Name + "@" + m.From.Machine, Reason: m.Reason, Grant: *envelope.Grant})
	}
	return receipt, nil
}

// stamp returns the message to store, with the sender named by the keys that were verified.
func (r *Receiver) stamp(from message.Address, e message.Envelope) store.Received {
	member, _ := r.deps.Members.Member(from.Machine)
	party := store.Party{Address: from, Name: "@" + member.Name, MachineName: member.Name, Person: member.Person}
	if !from.IsTerminal() {
		party.Name = r.deps.Book.Directory().NameFor(from.Key.ID(), e.Name)
	}
	now := time.Now()
	sentAt := time.UnixMilli(e.SentAt)
	if sentAt.Year() < 1970 || sentAt.Year() > 9000 { // JSON could not show it, and the inbox would not open
		sentAt = now
	}
	return store.Received{
		Message: mesh.Message{
			ID: message.ID(from.Key, e.Nonce), Kind: e.Kind, Text: e.Text, SentAt: sentAt,
			ReplyTo: e.ReplyTo, From: party.Stamp(), Quiet: e.Quiet, Reason: e.Reason,
		},
		Sender: from, At: now, WaitUntil: now.Add(millis(e.Wait)),
	}
}

func (r *Receiver) receiveReports(parcel Parcel) error {
	var receipts []message.Receipt
	for _, signed := range parcel.Reports[:min(len(parcel.Reports), maxReports)] {
		receipt, err := openReceipt(signed, parcel.From, r.Self)
		if err != nil || message.IsPending(receipt.Status) {
			continue
		}
		for _, receipt.Message = range append([]string{receipt.Message}, receipt.Also...) {
			if len(receipts) < maxReports && (r.outbox == nil || !r.outbox.confirm(parcel.From, receipt)) {
				receipts = append(receipts, receipt)
			}
		}
	}
	if receipts == nil {
		return nil
	}
	return r.Box.ApplyReports(parcel.From, receipts)
}
