// Package persistence is the contract between a node and its store.
//
// # Choose a store
//
// Most programs only open one of the stores below this package, and give it to a node:
// filestore keeps sessions in a folder, pgstore in PostgreSQL, and memstore in memory.
// [Copy] moves a session from one to another.
//
// # Write a store
//
// A [Store] keeps two things for each session: an append-only log of entries, whose encoded
// frames it treats as opaque bytes, and a set of blobs. It also decides who may
// write: a session has one [Claim] at a time, and every append is checked against it.
//
// A store that also implements [Index] supports searches, timers, deadlines, billing and
// retention. Package storetest checks a store against both contracts.
package persistence

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/quire/quire/arena"
)

// Store keeps sessions. Its methods are safe for concurrent use, and refuse a
// session id that fails [CheckID].
//
// An owner is one life of one node, named by a string that is never used
// again. It holds one lease, which covers all of its claims. A lease that is not
// renewed lapses, and other owners may then take its sessions. It ends for good
// when one does, or when it is resigned.
//
// The errors of this package are verdicts on what is stored. A failure that may
// pass, such as a full disk or a lost connection, is never reported as one of
// them, nor as io.EOF, nor by leaving something out of a result. Once its cause
// is gone the store works again, with no new claim and without being reopened.
type Store interface {
	// Renew starts or extends an owner's lease, and returns how long it now
	// lasts: ttl by the store's own clock, even if more was left, or [Forever].
	// A lease that has only lapsed goes on, so success proves that no other
	// owner has taken any of its sessions. For one that has ended the error is
	// [ErrFenced]. An owner renews at least three times in each ttl.
	Renew(ctx context.Context, owner string, ttl time.Duration) (time.Duration, error)
	// Resign ends an owner's lease now, and with it all of its claims.
	Resign(ctx context.Context, owner string) error

	// Claim makes owner the session's writer, under an epoch that fences every
	// earlier claim, the same owner's included. The session need not exist.
	// The error is [ErrHeld] if another owner with a live lease has it, and
	// [ErrFenced] if this owner's lease has ended or never began. An owner
	// whose lease has lapsed gets another error, and must renew first.
	Claim(ctx context.Context, session, owner string) (Claim, error)
	// Release gives a claim up. Releasing one that was fenced does nothing.
	Release(ctx context.Context, claim Claim) error
	// Append adds a batch, whole or not at all, and returns once it is durable.
	// The first append creates the session. The error is [ErrFenced] once the
	// claim was released, resigned or replaced by a newer one, and [ErrConflict]
	// unless the log has exactly batch.After entries.
	//
	// After any other error the batch may or may not be there, and the caller
	// may repeat the call. If the log already ends with this very batch, Append
	// stores nothing, and succeeds once that batch is durable.
	Append(ctx context.Context, claim Claim, batch Batch) error
	// Delete removes a session's log and blobs, and releases the claim, which
	// is checked as for Append. Blobs that were shared with another session
	// live on there. After a failure, blobs may remain until it is repeated.
	Delete(ctx context.Context, claim Claim) error

	// Read returns the entries after the given one, which is zero or the end
	// of a batch. It needs no claim and changes nothing. The error is
	// [ErrNotFound] if the session has no entries, and [ErrConflict] if no
	// batch ends with that entry.
	Read(ctx context.Context, session string, after arena.ID) (Log, error)
	// List returns sessions that have entries, in the byte order of their ids.
	List(ctx context.Context, query Query) ([]Info, error)

	// PutBlob stores what it reads, without holding it in memory, and returns
	// once it is durable. The session need not exist yet. If reading fails,
	// nothing is kept.
	PutBlob(ctx context.Context, session string, content io.Reader) (Blob, error)
	// OpenBlob opens one of a session's blobs, or returns [ErrNotFound]. The
	// reader may use ctx until it is closed.
	OpenBlob(ctx context.Context, session, id string) (io.ReadSeekCloser, error)
	// ListBlobs returns a session's blobs, ordered by id.
	ListBlobs(ctx context.Context, session string) ([]Blob, error)
	// ShareBlobs makes blobs of one session belong to another as well,
	// durably. It passes over ids that the first session does not have.
	ShareBlobs(ctx context.Context, from, to string, ids []string) error

	// Close frees the store's resources. Whoever opened the store closes it.
	Close() error
}

// Forever is the lease that a store grants if only one process can write to it.
const Forever = time.Duration(math.MaxInt64)

// Claim is the right to append to a session.
type Claim struct {
	Session string
	Owner   string
	Epoch   uint64
	// Repair says what the store had to mend to make the log writable, such as
	// trimming a torn tail. It is empty if nothing was wrong.
	Repair string
}

// Batch is the unit of durability.
type Batch struct {
	// After is the number of entries that the log must have before this batch.
	After arena.ID
	// Count is the number of entries in Frames, at least one.
	Count int
	// Frames never change, so a store may keep them, but not write to them.
	// They are not empty, and at most [MaxBatchSize] bytes.
	Frames []byte
	// Whole, if it is set, is the whole log, of which Frames is the end. A store
	// in memory may keep it in place of a copy; any other ignores it.
	Whole []byte
	// Unfinished says that the session has work that a node must resume if
	// this is its last batch.
	Unfinished bool
	// Summary describes the session after this batch, for a store that has an
	// [Index]. Nil leaves the session unindexed. Any other store ignores it.
	Summary *Summary
}

// MaxBatchSize is the limit on a batch's frames, in bytes.
const MaxBatchSize = 512 << 20

// Log is the result of a read.
type Log struct {
	// Frames may be kept and appended to, but not overwritten.
	Frames []byte
	// Len is the number of entries in the whole log.
	Len arena.ID
	// Unfinished is what the last batch said.
	Unfinished bool
	// Torn is the size of an incomplete last batch, which was never
	// acknowledged and is left out.
	Torn int64
}

// Query selects one page of sessions.
type Query struct {
	// After is the last id of the previous page, or any other valid id.
	After string
	// Limit is the size of the page; zero or more than [MaxPage] means MaxPage.
	// A shorter page is the last.
	Limit int
	// Orphaned keeps only unfinished sessions that no live owner has claimed.
	Orphaned bool
}

// MaxPage is the largest page that List returns.
const MaxPage = 1000

// Info describes a stored session.
type Info struct {
	ID string `json:"id"`
	// Size is about the number of bytes that the log takes in the store.
	Size       int64     `json:"sizeBytes"`
	Updated    time.Time `json:"updatedAt"`
	Unfinished bool      `json:"unfinished"`
}

// Blob describes stored bytes.
type Blob struct {
	// ID is the SHA-256 of the bytes, in lower-case hexadecimal.
	ID   string
	Size int64
}

// Errors that a store wraps, so that callers can test for them with errors.Is.
var (
	ErrNotFound = errors.New("not found")
	ErrHeld     = errors.New("another node holds the session")
	ErrFenced   = errors.New("the claim or lease is no longer valid")
	ErrConflict = errors.New("the log is not of the expected length")
	// ErrDamaged means that stored bytes fail their checks. The message names
	// the place; the store has changed nothing.
	ErrDamaged = errors.New("the stored data cannot be read")
	// ErrTooNew means that a newer Quire wrote the log, folder or schema. The store has changed nothing.
	ErrTooNew = errors.New("the stored data is of a newer format")
)

// MaxIDSize is the limit on a session id, in bytes.
const MaxIDSize = 200

// CheckID refuses a session id that is empty, longer than [MaxIDSize], not
// UTF-8, or holds a control character. A store takes every other id.
func CheckID(id string) error {
	switch {
	case id == "":
		return errors.New("the session id is empty")
	case len(id) > MaxIDSize:
		return fmt.Errorf("the session id has %d bytes, over the limit of %d", len(id), MaxIDSize)
	case !utf8.ValidString(id):
		return fmt.Errorf("the session id %q is not valid UTF-8", id)
	}
	for _, r := range id {
		if unicode.IsControl(r) {
			return fmt.Errorf("the session id %q holds a control character", id)
		}
	}
	return nil
}
