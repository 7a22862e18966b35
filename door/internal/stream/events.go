package stream

import (
	"bytes"
	"io"
)

const readSize = 8 << 10

// events splits a body into server-sent events.
type events struct {
	body       io.Reader
	beforeRead func()

	buf      []byte
	at       int // where the next line starts
	searched int // how much of that line is known to hold no line feed
	total    int64
	err      error // what the body returned last

	data    []byte
	kind    eventKind
	started bool // a line of an event stream has been seen
}

type eventKind int

const (
	dataEvent  eventKind = iota
	errorEvent           // named "error"
	bareEvent            // JSON outside any field: Gemini's errors, or a body that is no stream
)

// next reads one event into data and kind. It returns io.EOF after the last.
func (e *events) next() error {
	e.data, e.kind = e.data[:0], dataEvent
	for {
		line, err := e.line()
		if len(e.data) > 0 && (err == io.EOF || err == nil && len(line) == 0) { //nolint:errorlint // a wrapped EOF is a cut, not an end
			return nil
		}
		if err == nil {
			err = e.field(line)
		}
		if err != nil {
			return err
		}
	}
}

func (e *events) field(line []byte) error {
	if !e.started {
		line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	}
	if len(line) == 0 {
		e.kind = dataEvent
		return nil
	}
	if e.kind == bareEvent || line[0] == '{' && len(e.data) == 0 {
		e.kind = bareEvent
		return e.add(line)
	}
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "data":
		e.started = true
		return e.add(value)
	case "error": // llama.cpp
		e.started, e.kind = true, errorEvent
		return e.add(value)
	case "event":
		if e.started = true; string(value) == "error" {
			e.kind = errorEvent
		}
	case "", "id", "retry":
		e.started = true
	}
	if !e.started {
		return ErrNotStream
	}
	return nil
}

func (e *events) add(line []byte) error {
	if len(e.data)+len(line) > MaxEvent {
		return tooLarge("one event", MaxEvent)
	}
	if len(e.data) > 0 {
		e.data = append(e.data, '\n')
	}
	e.data = append(e.data, line...)
	return nil
}

// line returns the next line without its ending. It is good until the next call.
func (e *events) line() ([]byte, error) {
	for {
		rest := e.buf[e.at:]
		n := bytes.IndexByte(rest[e.searched:], '\n')
		switch {
		case n >= 0:
			rest = rest[:e.searched+n]
			e.at++
		case e.err == nil:
			e.searched = len(rest)
			e.fill()
			continue
		case e.err != io.EOF || len(rest) == 0: //nolint:errorlint // a wrapped EOF is a cut, not an end
			return nil, e.err
		}
		e.at, e.searched = e.at+len(rest), 0
		return bytes.TrimSuffix(rest, []byte("\r")), nil
	}
}

func (e *events) fill() {
	if e.at > 0 {
		e.buf, e.at = e.buf[:copy(e.buf, e.buf[e.at:])], 0
	}
	held := len(e.buf)
	switch {
	case held > MaxEvent+len("data: \r"):
		e.err = tooLarge("one event", MaxEvent)
		return
	case e.total > MaxStream:
		e.err = tooLarge("the stream", MaxStream)
		return
	case held == cap(e.buf):
		room := min(held, MaxEvent-held) + readSize
		e.buf = append(make([]byte, 0, held+room), e.buf...)
	}
	e.beforeRead()
	var n int
	n, e.err = e.body.Read(e.buf[held:cap(e.buf)])
	e.buf, e.total = e.buf[:held+n], e.total+int64(n)
}
