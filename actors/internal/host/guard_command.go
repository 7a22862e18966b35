package host

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// This file shows the texts of a command to the guards that its session has named, on the caller's goroutine.

// commandGuards are an agent's guards for one command. Any may be nil.
type commandGuards struct {
	input, result blobs.Guard
	reply         replyGuard
	// blocked is the first refusal, after which no guard is called. rewritten says that a text has changed.
	blocked   error
	rewritten bool
}

func (g *commandGuards) check(guard blobs.Guard, text *string) {
	if guard == nil || *text == "" || g.blocked != nil {
		return
	}
	allowed, err := guard(*text)
	g.blocked, g.rewritten = err, g.rewritten || allowed != *text
	*text = allowed
}

// guardsFor returns guards that give up with the caller, but have the node's context, as they would if the caller were on another node.
func (l *localSessions) guardsFor(caller context.Context, session string, unguarded turn.Unguarded) (guards *commandGuards, release func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	stop := context.AfterFunc(caller, cancel)
	ctx = WithInvocation(ctx, Invocation{Session: session, Subject: unguarded.Subject, Call: unguarded.Call})
	agent := l.catalog.agent(unguarded.Subject.Agent)
	guards = &commandGuards{input: agent.GuardInput.bind(ctx, l.logger), result: agent.GuardResult.bind(ctx, l.logger), reply: agent.GuardReply.bindToReply(ctx, l.logger)}
	return guards, func() { stop(); cancel() }
}

// apply replaces a command's texts with what the guards allow. A result that is blocked still ends its call.
func (g *commandGuards) apply(command *ledger.Command) error {
	switch body := command.Body.(type) {
	case messages.Send:
		g.check(g.input, &body.Text)
		body.Attachments = g.checkFiles(g.input, body.Attachments)
		command.Body = body
	case messages.Edit:
		g.check(g.input, &body.Text)
		command.Body = body
	case messages.FoldRows:
		g.check(g.input, &body.Summary)
		g.check(g.input, &body.SubtaskID)
		command.Body = body
	case messages.Configure:
		if body.Title != nil {
			body.Title = new(*body.Title)
			g.check(g.input, body.Title)
		}
		body.Tools = g.checkTools(body.Tools)
		command.Body = body
	case messages.Decide:
		g.check(g.input, &body.Reason)
		g.check(g.input, &body.Arguments)
		command.Body = body
	case ledger.Delegate:
		g.check(g.input, &body.Task)
		command.Body = body
	case messages.Import:
		body.Rows = g.checkRows(body.Rows)
		command.Body = body
	case messages.Resolve:
		body.IsError = g.checkResult(&body.Result) || body.IsError
		command.Body = body
	case ledger.Report:
		if failure := body.Result.Error; failure != nil {
			body.Result.Error = new(*failure)
			g.checkResult(&body.Result.Error.Message)
		}
		if g.checkResult(&body.Result.Text) {
			body.Result.Error = cmp.Or(body.Result.Error, messages.ErrBlocked.Errorf("its answer was blocked"))
		}
		command.Body = body
	}
	if g.rewritten {
		command.Digest = 0 // a short secret could be found again from its hash
	}
	return g.blocked
}

func (g *commandGuards) checkResult(text *string) (isBlocked bool) {
	g.check(g.result, text)
	if g.blocked == nil {
		return false
	}
	*text, g.blocked = blobs.Withheld(g.blocked).Summary, nil
	return true
}

// checkTools sees all that a model would read of the tools that a client declares.
func (g *commandGuards) checkTools(tools []messages.ToolSpec) []messages.ToolSpec {
	tools = slices.Clone(tools)
	for i := range tools {
		schema := string(tools[i].Schema)
		g.check(g.input, &tools[i].Name)
		g.check(g.input, &tools[i].Description)
		g.check(g.input, &schema)
		tools[i].Schema = json.RawMessage(schema)
	}
	return tools
}

// checkFiles sees what a command itself says of its files. Their content was guarded when they were attached.
func (g *commandGuards) checkFiles(guard blobs.Guard, files []messages.Attachment) []messages.Attachment {
	files = slices.Clone(files)
	for i := range files {
		g.check(guard, &files[i].Filename)
		g.check(guard, &files[i].Text)
		if blobs.IsAddress(files[i].Destination) {
			g.check(guard, &files[i].Destination)
		}
	}
	return files
}

// forFilesOf returns the guard, if any, for the content of the files that an imported row holds.
func (g *commandGuards) forFilesOf(row messages.Message) blobs.Guard {
	if _, isResult := row.(messages.Tool); isResult {
		return g.result
	}
	return g.input
}

func (g *commandGuards) checkRows(given []messages.Message) []messages.Message {
	rows := make([]messages.Message, len(given))
	for i, row := range given {
		switch typed := row.(type) {
		case messages.User:
			g.check(g.input, &typed.Content)
			typed.Attachments = g.checkFiles(g.input, typed.Attachments)
			row = typed
		case messages.Tool:
			g.check(g.result, &typed.Summary)
			g.check(g.result, &typed.Note)
			typed.Attachments = g.checkFiles(g.result, typed.Attachments)
			row = typed
		case messages.Assistant:
			row = g.checkReply(typed)
		case messages.Fold:
			g.check(g.input, &typed.Summary)
			g.check(g.input, &typed.SubtaskID)
			g.check(g.input, &typed.ArchiveRef)
			row = typed
		default:
			text := messages.Text(row)
			g.check(g.input, &text)
			row = turn.WithText(row, text)
		}
		rows[i] = row
	}
	return rows
}

func (g *commandGuards) checkReply(reply messages.Assistant) messages.Assistant {
	if g.reply == nil || g.blocked != nil {
		return reply
	}
	allowed, blocked := g.reply.apply(reply)
	g.blocked, g.rewritten = blocked, g.rewritten || !reflect.DeepEqual(allowed, reply)
	return allowed
}

// FilesToAttach returns a session's blobs behind the input guard of its agent.
func (n *Node) FilesToAttach(ctx context.Context, session string) (blobs.Files, error) {
	files := n.Files(session)
	if !n.config.Catalog.Turn.HasGuards {
		return files, nil
	}
	state, value, err := stateOf(ctx, n.feeds, session)
	if err != nil {
		return files, err
	}
	agent, missing := n.config.Catalog.Turn.Agent(state.Choice.Agent)
	if missing != nil {
		return files, missing
	}
	subject := ledger.Subject{Agent: agent.Name, Labels: state.Description.Labels, Value: value}
	files.Guard = CodeOf(agent).GuardInput.bind(WithInvocation(ctx, Invocation{Session: session, Subject: subject}), n.logger)
	return files, nil
}
