package endpoint

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sessionmesh/sessionmesh/gossip"
	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/client/api"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/mesh"
)

// draft chooses the recipients of a request.
func (e *Endpoint) draft(request api.SendRequest) (Draft, error) {
	d := Draft{Envelope: message.Envelope{Nonce: request.Nonce, Kind: mesh.KindMessage, Text: request.Text, Quiet: request.Quiet}, Expires: request.Expires}
	var err error
	switch {
	case request.Everyone:
		err = e.toEveryone(&d, request)
	case request.ReplyTo != "":
		err = e.toSender(&d, request.ReplyTo)
	case isForTeam(request):
		err = e.toTeam(&d, request)
	default:
		err = e.toOne(&d, request)
	}
	return d, err
}

func isForTeam(request api.SendRequest) bool {
	return request.Mission != "" || strings.EqualFold(request.Target, "all")
}

func (e *Endpoint) toOne(d *Draft, request api.SendRequest) error {
	match, err := e.Resolve(request.Target, request.Dir)
	if err != nil {
		if e.Members.Self().Out && fault.Is(err, fault.UnknownTarget) {
			return fault.From(err).Try("%s", api.RevokedNote)
		}
		return err
	}
	recipient := store.Recipient{Party: TerminalOf(match.Machine), Durable: request.Queue}
	if match.Entry != nil {
		recipient = e.recipient(match.Entry, request.Queue || match.ByID && !match.Entry.Live())
	}
	d.Recipients, d.Target = []store.Recipient{recipient}, recipient.Key.ID()
	return nil
}

// recipient makes mail between a supervisor and its worker durable: their work depends on it.
func (e *Endpoint) recipient(entry *gossip.Entry, durable bool) store.Recipient {
	supervised := entry.Card.Supervisor == e.Self.Key.ID() || e.Card().Supervisor == entry.ID
	return store.Recipient{Party: PartyOf(entry), Durable: durable || supervised && entry.Live()}
}

func (e *Endpoint) toSender(d *Draft, id string) error {
	found, err := e.Box.Find(strings.ToLower(id))
	if err == nil {
		err = exactlyOne(len(found), id, "received", "the message's stamp")
	}
	if err != nil {
		return err
	}
	m := found[0]
	party := store.Party{Address: m.Sender, Name: m.From.Name, MachineName: m.From.Machine, Person: m.From.Person}
	if entry := e.Book.Directory().Find(m.From.ID); entry != nil {
		party.Name = entry.Name
	}
	d.Envelope.Kind, d.Envelope.ReplyTo = mesh.KindReply, m.ID
	d.Recipients = []store.Recipient{{Party: party, Durable: true}}
	// Answering an open question is free, so that a spent budget leaves no asker waiting.
	if m.Kind != mesh.KindQuestion || m.Status == mesh.Answered {
		d.Target = m.From.ID + m.ID
	}
	return nil
}

func (e *Endpoint) toEveryone(d *Draft, request api.SendRequest) error {
	if strings.TrimSpace(request.Reason) == "" || len(request.Reason) > message.MaxReason || !utf8.ValidString(request.Reason) {
		return fault.New(fault.Usage, "a broadcast to everyone needs a reason of up to %d bytes", message.MaxReason).
			Try(`say why every session must be interrupted: --reason "..."`)
	}
	dir, grants := e.Book.Directory(), e.Policy().Grants
	for _, seen := range grants {
		if granter, err := grants.Check(seen.Grant, e.Self.Key, e.Members.Roster(), dir, time.Now()); err == nil {
			d.Envelope.Grant, d.grantedBy = &seen.Grant, granter.Person+"@"+granter.Name
		}
	}
	if d.Envelope.Grant == nil {
		name := "@" + e.Members.Self().Name
		if !e.Self.IsTerminal() {
			name = e.ownName()
		}
		err := fault.New(fault.GrantRequired, "a broadcast to everyone needs a grant from your human, and you have none that is current")
		if !e.Members.Joined() {
			return err.Try("ask your human to run, in a plain terminal: mesh init, then mesh grant %s", name)
		}
		return err.Try("ask your human to run, in a plain terminal: mesh grant %s", name)
	}
	for _, entry := range dir.Entries {
		if entry.Live() && entry.Key != e.Self.Key {
			d.Recipients = append(d.Recipients, e.recipient(entry, request.Queue))
		}
	}
	if d.Recipients == nil {
		return fault.New(fault.NoRecipients, "no other session is running").Try("see who is there with: mesh list --all")
	}
	d.Envelope.Kind, d.Envelope.Reason, d.Target = mesh.KindBroadcast, request.Reason, "everyone"
	return nil
}
