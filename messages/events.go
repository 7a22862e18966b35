package messages

import "time"

// Cursor is an opaque place in a session's events, valid on any node and after
// any restart. The empty cursor is the start of the session.
type Cursor string

// EventKind says what an [Event] reports. Later versions add kinds: pass over those that you do not know.
type EventKind string

// Events that come from the log, and so are the same for every subscriber.
const (
	EventQueued      EventKind = "queued"       // Command, Text: input waits for its turn
	EventTurnStarted EventKind = "turn_started" // Command
	EventSteered     EventKind = "steered"      // Command: queued input joined the turn
	EventResumed     EventKind = "resumed"      // the turn goes on after a crash, a move or a hold
	EventMessage     EventKind = "message"      // Message: a row joined the transcript
	EventApproval    EventKind = "approval"     // Call, Deadline, and Child if it is a subagent's: it waits for a Decide command
	EventWaiting     EventKind = "waiting"      // the same, for a Resolve command
	EventWaitEnded   EventKind = "wait_ended"   // Call, Child: a subagent's call waits no more
	EventScheduled   EventKind = "scheduled"    // Command, Text, Deadline: input waits for its time
	EventWithdrawn   EventKind = "withdrawn"    // Command: queued or timed input will get no turn
	EventDescribed   EventKind = "described"    // the title or labels changed: read the status again
	EventState       EventKind = "state"        // Text: the session's state has changed to this JSON object
	EventDecided     EventKind = "decided"      // Call, with the arguments that it will run with; Error if denied
	EventToolStarted EventKind = "tool_started" // Call, and Child if the tool is a subagent
	EventPending     EventKind = "pending"      // Call, and Child likewise: it now only waits for a subagent or for polled work
	EventTurnEnded   EventKind = "turn_ended"   // Result
	EventHeld        EventKind = "held"         // Error: the session's agent, model or tool is gone, and it waits for a Configure
	EventLeftOut     EventKind = "left_out"     // Omission: a request lacked it, for the first time
	EventChanged     EventKind = "changed"      // a row was pinned, edited, dropped or selected: read the transcript again
)

// Events of the reply in progress, each with the Row that it will be. The text and reasoning since the last EventDiscard add
// up to exactly the content and reasoning of the assistant row that follows
// them, however slow the subscriber is and wherever it resumes.
const (
	EventText      EventKind = "text"      // Text
	EventReasoning EventKind = "reasoning" // Text
	// EventArguments has a Call without arguments, and in Text a piece of them. The pieces are a preview,
	// for those who follow live: the row may have more, and rarely another id for the call, or no such call.
	EventArguments EventKind = "arguments"
	EventDiscard   EventKind = "discard" // forget the deltas since the last assistant row
)

// Notices. They are not stored, so a subscriber that comes much later misses them.
const (
	EventRetry      EventKind = "retry"      // Error, Attempt, WaitMillis: an attempt failed, and another follows
	EventCompacting EventKind = "compacting" // a summary is being written
	EventProgress   EventKind = "progress"   // Call without its arguments, Text, Progress: a running tool has reported
	// EventWarning has an Error that the turn goes on from, such as a failed
	// summary, and in Text what is done about it.
	EventWarning EventKind = "warning"
	// EventInterrupted has the Error, such as a full disk, that holds the session
	// up. Nothing acknowledged is lost, and the node keeps trying to go on.
	EventInterrupted EventKind = "interrupted"
	// EventResync says that the cursor is not of this log. Forget all that was
	// shown: the events start again from the beginning.
	EventResync EventKind = "resync"
)

// Event is one thing that happened in a session. Its kind says which fields are set.
type Event struct {
	Kind EventKind `cbor:"1,keyasint" json:"kind"`
	// Cursor resumes the stream just after this event.
	Cursor     Cursor    `cbor:"2,keyasint,omitempty" json:"cursor"`
	Text       string    `cbor:"3,keyasint,omitempty" json:"text,omitempty"`
	Message    Message   `cbor:"-" json:"message,omitempty"`
	Command    string    `cbor:"4,keyasint,omitempty" json:"command,omitempty"`
	Call       *ToolCall `cbor:"5,keyasint,omitempty" json:"call,omitempty"`
	Child      string    `cbor:"6,keyasint,omitempty" json:"child,omitempty"`
	Result     *Result   `cbor:"7,keyasint,omitempty" json:"result,omitempty"`
	Error      *Error    `cbor:"8,keyasint,omitempty" json:"error,omitempty"`
	Attempt    int       `cbor:"9,keyasint,omitempty" json:"attempt,omitempty"`
	WaitMillis int64     `cbor:"10,keyasint,omitempty" json:"waitMs,omitempty"`
	Omission   *Omission `cbor:"11,keyasint,omitempty" json:"omission,omitempty"`
	Deadline   time.Time `cbor:"12,keyasint,omitzero" json:"deadline,omitzero"`
	Progress   Progress  `cbor:"13,keyasint,omitzero" json:"progress,omitzero"`
	// Time is when it happened. A piece of a reply has the time at which this subscriber was
	// given it, or the time of its row if it is read later.
	Time time.Time `cbor:"14,keyasint,omitzero" json:"time,omitzero"`
	// Turn is the id of the command that began the turn which was running, if any was.
	Turn string `cbor:"15,keyasint,omitempty" json:"turn,omitempty"`
	// Row is the id of the assistant row that a piece of a reply belongs to. A retry or a restart does not change it.
	Row string `cbor:"16,keyasint,omitempty" json:"row,omitempty"`
}

// Progress says how far a tool has got, in units of its own. Total is zero if it is unknown.
type Progress struct {
	Done  float64 `cbor:"1,keyasint,omitempty" json:"done"`
	Total float64 `cbor:"2,keyasint,omitempty" json:"total,omitempty"`
}

// Result is how a turn ended.
type Result struct {
	Session string `cbor:"1,keyasint,omitempty" json:"session"`
	// Text is the content of the turn's last reply, or the summary of a CompactNow.
	Text string `cbor:"2,keyasint,omitempty" json:"text"`
	Stop Stop   `cbor:"3,keyasint,omitempty" json:"stop"`
	// Steps counts the model's replies.
	Steps int `cbor:"4,keyasint,omitempty" json:"steps"`
	// Usage includes failed attempts, summaries and subagents.
	Usage Usage `cbor:"5,keyasint,omitzero" json:"usage"`
	// Error is set unless Stop is StopDone or StopLength.
	Error *Error `cbor:"6,keyasint,omitempty" json:"error,omitempty"`
}
