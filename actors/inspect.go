package actors

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// The methods in this file read a snapshot of the log on the caller's
// goroutine. None loads the session, waits for it, or changes the store.

func (s *Session) log(ctx context.Context) (arena.View, error) {
	if err := s.checkID(); err != nil {
		return arena.View{}, err
	}
	log, err := s.node.feeds.Log(ctx, s.id)
	if err == nil && log.Len() == 0 {
		err = messages.ErrNotFound.Errorf("there is no session %q", s.id)
	}
	return log, err
}

// Transcript yields the rows of the selected branch, whole: those that were
// compacted, folded or dropped too, each with its latest edit and pin.
func (s *Session) Transcript(ctx context.Context) iter.Seq2[messages.Message, error] {
	return s.rows(ctx, func(b fold.Branch) ([]arena.ID, error) { return b.Rows(), nil })
}

// Archive yields the rows that a [messages.Fold] stands for, given its ArchiveRef.
func (s *Session) Archive(ctx context.Context, ref string) iter.Seq2[messages.Message, error] {
	return s.rows(ctx, func(b fold.Branch) ([]arena.ID, error) { return b.Archive(ref) })
}

func (s *Session) rows(ctx context.Context, choose func(fold.Branch) ([]arena.ID, error)) iter.Seq2[messages.Message, error] {
	return func(yield func(messages.Message, error) bool) {
		log, err := s.log(ctx)
		branch := fold.Read(log)
		var rows []arena.ID
		if err == nil {
			rows, err = choose(branch)
		}
		for _, row := range rows {
			var message messages.Message
			if message, err = branch.Message(row); err != nil {
				break
			}
			if !yield(message, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// State says what a session is doing.
type State string

// The states.
const (
	Idle             State = "idle"
	Running          State = "running"
	AwaitingApproval State = "awaiting_approval"
)

// Status describes a session at one moment.
type Status struct {
	Session string `json:"session"`
	State   State  `json:"state"`
	// Command is the id of the command whose turn is running or awaits approval, for [Session.Wait].
	Command string `json:"command,omitempty"`
	// LastError is why the latest turn failed, until another begins.
	LastError *messages.Error `json:"lastError,omitempty"`
	// Queued is the number of inputs that wait for a turn.
	Queued int `json:"queued"`
	// Approvals are the calls that wait for a [messages.Decide].
	Approvals []messages.ToolCall `json:"approvals,omitempty"`
	Agent     string              `json:"agent,omitempty"`
	// System is the session's own system prompt, if it was given one.
	System string `json:"system,omitempty"`
	// Model, BaseURL and ContextWindow are those of the latest step.
	Model         messages.Origin `json:"model,omitzero"`
	BaseURL       string          `json:"baseUrl,omitempty"`
	ContextWindow int             `json:"contextWindow,omitempty"`
	// Steps and Usage are those of all turns.
	Steps int            `json:"steps"`
	Usage messages.Usage `json:"usage"`
	// Cursor lies after everything that the status reflects.
	Cursor messages.Cursor `json:"cursor"`
}

// Status returns the session's status.
func (s *Session) Status(ctx context.Context) (Status, error) {
	log, err := s.log(ctx)
	if err != nil {
		return Status{}, err
	}
	state, err := turn.Summarise(log)
	used := state.Settings.Used
	status := Status{
		Session: s.id, State: Idle, Command: state.Command, LastError: state.LastError, Queued: state.Queued, Approvals: state.Approvals,
		Agent: state.Settings.Agent, System: state.Settings.System, Model: used.Origin, BaseURL: used.BaseURL, ContextWindow: used.Window,
		Steps: state.Spent.Steps, Usage: state.Spent.Usage, Cursor: turn.PositionAt(log, log.Len()).Cursor(),
	}
	switch {
	case state.Parked:
		status.State = AwaitingApproval
	case state.Running || state.Queued > 0:
		status.State = Running
	}
	return status, err
}

// Row is the outline of a transcript row.
type Row struct {
	ID string `json:"id"`
	// Kind is as in the row's JSON: "user", "assistant" and so on.
	Kind string `json:"kind"`
	// Preview is the start of its text on one line, and the tools that it calls.
	Preview string `json:"preview"`
	Pinned  bool   `json:"pinned,omitempty"`
}

func outline(log arena.View, branch fold.Branch, row arena.ID) (Row, error) {
	const previewLength = 80
	m, err := branch.Message(row)
	if err != nil {
		return Row{}, err
	}
	text := messages.Text(m)
	preview := []rune(strings.Join(strings.Fields(text[:min(len(text), 8*previewLength)]), " "))
	if len(preview) > previewLength {
		preview = append(preview[:previewLength-1], '…')
	}
	text = string(preview)
	if reply, ok := m.(messages.Assistant); ok {
		for _, call := range reply.ToolCalls[:min(len(reply.ToolCalls), 8)] {
			text += " → " + call.Name
		}
	}
	kinds := [...]string{arena.System: "system", arena.User: "user", arena.Assistant: "assistant", arena.Tool: "tool", arena.Compact: "compact", arena.Fold: "fold"}
	return Row{ID: m.Head().ID, Kind: kinds[log.At(row).Type], Preview: strings.TrimSpace(text), Pinned: m.Head().Pinned}, nil
}

// TreeRow is a row's place among a session's branches.
type TreeRow struct {
	Row
	// Parent is empty for a first row.
	Parent string `json:"parent,omitempty"`
	// Selected says that the row is in the transcript, and InContext that the model sees it.
	Selected  bool `json:"selected"`
	InContext bool `json:"inContext"`
}

// Tree returns the rows of all branches, in the order that they were made.
func (s *Session) Tree(ctx context.Context) ([]TreeRow, error) {
	log, err := s.log(ctx)
	if err != nil {
		return nil, err
	}
	branch := fold.Read(log)
	var tree []TreeRow
	index := make([]int, log.Len()+1)
	for r := range log.After(0) {
		if !r.Type.IsRow() {
			continue
		}
		row := TreeRow{}
		if row.Row, err = outline(log, branch, r.ID); err != nil {
			return nil, err
		}
		if r.Parent != 0 {
			row.Parent = tree[index[r.Parent]].ID
		}
		index[r.ID] = len(tree)
		tree = append(tree, row)
	}
	for _, row := range branch.Rows() {
		tree[index[row]].Selected = true
	}
	for _, row := range branch.Context() {
		tree[index[row]].InContext = true
	}
	return tree, nil
}

// Survey says what fills a model's context. Tokens are estimates, scaled by what the provider last reported.
type Survey struct {
	Window int `json:"window"`
	// Tokens is PromptTokens, for the system prompt and the tools, and those of the spans.
	Tokens       int    `json:"tokens"`
	PromptTokens int    `json:"promptTokens"`
	Spans        []Span `json:"spans"`
}

// Span is one input, or one reply with its tool results, named by its first row.
type Span struct {
	Row
	Bytes  int `json:"bytes"`
	Tokens int `json:"tokens"`
}

// Survey measures the context in the format of the session's latest step.
func (s *Session) Survey(ctx context.Context) (Survey, error) {
	log, err := s.log(ctx)
	if err != nil {
		return Survey{}, err
	}
	state, err := turn.Summarise(log)
	if err != nil {
		return Survey{}, err
	}
	used := state.Settings.Used
	encoder, window, err := s.node.catalog.encoderFor(used.Origin)
	if err != nil {
		return Survey{}, err
	}
	transcript, err := fold.NewMemo(encoder).Project(log, fold.Tail{})
	if err != nil {
		return Survey{}, err
	}
	survey := Survey{Window: cmp.Or(used.Window, window), PromptTokens: state.Tokens(used.PromptTokens), Spans: make([]Span, transcript.Len())}
	survey.Tokens = survey.PromptTokens
	branch := fold.Read(log)
	for i := range survey.Spans {
		first, _ := transcript.Rows(i)
		segment, span := transcript.At(i), &survey.Spans[i]
		if span.Row, err = outline(log, branch, first); err != nil {
			return Survey{}, err
		}
		span.Bytes, span.Tokens = len(segment.Wire), state.Tokens(segment.Tokens)
		survey.Tokens += span.Tokens
	}
	return survey, nil
}

// encoderFor returns a model's encoder and window, even if this node cannot call that model.
func (c *catalog) encoderFor(origin messages.Origin) (fold.Encoder, int, error) {
	model := c.Models[origin.Provider+"/"+origin.Model]
	if origin.Provider == "" && len(c.Agents) > 0 {
		model = c.Agents[0].Models[0]
	}
	if model != nil {
		return model.Encoder(), model.Model().ContextWindow, nil
	}
	adapter, err := door.NewAdapter(door.Model{Provider: cmp.Or(door.Provider(origin.Provider), door.OpenAI), Name: cmp.Or(origin.Model, "unknown")})
	if err != nil {
		return fold.Encoder{}, 0, messages.ErrInvalid.Errorf("%v", err)
	}
	defer adapter.Close()
	return adapter.Encoder(), adapter.Model().ContextWindow, nil
}
