// Package pgstore keeps sessions in PostgreSQL, in the schema "quire". Any
// number of nodes may share it; leases run on the database's clock.
//
// Every write is one call of a procedure that commits on the server, so a
// client that stops in mid-call holds no lock. docs/format.md gives the schema.
//
// [Member] and the methods for members, holders and parcels are exported for
// package cluster, and may change between releases.
package pgstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/quire/quire/persistence"
)

const defaultTimeout = 30 * time.Second

// Store is a [persistence.Store] in PostgreSQL.
type Store struct {
	pool     *pool
	timeout  time.Duration
	readOnly bool
	// outOfDate is the error for questions about leases, if the store is read-only and its schema is older than ours.
	outOfDate error
	local     localSummaries
	groups    groups
}

var _ persistence.Store = (*Store)(nil)

// Option changes how a database is opened.
type Option func(*Store)

// ReadOnly opens a database without creating or migrating its schema. Every
// method that would write fails.
func ReadOnly() Option { return func(s *Store) { s.readOnly = true } }

// Timeout limits each round trip, with its wait for a connection, even if the
// call's context allows longer. The default is 30 seconds.
func Timeout(limit time.Duration) Option { return func(s *Store) { s.timeout = limit } }

// Open connects to a database and brings its schema up to date. The url is a
// connection string as pgxpool takes it; pool_max_conns defaults to 16 and
// connect_timeout to 5. The error is [persistence.ErrTooNew] if the schema is
// newer than this package, [persistence.ErrHeld] if it is older and a node of its
// format holds a live lease, and [persistence.ErrNotFound] if there is none and
// the store is [ReadOnly].
func Open(ctx context.Context, url string, options ...Option) (*Store, error) {
	s := &Store{timeout: defaultTimeout, groups: groups{patience: groupPatience}}
	for _, option := range options {
		option(s)
	}
	if s.timeout <= 0 {
		return nil, fmt.Errorf("the PostgreSQL timeout of %v is not positive", s.timeout)
	}
	config, err := s.poolConfig(url)
	if err != nil {
		return nil, err
	}
	if s.pool, err = newPool(ctx, config); err != nil {
		return nil, err
	}
	if err := s.migrate(ctx, migrations()); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the PostgreSQL store: %w", err), s.Close())
	}
	return s, nil
}

// Close closes the connections. It ends no lease: see Resign.
func (s *Store) Close() error {
	s.pool.close()
	return nil
}

// statement is SQL with its arguments.
type statement struct {
	text string
	args []any
}

func sql(text string, args ...any) statement { return statement{text, args} }

// use runs one round trip on a connection of the pool.
func (s *Store) use(ctx context.Context, in lane, trip func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	conn, err := s.pool.acquire(ctx, in)
	if err != nil {
		return failure(err)
	}
	defer s.pool.release(conn, in)
	err = trip(ctx, conn.Conn())
	if err = cmp.Or(err, confirmed(conn.Conn())); err == nil {
		return nil
	}
	if conn.Conn().IsClosed() && ctx.Err() == nil || hasCode(err, codeReadOnly) && !s.readOnly {
		// The server has probably gone or stepped down, and every other connection would fail one call too.
		s.pool.conns.Reset()
	}
	return failure(err)
}

// failure wraps an error of the database, but never an io.EOF: a blob's reader would take it for the end of the blob.
func failure(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("PostgreSQL: " + err.Error())
	}
	return fmt.Errorf("PostgreSQL: %w", err)
}

// each runs a statement, and calls visit after scanning each row into targets.
func (s *Store) each(ctx context.Context, in lane, st statement, visit func() error, targets ...any) error {
	return s.use(ctx, in, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, st.text, st.args...) // rows repeat the error
		_, err := pgx.ForEachRow(rows, targets, visit)
		return err
	})
}

// run runs a statement that returns at most one row. Without one, targets stay as they are.
func (s *Store) run(ctx context.Context, in lane, st statement, targets ...any) error {
	return s.each(ctx, in, st, func() error { return nil }, targets...)
}
