package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
)

// database is one SQLite connection with its prepared statements.
type database struct {
	folder home.Folder
	// files is the state of the files after this connection last used them.
	files      fileStates
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt

	// unread has the headers of the inbox's unread rows, in their order.
	unread []Header
	// skipsSync says that the connection is set to commit without a sync.
	skipsSync bool
	// unsynced says that the write-ahead log may have commits that are not on the disk yet.
	unsynced bool
	// wrote says that the current transaction has changed a row.
	wrote bool
	// inserted says that it has added one, and so has surely changed a page.
	inserted bool
	// reportDue says that the current transaction has made a report due to some sender.
	reportDue bool
}

// openDatabase opens a mailbox for writing. A damaged one is set aside, and an empty one takes its place.
func openDatabase(folder home.Folder) (*database, error) {
	db, err := openOrCreate(folder)
	if IsCorrupt(err) {
		err = home.Garbled(folder.Mail(), err)
	}
	if home.IsDamage(err) {
		if err = moveAside(folder, err, lostMail(folder)); err == nil {
			db, err = openOrCreate(folder)
		}
	}
	return db, storageError(err)
}

func openOrCreate(folder home.Folder) (*database, error) {
	made := home.Exists(folder.MailMade())
	switch info, err := os.Stat(folder.Mail()); {
	case made && errors.Is(err, fs.ErrNotExist):
		return nil, home.Missing(folder.Mail())
	case made && err == nil && info.Size() == 0: // SQLite would delete the write-ahead log
		return nil, home.Garbled(folder.Mail(), errEmpty)
	case errors.Is(err, fs.ErrNotExist): // SQLite gives its side files the mode of this one
		if err := os.WriteFile(folder.Mail(), nil, 0o600); err != nil {
			return nil, err
		}
	}
	_, _ = sqlite.Fdatasync(true) // it spares the write of the file's times; macOS and Windows have no such call
	// On macOS, a plain fsync leaves the data in the drive's cache. Elsewhere fullfsync has no effect.
	// A short write-ahead log is soon reused, and a sync is a quarter faster when the file has not grown.
	db, err := connect(folder, "_pragma=fullfsync(1)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=wal_autocheckpoint(256)")
	if err != nil {
		return nil, err
	}
	if err = db.migrate(made); err == nil {
		db.unread, err = collect(db, scanHeader, selectHeader+whereUnread)
	}
	if err != nil {
		_ = db.close()
		return nil, err
	}
	if !made {
		_ = os.WriteFile(folder.MailMade(), nil, 0o600) // the next open tries again
	}
	db.files = statFiles(folder)
	return db, nil
}

// DSN returns the driver's name for the database at path, with options as a URL's query.
func DSN(path, options string) string {
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(5000)&" + options}).String()
}

func connect(folder home.Folder, options string) (*database, error) {
	pool, err := sql.Open("sqlite", DSN(folder.Mail(), "_pragma=cache_size(-512)&"+options))
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(context.Background())
	if err != nil {
		pool.Close()
		return nil, err
	}
	return &database{folder: folder, pool: pool, conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

// migrate brings the format up to date. made says that the mailbox has had its tables before.
func (db *database) migrate(made bool) error {
	var version int
	if err := db.row(`PRAGMA user_version`)(&version); err != nil {
		return err
	}
	if made && version == 0 {
		return home.Garbled(db.folder.Mail(), errEmpty)
	}
	steps := migrations()
	if version > len(steps) {
		return fault.New(fault.Storage, "a mailbox has format %d, and this mesh knows formats up to %d", version, len(steps)).
			Try("upgrade mesh; the mail is untouched")
	}
	for ; version < len(steps); version++ {
		err := db.transact(home.Durable, func() error {
			_, err := db.conn.ExecContext(context.Background(), fmt.Sprintf("%s; PRAGMA user_version = %d", steps[version], version+1))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (db *database) close() error {
	for _, statement := range db.statements {
		statement.Close()
	}
	return errors.Join(db.conn.Close(), db.pool.Close())
}

// transact runs body in a transaction. A durable one also syncs all earlier ones, which are in the same log.
func (db *database) transact(durable home.Durability, body func() error) error {
	if err := db.setSkipsSync(durable == home.Volatile); err != nil {
		return err
	}
	unread := db.unread
	_, err := db.exec(`BEGIN IMMEDIATE`)
	db.wrote, db.inserted, db.reportDue = false, false, false
	if err == nil {
		err = body()
	}
	wrote := db.wrote
	if err == nil && db.unsynced && !db.skipsSync && !db.inserted {
		err = db.touch() // SQLite does not sync a commit that writes no page
	}
	if err == nil {
		_, err = db.exec(`COMMIT`)
	}
	if err != nil {
		_, _ = db.exec(`ROLLBACK`) // SQLite may have done so itself
		db.unread = unread
	} else {
		db.unsynced = db.skipsSync
	}
	db.wrote = wrote
	return err
}

// setSkipsSync chooses how the next transactions commit. At the level NORMAL a power cut may undo the
// latest commits, but leaves the database whole.
func (db *database) setSkipsSync(skip bool) error {
	if skip == db.skipsSync {
		return nil
	}
	level := "FULL"
	if skip {
		level = "NORMAL"
	}
	if _, err := db.conn.ExecContext(context.Background(), `PRAGMA synchronous = `+level); err != nil {
		return err
	}
	db.skipsSync = skip
	return nil
}

func (db *database) prepare(query string) (*sql.Stmt, error) {
	statement := db.statements[query]
	if statement == nil {
		var err error
		if statement, err = db.conn.PrepareContext(context.Background(), query); err != nil {
			return nil, err
		}
		db.statements[query] = statement
	}
	return statement, nil
}

// exec returns the number of rows that it changed.
func (db *database) exec(query string, args ...any) (int64, error) {
	statement, err := db.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	changed, err := result.RowsAffected()
	db.wrote = db.wrote || changed > 0
	return changed, err
}

// insertRow returns the new row's seq. A RETURNING clause would make SQLite build a temporary table each time.
func (db *database) insertRow(query string, args ...any) (seq int64, err error) {
	statement, err := db.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	db.wrote, db.inserted = true, true
	return result.LastInsertId()
}

// A scanner copies a row's columns out.
type scanner func(into ...any) error

// row returns a scanner for the query's first row, which fails with [sql.ErrNoRows] if there is none.
func (db *database) row(query string, args ...any) scanner {
	statement, err := db.prepare(query)
	if err != nil {
		return func(...any) error { return err }
	}
	return statement.QueryRow(args...).Scan
}

func collect[T any](db *database, read func(scanner) (T, error), query string, args ...any) ([]T, error) {
	statement, err := db.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		value, err := read(rows.Scan)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}
