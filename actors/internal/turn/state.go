package turn

import (
	"errors"
	"hash/crc32"
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// state is what the log says. It changes only by reading entries, the same way
// in a replay as just after an append, so a restart cannot change it.
type state struct {
	seen arena.ID

	// From the records alone.
	commands   map[arena.ID]arena.ID // by the hash of a command's id; a collision takes the next number
	queue      []arena.ID
	subtasks   []arena.ID
	settingsAt arena.ID
	renewedAt  arena.ID

	// From content.
	settings    Settings
	spent       Spending // by the turns that have ended
	renewed     Spending
	calibration calibration
	turn        *turn
	lastError   *messages.Error // of the last turn that ended
}

// turn is the turn that has begun and not ended.
type turn struct {
	request Request
	spent   Spending
	clock   int64 // when spent.Millis was last brought up to date
	inputs  uint16
	// answer is the last reply, or the summary of a compaction turn.
	answer   arena.ID
	stop     messages.Stop
	usage    messages.Usage // of the last reply
	unread   bool           // there are rows that the model has not replied to
	calls    []call
	stopping *outcome
	reserved int
	resumes  int // since the last row
}

// call is one tool call of the turn's last reply.
type call struct {
	messages.ToolCall
	child    string
	intents  int
	asked    bool
	decision *decision
	done     bool
}

func (c *call) awaitsApproval() bool { return c.asked && c.decision == nil && !c.done }

// arguments returns what the call runs with.
func (c *call) arguments() string {
	if c.decision != nil && c.decision.Arguments != "" {
		return c.decision.Arguments
	}
	return c.Arguments
}

func (t *turn) open() bool {
	return slices.ContainsFunc(t.calls, func(c call) bool { return !c.done })
}

// parked reports whether nothing can happen until someone decides.
func (t *turn) parked() bool {
	return t.stopping == nil && slices.ContainsFunc(t.calls, func(c call) bool { return c.awaitsApproval() }) &&
		!slices.ContainsFunc(t.calls, func(c call) bool { return !c.done && !c.awaitsApproval() && !c.deferred() })
}

// spentAt returns the turn's spending at a time. Waiting for approval takes none of it.
func (t *turn) spentAt(now int64) Spending {
	spent := t.spent
	if !t.parked() {
		spent.Millis += max(now-t.clock, 0)
	}
	return spent
}

func hashID(id string) arena.ID { return arena.ID(crc32.ChecksumIEEE([]byte(id))) }

func isCommand(t arena.Type) bool {
	return t == arena.Receipt || t == arena.Begin || t == arena.Queued || t == arena.Reserved
}

// commandID is all that a search needs of a Request.
type commandID struct {
	ID string `cbor:"1,keyasint"`
}

// find returns the entry of a command, or zero.
func (s *state) find(log arena.View, id string) arena.ID {
	hash := hashID(id)
	for slot := hash; ; slot++ {
		entry := s.commands[slot]
		if entry == 0 || log.At(entry).Ref == hash && hasID(log, entry, id) {
			return entry
		}
	}
}

func hasID(log arena.View, entry arena.ID, id string) bool {
	stored, err := arena.Decode[commandID](log, entry)
	return err == nil && stored.ID == id
}

// read brings the state up to the end of the log.
func (s *state) read(log arena.View) error {
	from, settingsAt, renewedAt := s.seen, s.settingsAt, s.renewedAt
	for r := range log.After(s.seen) {
		s.index(r)
		if r.Type == arena.End || r.Type == arena.Forked {
			from = r.ID - 1
		}
	}
	s.seen = log.Len()
	if s.settingsAt != settingsAt {
		if err := decodeInto(&s.settings, log, s.settingsAt); err != nil {
			return err
		}
	}
	if s.renewedAt != renewedAt {
		if err := decodeInto(&s.renewed, log, s.renewedAt); err != nil {
			return err
		}
	}
	for r := range log.After(from) {
		if err := s.apply(log, r); err != nil {
			return err
		}
	}
	return nil
}

// decodeInto decodes an entry, or for entry zero, clears the value.
func decodeInto[T any](value *T, log arena.View, entry arena.ID) (err error) {
	if *value = *new(T); entry != 0 {
		*value, err = arena.Decode[T](log, entry)
	}
	return err
}

func (s *state) index(r arena.Record) {
	if isCommand(r.Type) && s.commands != nil {
		slot := r.Ref
		for s.commands[slot] != 0 {
			slot++
		}
		s.commands[slot] = r.ID
	}
	switch r.Type {
	case arena.Queued:
		s.queue = append(s.queue, r.ID)
	case arena.Taken:
		s.queue = slices.DeleteFunc(s.queue, func(entry arena.ID) bool { return entry == r.Ref })
	case arena.Settings:
		s.settingsAt = r.ID
	case arena.Renewed:
		s.renewedAt = r.ID
	case arena.Subtask:
		if r.Ref != 0 {
			s.subtasks = append(s.subtasks, r.ID)
		} else {
			s.subtasks = s.subtasks[:max(len(s.subtasks)-1, 0)]
		}
	case arena.Select:
		s.subtasks = nil
	case arena.Forked:
		clear(s.commands)
		s.queue, s.subtasks, s.renewedAt = nil, nil, 0
	}
}

func (s *state) apply(log arena.View, r arena.Record) error {
	if t := s.turn; t != nil {
		if r.Type == arena.Resumed {
			t.clock = r.Time // the time that no node ran the turn is not spent
		}
		t.spent, t.clock = t.spentAt(r.Time), r.Time
	}
	switch {
	case r.Type == arena.Begin:
		return s.begin(log, r.ID, r.Time)
	case r.Type == arena.Taken && !r.Has(arena.Joins):
		return s.begin(log, r.Ref, r.Time)
	case r.Type == arena.End:
		end, err := arena.Decode[ending](log, r.ID)
		s.turn, s.spent, s.calibration, s.lastError = nil, end.Session, end.Calibration, end.Error
		return err
	case r.Type == arena.Forked:
		s.turn, s.spent, s.lastError = nil, Spending{}, nil
	case r.Type == arena.Spent:
		usage, err := arena.Decode[messages.Usage](log, r.ID)
		// Failed marks what a call went on to use after its turn had ended.
		if s.turn == nil || r.Has(arena.Failed) {
			s.spent.Usage = s.spent.Usage.Add(usage)
		} else {
			s.turn.spent.Usage = s.turn.spent.Usage.Add(usage)
		}
		return err
	case s.turn != nil && r.Type == arena.Asked:
		return errors.Join(decodeInto(&s.calibration, log, r.ID), s.turn.apply(log, r))
	case s.turn != nil:
		return s.turn.apply(log, r)
	}
	return nil
}

func (s *state) begin(log arena.View, entry arena.ID, now int64) error {
	request, err := arena.Decode[Request](log, entry)
	request.Input = nil
	s.turn = &turn{request: request, clock: now}
	return err
}

// replyFacts is the part of an assistant row that the turn logic reads.
type replyFacts struct {
	ToolCalls []messages.ToolCall `cbor:"6,keyasint"`
	Usage     messages.Usage      `cbor:"8,keyasint"`
	Stop      messages.Stop       `cbor:"9,keyasint"`
}

func (t *turn) apply(log arena.View, r arena.Record) error {
	if r.Type.IsRow() {
		t.resumes = 0
	}
	switch r.Type {
	case arena.User:
		t.inputs++
		t.unread = true
	case arena.Assistant:
		reply, err := arena.Decode[replyFacts](log, r.ID)
		t.answer, t.stop, t.usage, t.unread = r.ID, reply.Stop, reply.Usage, false
		t.spent = t.spent.add(Spending{Steps: 1, Usage: reply.Usage})
		t.calls = make([]call, len(reply.ToolCalls))
		for i, c := range reply.ToolCalls {
			t.calls[i].ToolCall = c
		}
		return err
	case arena.Compact:
		if t.request.Compact {
			t.answer, t.stop = r.ID, messages.StopDone
		}
	case arena.Stopping:
		t.stopping = new(outcome)
		return decodeInto(t.stopping, log, r.ID)
	case arena.Reserved:
		t.reserved++
	case arena.Resumed:
		// A subagent may wait for days, and counts its own.
		if !slices.ContainsFunc(t.calls, func(c call) bool { return c.child != "" && !c.done }) {
			t.resumes++
		}
	case arena.Tool, arena.Intent, arena.Asked, arena.Decided:
		if r.Ref != t.answer || int(r.Ordinal) >= len(t.calls) {
			return messages.ErrDamaged.Errorf("entry %d is about a call that the turn does not have", r.ID)
		}
		t.unread = t.unread || r.Type == arena.Tool && t.stop != messages.StopRefusal
		return t.calls[r.Ordinal].apply(log, r)
	}
	return nil
}

func (c *call) apply(log arena.View, r arena.Record) error {
	switch r.Type {
	case arena.Tool:
		c.done = true
	case arena.Asked:
		c.asked = true
	case arena.Decided:
		c.decision = new(decision)
		return decodeInto(c.decision, log, r.ID)
	case arena.Intent:
		started, err := arena.Decode[intent](log, r.ID)
		c.child = started.Child
		c.intents++
		return err
	}
	return nil
}
