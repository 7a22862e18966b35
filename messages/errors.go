package messages

import "fmt"

// ErrorKind classifies an [Error]. Test for one with errors.Is.
type ErrorKind string

// Error implements error, so that a kind can be the target of errors.Is.
func (k ErrorKind) Error() string { return string(k) }

// Failures of a model call.
const (
	ErrAuth           ErrorKind = "auth"
	ErrQuota          ErrorKind = "quota"
	ErrRateLimit      ErrorKind = "rate_limit"
	ErrOverloaded     ErrorKind = "overloaded" // and any other fault of the provider's server
	ErrOverflow       ErrorKind = "overflow"   // the request does not fit the model's window
	ErrInvalidRequest ErrorKind = "invalid_request"
	ErrRefusal        ErrorKind = "refusal"
	ErrTransport      ErrorKind = "transport" // no connection, or a stream that was cut, stalled or unreadable
)

// Failures of a turn or a command.
const (
	ErrCancelled ErrorKind = "cancelled"
	ErrBudget    ErrorKind = "budget"
	ErrBadAnswer ErrorKind = "bad_answer" // the answer does not fit the schema that was asked for
	ErrBlocked   ErrorKind = "blocked"    // a guard has stopped an input or a reply
	ErrInvalid   ErrorKind = "invalid"    // the command makes no sense as given
	ErrNotFound  ErrorKind = "not_found"  // no such session, row, call or blob
	ErrConflict  ErrorKind = "conflict"   // not in the session's present state, such as an edit in mid-turn
	ErrTooLarge  ErrorKind = "too_large"  // past a limit on size
	ErrFull      ErrorKind = "full"       // past a limit on queued input or loaded sessions; try later
	// ErrUnavailable means that the store or the session's node cannot serve
	// now. The command may or may not have been stored: repeat it with its id.
	ErrUnavailable ErrorKind = "unavailable"
	ErrDamaged     ErrorKind = "damaged"     // the stored session cannot be read; nothing was changed
	ErrTooNew      ErrorKind = "too_new"     // the stored session needs a newer Quire; nothing was changed
	ErrGone        ErrorKind = "gone"        // the log does not hold what is needed to make a past request again
	ErrUnsupported ErrorKind = "unsupported" // the node's store has no index, which this needs
	ErrClosed      ErrorKind = "closed"      // the node has shut down
)

// Error is a failure that can be stored, and sent between nodes.
type Error struct {
	Kind    ErrorKind `cbor:"1,keyasint" json:"kind"`
	Message string    `cbor:"2,keyasint" json:"message"`
	// Status is the provider's HTTP status, if it answered with an error.
	Status int `cbor:"3,keyasint,omitempty" json:"status,omitempty"`
}

// Errorf returns an Error of this kind with a formatted message.
func (k ErrorKind) Errorf(format string, args ...any) *Error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Kind) + ": " + e.Message }

// Unwrap returns the error's kind.
func (e *Error) Unwrap() error { return e.Kind }
