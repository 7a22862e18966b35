package main

import (
	"testing"

	"github.com/quire/quire/messages"
)

func TestAWaitBeforeTheFirstAttemptIsNotCalledAFailure(t *testing.T) {
	for attempt, want := range []string{"waiting 2s for a rate limit", "attempt 1 failed, retrying in 2s"} {
		event := messages.Event{Attempt: attempt, WaitMillis: 2000, Error: messages.ErrRateLimit.Errorf("slow down")}
		wantText(t, describeRetry(event), want, "slow down")
	}
}
