package pgstore

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
)

var errBadURL = errors.New("the PostgreSQL connection string is not valid (it is not shown, as it may hold a password); " +
	"expected postgres://USER:PASSWORD@HOST:PORT/DATABASE, with characters such as @ / ? # % and spaces percent-encoded")

// parseURL keeps a password out of errors. Left unescaped, part of one is
// taken for the host, port or database, which pgx does not redact.
func parseURL(text string) (*pgxpool.Config, error) {
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		config, err := pgxpool.ParseConfig(text)
		if err != nil || text == "" || strings.Contains(text, "://") {
			return nil, errBadURL
		}
		return config, nil
	}
	_, rest, _ := strings.Cut(text, "://")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, errBadURL
	}
	config, err := pgxpool.ParseConfig(text)
	if err == nil {
		return config, nil
	}
	// The same mistake without the secrets gives a cause that can be shown.
	if public, err := url.Parse(text); err == nil {
		query := public.Query()
		if !query.Has("password") && !query.Has("sslpassword") {
			public.User, public.RawQuery = nil, query.Encode()
			if _, err := pgxpool.ParseConfig(public.String()); err != nil {
				return nil, fmt.Errorf("the PostgreSQL connection string is not valid: %w", err)
			}
		}
	}
	return nil, errBadURL
}
