package feed

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// follower turns snapshots into the events of one subscriber.
type follower struct {
	feed  *Feed
	at    ledger.Position
	yield func(messages.Event) bool
	// inherited is the last entry that a fork took from its parent, of which only the rows are shown.
	inherited arena.ID
	// checked says that the cursor has been found to lie within the log.
	checked bool
	err     error

	// now is the time of the events that have none of their own, and row the id of the reply in progress.
	now time.Time
	row string
	// turn is the one that is running at the position, if that has been looked up.
	turn      string
	knowsTurn bool
}

var errStopped = errors.New("the subscriber stopped")

// Follow yields a session's events after a cursor, until yield returns false or there is an error.
func (h *Hub) Follow(ctx context.Context, session string, cursor messages.Cursor, yield func(messages.Event) bool) error {
	f := h.Open(session)
	defer f.Close()
	r := f.followerAt(cursor, yield)
	defer f.follow()()
	deletions := f.peek().deletions
	for r.err == nil {
		s, change := f.look(true)
		if s.deletions != deletions {
			return f.deleted()
		}
		r.catchUp(ctx, s)
		if r.err == nil {
			r.err = h.wait(ctx, change)
		}
	}
	if errors.Is(r.err, errStopped) {
		return nil
	}
	return r.err
}

func (f *Feed) followerAt(cursor messages.Cursor, yield func(messages.Event) bool) follower {
	at, ok := ledger.ParseCursor(cursor)
	r := follower{feed: f, at: at, yield: yield}
	if !ok {
		r.resync()
	}
	return r
}

func (r *follower) emit(event messages.Event) {
	event.Cursor, event.Turn = r.at.Cursor(), r.turn
	if event.Time.IsZero() {
		event.Time = r.now
	}
	if r.err == nil && !r.yield(event) {
		r.err = errStopped
	}
}

func (r *follower) resync() {
	r.at, r.turn, r.knowsTurn = ledger.Position{}, "", true
	r.readClock()
	r.emit(messages.Event{Kind: messages.EventResync})
}

func (r *follower) readClock() { r.now = ledger.TimeOf(r.feed.hub.Now().UnixMilli()) }

// locate finds the turn and the reply that a cursor lies in.
func (r *follower) locate(log arena.View) {
	if r.knowsTurn || r.at.Entry > log.Len() {
		return
	}
	turn, err := ledger.TurnAt(log, r.at.Entry)
	r.turn, r.knowsTurn, r.err = turn, true, cmp.Or(r.err, err)
	if r.hasDeltas() {
		r.row = ledger.ReplyIDAfter(r.feed.session, log, lastRow(log, r.at.Entry))
	}
}

func lastRow(log arena.View, entry arena.ID) arena.ID {
	for entry > 0 && !log.At(entry).Type.IsRow() {
		entry--
	}
	return entry
}

func (r *follower) catchUp(ctx context.Context, s snapshot) {
	if !r.checked && !s.current {
		end, isKnown := r.feed.hub.Head(ctx, r.feed.session)
		r.checked = isKnown && end.Entry == r.at.Entry && end.Birth == r.at.Birth
	}
	log := s.log
	if r.mustRead(s) {
		var release func()
		if log, release, r.err = r.feed.read(ctx); r.err != nil {
			return
		}
		defer release()
	}
	if r.isOfAnotherLog(log) {
		r.resync()
	}
	r.checked, r.inherited = true, ledger.Inherited(log, r.at.Entry)
	r.locate(log)
	for r.at.Entry < log.Len() && r.err == nil {
		r.notices(s)
		r.entry(log, log.At(r.at.Entry+1))
	}
	r.notices(s)
	if s.current && r.at.Entry == s.length {
		r.draft(s)
	}
}

// draft emits what is new of the reply in progress.
func (r *follower) draft(s snapshot) {
	if s.size() == 0 && !r.hasDeltas() {
		return
	}
	r.readClock()
	row := r.row
	if s.attempt != r.at.Attempt {
		row = ledger.ReplyIDAfter(r.feed.session, s.log, lastRow(s.log, min(s.length, s.log.Len())))
	}
	reasoning, text := unseen(r.at, s.attempt, s.reasoning, s.text)
	r.deltas(s.attempt, row, string(reasoning), string(text))
	for i, call := range s.calls {
		end := uint32(len(s.arguments))
		if i+1 < len(s.calls) {
			end = min(end, s.calls[i+1].Start)
		}
		if end <= max(r.at.Arguments, call.Start) {
			continue
		}
		piece := after(s.arguments[:end], max(r.at.Arguments, call.Start+1))
		r.at.Attempt, r.at.Arguments, r.row = s.attempt, end, row
		r.emit(messages.Event{Kind: messages.EventArguments, Row: row, Call: &messages.ToolCall{ID: call.ID, Name: call.Name}, Text: string(piece)})
	}
}

// mustRead reports whether the snapshot's log will not do, so that the store's is needed.
func (r *follower) mustRead(s snapshot) bool {
	if !s.current {
		return !r.checked || s.length > r.at.Entry
	}
	// The store has the last word on a cursor, which may come from a node that is ahead of this feed.
	return !r.checked && r.at.Entry > s.log.Len()
}

func (r *follower) isOfAnotherLog(log arena.View) bool {
	if r.at.Entry > log.Len() {
		return !r.checked // or else this log is only behind what was seen
	}
	return ledger.PositionAt(log, r.at.Entry).Birth != r.at.Birth
}

// unseen returns what a position has yet to see of an attempt's reasoning and text.
func unseen[T string | []byte](at ledger.Position, attempt uint32, reasoning, text T) (T, T) {
	if attempt != at.Attempt {
		return reasoning, text
	}
	return after(reasoning, at.Reasoning), after(text, at.Text)
}

// after returns the text from an offset, which a forged cursor could put anywhere.
func after[T string | []byte](text T, offset uint32) T {
	at := min(int(offset), len(text))
	for at < len(text) && !utf8.RuneStart(text[at]) {
		at++
	}
	return text[at:]
}

// notices emits those that follow the current entry and were not seen.
func (r *follower) notices(s snapshot) {
	seen := slices.IndexFunc(s.notices, func(n Notice) bool { return n.ID == r.at.Notice })
	for _, notice := range s.notices[seen+1:] {
		if notice.After != r.at.Entry {
			continue
		}
		if notice.Event.Kind == messages.EventRetry && r.at.Attempt != s.attempt {
			r.now = notice.Event.Time
			r.discard()
		}
		r.at.Notice = notice.ID
		r.emit(notice.Event)
	}
}

func (r *follower) hasDeltas() bool { return r.at.Reasoning > 0 || r.at.Text > 0 || r.at.Arguments > 0 }

func (r *follower) forgetDeltas() {
	r.at.Attempt, r.at.Reasoning, r.at.Text, r.at.Arguments = 0, 0, 0, 0
}

// discard takes back whatever was shown of the reply in progress.
func (r *follower) discard() {
	if r.hasDeltas() {
		r.forgetDeltas()
		r.emit(messages.Event{Kind: messages.EventDiscard, Row: r.row})
	}
}

// deltas emits more of an attempt, having taken back whatever was shown of another.
func (r *follower) deltas(attempt uint32, row, reasoning, text string) {
	if r.at.Attempt != attempt {
		r.discard()
	}
	r.row = row
	if reasoning != "" {
		r.at.Attempt, r.at.Reasoning = attempt, r.at.Reasoning+uint32(len(reasoning))
		r.emit(messages.Event{Kind: messages.EventReasoning, Row: row, Text: reasoning})
	}
	if text != "" {
		r.at.Attempt, r.at.Text = attempt, r.at.Text+uint32(len(text))
		r.emit(messages.Event{Kind: messages.EventText, Row: row, Text: text})
	}
}

func (r *follower) entry(log arena.View, record arena.Record) {
	var event messages.Event
	if record.ID > r.inherited || record.Type.IsRow() {
		var err error
		if event, err = ledger.EventOf(r.feed.session, log, record); err != nil {
			r.err = err
			return
		}
	}
	r.now = ledger.TimeOf(record.Time)
	reply, isReply := event.Message.(messages.Assistant)
	switch {
	case isReply:
		attempt := max(ledger.AttemptOf(record), 1) // an imported reply came in no stream
		reasoning, text := unseen(r.at, attempt, reply.Reasoning, reply.Content)
		r.deltas(attempt, reply.ID, reasoning, text)
		r.forgetDeltas()
	case record.Type == arena.End || record.Type == arena.Resumed || record.Type.IsRow():
		r.discard()
	case event.Kind == messages.EventTurnStarted:
		r.turn = event.Command
	}
	r.at.Birth, r.at.Entry, r.at.Notice = ledger.PositionAt(log, record.ID).Birth, record.ID, 0
	if event.Kind != "" {
		r.emit(event)
	}
	if record.Type == arena.End {
		r.turn = ""
	}
}
