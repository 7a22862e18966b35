package messages

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadRows reads a history for an [Import]: our rows, OpenAI chat messages or the
// AI SDK's messages, as JSON Lines, as an array, or under the "messages" key of a
// request body. The text is UTF-8, or UTF-16 with a byte-order mark. A bad row is
// an [ErrInvalid] that names its line, and then no rows are returned.
func ReadRows(r io.Reader) ([]Message, error) {
	window := &textWindow{source: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}
	file := historyFile{window: window, values: json.NewDecoder(window)}
	err := file.read()
	switch {
	case window.err != nil:
		return nil, window.err
	case err != nil:
		return nil, ErrInvalid.Errorf("line %d: %v", file.lineOf(err), err)
	case len(file.rows) == 0:
		return nil, ErrInvalid.Errorf("the history has no rows")
	}
	return file.rows, nil
}

const jsonSpace = " \t\r\n"

// historyFile reads one value at a time, and forgets the text before it.
type historyFile struct {
	window *textWindow
	values *json.Decoder
	// before is JSON that leaves a parser as the forgotten text would.
	before string
	at     int // where in the window the value being read starts
	rows   []Message
}

// These stand for the text so far, in the places where it is forgotten.
const (
	atTop        = ``
	inNewArray   = `[`
	afterElement = `[""`
	afterField   = `{"":""`
)

func (f *historyFile) read() error {
	for first := true; ; first = false {
		f.forget(atTop)
		f.values.More() // reads up to the next value
		if f.skip(jsonSpace); f.at == len(f.window.text()) {
			return nil
		}
		var err error
		switch opening := f.window.text()[f.at]; {
		case first && opening == '[':
			err = f.readArray()
		case first && opening == '{':
			err = f.readFirstObject()
		default:
			err = f.readRow()
		}
		if err != nil {
			return err
		}
	}
}

// forget drops the text that the decoder has passed.
func (f *historyFile) forget(before string) {
	f.window.forget(f.values.InputOffset())
	f.before, f.at = before, 0
}

// skip moves from the start of the window past any of some characters.
func (f *historyFile) skip(characters string) {
	text := f.window.text()
	f.at = len(text) - len(bytes.TrimLeft(text, characters))
}

// passed returns the window's text up to where the decoder is.
func (f *historyFile) passed() []byte {
	return f.window.text()[:f.values.InputOffset()-f.window.start]
}

// valueSize decodes any value as the length of its text.
type valueSize int

// UnmarshalJSON implements [json.Unmarshaler].
func (s *valueSize) UnmarshalJSON(data []byte) error {
	*s = valueSize(len(data))
	return nil
}

// nextValue returns the decoder's next value, which is valid until it reads on.
func (f *historyFile) nextValue() ([]byte, error) {
	var size valueSize
	if err := f.values.Decode(&size); err != nil {
		return nil, f.notWhole(err)
	}
	text := bytes.TrimRight(f.passed(), jsonSpace)
	f.at = len(text) - int(size)
	return text[f.at:], nil
}

func (f *historyFile) readRow() error {
	data, err := f.nextValue()
	if err != nil {
		return err
	}
	return f.addRows(data)
}

// readArray reads the rows of the array that is next.
func (f *historyFile) readArray() error {
	switch open, err := f.values.Token(); {
	case err != nil:
		return f.notWhole(err)
	case open != json.Delim('['):
		f.at = len(f.passed())
		return errors.New(`"messages" is not an array`)
	}
	for f.forget(inNewArray); f.values.More(); f.forget(afterElement) {
		if err := f.readRow(); err != nil {
			return err
		}
	}
	if _, err := f.values.Token(); err != nil {
		f.seekSyntaxError()
		return errors.New("the array is not closed")
	}
	return nil
}

// readFirstObject reads a row, or a request's body. It goes key by key, as a body holds the whole history.
func (f *historyFile) readFirstObject() error {
	start := f.at
	_, _ = f.values.Token() // the brace that the caller saw
	var isRow, isBody bool
	var prompt []Message
	var badPrompt error
	for f.values.More() {
		key, err := f.values.Token()
		if err != nil {
			return f.notWhole(err)
		}
		isRow = isRow || key == "$kind" || key == "role"
		switch {
		case isRow && isBody:
			f.at = len(f.passed())
			return fmt.Errorf(`an object with "messages" is a request's body, and cannot have %q`, key)
		case key == "messages" && isBody:
			f.at = len(f.passed())
			return errSecondConversation
		case key == "messages" && !isRow && badPrompt != nil:
			f.at = start
			return badPrompt
		case key == "messages" && !isRow:
			if err := f.readArray(); err != nil {
				return err
			}
			isBody = true
			f.forget(afterField)
			continue
		}
		value, err := f.nextValue()
		if err != nil {
			return err
		}
		if key == "system" {
			prompt, badPrompt = systemRows(value)
		}
		if isBody && badPrompt != nil {
			return badPrompt
		}
	}
	if _, err := f.values.Token(); err != nil {
		return f.notWhole(err)
	}
	if isBody {
		f.rows = slices.Insert(f.rows, 0, prompt...)
		return nil
	}
	f.at = start
	return f.addRows(f.passed()[start:])
}

var errSecondConversation = errors.New("a second conversation begins here: import each into a session of its own")

func (f *historyFile) addRows(data []byte) error {
	var keys object
	switch err := decodeJSON(data, &keys); {
	case err != nil:
		return err
	case keys["$kind"] == nil && keys["role"] == nil && keys["messages"] != nil:
		return errSecondConversation
	}
	if err := checkUTF8(data); err != nil {
		return err
	}
	if keys["$kind"] == nil && keys["role"] == nil {
		return errors.New(`a row needs a "$kind", or a "role" if it is a chat message`)
	}
	if keys["$kind"] == nil {
		rows, err := keys.chatRows(data)
		f.rows = append(f.rows, rows...)
		return err
	}
	row, err := keys.row(data)
	f.rows = append(f.rows, row)
	return err
}

// systemRows reads the system prompt that a request keeps beside its messages.
func systemRows(prompt []byte) ([]Message, error) {
	if jsonText(prompt) == "" {
		return nil, nil
	}
	if err := checkUTF8(prompt); err != nil {
		return nil, err
	}
	parts, err := chatMessage{Content: prompt}.contentParts()
	if err != nil {
		return nil, fmt.Errorf(`"system": %w`, err)
	}
	b := rowBuilder{role: "system"}
	return b.build(parts)
}

func checkUTF8(data []byte) error {
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) {
			return errorIn(line, errors.New("the text is not UTF-8: save the file as UTF-8"))
		}
	}
	return nil
}

// notWhole words a decoder's error, and moves to its place.
func (f *historyFile) notWhole(err error) error {
	if f.skip(jsonSpace); f.before != atTop || !f.beginsJSONLine() {
		f.seekSyntaxError()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("not whole JSON: %w", err)
}

// beginsJSONLine reports whether the value being read was meant to end with its line, because the
// next line is a whole row. If such a value is cut short, a parser finds fault only with a later line.
func (f *historyFile) beginsJSONLine() bool {
	if !bytes.Contains(f.window.text()[f.at:], []byte("\n")) {
		return false // the parser has found fault with this line itself
	}
	f.window.finishLine()
	line, rest, _ := bytes.Cut(f.window.text()[f.at:], []byte("\n"))
	next, _, _ := bytes.Cut(bytes.TrimLeft(rest, jsonSpace), []byte("\n"))
	opensBody := bytes.Contains(line, []byte(`"messages"`))
	return !opensBody && bytes.HasPrefix(next, []byte("{")) && json.Valid(next)
}

// seekSyntaxError moves to where the text stops being JSON. It parses
// the window again, because a decoder in mid-stream gives no true offset.
func (f *historyFile) seekSyntaxError() {
	text := append([]byte(f.before), bytes.TrimRight(f.window.text(), jsonSpace)...)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(valueSize))); ok {
		f.at = max(int(syntax.Offset)-1-len(f.before), 0)
	}
}

// lineOf returns the line of an error in the value being read.
func (f *historyFile) lineOf(err error) int {
	at := f.at
	if placed, ok := errors.AsType[placedError](err); ok {
		if start := bytes.Index(f.window.text()[at:], placed.piece); start >= 0 {
			at += start + placed.offset
		}
	}
	return f.window.lineAt(at)
}

// placedError is an error at an offset in a piece of a row, which may have many lines.
type placedError struct {
	error
	piece  []byte
	offset int
}

// errorIn places an error at the start of a piece, unless it has a closer place.
func errorIn(piece []byte, err error) error {
	if _, placed := errors.AsType[placedError](err); placed {
		return err
	}
	return placedError{error: err, piece: piece}
}
