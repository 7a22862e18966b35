package host

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/turn"
)

// This file runs the code of a polled tool.

const (
	maxNoteSize = 4 << 10
	// hurryGrace is how long a hurried run may go on, in real time.
	hurryGrace = 5 * time.Second
)

// Pending is the error by which a polled tool says that its work goes on.
type Pending struct{ Note string }

func (Pending) Error() string { return "the work goes on, and only a tool with a Poll can wait for it" }

// runPolled starts, polls or cancels a call's work.
func (r *toolRun) runPolled(ctx context.Context, tool Tool, out *blobs.Output) (err error) {
	switch job := r.job; {
	case job.Cancels && tool.Cancel == nil:
		return errors.ErrUnsupported
	case job.Cancels:
		return tool.Cancel(ctx, job.Note)
	case job.Note != "":
		err = tool.Poll(ctx, job.Note, out)
	default:
		err = tool.Run(ctx, ObjectOf(job.Call.Arguments), out)
	}
	pending, isPending := errors.AsType[Pending](err)
	if !isPending {
		return err
	}
	if pending.Note == "" || len(pending.Note) > maxNoteSize || !utf8.ValidString(pending.Note) {
		return fmt.Errorf("the work may go on, but cannot be followed: a note is UTF-8 text of 1 to %d bytes", maxNoteSize)
	}
	r.note.Store(&pending.Note)
	return nil // AroundTool is not to take it for a failure, and try again
}

// timedOut is the result of a run that took too long. A poll is only made again.
func (j *toolJob) timedOut(timeout time.Duration) *result {
	if j.Note != "" && !j.Cancels {
		return j.result(turn.ToolDone{Note: j.Note})
	}
	return j.failed(fmt.Sprintf("The tool timed out after %v. It may or may not have taken effect.", timeout))
}

// hurry ends a run soon, unless it ends by itself. Either way its result reaches the machine.
func (w *workState) hurry(work turn.Work) {
	if cancel, isRunning := w.running[work]; isRunning {
		time.AfterFunc(hurryGrace, cancel)
	}
}
