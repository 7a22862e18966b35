package actors

import (
	"cmp"
	"errors"
	"time"

	"github.com/quire/quire/actors/internal/host"
)

// Pending is what a tool's Run or Poll returns while its work goes on elsewhere: see [Tool.Poll].
// The note is stored, and is given to the next Poll or to Cancel. It is 1 to 4,096 bytes of text, such as a job's id.
func Pending(note string) error { return host.Pending{Note: note} }

func (t Tool) checkPolling() error {
	switch {
	case t.Poll == nil && (t.Cancel != nil || t.PollEvery != 0):
		return errors.New("only a tool with a Poll has a Cancel or a PollEvery")
	case t.Poll != nil && (t.Run == nil || t.waits()):
		return errors.New("a tool with a Poll needs a Run, and cannot be Deferred")
	case t.PollEvery < 0:
		return errors.New("its PollEvery is negative")
	}
	return nil
}

// longestPause is zero for a tool that is not polled.
func (t Tool) longestPause() time.Duration {
	if t.Poll == nil {
		return 0
	}
	return cmp.Or(t.PollEvery, 2*time.Minute)
}
