package host

import (
	"context"
	"errors"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// textReader gives the text files of one command the text that their session's model will read.
type textReader struct {
	local   *localSessions
	files   blobs.Files
	allowed blobs.Allowance // zero until a file needs it
}

// fill sets the Text of an attachment that is a stored text file.
func (r *textReader) fill(ctx context.Context, file *messages.Attachment) (err error) {
	if !blobs.IsText(*file) {
		return nil
	}
	if r.allowed.Limit == 0 {
		if r.allowed, err = r.local.allowance(ctx, r.files.Session); err != nil {
			return err
		}
	}
	file.Text, err = r.files.ReadText(ctx, *file, r.allowed)
	return err
}

// allowance returns how much of a tool's output a session's next step would be shown.
func (l *localSessions) allowance(ctx context.Context, session string) (blobs.Allowance, error) {
	state, _, err := stateOf(ctx, l.feeds, session)
	if err != nil {
		return blobs.Allowance{}, err
	}
	window := state.Window()
	if _, model, refusal := l.catalog.Turn.Choose(state.Choice); refusal == nil && state.Settings.Used.Origin != model.Encoder.Profile.Origin {
		window = model.Window
	}
	return l.catalog.agent(state.Choice.Agent).allowance(window), nil
}

// stateOf returns the state and the value of a session, which are empty if it does not exist.
func stateOf(ctx context.Context, feeds *feed.Hub, session string) (state *ledger.State, value ledger.Value, err error) {
	state = new(ledger.State)
	err = feeds.View(ctx, session, func(log arena.View) (err error) {
		state, err = ledger.Replay(log)
		value = ledger.ValueOf(log, state.Value)
		return err
	})
	if errors.Is(err, messages.ErrNotFound) {
		return state, value, nil
	}
	return state, value, err
}
