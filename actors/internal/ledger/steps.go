package ledger

import (
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Step is a reply that a model gave to this session, with how it was asked for.
type Step struct {
	Row   arena.ID
	ID    string
	Usage messages.Usage
	// Asking lacks the attempt. Its Digest is zero in format 1.
	Asking
	// Compaction is the first Compact row that the session made since the step before, or zero.
	Compaction arena.ID
}

type stepFacts struct {
	ID    string         `cbor:"1,keyasint"`
	Usage messages.Usage `cbor:"8,keyasint"`
	replyExtras
}

// Steps returns the steps of every branch, in the order that they were made. A row that was imported or inherited is none.
func Steps(log arena.View) (steps []Step, err error) {
	isInTurn, compaction := false, arena.ID(0)
	for r := range log.After(Inherited(log, 0)) {
		switch r.Type {
		case arena.Begin, arena.Taken, arena.End:
			isInTurn = r.Type != arena.End
		case arena.Compact:
			if isInTurn && compaction == 0 {
				compaction = r.ID
			}
		case arena.Assistant:
			if !isInTurn {
				continue
			}
			facts, err := arena.Decode[stepFacts](log, r.ID)
			if err != nil {
				return nil, err
			}
			if facts.Between >= r.ID-1 {
				return nil, messages.ErrDamaged.Errorf("entry %d answers a request from before the log", r.ID)
			}
			asking := Asking{After: r.ID - 1 - facts.Between, Estimate: facts.Estimate, Digest: facts.Digest, Without: facts.Without}
			steps = append(steps, Step{Row: r.ID, ID: facts.ID, Usage: facts.Usage, Asking: asking, Compaction: compaction})
			compaction = 0
		}
	}
	return steps, nil
}

// Reading returns a ledger for reading a session's past. See [Ledger.Show].
func Reading(session string) *Ledger { return &Ledger{session: session, log: new(arena.Arena)} }

// Show moves such a ledger on to a longer prefix of the log.
func (l *Ledger) Show(prefix arena.View) {
	l.log = arena.Reopen(prefix)
	l.Check(l.state.catchUp(prefix))
}
