package httpapi

import "github.com/quire/quire/actors/internal/web"

// Access is what [Config.Permit] is asked about.
//
//   - Session string is empty for [List], [Find] and [Metrics].
//   - Action [Action].
//   - Call messages.ToolCall is, for [Approve] and [Resolve], the call that is being
//     answered, from the log and never from the caller. It may be a subagent's.
//   - Answer messages.Command is, for those two, the caller's messages.Decide or messages.Resolve.
type Access = web.Access

// Grant says what a caller may see and do. The zero Grant is that of an end user, on any
// session. A request that needs several actions must keep within the grant of each. Its fields are:
//
//   - Labels map[string]string confines the request to the sessions that have all of these labels. Any other
//     is not found, and is in no listing. A session that the request creates is given them first.
//   - Operator bool shows everything, and allows all that the action covers. Without it the caller is an end user, who sees the
//     conversation without the system prompt, addresses, reasoning or cost, and can change no setting but the title.
//   - Reasoning bool shows an end user the model's reasoning.
//   - ReadState and WriteState bool let an end user see the session's state, and replace it.
//   - ClientTools bool lets an end user give the session tools that their client runs. The model reads their descriptions.
type Grant = web.Grant

// Action is what a request asks to do. Later versions may add actions: refuse those that you do not know.
type Action = web.Action

// The actions.
const (
	List      Action = web.List      // see the ids of all sessions
	Metrics   Action = web.Metrics   // read /metrics
	Read      Action = web.Read      // anything that only reads a session
	Send      Action = web.Send      // send, steer, or upload an attachment
	Cancel    Action = web.Cancel    // stop a turn, withdraw input, or interrupt a wait
	Approve   Action = web.Approve   // allow or deny a tool call
	Resolve   Action = web.Resolve   // give a deferred call its result
	Amend     Action = web.Amend     // compact, fold, pin, edit, drop, select or import
	Configure Action = web.Configure // change the agent, model, system prompt, title, labels or state, or renew the budget
	Fork      Action = web.Fork      // make this session a fork of another, on which Read was just allowed
	Delete    Action = web.Delete    // remove a session

	// Find is asked after List. It shows each session's state, title, labels, lineage and usage, and
	// allows filters on them. A caller who is refused it still gets the list of ids.
	Find Action = web.Find
	// DeleteDescendants is asked after Delete. It removes the session's subagents and forks, whoever made those.
	DeleteDescendants Action = web.DeleteDescendants
	// Answer is asked of Permit alone, before the body is read. Approve or Resolve follows, with the call.
	Answer Action = web.Answer
)
