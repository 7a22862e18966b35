package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"reflect"

	"github.com/quire/quire/messages"
)

// Digest sums up a command's content. Zero is unknown: format 1 stored none,
// and the commands that sessions send each other need none.
type Digest uint64

// Contradicts reports whether two digests are known to be of different content.
func (d Digest) Contradicts(other Digest) bool { return d != 0 && other != 0 && d != other }

// DigestOf returns the digest of a public command, which leaves out its id.
// It also refuses a command, or an imported row, that is not one of our values. It may write to scratch.
func DigestOf(command messages.Command, scratch []byte) (Digest, *messages.Error) {
	kind, refusal := KindOf(command)
	if refusal != nil {
		return 0, refusal
	}
	sum := summer{hash: sha256.New(), scratch: scratch}
	sum.hash.Write([]byte(kind.Name))
	if imported, ok := command.(messages.Import); ok {
		refusal = sum.addRows(imported.Rows)
	} else {
		refusal = addCBOR(&sum, withoutID(command))
	}
	return Digest(binary.BigEndian.Uint64(sum.hash.Sum(sum.scratch[:0]))), refusal
}

// withoutID clears the id, which a client may leave out at first and take from the receipt for a repeat.
func withoutID(command messages.Command) messages.Command {
	if command.CommandID() == "" {
		return command
	}
	cleared := reflect.New(reflect.TypeOf(command)).Elem()
	cleared.Set(reflect.ValueOf(command))
	cleared.FieldByName("ID").SetZero()
	return cleared.Interface().(messages.Command)
}

// summer hashes values by their canonical CBOR, one at a time, so that an import is never copied whole.
type summer struct {
	hash    hash.Hash
	scratch []byte
}

func addCBOR[T any](s *summer, value T) *messages.Error {
	var err error
	if s.scratch, err = messages.AppendCBOR(s.scratch[:0], value); err != nil {
		return messages.ErrTooLarge.Errorf("the command cannot be stored: %v", err)
	}
	s.hash.Write(s.scratch)
	return nil
}

func (s *summer) addRows(rows []messages.Message) *messages.Error {
	for i, row := range rows {
		switch row.(type) {
		case messages.System, messages.User, messages.Assistant, messages.Tool, messages.Compact, messages.Fold:
		default:
			return messages.ErrInvalid.Errorf("row %d: a row is a value such as messages.User{}, not %T", i+1, row)
		}
		// The CBOR of a row has neither its kind nor whether it is dropped.
		fmt.Fprint(s.hash, reflect.TypeOf(row).Name(), row.Head().Dropped)
		if refusal := addCBOR(s, row); refusal != nil {
			return refusal.Kind.Errorf("row %d: %s", i+1, refusal.Message)
		}
	}
	return nil
}
