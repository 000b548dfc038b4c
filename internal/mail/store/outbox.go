package store

import (
	"sync"
	"time"

	"github.com/sessionmesh/sessionmesh/internal/mail/message"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/mesh/mail"
)

// Outgoing is a message that this mailbox sends.
type Outgoing struct {
	ID              string
	Kind            mail.Kind
	SentAt, Expires time.Time
	ReplyTo         string
	// Charge is the digest under which the message counts against the sender's budget; empty if free.
	Charge string
	// Text is cut to its first 200 characters when the message is read back.
	Text       string
	Recipients []Recipient
	// Details are read back only by the history.
	Details Details
}

// A Recipient is one addressee of an outgoing message.
type Recipient struct {
	Party
	message.Outcome
	// Durable says that the message waits for an unreachable or stopped recipient.
	Durable bool
}

// BeginPost gives a message its place before all later writes. commit stores it, and its encoded letter, with every
// recipient's status as sending, and may be called more than once. It does not wait for the sync. Either a recipient
// syncs the message, or [Box.SetStatus] does when it says that none has.
func (b *Box) BeginPost(m Outgoing, letter []byte) (commit func() error) {
	w := b.enqueue(func(db *database) error {
		seq, err := db.insertRow(`INSERT INTO outbox (id, kind, sent_at, expires_at, reply_to, charge, text, letter)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			m.ID, m.Kind, m.SentAt.UnixMilli(), m.Expires.UnixMilli(), m.ReplyTo, m.Charge, m.Text, letter)
		if err != nil {
			return err
		}
		for _, r := range m.Recipients {
			if _, err := db.exec(`INSERT INTO recipients (message, key, machine, name, machine_name, person_name, durable, status)
				VALUES (?, ?, ?, ?, ?, ?, ?, 'sending')`, seq, r.Key[:], r.Machine[:], r.Name, r.MachineName, r.Person, r.Durable); err != nil {
				return err
			}
		}
		return db.insertDetails(seq, m.Details)
	}, home.Volatile, false)
	return sync.OnceValue(func() error { return b.commitUnsynced(w) })
}

// Letter returns the encoded letter of a message that is still pending.
func (b *Box) Letter(id string) (letter []byte, err error) {
	err = b.view(func(db *database) error { return db.row(`SELECT letter FROM outbox WHERE id = ?`, id)(&letter) })
	return letter, err
}

// Pending returns the messages that are still being sent to someone, oldest first.
func (b *Box) Pending() ([]Outgoing, error) {
	return b.outgoing(`seq IN (SELECT message FROM recipients WHERE status IN ('sending', 'queued', 'unconfirmed')) ORDER BY seq`)
}

// Sent returns the sent messages whose id starts with prefix, at most two.
func (b *Box) Sent(prefix string) ([]Outgoing, error) {
	return b.outgoing(`id >= ?1 AND id < ?1 || '~' LIMIT 2`, prefix)
}

// Latest returns the last limit messages sent, oldest first.
func (b *Box) Latest(limit int) ([]Outgoing, error) {
	return b.outgoing(`seq > (SELECT max(seq) FROM outbox) - ? ORDER BY seq`, limit)
}

func (b *Box) outgoing(where string, args ...any) (all []Outgoing, err error) {
	err = b.view(func(db *database) error {
		var seqs []int64
		all, err = collect(db, func(scan scanner) (m Outgoing, err error) {
			seqs = append(seqs, 0)
			err = scan(&seqs[len(seqs)-1], &m.ID, &m.Kind, timeColumn{&m.SentAt}, timeColumn{&m.Expires}, &m.ReplyTo, &m.Charge, &m.Text)
			return m, err
		}, `SELECT seq, id, kind, sent_at, expires_at, reply_to, charge, substr(text, 1, 200) FROM outbox WHERE `+where, args...)
		for i := 0; err == nil && i < len(all); i++ {
			all[i].Recipients, err = db.recipients(seqs[i])
		}
		return err
	})
	return all, err
}

func (db *database) recipients(message int64) ([]Recipient, error) {
	return collect(db, func(scan scanner) (r Recipient, err error) {
		err = scan(keyColumn{&r.Key}, keyColumn{&r.Machine}, &r.Name, &r.MachineName, &r.Person, &r.Durable, &r.Status, &r.Code, &r.Note)
		return r, err
	}, `SELECT key, machine, name, machine_name, person_name, durable, status, code, note
		FROM recipients WHERE message = ? ORDER BY machine_name, name`, message)
}
