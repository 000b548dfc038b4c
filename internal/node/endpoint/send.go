package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/base/quote"
	"github.com/sessionmesh/sessionmesh/internal/client/api"
	"github.com/sessionmesh/sessionmesh/internal/mail/delivery"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/policy"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/mesh"
)

const (
	defaultExpiry = 24 * time.Hour
	maxExpiry     = 30 * 24 * time.Hour
)

// A Draft is a message with its recipients chosen.
type Draft struct {
	// Envelope needs its Nonce, Kind and Text; the endpoint fills in the sender and the recipients.
	Envelope   message.Envelope
	Recipients []store.Recipient
	Expires    time.Duration
	// Target names the recipients for the rule on repeated texts. If it is empty, the message costs nothing.
	Target string

	// grantedBy names who allowed a broadcast to everyone, as person@machine.
	grantedBy string
	mode      delivery.SendMode
}

// Send sends a message, a reply or a broadcast. A failure to reach a recipient is in the result, not the error.
func (e *Endpoint) Send(ctx context.Context, request api.SendRequest) (mesh.Send, error) {
	switch {
	case request.Everyone || isForTeam(request):
		return e.send(ctx, request, delivery.StoreFirst)
	case !request.Again:
		return e.send(ctx, request, delivery.Early)
	}
	sent, err := e.send(ctx, request, delivery.Repeated)
	// A fault in the request itself would have stopped the first try too.
	if err != nil && !fault.Is(err, fault.Usage) && !fault.Is(err, fault.TooLarge) && (request.ReplyTo == "" || !fault.Is(err, fault.UnknownTarget)) {
		err = delivery.UnrecordedError(err)
	}
	return sent, err
}

func (e *Endpoint) send(ctx context.Context, request api.SendRequest, mode delivery.SendMode) (mesh.Send, error) {
	if earlier, err := e.earlierAttempt(ctx, request); earlier != nil || err != nil {
		return e.withLeftOut(earlier, request), err
	}
	draft, err := e.draft(request)
	if err != nil {
		return mesh.Send{}, err
	}
	draft.mode = mode
	sent, err := e.Post(ctx, draft)
	if err != nil {
		return mesh.Send{}, err
	}
	if id := draft.Envelope.ReplyTo; id != "" && !reachedNobody(sent.Recipients) {
		_, _ = e.Box.Mark(message.Outcome{Status: mesh.Answered}, id) // if this fails, the reply itself still tells the asker
	}
	return e.withLeftOut(sent, request), nil
}

// earlierAttempt returns what became of a request that a crash interrupted, if it got as far as the disk.
func (e *Endpoint) earlierAttempt(ctx context.Context, request api.SendRequest) (*store.Outgoing, error) {
	if !request.Again {
		return nil, nil
	}
	id := message.ID(e.Self.Key, request.Nonce)
	found, err := e.Box.Sent(id)
	if len(found) == 0 {
		return nil, err
	}
	e.Outbox.Await(ctx, found[0])
	found, err = e.Box.Sent(id)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], ctx.Err()
}

// Post charges a draft to the budget, signs it, and sends it.
func (e *Endpoint) Post(ctx context.Context, d Draft) (*store.Outgoing, error) {
	if err := api.CheckText(d.Envelope.Text); err != nil {
		return nil, err
	}
	if d.Expires < 0 || d.Expires > maxExpiry {
		return nil, fault.New(fault.Usage, "a message cannot expire after %v", d.Expires).Try("give a duration up to 720h")
	}
	now, envelope := time.Now(), d.Envelope
	envelope.Machine, envelope.Name, envelope.SentAt = e.Self.Machine, e.Card().Name, now.UnixMilli()
	for _, r := range d.Recipients {
		envelope.To = append(envelope.To, r.Key)
	}
	charge := policy.Charge{At: now, Broadcast: envelope.Kind == mesh.KindBroadcast}
	if d.Target != "" {
		charge.Digest = policy.Digest(d.Target, envelope.Text)
		if err := e.budget.Spend(charge, e.Policy().Limits); err != nil {
			return nil, err
		}
	}
	expires := now.Add(cmp.Or(d.Expires, defaultExpiry)).Round(0) // the monotonic clock may stand still while the laptop sleeps
	m := &store.Outgoing{
		ID: message.ID(e.Self.Key, envelope.Nonce), Kind: envelope.Kind, SentAt: now, Expires: expires,
		ReplyTo: envelope.ReplyTo, Charge: charge.Digest, Text: envelope.Text, Recipients: d.Recipients,
		Details: store.Details{Quiet: envelope.Quiet, Reason: envelope.Reason, GrantedBy: d.grantedBy},
	}
	var team *delivery.Team
	if envelope.Team != "" {
		team = e.Team
	}
	var err error
	m.Recipients, err = e.Outbox.Send(ctx, *m, message.Letter{Envelope: identity.Sign(e.Secret, envelope), Certificate: e.Certificate}, team, d.mode)
	switch {
	case ctx.Err() == nil && !fault.Is(err, fault.Unconfirmed) && reachedNobody(m.Recipients):
		if charge.Digest != "" {
			e.budget.Refund(charge)
		}
	case envelope.Grant != nil:
		e.GrantUsed(delivery.GrantUse{Message: m.ID, Sender: e.ownName() + "@" + e.Members.Self().Name, Reason: envelope.Reason, Grant: *envelope.Grant, Sent: true})
	}
	return m, err
}

func (e *Endpoint) ownName() string {
	return e.Book.Directory().NameFor(e.Self.Key.ID(), e.Card().Name)
}

func result(m *store.Outgoing) mesh.Send {
	if m == nil {
		return mesh.Send{}
	}
	sent := show(*m)
	// A recipient that surely lacks the message is reported before one that may have it.
	problems := slices.DeleteFunc(slices.Clone(m.Recipients), func(r store.Recipient) bool { return !message.IsFailure(r.Status) })
	for _, r := range m.Recipients {
		if r.Status == mesh.Unconfirmed || r.Status == message.Sending {
			problems = append(problems, r)
		}
	}
	if len(problems) == 0 {
		return sent
	}
	sent.Error = explain(m.ID, problems[0])
	if len(m.Recipients) > 1 {
		sent.Error.Message = fmt.Sprintf("%d of %d recipients lack a receipt; %s", len(problems), len(m.Recipients), sent.Error.Message)
	}
	return sent
}

func show(m store.Outgoing) mesh.Send {
	sent := mesh.Send{ID: m.ID}
	for _, r := range m.Recipients {
		if r.Status == message.Sending {
			r.Status = mesh.Unconfirmed
		}
		if r.Code == fault.NoAnswer {
			r.Note = "it will not be answered"
		}
		sent.Recipients = append(sent.Recipients, mesh.Recipient{ID: r.Key.ID(), Name: r.Name, Machine: r.MachineName, Status: r.Status, Note: r.Note})
	}
	return sent
}

func explain(id string, r store.Recipient) *fault.Error {
	if !message.IsFailure(r.Status) || r.Status == mesh.Unknown {
		return fault.New(fault.Unconfirmed, "sent to %s, but no receipt has come", r.Name).
			Try("do not send it again: mesh keeps trying, and tells you if it fails. Check with: mesh sent %s", id)
	}
	err := fault.New(cmp.Or(r.Code, fault.Refused), "not delivered to %s: %s", r.Name, cmp.Or(r.Note, string(r.Status)))
	switch err.Code {
	case fault.Unreachable:
		return err.Try("to have it delivered when %s is back, send it with --queue", r.Name)
	case fault.NotRunning:
		return err.Try("to leave it for when %s resumes, send it with --queue", r.Name)
	case fault.VersionSkew:
		return err.Try("upgrade that side, then send it again")
	case fault.RateLimited:
		return err.Try("wait before you send it again, or send it with --queue")
	case fault.Duplicate:
		return err.Try("%s has that text already; if it must be repeated, wait that long", r.Name)
	case fault.Storage:
		return err.Try("see why with mesh doctor on that machine, then send it again")
	case fault.UnknownTarget:
		return err.Try("see who is there with: mesh list")
	}
	return err.Try("do not retry; tell your human if %s must hear this", r.Name)
}

// latestSent is how many messages mesh sent shows.
const latestSent = 50

func (e *Endpoint) sent(_ context.Context, id string) ([]mesh.Send, error) {
	var found []store.Outgoing
	var err error
	if id == "" {
		found, err = e.Box.Latest(latestSent)
	} else if found, err = e.Box.Sent(strings.ToLower(id)); err == nil {
		err = exactlyOne(len(found), id, "sent", "mesh sent")
	}
	sends := []mesh.Send{}
	for _, m := range found {
		s := show(m)
		s.Kind, s.SentAt, s.Preview = m.Kind, m.SentAt, quote.Preview(m.Text, 60)
		sends = append(sends, s)
	}
	return sends, err
}

func exactlyOne(found int, id, verb, where string) error {
	switch {
	case found == 0:
		return fault.New(fault.UnknownTarget, "you have %s no message with the id %q", verb, quote.Clip(id, 40)).Try("copy the id from %s", where)
	case found > 1 || len(id) < identity.MinSuffix:
		return fault.New(fault.AmbiguousTarget, "%q is too short to name one message", id).Try("copy the whole id from %s", where)
	}
	return nil
}
