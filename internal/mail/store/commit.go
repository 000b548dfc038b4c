package store

import (
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/sessionmesh/sessionmesh/internal/sys/home"
)

// lazyDelay is how long a lazy write waits to share another write's commit.
const lazyDelay = 100 * time.Millisecond

// waiting is the writes that will share the next commit, and so one sync.
type waiting struct {
	mu     sync.Mutex
	writes []*write
	lazy   *time.Timer
}

type write struct {
	// apply may be run twice and must not keep state from the first run.
	apply func(*database) error
	// durable says that the write is not done until it is synced.
	durable home.Durability
	done    chan struct{}
	err     error
}

func (w *write) wait() error {
	<-w.done
	return withCode(w.err)
}

// update commits apply now, or with the next commit if one is under way.
func (b *Box) update(apply func(*database) error) error {
	w := b.enqueue(apply, home.Durable, false)
	runtime.Gosched() // on one processor, other writers can join this commit only now
	select {
	case <-w.done:
	case b.dbLock <- struct{}{}:
		b.flush()
		<-b.dbLock
	}
	return w.wait()
}

// updateUnsynced commits apply now, and leaves its sync to the next synced commit, or to one after lazyDelay.
// The write outlasts a crash of this process at once, and a power cut after that sync.
func (b *Box) updateUnsynced(apply func(*database) error) error {
	return b.commitUnsynced(b.enqueue(apply, home.Volatile, false))
}

// commitUnsynced is [Box.updateUnsynced] for a write that is already waiting.
func (b *Box) commitUnsynced(w *write) error {
	select {
	case <-w.done:
	case b.dbLock <- struct{}{}:
		if b.unowned { // the database is closed after each call
			b.flush()
		} else if batch := b.waiting.takeUnsynced(); batch != nil {
			b.finish(batch, home.Volatile)
			b.later(func(*database) error { return nil })
		}
		<-b.dbLock
	}
	return w.wait()
}

// later commits apply with the next synced commit, or after lazyDelay.
func (b *Box) later(apply func(*database) error) *write { return b.enqueue(apply, home.Durable, true) }

// view runs queries, after any lazy writes.
func (b *Box) view(query func(*database) error) error {
	defer b.lock()()
	b.flush()
	return withCode(b.with(query))
}

// viewNow runs queries that no lazy write affects, and so forces no sync. Unlike [Box.read] it opens no
// second connection.
func (b *Box) viewNow(query func(*database) error) error {
	defer b.lock()()
	return withCode(b.with(query))
}

func (b *Box) lock() (unlock func()) {
	b.dbLock <- struct{}{}
	return func() { <-b.dbLock }
}

func (b *Box) enqueue(apply func(*database) error, durable home.Durability, lazy bool) *write {
	w, q := &write{apply: apply, durable: durable, done: make(chan struct{})}, &b.waiting
	q.mu.Lock()
	defer q.mu.Unlock()
	q.writes = append(q.writes, w)
	if lazy && q.lazy == nil {
		q.lazy = time.AfterFunc(lazyDelay, func() {
			defer b.lock()()
			b.flush()
		})
	}
	return w
}

func (q *waiting) take() []*write {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lazy != nil {
		q.lazy.Stop()
	}
	batch := q.writes
	q.writes, q.lazy = nil, nil
	return batch
}

// takeUnsynced takes only the writes that need no sync.
func (q *waiting) takeUnsynced() (batch []*write) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.writes = slices.DeleteFunc(q.writes, func(w *write) bool {
		if w.durable == home.Volatile {
			batch = append(batch, w)
		}
		return w.durable == home.Volatile
	})
	return batch
}

// flush commits and syncs what is waiting. The caller has taken dbLock.
func (b *Box) flush() {
	if batch := b.waiting.take(); len(batch) > 0 {
		b.finish(batch, home.Durable)
	}
}

// finish commits writes, and gives each its result. The caller has taken dbLock.
func (b *Box) finish(batch []*write, durable home.Durability) {
	err := b.commit(durable, batch...)
	for _, w := range batch {
		// One write's failure, such as a long text on a nearly full disk, must not fail the others.
		w.err = err
		if err != nil && len(batch) > 1 {
			w.err = b.commit(durable, w)
		}
		if w.err != nil && !errors.Is(w.err, ErrLocked) {
			slog.Error("a mailbox write failed", "folder", b.folder, "err", w.err)
		}
		close(w.done)
	}
}

func (b *Box) commit(durable home.Durability, batch ...*write) error {
	return b.with(func(db *database) error {
		err := db.transact(durable, func() error {
			for _, w := range batch {
				if err := w.apply(db); err != nil {
					return err
				}
			}
			return nil
		})
		b.unread.Store(new(db.unread))
		if err == nil && db.reportDue {
			b.ReportDue.Notify()
		}
		if err == nil && db.wrote {
			b.Changed.Notify()
		}
		return err
	})
}
