package store

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/mesh/mail"
)

// full is SQLite's number for the level that syncs each commit.
const full = 2

func syncLevel(db *database) (level int) {
	_ = db.row(`PRAGMA synchronous`)(&level) // 0 fails the test
	return level
}

func post(b *Box, id string) error {
	return b.BeginPost(Outgoing{ID: id, Recipients: []Recipient{{Party: Party{Address: message.Address{Key: identity.Key{1}}}}}}, []byte{1})()
}

func isSynced(b *Box) bool {
	defer b.lock()()
	return !b.db.unsynced && syncLevel(b.db) == full
}

func TestReceivedMailIsSyncedAmongWritesThatAreNot(t *testing.T) {
	b := openBox(t, home.Folder(t.TempDir()))
	var journal string
	if noError(t, b.db.row(`PRAGMA journal_mode`)(&journal)); journal != "wal" {
		t.Errorf("journal_mode is %s", journal)
	}
	var flushesDrive bool // on macOS
	if noError(t, b.db.row(`PRAGMA fullfsync`)(&flushesDrive)); !flushesDrive {
		t.Error("fullfsync is off")
	}
	var writers sync.WaitGroup
	for writer := range 8 {
		writers.Go(func() {
			for i := range 10 {
				id := fmt.Sprint(writer, "-", i)
				_, err := b.Receive(Received{Message: mail.Message{ID: id}}, func(Facts) message.Outcome {
					if level := syncLevel(b.db); level != full {
						t.Errorf("%s is committed at level %d", id, level)
					}
					return message.Outcome{Status: mail.Delivered}
				})
				read, markErr := b.Mark(message.Outcome{Status: mail.Read}, id)
				if err := errors.Join(err, markErr, post(b, id)); err != nil || read != 1 {
					t.Errorf("%s is marked %d times: %v", id, read, err)
				}
			}
		})
	}
	writers.Wait()
	if pending, err := b.Pending(); len(pending) != 80 || len(b.Headers()) > 0 {
		t.Errorf("%d are sent and %d unread: %v", len(pending), len(b.Headers()), err)
	}
}

func TestAPostIsCommittedAtOnceAndSyncedSoon(t *testing.T) {
	folder := home.Folder(t.TempDir())
	b := openBox(t, folder)
	noError(t, post(b, "m"))
	other, err := OpenReadOnly(folder)
	noError(t, err)
	defer other.Close()
	if found, err := other.Sent("m"); len(found) != 1 {
		t.Fatalf("the next node would not find it: %v", err)
	}
	for began := time.Now(); !isSynced(b); time.Sleep(lazyDelay / 10) {
		if time.Since(began) > time.Minute {
			t.Fatal("it is never synced")
		}
	}
}

// SQLite syncs the whole log with a commit, but only if that commit adds to the log.
func TestAWriteThatChangesNothingStillSyncsEarlierOnes(t *testing.T) {
	folder := home.Folder(t.TempDir())
	b := openBox(t, folder)
	logSize := func() int64 {
		info, err := os.Stat(folder.Mail() + "-wal")
		noError(t, err)
		return info.Size()
	}
	defer b.lock()()
	noError(t, b.db.transact(home.Volatile, func() error { return b.db.notice(Party{}, "x", false) }))
	before := logSize()
	noError(t, b.db.transact(home.Durable, func() error { return nil }))
	if logSize() == before || syncLevel(b.db) != full {
		t.Errorf("the log still has %d bytes, at level %d", before, syncLevel(b.db))
	}
}

func TestAMessageIsTheSameFromMemoryAndFromDisk(t *testing.T) {
	b := openBox(t, home.Folder(t.TempDir()))
	for i := range 40 {
		_, err := b.Receive(Received{Sender: message.Address{Key: identity.Key{1}, Machine: identity.Key{byte(i % 2)}}, Message: mail.Message{
			ID: fmt.Sprint(i), Kind: mail.KindBroadcast, Text: strings.Repeat("é", 60*i), SentAt: time.Now(), ReplyTo: "r", Quiet: true,
			From: mail.Stamp{Name: "api", Machine: "ana", Person: "Ana"}, Reason: "why", GrantedBy: "ana@ana",
		}}, func(Facts) message.Outcome { return message.Outcome{Status: mail.Delivered} })
		noError(t, err)
	}
	stored, err := b.Unread(40)
	noError(t, err)
	for i, h := range b.Headers() {
		loaded, err := b.Load(h, h.Size)
		if err != nil || !reflect.DeepEqual(loaded, stored[i].Message) {
			t.Fatalf("%+v, %v\non disk: %+v", loaded, err, stored[i].Message)
		}
		if cut, _ := b.Load(h, h.Size-1); cut.Text != "" {
			t.Fatalf("message %d has its text although that is too long", i)
		}
	}
}
