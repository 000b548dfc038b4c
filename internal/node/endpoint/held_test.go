package endpoint

import (
	"strings"
	"testing"
	"time"

	"github.com/sessionmesh/sessionmesh/identity"
	mt "github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/mail/store"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/mesh"
)

func TestHeldMailExpiresAfterADayAndItsSenderIsTold(t *testing.T) {
	sender, recipient := store.OpenStopped(home.Folder(t.TempDir())), store.OpenStopped(home.Folder(t.TempDir()))
	to, now, held := message.Address{Key: identity.Key{1}}, time.Now(), message.Outcome{Status: mesh.Held}
	mt.Must(t, sender.BeginPost(store.Outgoing{ID: "m1", Text: "hello", Recipients: []store.Recipient{{Party: store.Party{Address: to}}}}, nil)())
	mt.Must(t, sender.SetStatus("m1", to.Key, held))
	_, err := recipient.Receive(store.Received{Message: mesh.Message{ID: "m1"}, At: now}, func(store.Facts) message.Outcome { return held })
	mt.Must(t, err)
	for after, want := range []int{1, 0} {
		if left, err := DropOverdue(recipient, now.Add(24*time.Hour+time.Duration(after-1)*time.Second)); err != nil || left != want {
			t.Fatalf("%d are left, want %d: %v", left, want, err)
		}
	}
	reports, err := recipient.Unreported()
	mt.Must(t, err)
	mt.Must(t, sender.ApplyReports(to, []message.Receipt{{Message: reports[0].Message, Outcome: reports[0].Outcome}}))
	notices, _ := sender.Unread(10)
	shown, _ := recipient.Unread(10)
	if len(notices) != 1 || !strings.Contains(notices[0].Text, "expired while held") || len(shown) > 0 {
		t.Errorf("the sender has %+v, and the recipient %+v", notices, shown)
	}
}
