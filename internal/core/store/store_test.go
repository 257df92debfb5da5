package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func open(t *testing.T, dir string) *DB {
	t.Helper()
	db, err := Open(dir)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func add(db *DB, id, descriptor string) error {
	return db.Update(context.Background(), func(tx *Tx) error {
		child := &Child{ID: id, Descriptor: descriptor}
		tx.Insert(child)
		tx.Save(child)
		return nil
	})
}

func count(db *DB) (n int, err error) {
	err = db.View(func(tx *Tx) error { n = len(tx.All()); return nil })
	return n, err
}

func execute(path, statement string) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	_, err = db.Exec(statement)
	return errors.Join(err, db.Close())
}

func TestNewStoreIsPrivateAndMadeOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a home?#%20é")
	var opening sync.WaitGroup
	for id := range strings.FieldsSeq("a b c d e f") {
		opening.Go(func() {
			db, err := Open(dir)
			if err == nil {
				err = errors.Join(add(db, id, ""), db.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	opening.Wait()
	if n, err := count(open(t, dir)); n != 6 || err != nil {
		t.Errorf("found %d children, %v", n, err)
	}
	for _, name := range []string{".", FileName, FileName + "-wal"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", name, info, err)
		}
	}
}

func TestUnusableStoreIsExplainedAndLeftAlone(t *testing.T) {
	for says, spoil := range map[string]func(path string) error{
		"a newer dsh-gateway wrote it": func(path string) error { return execute(path, "PRAGMA user_version = 999") },
		"belongs to another program":   func(path string) error { return execute(path, "PRAGMA application_id = 7") },
		"file is not a database":       func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("junk"), 2000), 0o600) },
		"is damaged":                   func(path string) error { return os.Truncate(path, 5000) },
	} {
		dir := t.TempDir()
		path, db := filepath.Join(dir, FileName), open(t, dir)
		expect.NoError(t, errors.Join(add(db, "a", ""), db.Close(), spoil(path)))
		before, err := os.ReadFile(path)
		expect.NoError(t, err)
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q and the path", err, says)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", says)
		}
	}
}

func TestStoreUpgradedMeanwhileIsNotWritten(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	expect.NoError(t, execute(filepath.Join(dir, FileName), "PRAGMA user_version = 999"))
	if err := add(db, "a", ""); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("got %v", err)
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	db := open(t, t.TempDir())
	expect.NoError(t, add(db, "a", ""))
	// SQLite reports its limit on pages as it does a full disk.
	err := db.use(func(tx *Tx) error { tx.exec("PRAGMA max_page_count = 1"); return nil })
	expect.NoError(t, err)
	if err := add(db, "b", strings.Repeat("x", 1<<20)); err == nil || !strings.Contains(err.Error(), "free some space") {
		t.Errorf("got %v", err)
	}
	if n, err := count(db); n != 1 || err != nil {
		t.Errorf("found %d children, %v", n, err)
	}
}

func TestWatchSeesWritesFromHereAndElsewhere(t *testing.T) {
	dir := t.TempDir()
	here, elsewhere := open(t, dir), open(t, dir)
	changed, stop := here.Watch("a")
	defer stop()
	<-changed // The first poll.
	expect.NoError(t, add(here, "a", ""))
	<-changed
	expect.NoError(t, add(elsewhere, "b", ""))
	<-changed
}

// asFormatOne leaves a store in dir as the first release made it, with one child.
func asFormatOne(t *testing.T, dir, descriptor string) {
	t.Helper()
	expect.NoError(t, execute(filepath.Join(dir, FileName), fmt.Sprintf(`PRAGMA journal_mode = WAL; %s PRAGMA application_id = %d; PRAGMA user_version = 1;
		INSERT INTO children (%s) VALUES ('old', '', '', '', '', 1, '', '', '', '', '%s', 0)`,
		migrations[0], applicationID, strings.TrimSuffix(fixedColumns, ", key, started_in"), descriptor)))
}

func TestAMigrationLeavesAPrivateBackupOrDoesNothing(t *testing.T) {
	dir := t.TempDir()
	asFormatOne(t, dir, "kept")
	backup := filepath.Join(dir, FileName+".format-1")
	expect.NoError(t, os.MkdirAll(filepath.Join(backup, "in the way"), 0o700))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "was not upgraded") {
		t.Errorf("with no place for the backup: %v", err)
	}
	expect.NoError(t, os.RemoveAll(backup))
	if n, err := count(open(t, dir)); n != 1 || err != nil {
		t.Errorf("found %d children, %v", n, err)
	}
	if info, err := os.Stat(backup); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}
	if execute(backup, "SELECT id FROM children") != nil || execute(backup, "SELECT key FROM children") == nil {
		t.Error("the backup is not of the first format")
	}
}

func TestANewerFormatThatOnlyAddsIsStillUsed(t *testing.T) {
	dir := t.TempDir()
	running := open(t, dir)
	expect.NoError(t, execute(filepath.Join(dir, FileName), "ALTER TABLE children ADD COLUMN novel TEXT NOT NULL DEFAULT ''; UPDATE format SET number = 999"))
	expect.NoError(t, errors.Join(add(running, "a", ""), add(open(t, dir), "b", "")))
}

func TestCompactGivesBackSpaceAndKeepsNoDeletedText(t *testing.T) {
	for _, migrated := range []bool{false, true} {
		dir := t.TempDir()
		if migrated {
			asFormatOne(t, dir, "")
		}
		db := open(t, dir)
		expect.NoError(t, errors.Join(add(db, "gone", "private"), add(db, "kept", "")))
		expect.NoError(t, db.Update(t.Context(), func(tx *Tx) error {
			for range eventsPerStep + 1 {
				tx.Append("gone", "text", strings.Repeat("private ", 300))
				tx.Append("kept", "text", "public")
			}
			tx.Unlist(tx.Child("gone"))
			return nil
		}))
		if thorough, err := db.Compact(t.Context()); !thorough || err != nil {
			t.Errorf("thorough: %t, %v", thorough, err)
		}
		var stored []byte
		for _, name := range []string{FileName, FileName + "-wal"} {
			data, err := os.ReadFile(filepath.Join(dir, name))
			expect.NoError(t, err)
			stored = append(stored, data...)
		}
		kept := 0
		expect.NoError(t, db.View(func(tx *Tx) error { kept = len(tx.Events("kept", 0, 1000)); return nil }))
		if len(stored) > 300<<10 || bytes.Contains(stored, []byte("private")) || kept != eventsPerStep+1 {
			t.Errorf("migrated %t: the store has %d bytes and %d kept events; deleted text: %t", migrated, len(stored), kept, bytes.Contains(stored, []byte("private")))
		}
	}
}
