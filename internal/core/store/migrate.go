package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// applicationID, "dshg" in ASCII, marks a database as ours.
const applicationID = 0x64736867

// backupName takes the format that a migration started from.
const backupName = FileName + ".format-%v"

func (db *DB) migrate() error {
	format, err := db.format()
	if err != nil || format >= len(migrations) {
		return err
	}
	unlock, err := lockDir(filepath.Dir(db.path))
	if err != nil {
		return db.explain(err)
	}
	defer unlock()
	switch format, err = db.format(); {
	case err != nil, format >= len(migrations):
		return err
	case format == 0:
		err = db.execute("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
	default:
		err = db.backUp(format)
	}
	if err != nil {
		return err
	}
	return db.Update(context.Background(), func(tx *Tx) error {
		for _, migration := range migrations[format:] {
			tx.exec(migration)
		}
		tx.exec(fmt.Sprintf("DELETE FROM format; INSERT INTO format VALUES (%d); PRAGMA application_id = %d; PRAGMA user_version = %d",
			len(migrations), applicationID, oldestUser))
		return nil
	})
}

// format returns 0 for an empty database.
func (db *DB) format() (format int, err error) {
	err = db.View(func(tx *Tx) error {
		switch {
		case scalar[int](tx, "SELECT count(*) FROM sqlite_schema") == 0:
		case scalar[int](tx, "PRAGMA application_id") != applicationID:
			tx.err = cmp.Or(tx.err, errors.New("it belongs to another program; move it away, or choose another home"))
		case scalar[int](tx, "SELECT count(*) FROM sqlite_schema WHERE name = 'format'") == 0:
			format = 1
		default:
			format = scalar[int](tx, "SELECT number FROM format")
		}
		return nil
	})
	return format, err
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
func (db *DB) backUp(format int) error {
	backup := filepath.Join(filepath.Dir(db.path), fmt.Sprintf(backupName, format))
	partial := backup + ".partial"
	defer func() { _ = os.Remove(partial) }() // It is gone if all went well.
	err := os.WriteFile(partial, nil, 0o600)
	if err == nil {
		err = db.execute("VACUUM INTO ?", partial)
	}
	if err == nil {
		err = os.Rename(partial, backup)
	}
	if err != nil {
		return fmt.Errorf("the store was not upgraded, because its backup could not be made: %w", err)
	}
	return nil
}

// RemoveBackups deletes the copies that migrations have made.
func (db *DB) RemoveBackups() (err error) {
	dir := filepath.Dir(db.path)
	backups, _ := fs.Glob(os.DirFS(dir), fmt.Sprintf(backupName, "*")) // The pattern is valid.
	for _, backup := range backups {
		err = errors.Join(err, os.Remove(filepath.Join(dir, backup)))
	}
	return err
}

func lockDir(dir string) (unlock func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { _ = file.Close() }, nil
}
