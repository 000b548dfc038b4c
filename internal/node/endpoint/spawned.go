package endpoint

import (
	"context"
	"strings"
	"time"

	"github.com/sessionmesh/sessionmesh/gossip"
	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/client/api"
	"github.com/sessionmesh/sessionmesh/internal/mail/delivery"
	"github.com/sessionmesh/sessionmesh/mesh"
)

// cardWait is how long a session's card may take to come from a machine that has just answered.
const cardWait = 10 * time.Second

// Await returns a session's entry once wanted accepts it. After cardWait it returns the entry as it is, or nil.
func (e *Endpoint) Await(ctx context.Context, id string, wanted func(*gossip.Entry) bool) (entry *gossip.Entry) {
	ctx, cancel := context.WithTimeout(ctx, cardWait)
	defer cancel()
	e.Book.Changed.Until(ctx, func() bool {
		entry = e.Book.Directory().Find(id)
		return entry != nil && wanted(entry)
	})
	return entry
}

// AwaitSpawned returns a session that this endpoint has spawned, once it can be sent mail by name.
func (e *Endpoint) AwaitSpawned(ctx context.Context, job api.Job, started api.Started) (mesh.Session, error) {
	entry := e.Await(ctx, started.ID, func(entry *gossip.Entry) bool { return len(entry.Card.Addrs) > 0 || !entry.Live() })
	if entry == nil {
		return mesh.Session{}, fault.New(fault.Unconfirmed, "the session was started, but its machine has gone quiet").
			Try("do not spawn it again: it shows in mesh list when that machine is back")
	}
	if started.MailPrompt && strings.TrimSpace(job.Prompt) != "" {
		// Again is always set, so that a repeated spawn sends no second prompt. [Endpoint.Send] would take that for a crash.
		sent, err := e.send(ctx, api.SendRequest{Nonce: "prompt " + entry.ID, Again: true, Target: entry.ID, Text: job.Prompt, Queue: true}, delivery.StoreFirst)
		if err == nil && sent.Error != nil {
			err = sent.Error
		}
		if err != nil {
			return mesh.Session{}, fault.New(fault.From(err).Code, "%s was started, but its prompt, which goes as mail, did not arrive: %v", entry.Name, err).
				Try("do not spawn it again; give it its task with: mesh send %s TEXT", entry.Name)
		}
	}
	session := e.Describe(entry)
	session.Notes = started.Notes
	return session, nil
}
