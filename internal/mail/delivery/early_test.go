package delivery

import (
	"context"
	"testing"
	"time"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/mesh"
)

func needRoom(t *testing.T) {
	if !home.Folder(t.TempDir()).HasRoom() {
		t.Skip("no message leaves early from a nearly full disk, or under ulimit -f")
	}
}

// holdMailbox keeps a session's mailbox from committing, as a slow disk would, until release is called.
func holdMailbox(n *testSession) (release func()) {
	held, released := make(chan struct{}), make(chan struct{})
	go func() {
		_, _ = n.receiver.Box.Receive(store.Received{}, func(store.Facts) message.Outcome {
			close(held)
			<-released
			return message.Outcome{Status: mesh.Refused}
		})
	}()
	<-held
	return func() { close(released) }
}

func TestAnEarlyMessageArrivesWhileItsSenderStoresIt(t *testing.T) {
	t.Parallel()
	needRoom(t)
	s := newSite(t)
	a, b := s.session("a"), s.session("b")
	release := holdMailbox(a)
	go func() {
		defer release()
		ctx, cancel := context.WithTimeout(t.Context(), meshtest.Patience)
		defer cancel()
		if !b.receiver.Box.Changed.Until(ctx, func() bool { return len(b.receiver.Box.Headers()) > 0 }) {
			t.Error("the message waits for its sender's commit")
		}
	}()
	id, statuses := a.send("early", sendOptions{mode: Early}, b)
	want(t, statuses, mesh.Delivered)
	a.reaches(id, mesh.Delivered)
}

func TestAnEarlyMessageStaysBehindABacklog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a, b := s.session("a"), s.session("b")
	down := cut(a, DeliveryError{Code: fault.Unreachable})
	_, statuses := a.send("never sent", sendOptions{mode: Early}, b)
	want(t, statuses, mesh.Failed)
	_, statuses = a.send("first", sendOptions{mode: Early, durable: true}, b)
	want(t, statuses, mesh.Queued)
	down.Store(false)
	id, _ := a.send("second", sendOptions{mode: Early, durable: true}, b)
	a.reaches(id, mesh.Delivered)
	want(t, b.texts(), "first", "second")
}

func TestAMessageThatLeftAndCannotBeStoredIsUnconfirmed(t *testing.T) {
	t.Parallel()
	needRoom(t)
	s := newSite(t)
	a, b := s.session("a"), s.session("b")
	// The mailbox refuses a second message with one id, which stands for any failed commit.
	taken := store.Outgoing{ID: "taken", Expires: time.Now().Add(time.Hour)}
	meshtest.Must(t, a.receiver.Box.BeginPost(taken, nil)())
	taken.Recipients = []store.Recipient{{Party: store.Party{Address: b.receiver.Self}}}
	sendUnstorable := func(text string) fault.Code {
		_, letter := a.letter(text, b)
		_, err := a.outbox.Send(t.Context(), taken, letter, nil, Early)
		meshtest.Eventually(t, "an empty queue", a.outbox.Idle)
		return fault.From(err).Code
	}
	want(t, []fault.Code{sendUnstorable("left"), sendUnstorable("kept back")}, fault.Unconfirmed, fault.Storage)
	_, statuses := a.send("next", sendOptions{mode: Early}, b)
	want(t, statuses, mesh.Delivered)
	want(t, b.texts(), "left", "next")
}
