package a2a

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	wire "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// This file turns the events of a turn into a task and its updates. It does no I/O.

// taskID names the session too, since GetTask is given nothing else. It is safe in a path.
func taskID(session, command string) wire.TaskID {
	return wire.TaskID(encodeID(session) + "." + encodeID(command))
}

func encodeID(id string) string { return base64.RawURLEncoding.EncodeToString([]byte(id)) }

func splitTaskID(id wire.TaskID) (session, command string, ok bool) {
	first, second, _ := strings.Cut(string(id), ".")
	rawSession, _ := base64.RawURLEncoding.DecodeString(first)
	rawCommand, _ := base64.RawURLEncoding.DecodeString(second)
	session, command = string(rawSession), string(rawCommand)
	return session, command, session != "" && command != "" && taskID(session, command) == id
}

// task is what the events up to a cursor say of one command and its turn.
type task struct {
	wire.TaskInfo
	command string
	// filesURL is where the session's blobs are served.
	filesURL string
	cursor   messages.Cursor
	time     time.Time

	// status has no state until the command is found.
	status    wire.TaskStatus
	history   []*wire.Message
	artifacts []*wire.Artifact
	// draft is the text of the reply in progress, which comes after so many replies.
	draft   strings.Builder
	replies int
	// leftOut tells of the files that the model did not get.
	leftOut []string

	// asked has each call that has waited for an answer, and open those that still do.
	asked, open map[string]bool
	// later has the commands that the session has taken since this one.
	later map[string]bool
}

func newTask(base, session, command string) *task {
	return &task{
		TaskInfo: wire.TaskInfo{TaskID: taskID(session, command), ContextID: session},
		command:  command, filesURL: base + filesPath + encodeID(session) + "/",
		asked: map[string]bool{}, open: map[string]bool{}, later: map[string]bool{},
	}
}

func (t *task) exists() bool { return t.status.State != wire.TaskStateUnspecified }

func (t *task) isRunning() bool {
	return t.status.State == wire.TaskStateWorking || t.status.State == wire.TaskStateInputRequired
}

// isAtRest reports whether a response about the task is to end.
func (t *task) isAtRest() bool {
	return t.status.State.Terminal() || t.status.State == wire.TaskStateInputRequired
}

// take reads the session's next event, and returns the updates that a client is sent for it.
func (t *task) take(event messages.Event) []wire.Event {
	t.cursor = event.Cursor
	switch {
	case t.status.State.Terminal():
		return nil
	case t.isRunning():
		t.time = event.Time
		return t.takeInTurn(event)
	case event.Command != t.command:
		return nil
	}
	t.time = event.Time
	switch event.Kind {
	case messages.EventQueued, messages.EventScheduled:
		t.setStatus(wire.TaskStateSubmitted)
	case messages.EventTurnStarted:
		return t.setStatus(wire.TaskStateWorking)
	case messages.EventWithdrawn:
		return t.setStatus(wire.TaskStateCanceled)
	case messages.EventSteered:
		t.status = wire.TaskStatus{} // it is a message of another task
	}
	return nil
}

func (t *task) takeInTurn(event messages.Event) []wire.Event {
	switch event.Kind {
	case messages.EventText:
		appends := t.draft.Len() > 0
		t.draft.WriteString(event.Text)
		return t.update(t.reply(event.Text), appends, false)
	case messages.EventDiscard:
		if t.draft.Len() > 0 {
			t.draft.Reset()
			return t.update(t.reply(""), false, false)
		}
	case messages.EventMessage:
		return t.takeRow(event.Message)
	case messages.EventQueued:
		t.later[event.Command] = true
	case messages.EventApproval, messages.EventWaiting:
		t.asked[event.Call.ID], t.open[event.Call.ID] = true, true
	case messages.EventDecided, messages.EventWaitEnded:
		delete(t.open, event.Call.ID)
	case messages.EventToolStarted:
		return t.setStatus(wire.TaskStateWorking, wire.NewDataPart(callData(*event.Call)))
	case messages.EventProgress:
		if event.Text != "" {
			return t.setStatus(wire.TaskStateWorking, wire.NewTextPart(event.Text))
		}
	case messages.EventHeld, messages.EventInterrupted:
		return t.setStatus(wire.TaskStateWorking, wire.NewTextPart("The task is held up: "+event.Error.Message))
	case messages.EventLeftOut:
		if file := event.Omission; file.Kind == messages.OmittedAttachment {
			t.leftOut = append(t.leftOut, fmt.Sprintf("The file %q was left out: %s.", file.Name, file.Reason))
		}
	case messages.EventTurnEnded:
		return t.end(*event.Result)
	}
	return nil
}

func (t *task) takeRow(row messages.Message) (updates []wire.Event) {
	switch row := row.(type) {
	case messages.User:
		var parts []*wire.Part
		if row.Content != "" {
			parts = append(parts, wire.NewTextPart(row.Content))
		}
		t.history = append(t.history, t.message(cmp.Or(row.MessageID, row.ID), wire.MessageRoleUser, append(parts, t.files(row.Attachments)...)))
	case messages.Assistant:
		if row.Content != "" {
			updates = t.update(t.reply(""), true, true)
			whole := t.reply(row.Content)
			t.artifacts = append(t.artifacts, whole)
			t.history = append(t.history, t.message(row.ID, wire.MessageRoleAgent, whole.Parts))
		}
		t.draft.Reset()
		t.replies++
	case messages.Tool:
		delete(t.open, row.CallID)
		if files := t.files(row.Attachments); len(files) > 0 {
			artifact := &wire.Artifact{ID: wire.ArtifactID("files-" + row.CallID), Parts: files}
			t.artifacts = append(t.artifacts, artifact)
			updates = t.update(artifact, false, true)
		}
		result := wire.NewDataPart(toolData{CallID: row.CallID, Result: &row.Summary, IsError: row.IsError})
		updates = append(updates, t.setStatus(wire.TaskStateWorking, result)...)
	}
	return updates
}

func (t *task) end(result messages.Result) []wire.Event {
	state, notes := wire.TaskStateFailed, t.leftOut
	switch result.Stop {
	case messages.StopDone:
		state = wire.TaskStateCompleted
	case messages.StopCancelled:
		state = wire.TaskStateCanceled
	case messages.StopRefusal:
		state = wire.TaskStateRejected
	case messages.StopLength:
		notes = append(notes, "The answer was cut off at the model's limit on output.")
	}
	if result.Error != nil {
		notes = append(notes, result.Error.Error())
	}
	if len(notes) == 0 {
		return t.setStatus(state)
	}
	return t.setStatus(state, wire.NewTextPart(strings.Join(notes, "\n")))
}

// takeStatus asks for input if that is all that the turn waits for. The events must have shown a wait too, as either may be behind.
func (t *task) takeStatus(status actors.Status) []wire.Event {
	if !t.isRunning() || status.Command != t.command || !web.IsPaused(status) || len(t.open) == 0 {
		return nil
	}
	var sentences []string
	var parts []*wire.Part
	for i, call := range slices.Concat(status.Approvals, status.Waiting) {
		data, need := callData(call), "approval"
		if data.Client = i >= len(status.Approvals); data.Client {
			need = "its result"
		}
		t.asked[call.ID] = true
		sentences = append(sentences, fmt.Sprintf("The call %q of %s needs %s.", call.ID, call.Name, need))
		parts = append(parts, wire.NewDataPart(data))
	}
	sentences = append(sentences, `Answer with data parts {"callId", "approved"} or {"callId", "result"}. Text alone declines these calls.`)
	return t.setStatus(wire.TaskStateInputRequired, append(parts, wire.NewTextPart(strings.Join(sentences, " ")))...)
}

// toolData is the data part for a call, or for its result.
type toolData struct {
	CallID    string          `json:"callId"`
	Name      string          `json:"name,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Client    bool            `json:"client,omitempty"`
	Result    *string         `json:"result,omitempty"`
	IsError   bool            `json:"isError,omitempty"`
}

func callData(call messages.ToolCall) toolData {
	data := toolData{CallID: call.ID, Name: call.Name, Arguments: json.RawMessage("{}")}
	if json.Valid([]byte(call.Arguments)) {
		data.Arguments = json.RawMessage(call.Arguments)
	}
	return data
}

func (t *task) setStatus(state wire.TaskState, parts ...*wire.Part) []wire.Event {
	t.status = wire.TaskStatus{State: state}
	if !t.time.IsZero() {
		t.status.Timestamp = new(t.time)
	}
	if len(parts) > 0 {
		t.status.Message = t.message(fmt.Sprint(state, ".", t.cursor), wire.MessageRoleAgent, parts)
	}
	return []wire.Event{&wire.TaskStatusUpdateEvent{TaskID: t.TaskID, ContextID: t.ContextID, Status: t.status}}
}

func (t *task) message(id string, role wire.MessageRole, parts []*wire.Part) *wire.Message {
	return &wire.Message{ID: id, TaskID: t.TaskID, ContextID: t.ContextID, Role: role, Parts: parts}
}

// reply returns the artifact of the reply in progress. Its id is the same after a retry, which so replaces it.
func (t *task) reply(text string) *wire.Artifact {
	return &wire.Artifact{ID: wire.ArtifactID(fmt.Sprint("reply-", t.replies+1)), Parts: wire.ContentParts{wire.NewTextPart(text)}}
}

func (t *task) update(artifact *wire.Artifact, appends, isLast bool) []wire.Event {
	return []wire.Event{&wire.TaskArtifactUpdateEvent{TaskID: t.TaskID, ContextID: t.ContextID, Artifact: artifact, Append: appends, LastChunk: isLast}}
}

func (t *task) files(attachments []messages.Attachment) (parts []*wire.Part) {
	for _, file := range attachments {
		if file.Destination == messages.BlobDestination {
			parts = append(parts, &wire.Part{Content: wire.URL(t.filesURL + file.ID), Filename: file.Filename, MediaType: file.MediaType})
		}
	}
	return parts
}

// snapshot returns the task as it stands, with at most so many of its latest messages. Later events do not change it.
func (t *task) snapshot(historyLength *int) *wire.Task {
	whole := &wire.Task{ID: t.TaskID, ContextID: t.ContextID, Status: t.status, History: t.history, Artifacts: slices.Clone(t.artifacts)}
	if historyLength != nil {
		whole.History = t.history[len(t.history)-min(max(*historyLength, 0), len(t.history)):]
	}
	if t.draft.Len() > 0 {
		whole.Artifacts = append(whole.Artifacts, t.reply(t.draft.String()))
	}
	return whole
}
