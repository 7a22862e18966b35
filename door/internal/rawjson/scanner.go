// Package rawjson reads and writes JSON in place, for the paths that run once
// per token or once per byte of history.
package rawjson

import (
	"bytes"
	"math"
	"strconv"
)

// Scanner walks one JSON value without allocating. It reads valid JSON as
// encoding/json does, but is no validator: of a value that it skips, it checks
// only that strings and brackets end. After a failure it yields nothing.
//
// Every method takes null for an empty value of the kind that it reads.
type Scanner struct {
	data   []byte
	at     int
	failed bool
}

// Scan returns a scanner at the start of data. What it returns points into data.
func Scan(data []byte) Scanner { return Scanner{data: data} }

// Done reports whether all of the data has been read, and nothing failed.
func (s *Scanner) Done() bool { return s.Peek() == 0 && s.at == len(s.data) && !s.failed }

func (s *Scanner) fail() { s.at, s.failed = len(s.data), true }

// Peek returns the first byte of the next value, or zero at the end.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' {
			return c
		}
	}
	return 0
}

func (s *Scanner) take(c byte) bool {
	if s.Peek() != c {
		return false
	}
	s.at++
	return true
}

// open takes the first byte of a value of the wanted kind, or else a null.
func (s *Scanner) open(c byte) bool {
	if s.take(c) {
		return true
	}
	if string(s.Value()) != "null" {
		s.fail()
	}
	return false
}

// Members ranges over the keys of an object, still escaped. The loop's body may
// read the member's value, which is otherwise skipped. It must not break.
func (s *Scanner) Members(yield func(key []byte) bool) {
	if !s.open('{') || s.take('}') {
		return
	}
	for s.take('"') {
		key := s.stringBody()
		if !s.take(':') {
			break
		}
		start := s.valueStart()
		if !yield(key) {
			break
		}
		if s.at == start {
			s.Value()
		}
		if s.take('}') {
			return
		}
		if !s.take(',') {
			break
		}
	}
	s.fail()
}

// Elements is [Scanner.Members] for an array.
func (s *Scanner) Elements(yield func(index int) bool) {
	if !s.open('[') || s.take(']') {
		return
	}
	for i := 0; ; i++ {
		start := s.valueStart()
		if !yield(i) {
			break
		}
		if s.at == start {
			s.Value()
		}
		if s.take(']') {
			return
		}
		if !s.take(',') {
			break
		}
	}
	s.fail()
}

func (s *Scanner) valueStart() int {
	s.Peek()
	return s.at
}

// Escaped returns what stands between a string's quotes. It is nil only for null.
func (s *Scanner) Escaped() []byte {
	if !s.open('"') {
		return nil
	}
	return s.stringBody()
}

func (s *Scanner) stringBody() []byte {
	for end := s.at; ; end++ {
		n := bytes.IndexByte(s.data[end:], '"')
		if n < 0 {
			s.fail()
			return nil
		}
		end += n
		// The opening quote ends this run of backslashes, if nothing else does.
		run := end
		for s.data[run-1] == '\\' {
			run--
		}
		if (end-run)%2 == 0 {
			body := s.data[s.at:end:end]
			s.at = end + 1
			return body
		}
	}
}

// Count returns a number that counts something, kept between 0 and 2³¹-1.
func (s *Scanner) Count() int64 {
	text := s.Value()
	if len(text) == 1 && text[0]-'0' <= 9 {
		return int64(text[0] - '0')
	}
	if string(text) == "null" {
		return 0
	}
	n, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(n) {
		s.fail()
		return 0
	}
	return int64(min(max(n, 0), math.MaxInt32))
}

// Null takes the next value if it is null.
func (s *Scanner) Null() bool { return s.Peek() == 'n' && !s.open(0) }

// Value returns the text of the next value, whatever its kind.
func (s *Scanner) Value() []byte {
	first := s.Peek()
	start := s.at
	switch first {
	case '"':
		s.at++
		s.stringBody()
	case '{', '[':
		s.skipContainer()
	default:
		for s.at < len(s.data) && inLiteral(s.data[s.at]) {
			s.at++
		}
	}
	if s.failed || s.at == start {
		s.fail()
		return nil
	}
	return s.data[start:s.at:s.at]
}

func inLiteral(c byte) bool {
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '+' || c == '.' || c == 'E'
}

func (s *Scanner) skipContainer() {
	for depth := 0; s.at < len(s.data); {
		s.at++
		switch s.data[s.at-1] {
		case '"':
			s.stringBody()
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return
			}
		}
	}
	s.fail()
}
