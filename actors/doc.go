// Package actors runs durable sessions of LLM agents. It is the package that a
// program imports to embed Quire.
//
// A session is one conversation, kept in a store. It answers each input in a
// turn. A turn is a series of steps, each of which is one reply of the model and
// the tool calls in that reply. Each message of the conversation is a row, and
// the rows in order are the transcript. The context is the part of the
// transcript that the model is sent.
//
// # Start a node
//
// [Start] takes a store and one or more [Agent] values. An agent is a model with
// its instructions, tools and limits. The [Node] that Start returns runs any number
// of sessions, and resumes the turns that an earlier node left unfinished. End it
// with [Node.Shutdown].
//
// # Talk to a session
//
// [Node.Session] returns a handle for any id. A session is created by the first
// command that gives it content, is loaded when it is needed, and costs nothing
// while it is not.
//
//   - [Session.Ask] sends text and waits for the answer. [AskFor] decodes the answer into a Go struct.
//   - [Session.Do] sends any command of package [messages], and returns once it is stored.
//     A command is carried out once, however often its id is sent.
//   - [Session.Wait] returns the result of a command's turn, however long ago that was sent.
//   - [Session.Turn] streams one turn, and [Session.Events] all that happens, from any point.
//   - [Session.Attach] stores a file for a message to refer to.
//
// # Give the model tools
//
// [NewTool] makes a [Tool] of a Go function. Quire stores that a call is about to
// run before it runs it, so a tool that is not marked idempotent starts at most
// once, even across a crash. Inside a tool, [InvocationOf] says which session and
// call it serves, and [ReadState] and [UpdateState] keep data with that session.
//
//   - [Subagent] makes a tool that gives a task to a child session.
//   - [Handoff] makes one that passes the session to another agent.
//   - [SubtaskTools] and [HistoryTools] let the model manage its own context.
//   - [Agent.ToolSearch] keeps a long list of tools out of requests until the model needs them.
//
// # Wait for a person, a service or a time
//
// A wait is stored, so it lasts through restarts and holds no goroutine.
//
//   - [Agent.NeedsApproval] makes a call wait for a [messages.Decide].
//   - [Tool.Deferred] makes a call wait for its result in a [messages.Resolve].
//   - [Tool.Poll] asks a service at intervals whether its work is done.
//   - A [messages.Send] can be delivered later or on a schedule. [ReminderTool] lets the model set such a timer.
//
// # Serve many customers
//
// A [messages.Configure] gives a session labels, such as its tenant. Hooks are
// functions of your own that read those labels from their context:
//
//   - [Config.Prepare] adds instructions, tools and keys to a turn.
//   - A [Guard] passes, rewrites or blocks what goes into and out of the model.
//   - [Agent.AroundTool] wraps each run of a tool.
//   - [Config.Bill] is told what each call of a model has used.
//
// A [Budget] bounds a turn or a session, and [Limits] bound the node.
//
// # Find and read sessions
//
// None of these loads a session or waits for its turn.
//
//   - [Node.Find] lists sessions by their state, labels or parent.
//   - [Session.Status] says what a session is doing and what it waits for.
//   - [Session.Transcript] yields its rows, and [Session.Tree] outlines all of its branches.
//   - [Session.Survey] says what fills its context.
//   - [Session.WriteRequest] shows exactly what the model was sent, and [Session.Replay]
//     checks whether today's agents would send the same.
//
// # Go further
//
// The packages below this one are opt-in:
//
//   - actortest drives a node in a test, against a scripted model.
//   - httpapi serves a node over HTTP. aisdk and agui serve it to chat front ends, and a2a to other agents.
//   - mcptools adds the tools of MCP servers, and skills adds Agent Skills.
//   - cluster joins nodes on many hosts.
//
// A program that already runs Proto.Actor can talk to a node by messages: see [Node.PID].
// docs/tutorial.md builds a first agent step by step.
package actors
