package turn

import (
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// This file has all that goes into the machine and all that comes out.

// Input is something that has happened: a [Command], [Start], [Drain], [Verdict], [WantValue], [ModelUsed], or the end of
// some work: a [Prepared], [ModelDone], [ToolDone], [LetterSent], [BillsTaken], [SweepFailed] or [DescendantsErased].
type Input interface{ applyTo(*Machine) }

// Command is answered by one [Answer] with the same token.
type Command struct {
	ledger.Command
	Token uint64
}

// Start is the first input after a load. It picks up what the last node left.
type Start struct{}

// Drain lets running work finish, and starts no more.
type Drain struct{}

// Verdict is the approval policy's answer to a [Question].
type Verdict struct {
	CallID        string
	NeedsApproval bool
}

// WantValue asks for a [LendValue], on behalf of a running tool that is about to change the host's state.
type WantValue struct{ Work Work }

// Prepared is the result of a [Prepare]: the agent as the turn is to use it, or why there is none.
type Prepared struct {
	Work  Work
	Agent *Agent
	Err   *messages.Error
}

// BillsTaken is the result of a [SendBills]. The host has taken all but those of the entries in Refused.
type BillsTaken struct {
	Work    Work
	Refused []arena.ID
}

// ModelUsed is usage of a [CallModel] that goes on, with another attempt or a guard. It is owed at once, so that no crash loses it.
type ModelUsed ledger.Owing

// ModelDone is the result of a [CallModel].
type ModelDone struct {
	Work Work
	// Agent and Origin say whose usage it is, even if the call was given up long ago.
	Agent  string
	Origin messages.Origin
	Reply  door.Reply
	// Owed is the part of the reply's usage, wasted or not, that has come as [ModelUsed].
	Owed messages.Usage
	// Attempt names the stream that the reply came in, for subscribers' cursors.
	Attempt uint32
	Err     error
	// Shown is the text and reasoning that subscribers have had of a call that was aborted.
	Shown messages.Assistant
	// Correction is what a guard, whose refusal of the reply is Err, wants the model to be told.
	Correction string
	// Unpaid is a payer's refusal of the call's charge. No request was made.
	Unpaid *messages.Error
	// Postponed says that the node began to stop before the call could finish. The next node makes it again.
	Postponed bool
}

// ToolDone is the result of a [RunTool].
type ToolDone struct {
	Work Work
	// Row needs no header, no call id and no hash.
	Row messages.Tool
	// ComesLater says that the run has only begun what gives the result: a wait for it, a subagent or a hand-off. Row is then unused.
	// A run that has cancelled a job says so too.
	ComesLater bool
	// Note says that a polled tool's job goes on, and names it. Row is then unused.
	Note string
	// Value is the host's state as a tool that was lent it has left it, or empty.
	Value string
	// Trace is the W3C traceparent of the run, which a subagent continues.
	Trace string
}

// LetterSent is the result of a [SendLetter]. A refusal is one that will not pass.
type LetterSent struct {
	Work    Work
	Refusal *messages.Error
}

// SweepFailed says that a [SweepBlobs] is still to be done.
type SweepFailed struct{}

// DescendantsErased is the result of an [EraseDescendants].
type DescendantsErased struct{ Work Work }

// Question asks the host's policy whether a call needs approval.
type Question struct {
	Agent   *Agent
	Subject ledger.Subject
	Call    messages.ToolCall
}

// Work names one model call, tool run or delivery. A result for work that the machine has given up is ignored.
type Work uint64

// Ready is all that the steps since the last Ready have produced. A driver deals with its fields in order.
type Ready struct {
	// Log is to be stored, from after the entry Stored to its end.
	Log    arena.View
	Stored arena.ID
	// Effects are to be performed in order. The slice is valid until the next step.
	Effects []Effect
	Wait    Wait
	// Listing is what an index is to say of the session once the log is stored.
	Listing ledger.Listing
	// Size is about the number of bytes that the machine holds.
	Size int64
}

// Wait says what a session waits for.
type Wait struct {
	// Busy says that work is in flight, so the session must stay loaded.
	Busy bool
	// OwesAnswer says that a command's answer is delayed. Only a session that stays loaded can give it.
	OwesAnswer bool
	// Unfinished says that a node would have something to do after a load.
	Unfinished bool
	// Deadline is when the machine needs an input, such as a [ledger.Wake], in Unix milliseconds, or zero.
	Deadline int64
	// Dormant says that the session may as well be unloaded until then.
	Dormant bool
	// Streaming is the model call in flight, even if it has been aborted, or zero.
	Streaming Work
}

// Urgency says how soon a driver should ask for [Ready].
type Urgency int

// The urgencies.
const (
	// Nothing has been produced.
	Nothing Urgency = iota
	// CanWait is for the results of tools whose siblings still run, which may share a batch if they finish soon.
	CanWait
	// Soon is once the driver has no more inputs at hand.
	Soon
	// Now is before any other input.
	Now
)

// Effect is something for the driver to do once the log is stored: an [Answer],
// [Began], [Ended], [Prepare], [CallModel], [RunTool], [LendValue], [SendLetter], [SendBills],
// [WakeChild], [Abort], [Hurry], [Notice], [SweepBlobs], [EraseDescendants] or [Erase].
type Effect interface{ isEffect() }

// Answer replies to a [Command].
type Answer struct {
	Token   uint64
	Receipt messages.Receipt
	Refusal *messages.Error
	// Unguarded says that the command is new, and is to be sent again once it has been guarded.
	Unguarded *Unguarded
}

// Unguarded says whose guards must see a command, and if it brings a result, of which call.
type Unguarded struct {
	Subject ledger.Subject
	Call    messages.ToolCall
}

// Prepare asks the host to set the turn up under an agent, and for a [Prepared].
type Prepare struct {
	Work    Work
	Subject ledger.Subject
	// Declared are the session's own tools.
	Declared []messages.ToolSpec
}

// LendValue gives a running tool the host's state, which nothing else changes until the run has ended.
type LendValue struct {
	Work  Work
	Value ledger.Value
}

// SendBills asks for bills to be given to the host in order, until one fails, and for a [BillsTaken].
type SendBills struct {
	Work  Work
	Root  string
	Bills []ledger.Bill
}

// Began says that a turn began, or goes on after a load.
type Began struct{ Agent, Trace string }

// Ended says that the turn ended. The result lacks its text.
type Ended struct{ Result messages.Result }

// CallModel asks for a reply, and for a [ModelDone]. It is large, and so is passed by pointer.
type CallModel struct {
	Work    Work
	Agent   *Agent
	Subject ledger.Subject
	Model   *Model
	Call    door.Call
	// Summary says that subscribers are not to see the reply.
	Summary bool
	// CallNamer gives the calls that subscribers see the ids that they will keep.
	CallNamer ledger.CallNamer
	// Withheld are blobs that must not be sent.
	Withheld []string
	// Each of Payers must accept Charge before the request is made.
	Payers []string
	Charge ledger.Charge
}

// RunTool asks for a tool to be run, and for a [ToolDone]. Its intent is in the log.
type RunTool struct {
	Work    Work
	Agent   *Agent
	Subject ledger.Subject
	Call    messages.ToolCall
	// Key is the same for every run of this call, and for no other call.
	Key string
	// Window is that of the model that will read the result, in tokens.
	Window int
	// For a subagent, the run is to have Root grant Reserve, and the result then comes later.
	Root    string
	Reserve ledger.Reserve
	// Note names a job that the run is to poll, or with Cancels to cancel.
	Note    string
	Cancels bool
}

// SendLetter asks for a command to be sent until it is answered, and for a [LetterSent].
type SendLetter struct {
	Work    Work
	To      string
	Command ledger.Command
}

// WakeChild says that a session which was just loaded has this child. A node that resumes sessions only on demand wakes it.
type WakeChild struct{ Session string }

// SweepBlobs asks for the session's blobs to be deleted but for these, before the next input.
type SweepBlobs struct{ Keep map[string]bool }

// EraseDescendants asks for the sessions that have an ancestor of one of these names to be deleted, and for a [DescendantsErased].
type EraseDescendants struct {
	Work  Work
	Names []string
	// Ancestors are the session's own.
	Ancestors []string
}

// Abort cancels work. An aborted model call must still give its [ModelDone] promptly, as the turn waits for its usage.
type Abort struct{ Work Work }

// Hurry gives a tool's run a few more seconds. Unlike an aborted one, it still gives its [ToolDone].
type Hurry struct{ Work Work }

// Notice is an event that is not stored.
type Notice struct{ Event messages.Event }

// Erase asks for the session to be deleted. The machine takes no more input.
type Erase struct {
	// Unbilled are the charges that go with it, when it is deleted by force on a node that takes no bills.
	Unbilled []ledger.Bill
}

func (Answer) isEffect()           {}
func (Prepare) isEffect()          {}
func (LendValue) isEffect()        {}
func (SendBills) isEffect()        {}
func (Began) isEffect()            {}
func (Ended) isEffect()            {}
func (*CallModel) isEffect()       {}
func (RunTool) isEffect()          {}
func (SendLetter) isEffect()       {}
func (WakeChild) isEffect()        {}
func (SweepBlobs) isEffect()       {}
func (EraseDescendants) isEffect() {}
func (Abort) isEffect()            {}
func (Hurry) isEffect()            {}
func (Notice) isEffect()           {}
func (Erase) isEffect()            {}
