package store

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
`, `
CREATE TABLE format (number INTEGER NOT NULL) STRICT;

ALTER TABLE children ADD COLUMN key TEXT NOT NULL DEFAULT '';
CREATE UNIQUE INDEX children_by_key ON children (parent, key) WHERE key != '';
`, `
CREATE INDEX events_landmarks ON events (child, type) WHERE type = 'message' OR type = 'result' OR type = 'session';

CREATE TABLE expenses (
	root_dir  TEXT NOT NULL,
	workspace TEXT NOT NULL,
	provider  TEXT NOT NULL,
	model     TEXT NOT NULL,
	at_ms     INTEGER NOT NULL,
	usage     TEXT NOT NULL
) STRICT;
`, `
ALTER TABLE children ADD COLUMN started_in TEXT NOT NULL DEFAULT '';
ALTER TABLE children ADD COLUMN listeners TEXT NOT NULL DEFAULT '';
ALTER TABLE children ADD COLUMN shared INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN listener TEXT NOT NULL DEFAULT '';

CREATE TABLE quotas (
	profile  TEXT NOT NULL,
	provider TEXT NOT NULL,
	name     TEXT NOT NULL,
	body     TEXT NOT NULL,
	PRIMARY KEY (profile, provider, name)
) STRICT;
`}

// oldestUser is the oldest format whose programs can still use a store of the newest.
// It is kept in SQLite's user_version, and every release refuses a store whose number
// there is above its own format.
//
// A migration that only adds tables, indexes and columns with defaults leaves it alone,
// so the owners and doors that were running before an upgrade go on working. One that
// raises it would end their children, and must wait until none is live.
const oldestUser = 1
