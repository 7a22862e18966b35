// Package past reads what a session's models were sent, from its log alone: the bytes of
// any request, how each differs from the one before, and how today's agents would make them.
package past

import (
	"bytes"
	"io"
	"math"
	"slices"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Reader reads one session's steps, in order. One goroutine owns it.
type Reader struct {
	session string
	log     arena.View
	open    func(blob string) (io.ReadCloser, error)
	past    *turn.Past

	// The latest are kept, as most steps have the sources of the step before.
	sources ledger.Sources
	stored  *storedAgent
}

// NewReader returns a reader, which opens attachments with open.
func NewReader(session string, log arena.View, open func(blob string) (io.ReadCloser, error)) *Reader {
	return &Reader{session: session, log: log, open: open, past: turn.NewPast(session, log)}
}

// moment is the log as it stood when a step's request was made.
type moment struct {
	ledger.Step
	// state is valid until the reader moves on.
	state *ledger.State
	shape shape
}

func (r *Reader) seek(step ledger.Step) (moment, error) {
	state, err := r.past.Seek(step)
	if err != nil {
		return moment{}, err
	}
	for i, digest := range state.Settings.Used.Sources {
		if r.sources[i].Digest != digest {
			if r.sources[i], err = state.Source(r.log, digest); err != nil {
				return moment{}, err
			}
		}
	}
	used := state.Settings.Used
	return moment{Step: step, state: state, shape: shape{origin: used.Origin, format: used.Format, ownSystem: state.Settings.System, sources: r.sources}}, nil
}

// Request returns the body of the request that a row answers.
func (r *Reader) Request(rowID string) (io.ReadCloser, error) {
	step, err := r.find(rowID)
	if err != nil {
		return nil, err
	}
	at, err := r.seek(step)
	if err != nil {
		return nil, err
	}
	request, err := r.storedRequest(at)
	if err != nil {
		return nil, err
	}
	sealed, err := r.seal(at, r.stored.model.Adapter, request.Call)
	if err != nil {
		return nil, err
	}
	switch {
	case sealed.Stamp().Digest == step.Digest:
		return sealed.Body()
	case bytes.Contains(r.sources[ledger.ModelSource].Content, []byte(door.Redacted)):
		return nil, cannotBeHad("one of the model's extra fields looked like a credential, and so was not stored")
	}
	return nil, cannotBeHad("a file of it is gone, or this release writes it otherwise")
}

func cannotBeHad(format string, args ...any) *messages.Error {
	return messages.ErrGone.Errorf("the bytes of this request cannot be had: "+format, args...)
}

func (r *Reader) find(rowID string) (ledger.Step, error) {
	steps, err := ledger.Steps(r.log)
	if err != nil {
		return ledger.Step{}, err
	}
	if at := slices.IndexFunc(steps, func(step ledger.Step) bool { return step.ID == rowID }); at >= 0 {
		return steps[at], nil
	}
	row, err := fold.Read(r.log).Find(rowID)
	switch {
	case err != nil:
		return ledger.Step{}, err
	case r.log.At(row).Type != arena.Assistant:
		return ledger.Step{}, messages.ErrInvalid.Errorf("row %q is a %s row, and only a reply has a request", rowID, ledger.Name(r.log.At(row).Type))
	case row < ledger.Inherited(r.log, 0):
		return ledger.Step{}, cannotBeHad("the row came from the session that this one was forked from: ask there")
	}
	return ledger.Step{}, cannotBeHad("the row was imported")
}

// storedRequest makes a request under the prompt, tools and model that the log has.
func (r *Reader) storedRequest(at moment) (request turn.Request, err error) {
	if at.Digest == 0 {
		return request, cannotBeHad("it was made under format 1, which kept no prompt")
	}
	if r.stored == nil || r.stored.digests != r.sources.Digests() {
		if r.stored, err = newStoredAgent(r.sources); err != nil {
			return request, err
		}
	}
	if now := r.stored.agent.Models[0].Encoder.Profile.Format; now != at.shape.format {
		return request, cannotBeHad("it was made by the encoder %q, and this release has %q", at.shape.format, now)
	}
	catalog := &turn.Catalog{Agents: []*turn.Agent{r.stored.agent}, MaxLogSize: math.MaxInt}
	return r.past.Request(catalog, ledger.Choice{System: at.shape.ownSystem}, r.stored.agent)
}

func (r *Reader) seal(at moment, adapter *door.Adapter, call door.Call) (*door.Sealed, error) {
	withheld := at.state.Lessons.Withheld
	call.Tail.Like = door.Stamp{Digest: at.Digest, Without: at.Without}
	call.Tail.Open = func(blob string) (io.ReadCloser, error) {
		if slices.Contains(withheld, blob) {
			return nil, messages.ErrRefusal
		}
		return r.open(blob)
	}
	return door.Manufacture(adapter, call.System, call.Transcript, call.Tail, call.Tools)
}

// Prompt returns the system prompt and the tools of the latest step.
func (r *Reader) Prompt() (system string, tools []door.Tool, err error) {
	steps, err := ledger.Steps(r.log)
	if err != nil {
		return "", nil, err
	}
	if len(steps) == 0 || steps[len(steps)-1].Digest == 0 {
		return "", nil, messages.ErrGone.Errorf("the log has no prompt yet: it is stored with the session's next step")
	}
	at, err := r.seek(steps[len(steps)-1])
	if err != nil {
		return "", nil, err
	}
	text, err := at.shape.text()
	if err != nil {
		return "", nil, err
	}
	memo := fold.NewMemo(fold.Encoder{Encode: func(fold.Span) fold.Segment { return fold.Segment{} }})
	if _, err := memo.Project(r.log.Prefix(at.After)); err != nil {
		return "", nil, err
	}
	text.Rows = memo.Instructions()
	tools, err = decode[[]door.Tool](r.sources[ledger.ToolsSource])
	return text.String(), tools, err
}

func decode[T any](source ledger.Source) (value T, err error) {
	if source.Digest == 0 {
		return value, nil
	}
	if value, err = messages.DecodeCBOR[T](source.Content); err != nil {
		return value, messages.ErrDamaged.Errorf("a stored prompt: %v", err)
	}
	return value, nil
}
