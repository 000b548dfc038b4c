// Package mailbox is a session's mail on disk: what it received, what it sent, and how far each
// message has got. A call that returns has been synced, unless its comment says otherwise.
package mailbox

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/sessionmesh/sessionmesh/internal/event"
	"github.com/sessionmesh/sessionmesh/internal/fault"
	"github.com/sessionmesh/sessionmesh/internal/home"
)

// ErrOwned says that another process holds the folder's lock.
var ErrOwned = errors.New("the mailbox is in use by its node")

// lazyDelay is how long a write that can be lost waits for a commit to ride on.
const lazyDelay = 100 * time.Millisecond

// A Box is one folder's mailbox.
type Box struct {
	// Changed fires after each commit that wrote something.
	Changed event.Signal
	// Owed fires when a sender has become due a report; see [Box.Unreported].
	Owed event.Signal

	folder   home.Folder
	visiting bool
	unread   atomic.Int64

	mu sync.Mutex // one transaction or query at a time
	db *database

	queueMu sync.Mutex
	queue   []*write
	lazy    *time.Timer
}

type write struct {
	apply func(*database) error
	done  bool
	err   error
}

// Open opens a mailbox for the process that holds the folder's lock.
func Open(folder home.Folder) (*Box, error) {
	db, err := openDatabase(folder)
	if err != nil {
		return nil, err
	}
	b := &Box{folder: folder, db: db}
	b.unread.Store(db.unread)
	return b, nil
}

// Visit returns the mailbox of a stopped session. Each call takes the folder's lock and gives it
// back, so the session can resume at any moment; from then on calls fail with [ErrOwned].
func Visit(folder home.Folder) *Box { return &Box{folder: folder, visiting: true} }

// Peek opens a mailbox for reading only, whoever owns it.
func Peek(folder home.Folder) (*Box, error) {
	db, err := connect(folder, "mode=rw&_pragma=query_only(1)")
	if err != nil {
		return nil, err
	}
	return &Box{folder: folder, db: db, visiting: true}, nil
}

// Lock takes a folder's lock for a node, waiting until ctx ends for a visit or a predecessor to finish.
func Lock(ctx context.Context, folder home.Folder) (unlock func() error, err error) {
	lock := flock.New(folder.Lock())
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			return nil, ErrOwned
		}
		return nil, fault.Disk(err)
	}
	return lock.Unlock, nil
}

// Close writes what is waiting and closes the database.
func (b *Box) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flush()
	db := b.db
	if b.db = nil; db == nil {
		return nil
	}
	return db.close()
}

// UnreadCount is free of I/O, for hooks. It is not kept up for a visited mailbox.
func (b *Box) UnreadCount() int { return int(b.unread.Load()) }

// with runs use on the open database. The caller holds mu.
func (b *Box) with(use func(*database) error) error {
	if b.db != nil {
		return use(b.db)
	}
	if !b.visiting {
		return ErrOwned
	}
	lock := flock.New(b.folder.Lock())
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return ErrOwned
	}
	defer func() { _ = lock.Unlock() }()
	db, err := openDatabase(b.folder)
	if err != nil {
		return err
	}
	defer func() { _ = db.close() }() // what was committed is in the log, checkpoint or not
	return use(db)
}

// update commits apply. Writes that arrive during one commit share the next, and so one sync.
// apply may be run twice and must not keep state from the first run.
func (b *Box) update(apply func(*database) error) error {
	w := b.enqueue(apply)
	b.mu.Lock()
	defer b.mu.Unlock()
	if !w.done {
		b.flush()
	}
	return coded(w.err)
}

// later commits apply with the next commit, soon. It is for facts that can be learned again.
func (b *Box) later(apply func(*database) error) {
	b.enqueue(apply)
	b.queueMu.Lock()
	defer b.queueMu.Unlock()
	if b.lazy == nil {
		b.lazy = time.AfterFunc(lazyDelay, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.flush()
		})
	}
}

// view runs queries, after any lazy writes.
func (b *Box) view(query func(*database) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flush()
	return coded(b.with(query))
}

func (b *Box) enqueue(apply func(*database) error) *write {
	w := &write{apply: apply}
	b.queueMu.Lock()
	defer b.queueMu.Unlock()
	b.queue = append(b.queue, w)
	return w
}

func (b *Box) flush() {
	b.queueMu.Lock()
	batch := b.queue
	b.queue = nil
	if b.lazy != nil {
		b.lazy.Stop()
		b.lazy = nil
	}
	b.queueMu.Unlock()
	if len(batch) == 0 {
		return
	}
	err := b.commit(batch...)
	for _, w := range batch {
		// One write's failure, such as a long text on a nearly full disk, must not be the others'.
		if w.done, w.err = true, err; err != nil && len(batch) > 1 {
			w.err = b.commit(w)
		}
		if w.err != nil && !errors.Is(w.err, ErrOwned) {
			slog.Error("a mailbox write failed", "folder", b.folder, "err", w.err)
		}
	}
}

func (b *Box) commit(batch ...*write) error {
	return b.with(func(db *database) error {
		err := db.transact(func() error {
			for _, w := range batch {
				if err := w.apply(db); err != nil {
					return err
				}
			}
			return nil
		})
		b.unread.Store(db.unread)
		if err == nil && db.owed {
			b.Owed.Fire()
		}
		if err == nil && db.wrote {
			b.Changed.Fire()
		}
		return err
	})
}

func coded(err error) error {
	if errors.Is(err, ErrOwned) {
		return err
	}
	return fault.Disk(err)
}
