package ledger

import (
	"strconv"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Position is what a cursor says.
type Position struct {
	// Birth tells a log from an earlier one of the same id. It is zero before the first entry.
	Birth uint32
	// Entry is the last entry that was seen.
	Entry arena.ID
	// Attempt names the HTTP attempt of whose reply so many Reasoning and Text bytes were seen.
	Attempt, Reasoning, Text uint32
	// Notice is the last notice that was seen.
	Notice uint32
	// Arguments counts what was seen of the attempt's calls.
	Arguments uint32
}

// PositionAt returns the position just after an entry.
func PositionAt(log arena.View, entry arena.ID) Position {
	if entry == 0 {
		return Position{}
	}
	// The first entry is a Born, whose Ref is random. In format 1 it is a command.
	first := log.At(1)
	return Position{Birth: uint32(first.Time) ^ uint32(first.Ref), Entry: entry}
}

// Cursor encodes the position: its numbers in base 36, joined by dots, without the zeros at the end.
func (p Position) Cursor() messages.Cursor {
	fields := []uint32{p.Birth, uint32(p.Entry), p.Attempt, p.Reasoning, p.Text, p.Notice, p.Arguments}
	for len(fields) > 2 && fields[len(fields)-1] == 0 {
		fields = fields[:len(fields)-1]
	}
	text := make([]byte, 0, 48)
	for _, n := range fields {
		text = append(strconv.AppendUint(text, uint64(n), 36), '.')
	}
	return messages.Cursor(text[:len(text)-1])
}

// ParseCursor decodes a cursor, and reports whether it is one of ours.
func ParseCursor(cursor messages.Cursor) (Position, bool) {
	if cursor == "" {
		return Position{}, true
	}
	var n [7]uint32
	fields := strings.SplitN(string(cursor), ".", len(n))
	for i, field := range fields {
		parsed, err := strconv.ParseUint(field, 36, 32)
		if err != nil || len(fields) < 2 {
			return Position{}, false
		}
		n[i] = uint32(parsed)
	}
	return Position{n[0], arena.ID(n[1]), n[2], n[3], n[4], n[5], n[6]}, true
}
