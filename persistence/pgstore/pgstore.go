// Package pgstore keeps sessions in PostgreSQL, in the schema "quire". Any
// number of nodes may share it; leases run on the database's clock.
//
// Every write is one call of a procedure that commits on the server, so a
// client that stops in mid-call holds no lock. docs/stores.md gives the schema.
package pgstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/quire/quire/persistence"
)

const (
	defaultConnections    = 16
	defaultConnectTimeout = 5 * time.Second
	defaultTimeout        = 30 * time.Second
	// Leases have connections of their own, so they never queue behind appends.
	// There are several because one that has timed out can take a while to close.
	leaseConnections = 4
	pingTimeout      = 2 * time.Second
)

// Store is a [persistence.Store] in PostgreSQL.
type Store struct {
	data, leases *pgxpool.Pool
	timeout      time.Duration
	readOnly     bool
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
// connect_timeout to 5. The error is [persistence.ErrDamaged] if the schema is
// newer than this package, and [persistence.ErrNotFound] if there is none and
// the store is [ReadOnly].
func Open(ctx context.Context, url string, options ...Option) (*Store, error) {
	s := &Store{timeout: defaultTimeout}
	for _, option := range options {
		option(s)
	}
	if s.timeout <= 0 {
		return nil, fmt.Errorf("the PostgreSQL timeout of %v is not positive", s.timeout)
	}
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = defaultConnectTimeout
	}
	if config.PingTimeout == 0 {
		config.PingTimeout = pingTimeout
	}
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	config.AfterConnect = s.configure
	leases := config.Copy()
	leases.MaxConns, leases.MinConns, leases.MinIdleConns = leaseConnections, 0, 0

	if s.data, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	if s.leases, err = pgxpool.NewWithConfig(ctx, leases); err != nil {
		s.data.Close()
		return nil, err
	}
	if err := s.migrate(ctx, migrations()); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the PostgreSQL store: %w", err), s.Close())
	}
	return s, nil
}

// configure overrides the server's defaults where the store relies on them.
// A stronger synchronous_commit stays, pinned against a later reload.
func (s *Store) configure(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, conn.Config().ConnectTimeout)
	defer cancel()
	settings := `
		SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
		SET default_transaction_isolation = 'read committed';`
	if s.readOnly {
		settings += `SET default_transaction_read_only = on;`
	}
	_, err := conn.Exec(ctx, settings)
	return err
}

// Close closes the connections. It ends no lease: see Resign.
func (s *Store) Close() error {
	s.data.Close()
	s.leases.Close()
	return nil
}

// statement is SQL with its arguments.
type statement struct {
	text string
	args []any
}

func sql(text string, args ...any) statement { return statement{text, args} }

// use runs one round trip on a connection of the pool.
func (s *Store) use(ctx context.Context, pool *pgxpool.Pool, trip func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("PostgreSQL: %w", err)
	}
	defer conn.Release()
	if err = trip(ctx, conn.Conn()); err == nil {
		return nil
	}
	if conn.Conn().IsClosed() && ctx.Err() == nil {
		// The server has probably gone, and every other connection would fail one call too.
		s.data.Reset()
		s.leases.Reset()
	}
	return fmt.Errorf("PostgreSQL: %w", err)
}

// each runs a statement, and calls visit after scanning each row into targets.
func (s *Store) each(ctx context.Context, pool *pgxpool.Pool, st statement, visit func() error, targets ...any) error {
	return s.use(ctx, pool, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, st.text, st.args...) // rows repeat the error
		_, err := pgx.ForEachRow(rows, targets, visit)
		return err
	})
}

// run runs a statement that returns at most one row. Without one, targets stay as they are.
func (s *Store) run(ctx context.Context, pool *pgxpool.Pool, st statement, targets ...any) error {
	return s.each(ctx, pool, st, func() error { return nil }, targets...)
}
