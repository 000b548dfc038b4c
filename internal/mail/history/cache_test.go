package history

import (
	"os"
	"strings"
	"testing"
	"time"

	mt "github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/mesh"
)

func TestAMailboxThatHasNotChangedIsNotOpenedAgain(t *testing.T) {
	m := newMachine(t)
	m.receive("shown before", "")
	mt.Must(t, m.box.Close())
	m.source.Changed = false
	m.expect(Query{Clip: 8}, m.find(Query{Clip: 8}).Messages[0].Text)

	// Garbage of the same size and time shows whether the file is read.
	path := m.source.Folder.Mail()
	file, err := os.Stat(path)
	mt.Must(t, err)
	mt.Must(t, os.WriteFile(path, []byte(strings.Repeat("x", int(file.Size()))), 0o600))
	mt.Must(t, os.Chtimes(path, time.Time{}, file.ModTime()))
	m.expect(Query{}, "shown before")

	mt.Must(t, os.Chtimes(path, time.Time{}, file.ModTime().Add(time.Second)))
	m.expect(Query{})
}

func TestAChangedMailboxShowsItsNewStatuses(t *testing.T) {
	m := newMachine(t)
	to := store.Recipient{Party: store.Party{Address: m.sender, Name: "api"}}
	mt.Must(t, m.box.BeginPost(store.Outgoing{ID: "0123456789abcdef", Text: "hello", SentAt: m.clock, Recipients: []store.Recipient{to}}, []byte{1})())
	for _, status := range []mesh.Status{mesh.Unconfirmed, mesh.Failed} {
		mt.Must(t, m.box.SetStatus("0123456789abcdef", to.Key, message.Outcome{Status: status}))
		if got := m.find(Query{}).Messages[0].Undelivered; len(got) != 1 || got[0].Status != status {
			t.Errorf("the log shows %+v for %s", got, status)
		}
	}
}

func TestTheMailOfARemovedSessionIsForgotten(t *testing.T) {
	m := newMachine(t)
	m.receive("gone soon", "")
	m.expect(Query{}, "gone soon")
	mt.Must(t, m.index.Close())
	restarted := &Index{Path: m.index.Path}
	defer restarted.Close()
	r, err := restarted.Find(t.Context(), nil, Query{Limit: 10})
	if err != nil || len(r.Messages) > 0 || r.Cursor != 0 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	var c cache
	for i := range 1000 {
		c.put("web", nil, store.In, store.Entry{Position: store.Position{ID: string(rune(i))}, Message: mesh.Message{Text: strings.Repeat("x", 30*i)}})
		held := 0
		for _, e := range c.boxes["web"].entries {
			held += len(e.Message.Text)
		}
		if held > maxCached {
			t.Fatalf("it has %d bytes of text", held)
		}
	}
}
