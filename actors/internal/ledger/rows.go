package ledger

import (
	"math"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// replyExtras are the keys that the log adds to an Assistant row. They are high, to leave room for the row's own.
type replyExtras struct {
	// Digest and Without are the stamp of its request, and Between counts the entries from that request to the reply.
	Digest  uint32   `cbor:"21,keyasint,omitempty"`
	Without uint32   `cbor:"24,keyasint,omitempty"`
	Between arena.ID `cbor:"19,keyasint,omitempty"`
	// Estimate is what we took the request's tokens to be, which the reply's usage calibrates.
	Estimate int `cbor:"22,keyasint,omitempty"`
	// GivenIDs are the ids that imported calls came with, if any was replaced. Their results may come in a later import.
	GivenIDs []string `cbor:"23,keyasint,omitempty"`
}

type storedReply struct {
	messages.Assistant
	replyExtras
}

// The types below read a part of a row, to spare the copy of its text. A test holds their keys to the rows' own.
type (
	replyFacts struct {
		ToolCalls []messages.ToolCall `cbor:"6,keyasint"`
		Usage     messages.Usage      `cbor:"8,keyasint"`
		Stop      messages.Stop       `cbor:"9,keyasint"`
		replyExtras
	}
	replyCallIDs struct {
		ToolCalls []struct {
			ID string `cbor:"1,keyasint"`
		} `cbor:"6,keyasint"`
	}
	// answerFacts reads an Assistant row, or the summary of a Compact row.
	answerFacts struct {
		Content string         `cbor:"4,keyasint"`
		Usage   messages.Usage `cbor:"8,keyasint"`
	}
)

// The names of the history tools, whose results quote other rows.
const (
	ReadOutput    = "read_output"
	SearchHistory = "search_history"
	ReadHistory   = "read_history"
)

// ToolSource begins the source in a tool result's trust envelope. The tool's name follows it.
const ToolSource = "tool:"

// AddRow adds a row that the session made, under a new id. A Compact or Fold row goes through [Ledger.AddCover].
func (l *Ledger) AddRow(row messages.Message) { l.addRow(row, arena.Kind{}) }

// AddCover adds a Compact or Fold row that reaches back over the last so many rows.
func (l *Ledger) AddCover(row messages.Message, covered int) {
	l.addRow(row, arena.Kind{Ref: l.reachBack(covered)})
}

// AddResult adds the result of a call of the last reply.
func (l *Ledger) AddResult(ordinal int, row messages.Tool) {
	call := l.state.Turn.Calls[ordinal]
	row.CallID, row.ProcessID = call.ID, call.Child
	l.addRow(row, l.aboutCall(arena.Tool, ordinal))
}

func (l *Ledger) addRow(row messages.Message, links arena.Kind) {
	header := l.newHeader()
	header.Pinned = row.Head().Pinned
	row = messages.WithHeader(row, header)
	_, err := tryAppend(l, kindOf(row, links), row)
	l.Check(err)
}

// Asking says how a reply was asked for.
type Asking struct {
	// After is the length of the log when the request was made, and Estimate its size in tokens.
	After    arena.ID
	Estimate int
	// Attempt names the HTTP attempt that streamed the reply, for subscribers' cursors.
	Attempt uint32
	// Digest and Without are the door's stamp of the request.
	Digest, Without uint32
}

// AddReply adds a model's reply. If the reply cannot be stored, it says why, and nothing has changed.
func (l *Ledger) AddReply(reply messages.Assistant, asking Asking) error {
	links := arena.Kind{Ref: arena.ID(asking.Attempt)}
	for r := range l.Log().After(asking.After) {
		links.Flags |= flagIf(arena.Unbound, r.Has(arena.Rebinds))
	}
	reply.Header = messages.Header{ID: ReplyIDAfter(l.session, l.Log(), l.Log().Leaf()), CreatedAt: l.timestamp()}
	reply.ToolCalls = l.uniqueCalls(reply.ToolCalls)
	if reply.UsedProviderTools() {
		asking.Estimate = 0 // the usage is that of several passes, and so calibrates nothing
	}
	extras := replyExtras{Estimate: asking.Estimate, Digest: asking.Digest, Without: asking.Without, Between: l.Log().Len() - asking.After}
	_, err := l.appendReply(storedReply{reply, extras}, links)
	return err
}

// AttemptOf returns the [Asking.Attempt] of an Assistant row, which is zero if it was imported.
func AttemptOf(r arena.Record) uint32 { return uint32(r.Ref) }

func (l *Ledger) appendReply(reply storedReply, links arena.Kind) (arena.ID, error) {
	if calls := len(reply.ToolCalls); calls > math.MaxUint16 {
		return 0, messages.ErrTooLarge.Errorf("%d tool calls in one reply are over the limit of %d", calls, math.MaxUint16)
	}
	return tryAppend(l, kindOf(reply.Assistant, links), reply)
}

// kindOf adds to a row's links what the row itself says.
func kindOf(row messages.Message, kind arena.Kind) arena.Kind {
	kind.Flags |= flagIf(arena.Pinned, row.Head().Pinned) | flagIf(arena.Blobs, len(messages.Blobs(row)) > 0)
	switch row := row.(type) {
	case messages.System:
		kind.Type = arena.System
		kind.Flags |= arena.Rebinds
	case messages.User:
		kind.Type = arena.User
	case messages.Assistant:
		kind.Type, kind.Ordinal = arena.Assistant, uint16(len(row.ToolCalls))
		kind.Flags |= flagIf(arena.Signed, len(row.Parts) > 0)
	case messages.Tool:
		kind.Type = arena.Tool
		kind.Flags |= flagIf(arena.Failed, row.IsError) | flagIf(arena.Quotes, QuotesHistory(row)) | flagIf(arena.Reveals, len(row.Reveals) > 0)
	case messages.Compact:
		kind.Type, kind.Ordinal = arena.Compact, row.KeptInputs
		kind.Flags |= arena.Rebinds
	case messages.Fold:
		kind.Type = arena.Fold
		kind.Flags |= arena.Rebinds
	}
	return kind
}

// QuotesHistory reports whether a history tool made a result.
func QuotesHistory(result messages.Tool) bool {
	if result.Trust == nil {
		return false
	}
	tool := strings.TrimPrefix(result.Trust.Source, ToolSource)
	return tool == ReadOutput || tool == SearchHistory || tool == ReadHistory
}

// reachBack returns the start of the span that holds the nth row from the end
// of the branch. If there is no such row it returns the entry to come.
func (l *Ledger) reachBack(n int) arena.ID {
	log := l.Log()
	row := log.Leaf()
	for ; n > 1 && row != 0; n-- {
		row = log.At(row).Parent
	}
	if n != 1 || row == 0 {
		return log.Len() + 1
	}
	return log.SpanStart(row)
}

// HoldsUntrusted reports whether any row of a log is [messages.Untrusted].
func HoldsUntrusted(log arena.View) (bool, error) { return HoldsUntrustedAfter(log, 0) }

// HoldsUntrustedAfter is [HoldsUntrusted] for the rows after an entry.
func HoldsUntrustedAfter(log arena.View, entry arena.ID) (bool, error) {
	for r := range log.After(entry) {
		if r.Type != arena.User && r.Type != arena.Tool && r.Type != arena.Compact && !r.Has(arena.Signed) {
			continue
		}
		row, err := flaggedRow(log, r)
		if err != nil {
			return false, err
		}
		if messages.Untrusted(row) {
			return true, nil
		}
	}
	return false, nil
}

// flaggedRow decodes an entry whose flags say that it holds a row.
func flaggedRow(log arena.View, r arena.Record) (messages.Message, error) {
	if !r.Type.IsRow() && r.Type != arena.Edit {
		return nil, messages.ErrDamaged.Errorf("entry %d has the flags of a row, and holds none", r.ID)
	}
	return log.Message(r.ID)
}
