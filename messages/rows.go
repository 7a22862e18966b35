// Package messages is Quire's vocabulary: the commands that a session takes, the
// events that it gives, and the rows of its transcript.
//
// # Commands
//
// Pass a [Command] to the Do method of a session of package actors.
//
//   - To talk: [Send] gives input, and [Cancel] stops a turn.
//   - To answer a call that waits: [Decide] allows or denies it, and [Resolve] gives its result.
//   - To change settings and data: [Configure] and [SetState].
//   - To change what the model sees: [CompactNow], [FoldRows], [Pin], [Edit], [Drop] and [Select].
//   - To make and remove sessions: [Fork], [Import] and [Delete].
//
// A [Receipt] says that a command is stored, and a [Result] how its turn ended.
//
// # Events
//
// An [Event] is one thing that happened, such as a piece of a reply or a call that
// waits for approval. Its [EventKind] says which, and its [Cursor] resumes the stream after it.
//
// # Rows
//
// A row is one [Message] of a transcript: a [System], [User], [Assistant], [Tool], [Compact]
// or [Fold]. [Text] returns the text of any. A row encodes itself as JSON, and
// [ReadRows] reads a history back, as it does those of OpenAI and the AI SDK.
//
// # Errors
//
// A failure is an [*Error] of some [ErrorKind]. Test for a kind with [errors.Is].
//
// # Stored form
//
// The integer keys in the cbor tags are the stored format. A key is never reused.
package messages

import "slices"

// Message is one transcript row: a [System], [User], [Assistant], [Tool],
// [Compact] or [Fold], always as a value.
type Message interface {
	// Head returns the fields that every kind has.
	Head() Header
	withHead(Header) Message
}

// Header holds the fields that every row has.
type Header struct {
	// ID is unique within a session. The session assigns it to rows that it makes.
	ID string `cbor:"1,keyasint,omitempty" json:"id"`
	// CreatedAt is kept as written. The session writes RFC 3339, in UTC.
	CreatedAt string `cbor:"2,keyasint,omitempty" json:"createdAt"`
	// Pinned rows stay in the model's context, word for word, through compactions and folds.
	Pinned bool `cbor:"3,keyasint,omitempty" json:"pinned"`
	// Dropped rows stay in the transcript, but no model sees them.
	Dropped bool `cbor:"-" json:"dropped,omitempty"`
	// TurnError is set, in a transcript, on the last row of a turn that failed or was cancelled. No model sees it.
	TurnError *Error `cbor:"20,keyasint,omitempty" json:"turnError,omitempty"`
}

// Head implements [Message].
func (h Header) Head() Header { return h }

// System is an instruction that came with an imported history. System rows at
// the start of a branch join the agent's system prompt.
type System struct {
	Header
	Content string `cbor:"4,keyasint,omitempty" json:"content"`
}

// User is input to the model.
type User struct {
	Header
	Content     string       `cbor:"4,keyasint,omitempty" json:"content"`
	Trust       *Trust       `cbor:"5,keyasint,omitzero" json:"trust,omitempty"`
	Attachments []Attachment `cbor:"6,keyasint,omitempty" json:"attachments,omitempty"`
	// MessageID is a front end's own name for the message, from [Send.MessageID].
	MessageID string `cbor:"7,keyasint,omitempty" json:"messageId,omitempty"`
}

// NewUser returns a user row, with or without attachments.
func NewUser(content string, attachments ...Attachment) User {
	return User{Content: content, Attachments: attachments}
}

// Assistant is one reply of a model.
type Assistant struct {
	Header
	Content   string     `cbor:"4,keyasint,omitempty" json:"content"`
	Reasoning string     `cbor:"5,keyasint,omitempty" json:"reasoningContent,omitempty"`
	ToolCalls []ToolCall `cbor:"6,keyasint,omitempty" json:"toolCalls,omitempty"`
	Origin    Origin     `cbor:"7,keyasint,omitzero" json:"origin,omitzero"`
	Usage     Usage      `cbor:"8,keyasint,omitzero" json:"usage,omitzero"`
	Stop      Stop       `cbor:"9,keyasint,omitempty" json:"stop,omitempty"`
	// Parts gives the order in which the provider produced the reply. It is
	// present only if the provider ran a tool, or attached something that it wants back.
	Parts     []Part     `cbor:"10,keyasint,omitempty" json:"parts,omitempty"`
	Citations []Citation `cbor:"11,keyasint,omitempty" json:"citations,omitempty"`
}

// UsedProviderTools reports whether the provider ran a tool of its own for the reply, such as a web search.
func (m Assistant) UsedProviderTools() bool {
	return slices.ContainsFunc(m.Parts, func(part Part) bool { return part.Kind == PartProvider })
}

// Tool is the result of one tool call.
type Tool struct {
	Header
	CallID string `cbor:"4,keyasint,omitempty" json:"toolCallId"`
	// Summary is the text that the model sees.
	Summary string `cbor:"5,keyasint,omitempty" json:"summary"`
	IsError bool   `cbor:"6,keyasint,omitempty" json:"isError"`
	// Output names the whole payload, where Summary holds only a part of it.
	Output *OutputRef `cbor:"7,keyasint,omitzero" json:"output,omitempty"`
	Trust  *Trust     `cbor:"8,keyasint,omitzero" json:"trust,omitempty"`
	// ProcessID names what did the work. For a subagent it is the child session.
	ProcessID   string       `cbor:"9,keyasint,omitempty" json:"processId,omitempty"`
	Attachments []Attachment `cbor:"10,keyasint,omitempty" json:"attachments,omitempty"`
	// Note is what Quire itself tells the model after the result, outside any fence.
	Note string `cbor:"11,keyasint,omitempty" json:"note,omitempty"`
	// Reveals names the tools that a search has found, best first. They were held back, and
	// the model may call them from this row on.
	Reveals []string `cbor:"12,keyasint,omitempty" json:"reveals,omitempty"`
}

// Compact marks a compaction. In the model's context its summary stands for
// all earlier rows, except pinned ones, the KeptCount rows just before it and
// the newest KeptInputs user rows.
type Compact struct {
	Header
	Summary string `cbor:"4,keyasint,omitempty" json:"summary"`
	// DroppedCount is the number of rows that left the context.
	DroppedCount int32  `cbor:"5,keyasint,omitempty" json:"droppedCount"`
	KeptCount    int32  `cbor:"6,keyasint,omitempty" json:"keptCount,omitempty"`
	KeptInputs   uint16 `cbor:"7,keyasint,omitempty" json:"keptInputs,omitempty"`
	// Trust is set if the summary was written from untrusted text, whose instructions it may repeat.
	Trust *Trust `cbor:"9,keyasint,omitzero" json:"trust,omitempty"` // not 8, which a turn's answer has for its usage
}

// Fold marks a finished subtask. In the model's context its summary stands for
// the DroppedCount rows just before it, which ArchiveRef names.
type Fold struct {
	Header
	SubtaskID    string `cbor:"4,keyasint,omitempty" json:"subtaskId"`
	Summary      string `cbor:"5,keyasint,omitempty" json:"summary"`
	DroppedCount int32  `cbor:"6,keyasint,omitempty" json:"droppedCount"`
	ArchiveRef   string `cbor:"7,keyasint,omitempty" json:"archiveRef"`
}

func (m System) withHead(h Header) Message    { m.Header = h; return m }
func (m User) withHead(h Header) Message      { m.Header = h; return m }
func (m Assistant) withHead(h Header) Message { m.Header = h; return m }
func (m Tool) withHead(h Header) Message      { m.Header = h; return m }
func (m Compact) withHead(h Header) Message   { m.Header = h; return m }
func (m Fold) withHead(h Header) Message      { m.Header = h; return m }

// WithHeader returns a copy of m with another id, time or pin.
//
// It is exported for Quire's own packages, and may change between releases.
func WithHeader(m Message, h Header) Message { return m.withHead(h) }

// Text returns a row's content, or its summary if it has one instead.
func Text(m Message) string {
	switch m := m.(type) {
	case System:
		return m.Content
	case User:
		return m.Content
	case Assistant:
		return m.Content
	case Tool:
		return m.Summary
	case Compact:
		return m.Summary
	case Fold:
		return m.Summary
	}
	return ""
}

// Attachments returns the files that a user or tool row refers to.
func Attachments(m Message) []Attachment {
	switch m := m.(type) {
	case User:
		return m.Attachments
	case Tool:
		return m.Attachments
	}
	return nil
}

// Untrusted reports whether a row is untrusted, has a file that is, or rests on what a provider's own tools brought.
//
// It is exported for Quire's own packages, and may change between releases.
func Untrusted(m Message) bool {
	var trust *Trust
	switch m := m.(type) {
	case Assistant:
		return m.UsedProviderTools()
	case User:
		trust = m.Trust
	case Tool:
		trust = m.Trust
	case Compact:
		trust = m.Trust
	}
	return trust.Untrusted() || slices.ContainsFunc(Attachments(m), Attachment.Untrusted)
}

// Blobs returns the ids of the session's blobs that a row names: its attachments and a tool's whole output.
//
// It is exported for Quire's own packages, and may change between releases.
func Blobs(m Message) []string {
	var ids []string
	for _, file := range Attachments(m) {
		if file.Destination == BlobDestination {
			ids = append(ids, file.ID)
		}
	}
	if result, ok := m.(Tool); ok && result.Output != nil && result.Output.Retrievable {
		ids = append(ids, result.Output.ID)
	}
	return ids
}

// ProviderVisible reports whether a model may see the row. Only a tool row
// whose output is of kind [InternalOutput] is hidden.
//
// It is exported for Quire's own packages, and may change between releases.
func ProviderVisible(m Message) bool {
	tool, ok := m.(Tool)
	return !ok || tool.Output == nil || tool.Output.Kind != InternalOutput
}
