package past

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// This file says how each request differs from the one before, which is why a provider's cache did or did not serve it.

// Story is that, for one step.
type Story struct {
	ledger.Step
	Model messages.Origin
	Time  time.Time
	// Extends says that the request only added to the one before.
	Extends bool
	Change  string
}

// shortestCache is how long the providers that keep a prompt least do so.
const shortestCache = 5 * time.Minute

// sent is what is kept of a step, to compare the next with.
type sent struct {
	ledger.Step
	shape    shape
	used     ledger.Used
	withheld []string
	// leftOut is what earlier requests had lacked.
	leftOut []messages.Omission
	// schema and toolChoice are the turn's, as far as they hold for the step.
	schema, toolChoice string
	// history is set if a change of history follows, and the request can be made again.
	history *fold.Transcript
}

// Stories returns that of each step, in the order that they were made.
func (r *Reader) Stories(ctx context.Context) ([]Story, error) {
	steps, err := ledger.Steps(r.log)
	if err != nil {
		return nil, err
	}
	stories := make([]Story, len(steps))
	branch := fold.Read(r.log)
	var before sent
	for i, step := range steps {
		// Most requests follow no change, and then no history need be encoded.
		isBesideChange := (i > 0 && len(r.changes(steps[i-1], step)) > 0) || (i+1 < len(steps) && len(r.changes(step, steps[i+1])) > 0)
		now, err := r.recall(step, isBesideChange)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		story := &stories[i]
		*story = Story{Step: step, Model: now.used.Origin, Time: ledger.TimeOf(r.log.At(step.Row).Time), Change: "this is the session's first request"}
		if i > 0 {
			if story.Change, err = r.change(branch, before, now); err != nil {
				return nil, err
			}
		}
		if story.Change == "" {
			story.Extends, story.Change = true, r.extension(before, now)
		}
		before = now
	}
	return stories, nil
}

func (r *Reader) recall(step ledger.Step, withHistory bool) (sent, error) {
	at, err := r.seek(step)
	if err != nil {
		return sent{}, err
	}
	turn := at.state.Turn
	s := sent{Step: step, shape: at.shape, used: at.state.Settings.Used, schema: string(turn.Request.Schema)}
	s.withheld, s.leftOut = at.state.Lessons.Withheld, at.state.LeftOut
	if turn.Spent.Steps == 0 || turn.Request.ToolChoice == "none" {
		s.toolChoice = turn.Request.ToolChoice
	}
	if !withHistory {
		return s, nil
	}
	request, err := r.storedRequest(at)
	if errors.Is(err, messages.ErrGone) {
		return s, nil
	}
	s.history = &request.Call.Transcript
	return s, err
}

// changes returns the entries between two requests that may have changed what the first had of the history.
func (r *Reader) changes(before, now ledger.Step) (entries []arena.Record) {
	for record := range r.log.Prefix(now.After).After(before.After) {
		if record.Type == arena.Select || (record.Has(arena.Rebinds) && record.Type != arena.Settings) {
			entries = append(entries, record)
		}
	}
	return entries
}

// change returns nothing for a request that only adds to the one before.
func (r *Reader) change(branch fold.Branch, before, now sent) (string, error) {
	if text, err := difference(before.shape, now.shape); text != "" || err != nil {
		return text, err
	}
	history, err := r.historyChange(branch, before, now)
	switch {
	case before.used.BaseURL != now.used.BaseURL:
		return fmt.Sprintf("the model's address was %s, and is %s", before.used.BaseURL, now.used.BaseURL), nil
	case before.schema != now.schema:
		return "the schema that is asked of the answer has changed", nil
	case before.toolChoice != now.toolChoice:
		return fmt.Sprintf("the tool choice was %q, and is %q", cmp.Or(before.toolChoice, "auto"), cmp.Or(now.toolChoice, "auto")), nil
	case history != "" || err != nil:
		return history, err
	case before.used.Digest != now.used.Digest && now.Digest == 0:
		return "the system prompt or the tools have changed", nil
	case before.used.Digest != now.used.Digest:
		return r.foundTools(before, now)
	case !slices.Equal(before.withheld, now.withheld):
		return "the files that are only described, because the provider refused them, have changed", nil
	}
	return r.lostFile(before, now)
}

// foundTools explains a prompt that has changed although its sources have not.
func (r *Reader) foundTools(before, now sent) (string, error) {
	for record := range r.log.Prefix(now.After).After(before.After) {
		if record.Type == arena.Tool && record.Has(arena.Reveals) {
			result, err := arena.Decode[messages.Tool](r.log, record.ID)
			return fmt.Sprintf("a search added to the list of tools: it found %q", result.Reveals), err
		}
	}
	return "the system rows, or the tools that searches have found, are not the same", nil
}

// lostFile names a file that the request before showed, and that this one is the first only to describe.
func (r *Reader) lostFile(before, now sent) (string, error) {
	var added []messages.Attachment
	for record := range r.log.Prefix(now.Row - 1).After(before.After) {
		switch {
		case record.Type == arena.User || record.Type == arena.Tool:
			row, err := r.log.Message(record.ID)
			if err != nil {
				return "", err
			}
			added = append(added, messages.Attachments(row)...)
		case record.Type == arena.LeftOut && record.ID > now.After:
			lost, err := arena.Decode[messages.Omission](r.log, record.ID)
			if err != nil {
				return "", err
			}
			isNew := slices.ContainsFunc(added, func(file messages.Attachment) bool { return file.ID == lost.ID })
			wasLost := slices.ContainsFunc(now.leftOut, func(known messages.Omission) bool { return known.ID == lost.ID })
			if lost.Kind == messages.OmittedAttachment && !isNew && !wasLost {
				return fmt.Sprintf("the file %q is no longer sent: %s", lost.Name, lost.Reason), nil
			}
		}
	}
	return "", nil
}

func (r *Reader) historyChange(branch fold.Branch, before, now sent) (string, error) {
	changes := r.changes(before.Step, now.Step)
	if len(changes) == 0 {
		return "", nil
	}
	if before.history == nil || now.history == nil {
		return cause(branch, changes[0])
	}
	same := 0
	for same < min(before.history.Len(), now.history.Len()) && before.history.At(same).Wire == now.history.At(same).Wire {
		same++
	}
	if same == before.history.Len() {
		return "", nil
	}
	first, last := before.history.Rows(same)
	// An edit or a drop of this very span explains it better than an earlier entry does.
	isAbout := func(change arena.Record) bool {
		return (change.Type == arena.Edit || change.Type == arena.Drop) && first <= change.Ref && change.Ref <= last
	}
	why, err := cause(branch, changes[max(slices.IndexFunc(changes, isAbout), 0)])
	if err != nil {
		return "", err
	}
	from, err := idOf(branch, first)
	return fmt.Sprintf("the history differs from row %s on: %s", from, why), err
}

func cause(branch fold.Branch, change arena.Record) (string, error) {
	switch change.Type {
	case arena.Edit:
		row, err := idOf(branch, change.Ref)
		return "row " + row + " was edited", err
	case arena.Drop:
		row, err := idOf(branch, change.Ref)
		return "row " + row + " was dropped", err
	case arena.Select:
		return "the session was rewound, or moved to another branch", nil
	case arena.Compact:
		return "it was compacted", nil
	case arena.Fold:
		return "a subtask was folded", nil
	case arena.System:
		return "a system row was added", nil
	}
	return "a pin changed the context, or earlier reasoning had to be given up", nil
}

func idOf(branch fold.Branch, row arena.ID) (string, error) {
	message, err := branch.Message(row)
	if err != nil {
		return "", err
	}
	return message.Head().ID, nil
}

// extension says what there is to say of a request that should have been served from the cache.
func (r *Reader) extension(before, now sent) string {
	const text = "it only adds to the request before"
	gap := time.Duration(r.log.At(now.After).Time-r.log.At(before.After).Time) * time.Millisecond
	switch {
	case now.Usage.CacheRead > 0:
		return text
	case gap > shortestCache:
		return fmt.Sprintf("%s, but that was %v earlier, and a provider's cache expires", text, gap.Round(time.Second))
	}
	return text + "; the provider reported no cached tokens, as it does for a short prompt or if it has no cache"
}
