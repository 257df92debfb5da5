package store

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// The failures that may pass.
var (
	ErrBusy = errors.New("another process has kept it locked: resume or end that process")
	ErrFull = errors.New("the disk is full or failing: free some space and try again")
)

// explain adds the path and the remedy to an error of the database.
func (db *DB) explain(err error) error {
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff
	}
	switch {
	case code == sqlite3.SQLITE_FULL, code == sqlite3.SQLITE_IOERR, errors.Is(err, syscall.ENOSPC):
		err = fmt.Errorf("%w; %w", err, ErrFull)
	case code == sqlite3.SQLITE_BUSY:
		err = fmt.Errorf("%w; %w", err, ErrBusy)
	case code == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB:
		err = fmt.Errorf("%w; the file is damaged and was left as it is: restore a backup, salvage it with sqlite3's .recover, or move it away to start afresh", err)
	case code == sqlite3.SQLITE_READONLY, code == sqlite3.SQLITE_CANTOPEN, errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		err = fmt.Errorf("%w; make its directory writable, or choose another home", err)
	}
	return fmt.Errorf("the store %s: %w", db.path, err)
}
