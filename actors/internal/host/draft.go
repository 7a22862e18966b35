package host

import (
	"context"
	"sync"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// Draft is the host's state as one run of a tool has changed it. It is safe for
// concurrent use. The zero Draft belongs to no session, and starts empty.
type Draft struct {
	// borrow waits until the session lends its state to this run.
	borrow func(context.Context) (ledger.Value, error)

	// changing is held through a whole change, and mu only for the fields below it.
	changing sync.Mutex
	mu       sync.Mutex
	json     string // empty until the state has been lent
	isClosed bool
}

// NewDraft returns a draft that belongs to no session, and starts from a value.
func NewDraft(value ledger.Value) *Draft {
	return &Draft{borrow: func(context.Context) (ledger.Value, error) { return value, nil }}
}

// JSON returns the draft, or nothing if the tool has not begun one.
func (d *Draft) JSON() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.json
}

// Update replaces the draft with what change makes of it.
func (d *Draft) Update(ctx context.Context, change func(json string) (string, error)) error {
	d.changing.Lock()
	defer d.changing.Unlock()
	before, err := d.begin(ctx)
	if err != nil {
		return err
	}
	after, err := change(before)
	if err != nil {
		return err
	}
	if refusal := turn.CheckValue([]byte(after)); refusal != nil {
		return refusal
	}
	return d.set(after)
}

func (d *Draft) begin(ctx context.Context) (json string, err error) {
	if json := d.JSON(); json != "" {
		return json, nil
	}
	var lent ledger.Value
	if d.borrow != nil {
		if lent, err = d.borrow(ctx); err != nil {
			return "", err
		}
	}
	if json, err = lent.JSON(); err != nil {
		return "", err
	}
	return json, d.set(json)
}

func (d *Draft) set(json string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.isClosed {
		return errCallEnded()
	}
	d.json = json
	return nil
}

func errCallEnded() error {
	return messages.ErrConflict.Errorf("the call has ended, so its tool can no longer change the state")
}

// close returns what is to be stored with the tool's result.
func (d *Draft) close() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.isClosed = true
	return d.json
}

// wantValue is a tool's request to its session for the state.
type wantValue struct {
	Unlogged
	work turn.Work
	lent chan<- ledger.Value // with room for one
}

// borrowValue asks only once, as an earlier wait that gave up has kept its place.
func (r *toolRun) borrowValue(ctx context.Context) (ledger.Value, error) {
	if r.lent == nil {
		r.lent = make(chan ledger.Value, 1)
		r.job.owner.tell(wantValue{work: r.job.Work, lent: r.lent})
	}
	select {
	case value := <-r.lent:
		return value, nil
	case <-ctx.Done():
		return ledger.Value{}, ctx.Err()
	case <-r.ctx.Done():
		return ledger.Value{}, errCallEnded()
	}
}

// awaitLoan keeps a request until the machine grants it, or the tool ends.
func (w *workState) awaitLoan(want wantValue) {
	if _, isRunning := w.running[want.work]; !isRunning {
		return
	}
	if w.borrowers == nil {
		w.borrowers = map[turn.Work]chan<- ledger.Value{}
	}
	w.borrowers[want.work] = want.lent
}

func (w *workState) lend(loan turn.LendValue) {
	if lent := w.borrowers[loan.Work]; lent != nil {
		lent <- loan.Value
		delete(w.borrowers, loan.Work)
	}
}
