package store

import (
	"errors"
	"fmt"
)

// applicationID, "dshg" in ASCII, marks a database as ours.
const applicationID = 0x64736867

// migrations[i] takes a store from format i to i+1. A released one never changes.
var migrations = []string{`
CREATE TABLE children (
	seq          INTEGER PRIMARY KEY AUTOINCREMENT,
	id           TEXT NOT NULL UNIQUE,
	parent       TEXT NOT NULL,
	root         TEXT NOT NULL,
	root_dir     TEXT NOT NULL,
	pool         TEXT NOT NULL,
	depth        INTEGER NOT NULL,
	provider     TEXT NOT NULL,
	mode         TEXT NOT NULL,
	label        TEXT NOT NULL,
	workspace    TEXT NOT NULL,
	descriptor   TEXT NOT NULL,
	created_ms   INTEGER NOT NULL,

	published    INTEGER NOT NULL DEFAULT 0,
	phase        TEXT NOT NULL DEFAULT '',
	activation   TEXT NOT NULL DEFAULT '',
	since_ms     INTEGER NOT NULL DEFAULT 0,
	spent_ms     INTEGER NOT NULL DEFAULT 0,
	turn_seq     INTEGER NOT NULL DEFAULT 0,
	result_seq   INTEGER NOT NULL DEFAULT 0,
	stop_reason  TEXT NOT NULL DEFAULT '',
	interrupted  INTEGER NOT NULL DEFAULT 0,
	stopping     INTEGER NOT NULL DEFAULT 0,
	blocked      INTEGER NOT NULL DEFAULT 0,
	conversation TEXT NOT NULL DEFAULT '',
	usage        TEXT NOT NULL DEFAULT '',
	archived     INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX children_by_parent ON children (parent);
CREATE INDEX children_live ON children (parent) WHERE activation != '';
CREATE INDEX children_by_root_dir ON children (root_dir) WHERE parent = root;
CREATE INDEX children_by_workspace ON children (workspace) WHERE parent = root;

CREATE TABLE messages (
	seq       INTEGER PRIMARY KEY AUTOINCREMENT,
	id        TEXT NOT NULL UNIQUE,
	recipient TEXT NOT NULL,
	sender    TEXT NOT NULL,
	kind      TEXT NOT NULL,
	steer     INTEGER NOT NULL,
	key       TEXT NOT NULL,
	state     TEXT NOT NULL,
	event_seq INTEGER NOT NULL DEFAULT 0,
	body      TEXT NOT NULL
) STRICT;
CREATE INDEX messages_by_recipient ON messages (recipient, key);
CREATE INDEX messages_by_sender ON messages (sender);
CREATE INDEX messages_pending ON messages (recipient, state, seq) WHERE state != 'taken';
CREATE INDEX messages_steering ON messages (recipient, seq) WHERE steer AND state != 'taken';

CREATE TABLE events (
	seq   INTEGER PRIMARY KEY AUTOINCREMENT,
	child TEXT NOT NULL,
	type  TEXT NOT NULL,
	body  TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_child ON events (child, seq);
CREATE INDEX events_usage ON events (child) WHERE type = 'usage';
CREATE INDEX events_bounds ON events (child, seq) WHERE type IN ('start', 'end');

CREATE TABLE revisions (
	seq   INTEGER PRIMARY KEY AUTOINCREMENT,
	child TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE questions (
	id      TEXT NOT NULL UNIQUE,
	child   TEXT NOT NULL,
	body    TEXT NOT NULL,
	verdict TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE TABLE seeds (
	child TEXT PRIMARY KEY,
	body  TEXT NOT NULL
) STRICT;
`}

func (db *DB) migrate() error {
	var format int
	err := db.View(func(tx *Tx) error {
		ours := scalar[int](tx, "PRAGMA application_id") == applicationID
		if !ours && scalar[int](tx, "SELECT count(*) FROM sqlite_schema") > 0 {
			tx.err = errors.New("it belongs to another program; move it away, or choose another directory with --home")
		}
		format = tx.checkVersion()
		return nil
	})
	if err != nil || format == len(migrations) {
		return err
	}
	if err := db.use(func(tx *Tx) error { tx.exec("PRAGMA journal_mode = WAL"); return nil }); err != nil {
		return err
	}
	return db.Update(func(tx *Tx) error {
		for _, migration := range migrations[format:] {
			tx.exec(migration)
		}
		tx.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(migrations)))
		return nil
	})
}

// checkVersion returns the store's format, and fails the transaction if it is
// newer than ours.
func (tx *Tx) checkVersion() int {
	format := scalar[int](tx, "PRAGMA user_version")
	if format > len(migrations) {
		tx.err = fmt.Errorf("a newer dsh-gateway wrote it (format %d; this one knows %d); upgrade, or choose another directory with --home",
			format, len(migrations))
	}
	return format
}
