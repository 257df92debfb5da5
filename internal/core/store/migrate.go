package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// applicationID, "dshg" in ASCII, marks a database as ours.
const applicationID = 0x64736867

// backupName takes the format that a migration started from.
const backupName = FileName + ".format-%v"

// migrate holds no lock between its steps, as a process can be suspended there. Others
// may be migrating too, and the first to write wins.
func (db *DB) migrate() error {
	format, err := db.format()
	switch {
	case err != nil, format >= len(migrations):
		return err
	case format == 0:
		// The rest of a page is wasted when the next row does not fit, so pages are half the usual size.
		err = db.execute("PRAGMA page_size = 2048; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
	default:
		// To refuse for want of room would keep the user from the prune that makes room.
		if err = db.backUp(format); errors.Is(err, ErrFull) && format >= oldestUser {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	return db.UpdateVital(context.Background(), func(tx *Tx) error {
		if format := tx.format(); format < len(migrations) {
			for _, migration := range migrations[format:] {
				tx.exec(migration)
			}
			tx.exec(fmt.Sprintf("DELETE FROM format; INSERT INTO format VALUES (%d); PRAGMA application_id = %d; PRAGMA user_version = %d",
				len(migrations), applicationID, oldestUser))
		}
		return nil
	})
}

func (db *DB) format() (format int, err error) {
	err = db.View(func(tx *Tx) error { format = tx.format(); return nil })
	return format, err
}

// format returns 0 for an empty database.
func (tx *Tx) format() int {
	switch {
	case scalar[int](tx, "SELECT count(*) FROM sqlite_schema") == 0:
		return 0
	case scalar[int](tx, "PRAGMA application_id") != applicationID:
		tx.err = cmp.Or(tx.err, errors.New("it belongs to another program; move it away, or choose another home"))
		return 0
	case scalar[int](tx, "SELECT count(*) FROM sqlite_schema WHERE name = 'format'") == 0:
		return 1
	}
	return scalar[int](tx, "SELECT number FROM format")
}

// checkUsable fails the transaction if a newer gateway has shut this one out. That can
// happen at any time, since a door may run for days.
func (tx *Tx) checkUsable() {
	if needed := scalar[int](tx, "PRAGMA user_version"); needed > len(migrations) {
		tx.err = fmt.Errorf("a newer dsh-gateway wrote it (it needs format %d; this one knows %d); upgrade, or choose another home",
			needed, len(migrations))
	}
}

// backUp copies the store as it is. That only reads, so it holds up no other process.
func (db *DB) backUp(format int) (err error) {
	backup := filepath.Join(filepath.Dir(db.path), fmt.Sprintf(backupName, format))
	partial := backup + ".partial-" + rand.Text()
	defer func() {
		if _ = os.Remove(partial); err != nil { // It is gone if all went well.
			err = fmt.Errorf("the store was not upgraded, because its backup could not be made: %w", err)
		}
	}()
	if err := os.WriteFile(partial, nil, 0o600); err != nil {
		return db.explain(err)
	}
	if err := db.use(func(tx *Tx) error { tx.exec("VACUUM INTO ?", partial); return nil }); err != nil {
		return err
	}
	if now, err := db.format(); err != nil || now != format { // Then the copy may be of the new format.
		return err
	}
	return os.Rename(partial, backup)
}

// RemoveBackups deletes the copies that migrations have made.
func (db *DB) RemoveBackups() (err error) {
	for _, backup := range paths.Glob(filepath.Dir(db.path), fmt.Sprintf(backupName, "*")) {
		err = errors.Join(err, os.Remove(backup))
	}
	return err
}
