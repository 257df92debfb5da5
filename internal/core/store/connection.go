package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/suspend"
)

// A connection is a process's one way to the database. With only one, SQLite's
// data_version moves just for the writes of others.
type connection struct {
	mu   sync.Mutex
	pool *sql.DB
	sql  *sql.Conn
	// Parsing a statement costs more than running most of them.
	prepared map[string]*sql.Stmt
}

func dial(path string) (_ *connection, err error) {
	c := &connection{prepared: map[string]*sql.Stmt{}}
	// It has no busy timeout: to wait inside SQLite would keep readers from the connection.
	address := url.URL{Scheme: "file", Path: path}
	if c.pool, err = sql.Open("sqlite", address.String()); err != nil {
		return nil, err
	}
	if c.sql, err = c.pool.Conn(context.Background()); err != nil {
		return nil, errors.Join(err, c.pool.Close())
	}
	return c, nil
}

// prepare needs c.mu held.
func (c *connection) prepare(statement string) (prepared *sql.Stmt, err error) {
	if prepared = c.prepared[statement]; prepared == nil {
		if prepared, err = c.sql.PrepareContext(context.Background(), statement); err == nil {
			c.prepared[statement] = prepared
		}
	}
	return prepared, err
}

func (c *connection) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer suspend.Postpone()() // The last process to leave locks the whole database.
	for _, prepared := range c.prepared {
		_ = prepared.Close() // Closing the pool reports what matters.
	}
	clear(c.prepared)
	_ = c.sql.Close() // It fails only the second time.
	return c.pool.Close()
}
