package signin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quire/quire/door"
)

// issuer takes a second to make each token, which then lasts an hour.
type issuer struct {
	mu       sync.Mutex
	down     bool
	refusals []bool // one for each token
}

func (i *issuer) issue(_ context.Context, refused bool) (Lease, error) {
	time.Sleep(time.Second)
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.down {
		return Lease{}, errors.New("down")
	}
	i.refusals = append(i.refusals, refused)
	return Lease{Credential: door.Credential{Token: fmt.Sprint(len(i.refusals))}, Expires: time.Now().Add(time.Hour)}, nil
}

func (i *issuer) setDown(down bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.down = down
}

func expect(t *testing.T, credentials door.Credentials, token string, wait time.Duration) door.Credential {
	t.Helper()
	start := time.Now()
	got, err := credentials(t.Context())
	if got.Token != token || (err != nil) != (token == "") || time.Since(start) != wait {
		t.Errorf("got %q and %v after %v, want %q after %v", got.Token, err, time.Since(start), token, wait)
	}
	return got
}

func TestATokenIsReplacedWhileItServes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source issuer
		credentials := Cached(source.issue)
		expect(t, credentials, "1", time.Second)
		time.Sleep(59 * time.Minute)
		expect(t, credentials, "1", 0)
		time.Sleep(2 * time.Second)
		expect(t, credentials, "2", 0)

		source.setDown(true)
		time.Sleep(59 * time.Minute)
		expect(t, credentials, "2", 0)
		time.Sleep(time.Minute)
		expect(t, credentials, "", time.Second)
		source.setDown(false)
		expect(t, credentials, "3", time.Second)
	})
}

func TestManyRefusalsOfOneTokenCostOneFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source issuer
		credentials := Cached(source.issue)
		first := expect(t, credentials, "1", time.Second)
		var calls sync.WaitGroup
		for range 100 {
			calls.Go(func() {
				first.Refused()
				expect(t, credentials, "2", time.Second)
			})
		}
		calls.Wait()
		first.Refused()
		expect(t, credentials, "2", 0)
		if !slices.Equal(source.refusals, []bool{false, true}) {
			t.Errorf("the source was told of refusals %v", source.refusals)
		}
	})
}

func TestACallThatLeavesDoesNotEndTheFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source issuer
		credentials := Cached(source.issue)
		ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
		defer cancel()
		if _, err := credentials(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		expect(t, credentials, "1", 600*time.Millisecond)
	})
}

func TestAPanicOfTheSourceIsAnError(t *testing.T) {
	_, err := Cached(func(context.Context, bool) (Lease, error) { panic("oh") })(t.Context())
	if err == nil || !strings.Contains(err.Error(), "oh") {
		t.Errorf("got %v", err)
	}
}
