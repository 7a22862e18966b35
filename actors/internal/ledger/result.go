package ledger

import (
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Watch looks for the end of the turn that answers one command, reading each entry once.
type Watch struct {
	command, read arena.ID
	begun         bool
}

// NewWatch finds a command. The search is from the end, so a recent one costs little.
func NewWatch(log arena.View, id string) (*Watch, error) {
	hash := hashID(id)
	for entry := log.Len(); entry != 0 && log.At(entry).Type != arena.Forked; entry-- {
		r := log.At(entry)
		if !entryKinds[r.Type].isCommand || r.Ref != hash {
			continue
		}
		if _, found := recordOf(log, entry, id); !found {
			continue
		}
		if r.Type != arena.Begin && r.Type != arena.Queued && r.Type != arena.Timed {
			return nil, messages.ErrInvalid.Errorf("command %q started no turn", id)
		}
		return &Watch{command: entry, read: entry, begun: r.Type == arena.Begin}, nil
	}
	return nil, messages.ErrNotFound.Errorf("the session has no command %q", id)
}

// End returns the turn's End entry, or the command's Withdrawn entry, or zero if the log holds
// neither yet. The turn of a timer that repeats is its first.
func (w *Watch) End(log arena.View) arena.ID {
	for r := range log.After(min(w.read, log.Len())) {
		w.read = r.ID
		switch {
		case r.Type == arena.Taken && r.Ref == w.command:
			w.begun = true
		case r.Type == arena.End && w.begun, r.Type == arena.Withdrawn && r.Ref == w.command && !w.begun:
			return r.ID
		}
	}
	return 0
}

// ResultOf decodes the entry that [Watch.End] returns, with the text of the row that answers its turn.
func ResultOf(session string, log arena.View, entry arena.ID) (messages.Result, error) {
	if log.At(entry).Type == arena.Withdrawn {
		return messages.Result{Session: session, Stop: messages.StopCancelled, Error: messages.ErrCancelled.Errorf("the input was withdrawn")}, nil
	}
	end, err := arena.Decode[ending](log, entry)
	result := messages.Result{Session: session, Stop: end.Stop, Steps: end.Turn.Steps, Usage: end.Turn.Usage, Error: end.Error}
	answer := log.At(entry).Ref
	if err != nil || answer == 0 || answer >= entry {
		return result, err
	}
	row, err := arena.Decode[answerFacts](log, answer)
	result.Text = row.Content
	if end.Stop == "" { // left out, as the row says it all
		result.Stop, result.Steps, result.Usage = messages.StopDone, 1, row.Usage
	}
	return result, err
}

// TurnErrors returns the End entry of each turn that had an error, by the last row of that turn.
func TurnErrors(log arena.View) map[arena.ID]arena.ID {
	ends := map[arena.ID]arena.ID{}
	var lastRow arena.ID
	for r := range log.After(0) {
		if r.Type.IsRow() {
			lastRow = r.ID
		} else if r.Type == arena.End && r.Has(arena.Failed) {
			ends[lastRow] = r.ID
		}
	}
	return ends
}

// WithTurnError returns a row with the error of an End entry, which may be zero.
func WithTurnError(log arena.View, row messages.Message, end arena.ID) (messages.Message, error) {
	if end == 0 {
		return row, nil
	}
	outcome, err := arena.Decode[Outcome](log, end)
	head := row.Head()
	head.TurnError = outcome.Error
	return messages.WithHeader(row, head), err
}

// TurnAt returns the id of the command whose turn was running just after an entry, if any was.
func TurnAt(log arena.View, entry arena.ID) (string, error) {
	for ; entry > 0; entry-- {
		switch r := log.At(entry); {
		case r.Type == arena.End || r.Type == arena.Forked:
			return "", nil
		case r.Type == arena.Begin || (r.Type == arena.Taken && !r.Has(arena.Joins)):
			began, err := EventOf("", log, r)
			return began.Command, err
		}
	}
	return "", nil
}
