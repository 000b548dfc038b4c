package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/mesh/mail"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openBox(t *testing.T, folder home.Folder) *Box {
	b, err := Open(folder)
	noError(t, err)
	t.Cleanup(func() { b.Close() })
	return b
}

func deliver(b *Box, id string) error {
	_, err := b.Receive(Received{Message: mail.Message{ID: id, Text: id}}, func(Facts) message.Outcome { return message.Outcome{Status: mail.Delivered} })
	return err
}

func TestOneFailureSpoilsNoOtherWriteOfItsCommit(t *testing.T) {
	b := openBox(t, home.Folder(t.TempDir()))
	var writers sync.WaitGroup
	for i := range 50 {
		writers.Go(func() {
			if err := b.update(func(*database) error { return errors.New("no") }); !fault.Is(err, fault.Storage) {
				t.Errorf("a failed write gives %v", err)
			}
		})
		writers.Go(func() {
			if err := deliver(b, fmt.Sprint(i%25)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if unread, err := b.Unread(100); err != nil || len(unread) != 25 || len(b.Headers()) != 25 {
		t.Errorf("%d are stored and %d counted: %v", len(unread), len(b.Headers()), err)
	}
}

func TestAStatusNeverGoesBack(t *testing.T) {
	b, to := openBox(t, home.Folder(t.TempDir())), identity.Key{1}
	noError(t, b.BeginPost(Outgoing{ID: "m", Expires: time.Now(), Recipients: []Recipient{{Party: Party{Address: message.Address{Key: to}}}}}, []byte{1})())
	for _, status := range []mail.Status{mail.Read, mail.Delivered, mail.Unconfirmed, mail.Failed} {
		noError(t, b.SetStatus("m", to, message.Outcome{Status: status}))
	}
	if sent, err := b.Sent("m"); err != nil || sent[0].Recipients[0].Status != mail.Read {
		t.Errorf("got %+v, %v", sent, err)
	}
}

func TestAStoppedMailboxYieldsToItsNode(t *testing.T) {
	folder := home.Folder(t.TempDir())
	stopped := OpenStopped(folder)
	noError(t, deliver(stopped, "stored"))
	unlock, err := Lock(t.Context(), folder)
	noError(t, err)
	defer func() { _ = unlock() }()
	if err := deliver(stopped, "late"); !errors.Is(err, ErrLocked) {
		t.Errorf("a write to a locked folder gives %v", err)
	}
	if n := len(openBox(t, folder).Headers()); n != 1 {
		t.Errorf("the owner finds %d messages", n)
	}
}

func TestAMailboxFromALaterVersionIsRefused(t *testing.T) {
	folder := home.Folder(t.TempDir())
	b := openBox(t, folder)
	_, err := b.db.exec(`PRAGMA user_version = 999`)
	noError(t, errors.Join(err, b.Close()))
	if _, err := Open(folder); !fault.Is(err, fault.Storage) || fault.From(err).Hint[:12] != "upgrade mesh" {
		t.Errorf("got %v", err)
	}
}

func TestNothingIsCommittedToFilesThatAreGone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	for _, suffix := range []string{"", "-wal"} {
		folder := home.Folder(t.TempDir())
		b := openBox(t, folder)
		noError(t, os.Remove(folder.Mail()+suffix))
		if err := deliver(b, "one"); !errors.Is(err, ErrLocked) {
			t.Errorf("with mail.db%s deleted: %v", suffix, err)
		}
	}
}

func TestReadingDoesNotWaitForACommit(t *testing.T) {
	b := openBox(t, home.Folder(t.TempDir()))
	noError(t, deliver(b, "first"))
	b.recent = recent{} // so that it is loaded from the disk
	// The reads are made from inside a write, so they would never end if they waited for it.
	noError(t, b.update(func(db *database) error {
		err := db.notice(Party{}, "not committed yet", false)
		m, loadErr := b.Load(b.Headers()[0], 100)
		_, openErr := b.OpenQuestions()
		if len(b.Headers()) != 1 || m.Text != "first" {
			t.Errorf("during a commit there is %+v of %v", m, b.Headers())
		}
		return errors.Join(err, loadErr, openErr)
	}))
}

func TestHeadersFollowTheDisk(t *testing.T) {
	b, random := openBox(t, home.Folder(t.TempDir())), rand.New(rand.NewPCG(1, 2))
	for range 150 {
		id, earlier := fmt.Sprint(random.IntN(40)), b.Headers()
		kept := slices.Clone(earlier)
		var err error
		switch random.IntN(5) {
		case 0:
			err = deliver(b, id)
		case 1:
			_, err = b.Receive(Received{Message: mail.Message{ID: id, Text: "é", Quiet: true}}, func(Facts) message.Outcome { return message.Outcome{Status: mail.Held} })
		case 2:
			_, err = b.Decide(mail.Delivered, id)
		case 3:
			_, err = b.Mark(message.Outcome{Status: mail.Read}, id)
		case 4:
			_ = b.update(func(db *database) error {
				return errors.Join(db.notice(Party{}, "x", false), errors.New("rolled back"))
			})
		}
		stored, readErr := b.ReadHeaders()
		noError(t, errors.Join(err, readErr))
		if !slices.Equal(b.Headers(), stored) || !slices.Equal(earlier, kept) {
			t.Fatalf("in memory: %v\non disk: %v", b.Headers(), stored)
		}
	}
}
