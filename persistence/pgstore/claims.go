package pgstore

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/internal/rules"
)

// Renew implements [persistence.Store]. The lease runs from some moment during
// the call, so an owner counts it from before the call.
func (s *Store) Renew(ctx context.Context, owner string, ttl time.Duration) (time.Duration, error) {
	if ttl <= 0 {
		return 0, fmt.Errorf("a lease of %v is not positive", ttl)
	}
	var renewed bool
	if err := s.run(ctx, s.leases, sql(`CALL quire.renew($1, $2)`, owner, ttl), &renewed); err != nil {
		return 0, err
	}
	if !renewed {
		return 0, rules.NoLease(owner)
	}
	return ttl, nil
}

// Resign implements [persistence.Store].
func (s *Store) Resign(ctx context.Context, owner string) error {
	return s.run(ctx, s.leases, sql(`CALL quire.resign($1)`, owner))
}

// Claim implements [persistence.Store].
func (s *Store) Claim(ctx context.Context, session, owner string) (persistence.Claim, error) {
	if err := rules.CheckCall(ctx, session); err != nil {
		return persistence.Claim{}, err
	}
	var epoch pgtype.Int8
	var live bool
	switch err := s.run(ctx, s.data, sql(`CALL quire.claim($1, $2)`, session, owner), &epoch, &live); {
	case err != nil:
		return persistence.Claim{}, err
	case !live:
		return persistence.Claim{}, rules.NoLease(owner)
	case !epoch.Valid:
		return persistence.Claim{}, rules.Held(session)
	}
	return persistence.Claim{Session: session, Owner: owner, Epoch: uint64(epoch.Int64)}, nil
}

// Release implements [persistence.Store].
func (s *Store) Release(ctx context.Context, claim persistence.Claim) error {
	if err := rules.CheckCall(ctx, claim.Session); err != nil {
		return err
	}
	return s.run(ctx, s.data, sql(`CALL quire.release($1, $2, $3)`, claim.Session, claim.Owner, int64(claim.Epoch)))
}
