package delivery

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/policy"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/mesh"
)

const (
	// maxRefusals is how many refusals are remembered. They are not stored, or a flood would cost disk.
	maxRefusals = 1024
	// cardLag is how long a broadcast waits for its sender's card, which may be a moment behind it.
	cardLag = time.Second
)

// The common notes on a receipt. Every node has the same texts, so [quoteUntrusted] need not quote them.
const (
	noteRefused = "it is set to refuse this mail"
	noteStopped = "it has stopped"
	noteHeld    = "its human must release it, within a day"
	noteStored  = "it has stopped, and sees this when it resumes"
)

// checkBroadcast refuses a broadcast that is not from a teammate and has no valid grant.
func (r *Receiver) checkBroadcast(ctx context.Context, from message.Address, e message.Envelope) (grantedBy string, refusal *message.Outcome) {
	refusal = &message.Outcome{Status: mesh.Refused, Code: fault.GrantRequired, Note: "it is not on the sender's team, and there is no grant"}
	if e.Grant != nil {
		granter, err := r.deps.Policy().Grants.Check(*e.Grant, from.Key, r.deps.Members.Roster(), r.deps.Book.Directory(), time.Now())
		if err == nil && strings.TrimSpace(e.Reason) == "" {
			err = errors.New("no reason is given")
		}
		if err != nil {
			refusal.Note = err.Error()
			return "", refusal
		}
		return granter.Person + "@" + granter.Name, nil
	}
	card := r.Card()
	teams := card.Teams()
	if e.Reason != "" || !slices.Contains(teams, e.Team) {
		return "", refusal
	}
	if e.Team == teams[len(teams)-1] && from.Machine == r.Self.Machine {
		return "", nil
	}
	if from.Key == from.Machine && card.Mission != "" && e.Team == card.Team() { // a terminal may write to any mission
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, cardLag)
	defer cancel()
	senderIsOnTeam := func() bool {
		sender := r.deps.Book.Directory().Find(from.Key.ID())
		return sender != nil && sender.Card.Team() == e.Team
	}
	if r.deps.Book.Changed.Until(ctx, senderIsOnTeam) {
		return "", nil
	}
	return "", refusal
}

// applyPolicy applies the inbound rules and the limits to a message that is not in the mailbox yet.
// refusal is the result of checkBroadcast, and retryIn is in milliseconds.
func (r *Receiver) applyPolicy(m store.Received, durable bool, refusal *message.Outcome, charge policy.Charge, facts store.Facts) (outcome message.Outcome, retryIn int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.judged.Store(true)
	if first, refused := r.refusals[m.ID]; refused {
		return first, 0
	}
	limits, card := r.deps.Policy(), r.Card()
	sender, _ := r.deps.Members.Member(m.Sender.Machine)
	mode := limits.Rules.Mode(r.Self.Key.ID(), sender.PersonKey, sender.PersonKey != r.deps.Members.Self().PersonKey, card.PromptsOff)
	switch {
	case refusal != nil:
		return r.refuse(m.ID, *refusal), 0
	case mode == policy.Refuse:
		return r.refuse(m.ID, message.Outcome{Status: mesh.Refused, Code: fault.Refused, Note: noteRefused}), 0
	case r.stopped && !durable:
		return r.refuse(m.ID, message.Outcome{Status: mesh.Failed, Code: fault.NotRunning, Note: noteStopped}), 0
	case facts.Answers: // the answer to our own question is exempt from the limits
	default:
		over := checkRoom(facts.Unread, "unread", m.Sender.Key, limits.Limits.Unread)
		if over == nil && mode == policy.Hold {
			over = checkRoom(facts.Held(), "held", m.Sender.Key, limits.Limits.Unread)
		}
		if over == nil {
			over = r.checkMeter(m.Sender, charge, limits.Limits)
		}
		if over != nil && durable { // a backlog that arrives at once after an outage is paced, not lost
			return over.queued, over.wait.Milliseconds() + 1
		}
		if over != nil {
			return r.refuse(m.ID, over.refused), 0
		}
	}
	switch {
	case mode == policy.Hold:
		return message.Outcome{Status: mesh.Held, Note: noteHeld}, 0
	case r.stopped:
		return message.Outcome{Status: mesh.Stored, Note: noteStored}, 0
	}
	return message.Outcome{Status: mesh.Delivered}, 0
}

// refuse remembers a refusal and returns it. The caller has locked mu.
func (r *Receiver) refuse(id string, outcome message.Outcome) message.Outcome {
	if r.refusals == nil {
		r.refusals = map[string]message.Outcome{}
	}
	if len(r.refusalOrder) == maxRefusals {
		delete(r.refusals, r.refusalOrder[0])
		r.refusalOrder = r.refusalOrder[1:]
	}
	r.refusals[id], r.refusalOrder = outcome, append(r.refusalOrder, id)
	return outcome
}
