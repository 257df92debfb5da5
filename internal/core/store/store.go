// Package store is the SQLite database that all of a user's gateway processes
// share. It holds rows and tells of changes to them; what they mean, and which
// changes are allowed, is the ledger's business.
package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/suspend"
)

// FileName is the database's name in its directory.
const FileName = "state.db"

const alwaysSynced = "PRAGMA synchronous = FULL"

// A DB is an open store. It is safe for concurrent use.
type DB struct {
	path     string
	file     os.FileInfo // what path named when it was opened
	conn     *connection
	watchers watchers
}

// Open opens the store in dir, creating or migrating it as needed. It changes
// nothing in a database that is damaged, foreign or from a newer version.
func Open(dir string) (*DB, error) {
	db := &DB{path: filepath.Join(dir, FileName)}
	if err := db.connect(); err != nil {
		return nil, db.explain(err)
	}
	err := db.execute(alwaysSynced)
	if err == nil {
		err = db.migrate()
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *DB) connect() (err error) {
	if err := os.MkdirAll(filepath.Dir(db.path), 0o700); err != nil {
		return err
	}
	// Created here to be private. An old file is not opened: closing it would
	// drop the locks that SQLite holds on it elsewhere in this process.
	if file, err := os.OpenFile(db.path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if db.file, err = os.Stat(db.path); err == nil {
		db.conn, err = dial(db.path)
	}
	return err
}

// Close closes the database.
func (db *DB) Close() error { return db.conn.close() }

// View runs read in a transaction that sees one state of the store. No writer holds it up.
func (db *DB) View(read func(*Tx) error) error {
	return persist(context.Background(), func() error {
		return db.withReserve(func() error { return db.transact("BEGIN", read) })
	})
}

// Update runs change as the only writer among all processes. If it returns nil its
// changes are on disk; otherwise there are none. While another process writes, it
// waits: for half a minute at most, and once ctx has ended, for a second.
func (db *DB) Update(ctx context.Context, change func(*Tx) error) error {
	return persist(ctx, func() error { return db.transact("BEGIN IMMEDIATE", change) })
}

// UpdateUnsynced is Update for a change that a power cut may undo, until another follows it.
// Other processes see it at once, and it outlasts the death of this one.
func (db *DB) UpdateUnsynced(ctx context.Context, change func(*Tx) error) error {
	return persist(ctx, func() error { return db.transactAt("NORMAL", "BEGIN IMMEDIATE", change) })
}

// UpdateVital is Update for a change that ends work or frees space, and so must be
// made even on a full disk. It may run change more than once.
func (db *DB) UpdateVital(ctx context.Context, change func(*Tx) error) error {
	return db.withReserve(func() error { return db.Update(ctx, change) })
}

// execute runs a vital statement that no transaction can hold.
func (db *DB) execute(statement string) error {
	return persist(context.Background(), func() error {
		return db.withReserve(func() error { return db.use(func(tx *Tx) error { tx.exec(statement); return nil }) })
	})
}

func (db *DB) transact(begin string, work func(*Tx) error) error {
	return db.transactAt("", begin, work)
}

// transactAt takes a level of SQLite's setting synchronous, or "" for the usual one.
func (db *DB) transactAt(level, begin string, work func(*Tx) error) error {
	// SQLite would go on with the deleted file, where no other process can see it.
	if file, err := os.Stat(db.path); err != nil || !os.SameFile(file, db.file) {
		return db.explain(errors.New("it has been deleted or moved since this process opened it; start the process again"))
	}
	return db.use(func(tx *Tx) error {
		if level != "" {
			tx.exec("PRAGMA synchronous = " + level)
			defer (&Tx{conn: tx.conn}).exec(alwaysSynced)
		}
		if tx.exec(begin); tx.err != nil {
			return nil
		}
		committed := false
		defer func() {
			if !committed {
				(&Tx{conn: tx.conn}).exec("ROLLBACK") // It fails if SQLite has rolled back by itself.
			}
		}()
		// As the first read this also takes the snapshot, so work never meets a lock.
		if tx.checkUsable(); tx.err != nil {
			return nil
		}
		if err := work(tx); err != nil {
			return err
		}
		tx.exec("COMMIT")
		if committed = tx.err == nil; committed {
			db.watchers.wake(tx.touched)
		}
		return nil
	})
}

// use gives work the connection to itself. An error of the database beats work's own.
func (db *DB) use(work func(*Tx) error) error {
	db.conn.mu.Lock()
	defer db.conn.mu.Unlock()
	defer suspend.Postpone()()
	tx := &Tx{conn: db.conn}
	err := work(tx)
	if tx.err != nil {
		return db.explain(tx.err)
	}
	return err
}
