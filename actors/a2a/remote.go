package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	wire "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// Remote is another agent that speaks A2A 1.0, over JSON-RPC or HTTP+JSON.
type Remote struct {
	// Name and Description are those of the tool. Nothing of the agent's card is shown to the model.
	Name, Description string
	// URL is the address of the agent's card, or that address without "/.well-known/agent-card.json".
	// No request goes to another origin, whatever the card or a redirect says.
	URL string
	// Token, if set, is sent as the bearer token. It is never stored, even if the agent repeats it.
	Token string
	// Transport, if set, makes the requests, and can add other credentials. [actors.InvocationOf] reads a request's context.
	Transport http.RoundTripper
	// SendsData lets the model send data parts, by which it can answer the agent's requests for approval and for results.
	SendsData bool
}

// Tool returns a tool that gives the remote agent a task, and polls for its answer for up to a day.
// The model reads that answer as untrusted data. The agent is not contacted until the tool is called.
func (r Remote) Tool() (actors.Tool, error) {
	agent, err := newConnection(r)
	if err != nil {
		return actors.Tool{}, fmt.Errorf("a2a: the agent %q: %w", r.Name, err)
	}
	properties := `"message":{"type":"string","description":"What to ask of the agent. It sees nothing else of this conversation."},` +
		`"taskId":{"type":"string","description":"A task from an earlier result: to give it the input that it requires, or to follow it up."}`
	if r.SendsData {
		properties += `,"data":{"type":"array","items":{"type":"object"},"description":"Data parts, if the task asked for them."}`
	}
	tool := remoteTool{name: r.Name, agent: agent}
	return actors.Tool{
		Name: r.Name, Description: r.Description,
		Schema: json.RawMessage(`{"type":"object","properties":{` + properties + `},"required":["message"],"additionalProperties":false}`),
		Run:    tool.start, Poll: tool.poll, Cancel: tool.cancel,
		Untrusted: true, WaitTimeout: 24 * time.Hour,
	}, nil
}

type remoteTool struct {
	name  string
	agent *connection
}

// note is all that the log holds of a task in progress.
type note struct {
	Task wire.TaskID `json:"task"`
	// Answered marks the request for input that the call has answered, and Shown counts how often the agent has shown it since.
	Answered string `json:"answered,omitempty"`
	Shown    int    `json:"shown,omitempty"`
}

// maxShown is how often an answered request is passed over, which takes about three seconds.
// An agent may be slow to take the answer up, but may also have had no use for it.
const maxShown = 10

func (t remoteTool) start(ctx context.Context, arguments json.RawMessage, out *actors.Output) error {
	message, answered, err := t.compose(ctx, arguments)
	if err != nil {
		return t.agent.redacted(err)
	}
	client, err := t.agent.client(ctx)
	if err != nil {
		return t.agent.redacted(err)
	}
	config := &wire.SendMessageConfig{ReturnImmediately: true, HistoryLength: new(0)}
	result, err := client.SendMessage(quietly(ctx), &wire.SendMessageRequest{Message: message, Config: config})
	if err != nil {
		t.agent.forgetCard()
		return t.agent.redacted(fmt.Errorf("the agent did not confirm the message, and may or may not have acted on it: %w", err))
	}
	if task, isTask := result.(*wire.Task); isTask {
		return t.report(task, note{Answered: answered}, out)
	}
	return t.write(out, "The agent replied:", result.(*wire.Message).Parts)
}

// compose returns the message of a call, and the mark of the request for input that it answers, if any.
func (t remoteTool) compose(ctx context.Context, arguments json.RawMessage) (message *wire.Message, answered string, err error) {
	var in struct {
		Message string            `json:"message"`
		TaskID  wire.TaskID       `json:"taskId"`
		Data    []json.RawMessage `json:"data"`
	}
	if err := json.Unmarshal(arguments, &in); err != nil {
		return nil, "", err
	}
	message = &wire.Message{ID: actors.InvocationOf(ctx).IdempotencyKey, Role: wire.MessageRoleUser}
	if in.Message != "" || len(in.Data) == 0 {
		message.Parts = append(message.Parts, wire.NewTextPart(in.Message))
	}
	for _, data := range in.Data {
		message.Parts = append(message.Parts, wire.NewDataPart(data))
	}
	if in.TaskID == "" {
		return message, "", nil
	}

	if err := t.checkOwn(ctx, in.TaskID); err != nil {
		return nil, "", err
	}
	earlier, err := t.get(ctx, in.TaskID)
	if err != nil {
		return nil, "", err
	}
	message.ContextID = earlier.ContextID
	if earlier.Status.State.Terminal() {
		message.ReferenceTasks = []wire.TaskID{in.TaskID}
		return message, "", nil
	}
	message.TaskID = in.TaskID
	return message, markOf(earlier.Status), nil
}

// checkOwn keeps a model to the tasks of its own session, since all sessions call with the same credentials.
func (t remoteTool) checkOwn(ctx context.Context, id wire.TaskID) error {
	if session := actors.InvocationOf(ctx).Session; session != nil {
		for row, err := range session.TranscriptPage(ctx, actors.TranscriptQuery{RecentFirst: true}) {
			if err != nil {
				return err
			}
			result, _ := row.(messages.Tool)
			if result.Trust != nil && result.Trust.Source == ledger.ToolSource+t.name && hasHeading(result.Summary, id) {
				return nil
			}
		}
	}
	return fmt.Errorf("no earlier result of this tool has the task %.200q", id)
}

func (t remoteTool) poll(ctx context.Context, text string, out *actors.Output) error {
	var stored note
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return err
	}
	task, err := t.get(ctx, stored.Task)
	_, isTooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
		return t.report(task, stored, out)
	case isTooLarge || errors.Is(err, wire.ErrTaskNotFound):
		return t.agent.redacted(fmt.Errorf("the task's result cannot be had: %w", err))
	}
	out.Progress("The agent does not answer, and will be asked again.", 0, 0) // end users see this, so it names no address
	return actors.Pending(text)
}

func (t remoteTool) get(ctx context.Context, id wire.TaskID) (*wire.Task, error) {
	client, err := t.agent.client(ctx)
	if err != nil {
		return nil, err
	}
	task, err := client.GetTask(quietly(ctx), &wire.GetTaskRequest{ID: id, HistoryLength: new(0)})
	if err != nil {
		t.agent.forgetCard()
	}
	return task, err
}

func (t remoteTool) cancel(ctx context.Context, text string) error {
	var stored note
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return err
	}
	client, err := t.agent.client(ctx)
	if err == nil {
		_, err = client.CancelTask(quietly(ctx), &wire.CancelTaskRequest{ID: stored.Task})
	}
	return t.agent.redacted(err)
}

// report writes what a task has come to, or says that it goes on.
func (t remoteTool) report(task *wire.Task, known note, out *actors.Output) error {
	var parts []*wire.Part
	for _, artifact := range task.Artifacts {
		if artifact != nil {
			parts = append(append(parts, artifact.Parts...), wire.NewTextPart("\n"))
		}
	}
	parts = append(parts, cmp.Or(task.Status.Message, &wire.Message{}).Parts...)

	switch state := task.Status.State; {
	case task.ID == "" || t.agent.redact(string(task.ID)) != string(task.ID):
		return errors.New("the agent's task has no usable id")
	case state == wire.TaskStateCompleted:
		return t.write(out, heading(task.ID)+"is completed:", parts)
	case state == wire.TaskStateInputRequired && known.Answered != "" && known.Answered == markOf(task.Status) && known.Shown < maxShown:
		known.Shown++
	case state == wire.TaskStateInputRequired:
		return t.write(out, heading(task.ID)+"requires input. To give it, call this tool again with this taskId.", parts)
	case state.Terminal() || state == wire.TaskStateAuthRequired:
		word := strings.ToLower(strings.TrimPrefix(string(state), "TASK_STATE_"))
		return errors.Join(t.write(out, heading(task.ID)+"has stopped:", parts), fmt.Errorf("the task's state is %s", word))
	}
	known.Task = task.ID
	return actors.Pending(jsonText(known))
}
