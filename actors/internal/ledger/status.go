package ledger

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// The words for what a session is doing.
const (
	PhaseIdle             = "idle"
	PhaseRunning          = "running"
	PhaseHeld             = "held"
	PhaseAwaitingApproval = "awaiting_approval"
	PhaseAwaitingResult   = "awaiting_result"
)

// Phase says what the session is doing. It waits for someone, if nothing of its own runs and a call of its tree does.
func (s *State) Phase() string {
	if !s.Idle() && !s.turnNeedsAnswer() {
		if s.Hold != nil {
			return PhaseHeld
		}
		return PhaseRunning
	}
	waits := s.Waits()
	switch {
	case slices.ContainsFunc(waits, func(wait Wait) bool { return wait.For == AwaitingApproval }):
		return PhaseAwaitingApproval
	case len(waits) > 0:
		return PhaseAwaitingResult
	case s.Idle():
		return PhaseIdle
	}
	return PhaseRunning
}

// turnNeedsAnswer reports whether a turn is paused, and cannot end without someone's answer. It can without one for a background child.
func (s *State) turnNeedsAnswer() bool {
	if s.Turn == nil || !s.Turn.paused() {
		return false
	}
	return slices.ContainsFunc(s.Turn.Calls, Call.needsAnswer) ||
		slices.ContainsFunc(s.Children, func(child Child) bool { return !child.InBackground && len(child.Waits) > 0 })
}

// Status is all that a reader is told of a session at one moment. An index keeps its
// CBOR, and nodes send it to each other, so that it can be had without the log.
type Status struct {
	Len     arena.ID `cbor:"1,keyasint"`
	Birth   uint32   `cbor:"2,keyasint,omitempty"`
	Phase   string   `cbor:"3,keyasint"`
	Command string   `cbor:"4,keyasint,omitempty"`
	Queued  int      `cbor:"5,keyasint,omitempty"`

	Hold      *messages.Error     `cbor:"6,keyasint,omitempty"`
	LastError *messages.Error     `cbor:"7,keyasint,omitempty"`
	LeftOut   []messages.Omission `cbor:"8,keyasint,omitempty"`
	Waits     []Wait              `cbor:"9,keyasint,omitempty"`
	Timers    []messages.Timer    `cbor:"10,keyasint,omitempty"`
	Subagents []string            `cbor:"11,keyasint,omitempty"`

	Description Description `cbor:"12,keyasint,omitzero"`
	Root        string      `cbor:"13,keyasint,omitempty"`
	Parent      string      `cbor:"14,keyasint,omitempty"`
	ForkOf      string      `cbor:"15,keyasint,omitempty"`
	Choice      Choice      `cbor:"16,keyasint,omitzero"`
	Used        Used        `cbor:"17,keyasint,omitzero"`
	Spent       Spending    `cbor:"18,keyasint,omitzero"`
	// Value is the host's state, and ValueAt its entry. Both are zero if it has none.
	Value   string   `cbor:"19,keyasint,omitempty"`
	ValueAt arena.ID `cbor:"20,keyasint,omitempty"`

	Queue  []messages.Queued   `cbor:"21,keyasint,omitempty"`
	Edited []messages.ToolCall `cbor:"22,keyasint,omitempty"`
}

// StatusOf returns the status of a log, given its state. It shares nothing with the state that may change.
func StatusOf(log arena.View, s *State) (Status, error) {
	status := Status{
		Len: log.Len(), Birth: PositionAt(log, log.Len()).Birth, Phase: s.Phase(), Queued: len(s.Queue),
		Hold: s.Hold, LastError: s.LastError, LeftOut: slices.Clone(s.LeftOut), Waits: s.Waits(),
		Description: s.Description, Root: s.Root, Parent: s.Parent(), ForkOf: s.ForkSource(),
		Choice: s.Choice, Used: s.Settings.Used, Spent: s.Total(),
	}
	if s.Turn != nil {
		status.Command, status.LastError = s.Turn.Request.ID, nil
		for _, call := range s.Turn.Calls {
			if call.Decision.Arguments != "" && call.Status != Done {
				status.Edited = append(status.Edited, call.ToRun())
			}
		}
	}
	for _, entry := range s.Queue {
		request, err := arena.Decode[Request](log, entry)
		if err != nil {
			return status, err
		}
		status.Queue = append(status.Queue, request.queued(MannerOf(log.At(entry))))
	}
	if s.Value != 0 {
		json, err := ValueOf(log, s.Value).JSON()
		if err != nil {
			return status, err
		}
		status.Value, status.ValueAt = json, s.Value
	}
	for _, child := range s.Children {
		status.Subagents = append(status.Subagents, child.Session)
	}
	for _, timer := range s.Timers {
		request, err := arena.Decode[Request](log, timer.Entry)
		if err != nil {
			return status, err
		}
		status.Timers = append(status.Timers, request.timer(timer.At))
	}
	slices.SortStableFunc(status.Timers, func(a, b messages.Timer) int { return a.At.Compare(b.At) })
	return status, nil
}

func (r Request) timer(at int64) messages.Timer {
	const previewLength = 200
	timer := messages.Timer{Command: r.ID, At: TimeOf(at), Cron: r.Cron, Zone: r.Zone}
	if r.Input != nil {
		timer.Preview = firstRunes(r.Input.Content, previewLength)
	}
	return timer
}

func (r Request) queued(manner Manner) messages.Queued {
	const previewLength = 1000
	queued := messages.Queued{Command: r.ID, Steer: manner != Follows, Compact: r.Compact}
	if r.Input == nil {
		return queued
	}
	queued.Preview, queued.Attachments = firstRunes(r.Input.Content, previewLength), len(r.Input.Attachments)
	if len(queued.Preview) < len(r.Input.Content) {
		queued.Preview += "…"
	}
	return queued
}

func firstRunes(text string, count int) string {
	runes := []rune(text[:min(len(text), utf8.UTFMax*count)])
	return string(runes[:min(len(runes), count)])
}

// TimeOf converts Unix milliseconds, of which zero means none.
func TimeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

// Parent returns the session whose subagent this is. Format 1 recorded only the root.
func (s *State) Parent() string {
	if s.Task.Parent == "" && s.Task.Lineage.Depth == 1 {
		return s.Root
	}
	return s.Task.Parent
}

// ForkSource returns the session that this one was forked from. A subagent that inherits its context is no fork.
func (s *State) ForkSource() string {
	if s.Root != "" {
		return ""
	}
	return s.forkOf
}

// WakeAt returns the earliest time at which the log itself asks for something to be done, or zero.
func (s *State) WakeAt() (earliest int64) {
	consider := func(at int64) { earliest = Earlier(earliest, at) }
	consider(s.Billing.RetryAt)
	for _, timer := range s.Timers {
		consider(timer.At)
	}
	for _, child := range s.Children {
		if child.AbandonedFor == "" {
			consider(child.Until)
		}
	}
	if s.Turn != nil {
		for _, call := range s.Turn.Calls {
			if call.IsWaiting() {
				consider(call.Until)
				consider(call.Job.PollAt)
			}
		}
	}
	if s.Idle() && s.Erasure == nil {
		consider(s.SweepAt)
	}
	return earliest
}

// Earlier returns the earlier of two times, of which zero means none.
func Earlier(a, b int64) int64 {
	if a == 0 || b == 0 {
		return cmp.Or(a, b)
	}
	return min(a, b)
}

// Listing is what an index is told of a session. It is persistence.Summary, which this package may not import.
type Listing struct {
	State          string
	Title          string
	Labels         map[string]string
	Parent, ForkOf string
	Ancestors      []string
	Birth          uint32
	Steps          int
	Usage          messages.Usage
	Active, WakeAt int64
}

// ListingOf returns the listing of a log, given its state.
func ListingOf(log arena.View, s *State) Listing {
	spent := s.Total()
	return Listing{
		State: s.Phase(), Title: s.Description.Title, Labels: s.Description.Labels,
		Parent: s.Parent(), ForkOf: s.ForkSource(), Ancestors: s.Ancestors, Birth: PositionAt(log, log.Len()).Birth,
		Steps: spent.Steps, Usage: spent.Usage, Active: s.Active, WakeAt: s.WakeAt(),
	}
}
