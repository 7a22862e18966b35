package fold

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// borrowed is text that still lies in the log, whose bytes never change. It keeps
// the log's whole buffer alive, so it is only for a span on its way to the encoder.
type borrowed string

// UnmarshalCBOR is given one well-formed item.
func (b *borrowed) UnmarshalCBOR(item []byte) error {
	const majorText, shortest, longest = 3 << 5, 24, 27
	head := 1
	switch info := item[0] - majorText; {
	case info > longest:
		return errors.New("its text is not a string of known length")
	case info >= shortest:
		head += 1 << (info - shortest)
	}
	*b = borrowed(unsafe.String(unsafe.SliceData(item[head:]), len(item)-head))
	return nil
}

type borrowedCall struct {
	messages.ToolCall
	Text borrowed `cbor:"3,keyasint"`
}

// borrow is [arena.View.Message] without the copy of a row's text. Each Text takes the key of the row's own field.
func borrow(log arena.View, entry arena.ID) (messages.Message, error) {
	switch log.At(entry).Type {
	case arena.User:
		row, err := arena.Decode[struct {
			messages.User
			Text borrowed `cbor:"4,keyasint"`
		}](log, entry)
		row.Content = string(row.Text)
		return row.User, err
	case arena.Assistant:
		row, err := arena.Decode[struct {
			messages.Assistant
			Text  borrowed       `cbor:"4,keyasint"`
			Calls []borrowedCall `cbor:"6,keyasint"`
		}](log, entry)
		row.Content = string(row.Text)
		row.ToolCalls = slices.Grow(row.ToolCalls, len(row.Calls))
		for _, call := range row.Calls {
			call.Arguments = string(call.Text)
			row.ToolCalls = append(row.ToolCalls, call.ToolCall)
		}
		return row.Assistant, err
	case arena.Tool:
		row, err := arena.Decode[struct {
			messages.Tool
			Text borrowed `cbor:"5,keyasint"`
		}](log, entry)
		row.Summary = string(row.Text)
		return row.Tool, err
	}
	return log.Message(entry)
}
