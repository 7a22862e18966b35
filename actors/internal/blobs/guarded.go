package blobs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// This file keeps text out of the store until a guard has seen all of it.

// Guard returns a text as it may be stored, or a [messages.ErrBlocked].
type Guard func(text string) (string, error)

// maxGuardedSize is the limit on an output that is held for its guard.
const maxGuardedSize = MaxFileSize

// heldFile is a file in memory.
type heldFile struct {
	name    string
	content []byte
	isText  bool
}

// holdFile checks a file as if it were to be stored, and returns it with its description.
func holdFile(filename string, content io.Reader, from messages.Provenance) (held heldFile, file messages.Attachment, err error) {
	file, err = attach(filename, content, from, func(content io.Reader) (blob persistence.Blob, err error) {
		held.content, err = io.ReadAll(content)
		return describe(held.content), err
	})
	held.name, held.isText = filename, IsText(file)
	return held, file, err
}

// guard has the file's name guarded, and its content if that is text.
func (f *heldFile) guard(guard Guard) (err error) {
	if f.name, err = guard(f.name); err != nil || !f.isText {
		return err
	}
	var text strings.Builder
	if _, err := io.Copy(&text, AsText(bytes.NewReader(f.content))); err != nil {
		return err
	}
	allowed, err := guard(text.String())
	if allowed != text.String() {
		f.content = []byte(allowed)
	}
	return err
}

// guardFile returns a file as a guard lets it be stored.
func guardFile(guard Guard, filename string, content io.Reader) (string, io.Reader, error) {
	held, _, err := holdFile(filename, content, messages.Provenance{})
	if err == nil {
		err = held.guard(guard)
	}
	return held.name, bytes.NewReader(held.content), err
}

// heldOutput is all that a tool has written, while it awaits its guard.
type heldOutput struct {
	text  strings.Builder
	files []heldFile
	// overflow is the refusal of a write, which a tool may have ignored. No later text is taken, as there would be a gap before it.
	overflow error
}

func (h *heldOutput) write(p []byte) (int, error) {
	if h.text.Len()+len(p) > maxGuardedSize {
		h.overflow = messages.ErrTooLarge.Errorf("the output is over the limit of %d bytes that can be guarded", maxGuardedSize)
	}
	if h.overflow != nil {
		return 0, h.overflow
	}
	return h.text.Write(p)
}

// finishHeld writes what the guard allows to an output that stores it.
func (o *Output) finishHeld(failure error) messages.Tool {
	held, guard := o.held, o.to.Guard
	if failure == nil {
		failure = held.overflow
	}
	if failure != nil {
		if held.text.Len() > 0 {
			held.text.WriteByte('\n')
		}
		fmt.Fprint(&held.text, failure)
	}
	text, err := guard(held.text.String())
	for i := 0; i < len(held.files) && err == nil; i++ {
		err = held.files[i].guard(guard)
	}
	if err != nil {
		return Withheld(err)
	}
	to := o.to
	to.Guard = nil
	allowed := NewOutput(o.ctx, to)
	allowed.untrusted = o.untrusted
	_, err = allowed.WriteString(text)
	for _, file := range held.files {
		err = errors.Join(err, allowed.Attach(file.name, bytes.NewReader(file.content)))
	}
	row := allowed.Finish(err)
	row.IsError = row.IsError || failure != nil
	return row
}

// Withheld returns the row that stands for a result which a guard has blocked.
func Withheld(blocked error) messages.Tool {
	reason := blocked.Error()
	if known, ok := errors.AsType[*messages.Error](blocked); ok {
		reason = known.Message
	}
	return messages.Tool{Summary: "The call has ended, but its result is withheld: " + reason, IsError: true}
}
