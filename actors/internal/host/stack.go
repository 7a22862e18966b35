package host

import "github.com/asynkron/protoactor-go/actor"

// These frames take a stack to the size that a session's step and a model call need.
type (
	sessionFrame = [24 << 10]byte
	callFrame    = [12 << 10]byte
)

// growStack is called at the start of a goroutine. A stack is copied each time that it
// doubles, so growing it once, while it is empty, saves about a twentieth of a step's CPU.
//
//go:noinline
func growStack[Frame sessionFrame | callFrame]() {
	var frame Frame
	keepFrame(&frame)
}

//go:noinline
func keepFrame[Frame sessionFrame | callFrame](*Frame) {}

// deepDispatcher runs a mailbox on a goroutine whose stack has been grown.
type deepDispatcher struct{}

var _ actor.Dispatcher = deepDispatcher{}

func (deepDispatcher) Schedule(run func()) {
	go func() {
		growStack[sessionFrame]()
		run()
	}()
}

// Throughput is Proto.Actor's default.
func (deepDispatcher) Throughput() int { return 300 }
