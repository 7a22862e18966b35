package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// rig is a session with its store and its node's hub. Its tests run in a synctest bubble.
type rig struct {
	t      *testing.T
	hub    *Hub
	feed   *Feed
	ledger *ledger.Ledger

	mu     sync.Mutex
	stored arena.View

	wholeReads atomic.Int64
}

func withRig(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.hub = r.newHub()
		r.feed = r.hub.Open("s")
		r.begin(1)
		test(r)
	})
}

func (r *rig) newHub() *Hub {
	return &Hub{
		Now: time.Now,
		Head: func(context.Context, string) (ledger.Position, bool) {
			r.mu.Lock()
			defer r.mu.Unlock()
			return ledger.PositionAt(r.stored, r.stored.Len()), true
		},
		Admit: func(context.Context, string) (func(), error) { return func() {}, nil },
		Read: func(_ context.Context, _ string, after arena.ID) ([]byte, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			if after == 0 {
				r.wholeReads.Add(1)
			}
			if r.stored.Len() == 0 {
				return nil, nil
			}
			return append([]byte{}, r.stored.Frames(min(after, r.stored.Len()))...), nil
		},
	}
}

// begin starts a new log, with a turn that answers the command "m".
func (r *rig) begin(nonce uint32) {
	r.ledger, _ = ledger.Open("s", new(arena.Arena), nonce)
	r.ledger.Begin(ledger.Request{ID: "m", Input: &messages.User{Content: "hi"}})
}

func (r *rig) commit(stream *Stream) {
	r.mu.Lock()
	r.stored = r.ledger.Log()
	r.mu.Unlock()
	r.feed.Publish(r.ledger.Log(), stream)
}

func (r *rig) startReply(text string) (*Stream, uint32) {
	stream := r.feed.NewStream()
	r.commit(stream)
	attempt := stream.Begin()
	say(stream, text)
	return stream, attempt
}

func say(stream *Stream, text string) {
	stream.Add(messages.PartText, []byte(text))
	stream.Flush()
}

func (r *rig) endReply(attempt uint32, text string) {
	if err := r.ledger.AddReply(messages.Assistant{Content: text}, ledger.Asking{Attempt: attempt}); err != nil {
		r.t.Fatal(err)
	}
	r.ledger.End(ledger.Outcome{Stop: messages.StopDone})
	r.commit(nil)
}

type subscriber struct {
	t      *testing.T
	mu     sync.Mutex
	events []messages.Event
	shown  int
	err    error
}

func (r *rig) subscribe(hub *Hub, cursor messages.Cursor) *subscriber {
	s := &subscriber{t: r.t}
	go func() {
		err := hub.Follow(r.t.Context(), "s", cursor, func(event messages.Event) bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.events = append(s.events, event)
			return true
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = err
	}()
	synctest.Wait()
	return s
}

// expect checks all the events since it was last called, and returns the cursor after them.
func (s *subscriber) expect(want string) messages.Cursor {
	s.t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	var got []string
	for _, event := range s.events[s.shown:] {
		got = append(got, strings.TrimSuffix(fmt.Sprint(event.Kind, ":", event.Text), ":"))
	}
	s.shown = len(s.events)
	if strings.Join(got, " ") != want {
		s.t.Fatalf("got %q, want %q", got, want)
	}
	if len(s.events) == 0 {
		return ""
	}
	return s.events[len(s.events)-1].Cursor
}

func TestDeltasAddUpToTheReplyWhereverASubscriberResumes(t *testing.T) {
	withRig(t, func(r *rig) {
		stream, attempt := r.startReply("né")
		live := r.subscribe(r.hub, "")
		inMidAnswer := live.expect("turn_started message text:né")
		say(stream, "e ")
		live.expect("text:e ")
		r.subscribe(r.hub, inMidAnswer).expect("text:e ")

		r.endReply(attempt, "née Smith")
		end := live.expect("text:Smith message turn_ended")
		r.feed.Detach(nil)
		r.subscribe(r.hub, inMidAnswer).expect("text:e Smith message turn_ended")
		r.subscribe(r.hub, end).expect("")
	})
}

func TestAFailedAttemptIsTakenBack(t *testing.T) {
	withRig(t, func(r *rig) {
		stream, _ := r.startReply("wrong")
		live := r.subscribe(r.hub, "")
		sawWrong := live.expect("turn_started message text:wrong")
		stream.Retry(messages.Event{Kind: messages.EventRetry})
		live.expect("discard retry")
		r.endReply(stream.Begin(), "right")
		live.expect("text:right message turn_ended")
		r.subscribe(r.hub, sawWrong).expect("discard retry text:right message turn_ended")

		say(stream, "too late")
		live.expect("")
	})
}

func TestACursorOfAnotherLogGetsResync(t *testing.T) {
	withRig(t, func(r *rig) {
		r.commit(nil)
		old := r.subscribe(r.hub, "")
		cursor := old.expect("turn_started message")
		r.feed.Erase()
		synctest.Wait()
		if !errors.Is(old.err, messages.ErrNotFound) {
			t.Errorf("a subscriber of a deleted session got %v", old.err)
		}
		r.begin(2) // with the same entries at the same times
		r.commit(nil)
		for _, stale := range []messages.Cursor{cursor, "not a cursor", ledger.Position{Entry: 99}.Cursor()} {
			r.subscribe(r.hub, stale).expect("resync turn_started message")
		}
	})
}

func TestASlowSubscriberHoldsNobodyUpAndMissesNothing(t *testing.T) {
	withRig(t, func(r *rig) {
		stream, attempt := r.startReply("")
		events := make(chan messages.Event)
		go func() {
			_ = r.hub.Follow(r.t.Context(), "s", "", func(event messages.Event) bool {
				events <- event
				return event.Kind != messages.EventTurnEnded
			})
			close(events)
		}()
		synctest.Wait()
		for range 1000 {
			say(stream, "a")
		}
		r.endReply(attempt, strings.Repeat("a", 1000))
		var deltas []string
		for event := range events {
			if event.Kind == messages.EventText {
				deltas = append(deltas, event.Text)
			}
		}
		if !slices.Equal(deltas, []string{strings.Repeat("a", 1000)}) {
			t.Errorf("got %q", deltas)
		}
	})
}

func TestAWaitEndsWithItsTurnOrWithAFailure(t *testing.T) {
	withRig(t, func(r *rig) {
		r.commit(nil)
		wakes := 0
		outcomes := make(chan string, 1)
		wait := func() {
			result, err := r.hub.Wait(r.t.Context(), "s", "m", func(arena.View) error { wakes++; return nil })
			outcomes <- fmt.Sprint(result.Text, err)
		}
		go wait()
		synctest.Wait()
		r.feed.FailWaiters(messages.ErrUnavailable.Errorf("full"))
		if got := <-outcomes; got != "unavailable: full" {
			t.Errorf("got %q", got)
		}

		go wait()
		synctest.Wait()
		r.feed.Detach(nil)
		synctest.Wait()
		r.endReply(1, "done")
		if got := <-outcomes; got != "done<nil>" || wakes != 1 {
			t.Errorf("got %q after %d wakes", got, wakes)
		}
	})
}

func TestASubscriberOnAnotherNodeSeesTheSame(t *testing.T) {
	withRig(t, func(r *rig) {
		other := r.newHub()
		other.Remote = func(ctx context.Context, session string, from ledger.Position) (Progress, error) {
			return r.hub.Poll(ctx, session, from), ctx.Err()
		}
		stream, _ := r.startReply("wrong")
		remote := r.subscribe(other, "")
		remote.expect("turn_started message text:wrong")
		stream.Retry(messages.Event{Kind: messages.EventRetry})
		remote.expect("discard retry")
		attempt := stream.Begin()
		say(stream, "ri")
		remote.expect("text:ri")
		r.endReply(attempt, "right")
		remote.expect("text:ght message turn_ended")
	})
}

func TestAnIdleSubscriberReadsNoLog(t *testing.T) {
	withRig(t, func(r *rig) {
		other := r.newHub()
		other.Remote = func(ctx context.Context, session string, from ledger.Position) (Progress, error) {
			held, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return r.hub.Poll(held, session, from), ctx.Err()
		}
		r.commit(nil)
		r.feed.Detach(nil)
		end := ledger.PositionAt(r.stored, r.stored.Len()).Cursor()
		near, far := r.subscribe(r.hub, end), r.subscribe(other, end)
		time.Sleep(time.Minute)
		if reads := r.wholeReads.Load(); reads != 0 {
			t.Errorf("the log was read %d times", reads)
		}
		r.endReply(1, "done")
		near.expect("text:done message turn_ended")
		far.expect("text:done message turn_ended")

		time.Sleep(time.Minute)
		mirrored := other.Open("s")
		if mirrored.peek().log.Len() != 0 {
			t.Error("a quiet session's log is still held")
		}
	})
}
