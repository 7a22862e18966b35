package web

import (
	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// This file is for the front ends whose answer ends when a turn needs the caller.

// IsPaused reports whether a turn is running, and all of it waits, some of it for an approval or a result.
func IsPaused(status actors.Status) bool {
	return status.Command != "" && (status.State == actors.AwaitingApproval || status.State == actors.AwaitingResult)
}

// MayChangePause reports whether an event can change [IsPaused], or the calls that a turn is paused for.
// A turn pauses only with such an event, so nobody has to poll its status.
func MayChangePause(event messages.Event) bool {
	switch event.Kind {
	case messages.EventApproval, messages.EventWaiting, messages.EventPending, messages.EventDecided, messages.EventWaitEnded, messages.EventMessage:
		return true
	}
	return false
}
