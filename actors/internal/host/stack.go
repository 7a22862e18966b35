package host

import "github.com/asynkron/protoactor-go/actor"

// A goroutine starts with a small stack, which is copied each time that it doubles. A step's
// work is deep, so doing that once, while the stack is empty, saves about a twentieth of its CPU.
const deepStack = 12 << 10

//go:noinline
func growStack() {
	var frame [deepStack]byte
	keepFrame(&frame)
}

//go:noinline
func keepFrame(*[deepStack]byte) {}

// deepDispatcher runs a mailbox on a goroutine whose stack has been grown.
type deepDispatcher struct{}

var _ actor.Dispatcher = deepDispatcher{}

func (deepDispatcher) Schedule(run func()) {
	go func() {
		growStack()
		run()
	}()
}

// Throughput is Proto.Actor's default.
func (deepDispatcher) Throughput() int { return 300 }
