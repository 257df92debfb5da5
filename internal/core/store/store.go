// Package store is the SQLite database that all of a user's gateway processes
// share. It holds rows and tells of changes to them; what they mean, and which
// changes are allowed, is the seam's business.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the database's name in its directory.
const FileName = "state.db"

// A DB is an open store. It is safe for concurrent use.
type DB struct {
	path     string
	conn     *connection
	watchers watchers
}

// Open opens the store in dir, creating or migrating it as needed. It changes
// nothing in a database that is damaged, foreign or from a newer version.
func Open(dir string) (*DB, error) {
	db := &DB{path: filepath.Join(dir, FileName)}
	// SQLite does not wait for its turn to switch a new database to WAL.
	unlock, err := lockDir(dir)
	if err != nil {
		return nil, db.explain(err)
	}
	defer unlock()
	if err := db.connect(); err != nil {
		return nil, db.explain(err)
	}
	if err := db.migrate(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func lockDir(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { _ = file.Close() }, nil
}

func (db *DB) connect() (err error) {
	// Created here to be private. An old file is not opened: closing it would
	// drop the locks that SQLite holds on it elsewhere in this process.
	if file, err := os.OpenFile(db.path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	db.conn, err = dial(db.path)
	return err
}

// Close closes the database.
func (db *DB) Close() error { return db.conn.close() }

// View runs read in a transaction that sees one state of the store.
func (db *DB) View(read func(*Tx) error) error {
	return db.transact("BEGIN", read)
}

// Update runs change as the only writer among all processes. If it returns nil
// its changes are on disk; otherwise there are none.
func (db *DB) Update(change func(*Tx) error) error {
	return db.transact("BEGIN IMMEDIATE", func(tx *Tx) error {
		// A newer gateway may have migrated the store since it was opened.
		tx.checkVersion()
		if tx.err != nil {
			return nil
		}
		return change(tx)
	})
}

func (db *DB) transact(begin string, work func(*Tx) error) error {
	return db.use(func(tx *Tx) error {
		if tx.exec(begin); tx.err != nil {
			return nil
		}
		committed := false
		defer func() {
			if !committed {
				(&Tx{conn: tx.conn}).exec("ROLLBACK") // It fails if SQLite has rolled back by itself.
			}
		}()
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
	tx := &Tx{conn: db.conn}
	err := work(tx)
	if tx.err != nil {
		return db.explain(tx.err)
	}
	return err
}

// explain adds the path and the remedy to an error of the database.
func (db *DB) explain(err error) error {
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff
	}
	advice := ""
	switch {
	case code == sqlite3.SQLITE_FULL, code == sqlite3.SQLITE_IOERR, errors.Is(err, syscall.ENOSPC):
		advice = "; the disk is full or failing, and the change was not made: free some space and try again"
	case code == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB:
		advice = "; the file is damaged and was left as it is: restore a backup, salvage it with sqlite3's .recover, or move it away to start afresh"
	case code == sqlite3.SQLITE_BUSY:
		advice = "; another process has kept it locked: resume or end that process"
	case code == sqlite3.SQLITE_READONLY, code == sqlite3.SQLITE_CANTOPEN, errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		advice = "; make its directory writable, or choose another with --home"
	}
	return fmt.Errorf("the store %s: %w%s", db.path, err, advice)
}
