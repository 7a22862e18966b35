package host

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// This file has the messages that the actors send each other.

// Unlogged marks a message, so that a host's own ActorSystem never logs its content as a dead letter.
type Unlogged struct{}

// IgnoreDeadLetterLogging implements [actor.IgnoreDeadLetterLogging].
func (Unlogged) IgnoreDeadLetterLogging() {}

// To the supervisor, and on to a session.
type (
	// envelope carries a command.
	envelope struct {
		Unlogged
		session string
		command turn.Command
		// storedSize is that of the session's log, if it may have to be loaded.
		storedSize int64
		// isFromOwnTool says that it is part of work which a node that is stopping lets finish.
		isFromOwnTool bool
		answers       chan<- turn.Answer // with room for one; nil if nobody waits
	}
	// drain asks for a graceful stop. It comes again if the life ends meanwhile.
	drain struct{ Unlogged }
)

// To the supervisor.
type (
	// report gives a session's size after it has taken so many envelopes, and says whether it has anything left to do.
	report struct {
		Unlogged
		slot  *slot
		taken int64
		size  int64
		idle  bool
		at    time.Time
		// dormant says that it need not stay loaded for the idle time.
		dormant bool
	}
	// gone says that a session has let go of its claim, and why if it was not asked to.
	gone struct {
		Unlogged
		slot    *slot
		failure *messages.Error
	}
	// sweep says that idle sessions may be due to be unloaded.
	sweep struct {
		Unlogged
		fromTimer bool
	}
)

// To a session.
type (
	// result carries what a child has done, up to its session.
	result struct {
		Unlogged
		work  turn.Work
		input turn.Input
	}
	// modelUsed comes from a model call that goes on.
	modelUsed struct {
		Unlogged
		used turn.ModelUsed
	}
	// graceOver says that an aborted model call has had its [abortGrace].
	graceOver struct {
		Unlogged
		work turn.Work
	}
	// commitNow is what a session sends itself, to commit after all that its mailbox holds now.
	commitNow struct{ Unlogged }
	// retire tells an idle session to unload.
	retire struct{ Unlogged }
)

func wakeUp(session string, storedSize int64) *envelope {
	return &envelope{session: session, storedSize: storedSize, command: turn.Command{Command: ledger.Command{Body: ledger.Wake{}}}}
}

func (e *envelope) isWakeUp() bool {
	_, wakes := e.command.Body.(ledger.Wake)
	return wakes
}

// answer answers the envelope, unless that has been done.
func (e *envelope) answer(a turn.Answer) {
	if e.answers != nil {
		e.answers <- a
		e.answers = nil
	}
}

func (e *envelope) refuse(refusal *messages.Error) { e.answer(turn.Answer{Refusal: refusal}) }

// address is an actor as goroutines and timers reach it.
type address struct {
	system *actor.ActorSystem
	pid    *actor.PID
}

func addressOf(c actor.Context) address { return address{c.ActorSystem(), c.Self()} }

func (a address) tell(message actor.IgnoreDeadLetterLogging) { a.system.Root.Send(a.pid, message) }

func propsOf(a actor.Actor, options ...actor.PropsOption) *actor.Props {
	return actor.PropsFromProducer(func() actor.Actor { return a }, options...)
}
