package messages

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxImportSize is the limit, in bytes, on what [ReadRows] reads.
const MaxImportSize = 256 << 20

// ReadRows reads a history for an [Import]: our rows or OpenAI chat messages,
// as JSON Lines, as an array, or under the "messages" key of a request body.
// The text is UTF-8, or UTF-16 with a byte-order mark. A bad row is an
// [ErrInvalid] that names its line, and then no rows are returned.
func ReadRows(r io.Reader) ([]Message, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxImportSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxImportSize {
		return nil, ErrTooLarge.Errorf("the history is over the limit of %d bytes", MaxImportSize)
	}
	file := historyFile{text: text}
	if err := file.read(); err != nil {
		return nil, ErrInvalid.Errorf("line %d: %v", 1+bytes.Count(text[:file.at], []byte("\n")), err)
	}
	if len(file.rows) == 0 {
		return nil, ErrInvalid.Errorf("the history has no rows")
	}
	return file.rows, nil
}

type historyFile struct {
	text []byte
	at   int // where the value being read starts
	rows []Message
}

func (f *historyFile) read() error {
	values := json.NewDecoder(bytes.NewReader(f.text))
	for first := true; f.skipTo(int(values.InputOffset())); first = false {
		var err error
		if first && f.text[f.at] == '[' {
			err = f.readArray(values, 0)
		} else {
			err = f.readObject(values, first)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skipTo moves to the next value from an offset on, and reports whether there is one.
func (f *historyFile) skipTo(offset int) bool {
	f.at = len(f.text) - len(bytes.TrimLeft(f.text[offset:], " \t\r\n,"))
	return f.at < len(f.text)
}

// readArray reads the rows of the array that is next in a decoder, which began at the offset base.
func (f *historyFile) readArray(values *json.Decoder, base int) error {
	if open, _ := values.Token(); open != json.Delim('[') {
		return errors.New(`"messages" is not an array`)
	}
	for values.More() {
		f.skipTo(base + int(values.InputOffset()))
		if err := f.readObject(values, false); err != nil {
			return err
		}
	}
	if _, err := values.Token(); err != nil {
		return errors.New("the array is not closed")
	}
	return nil
}

func (f *historyFile) readObject(values *json.Decoder, mayWrap bool) error {
	var (
		data json.RawMessage
		keys object
		row  Message
	)
	if err := values.Decode(&data); err != nil {
		return fmt.Errorf("not whole JSON: %w", err)
	}
	switch err := decodeJSON(data, &keys); {
	case err != nil:
		return err
	case keys["$kind"] == nil && keys["role"] == nil && keys["messages"] != nil:
		if !mayWrap {
			return errors.New("a second conversation begins here: import each into a session of its own")
		}
		return f.readArray(json.NewDecoder(bytes.NewReader(keys["messages"])), f.at+bytes.Index(data, keys["messages"]))
	case !utf8.Valid(data):
		return errors.New("the text is not UTF-8: save the file as UTF-8")
	}
	decode := keys.row
	if keys["$kind"] == nil && keys["role"] != nil {
		decode = chatRow
	}
	row, err := decode(data)
	f.rows = append(f.rows, row)
	return err
}
