package chat_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

func (s *site) await(kind messages.EventKind) {
	for event, err := range s.kit.Actors().Session("s").Events(s.t.Context(), "") {
		if err != nil {
			s.t.Fatal(err)
		}
		if event.Kind == kind {
			return
		}
	}
}

func TestTheUserIsAskedOnceAnotherCallOnlyWaitsForPolls(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		answer := s.sayUntil("1", `call pay {"cents":5} & job {}`, `"job"`)
		s.await(messages.EventApproval)
		close(s.release)
		rest, _ := io.ReadAll(answer)
		has(t, string(rest), s.asks)

		s.await(messages.EventProgress) // and a poll in flight hides the question from no page
		has(t, s.history(), map[string]string{"aisdk": "approval-requested", "agui": s.asks}[s.name])
	})
}

func TestASubagentsCallIsAnsweredInTheChat(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		has(t, s.say("1", `call ask {"task":"call pay {\"cents\":5}"}`), s.asks, `"pay"`)
		call := s.status().Approvals[0].ID
		has(t, s.history(), call)
		has(t, said(s.post(200, fmt.Sprintf(s.approval, "s", call))), "paid")
		if s.paid.Load() != 5 {
			t.Errorf("paid %d", s.paid.Load())
		}

		s.say("2", `call ask {"task":"call locate {}"}`)
		has(t, said(s.post(200, fmt.Sprintf(s.result, "s", s.status().Waiting[0].ID))), "made up")
	})
}

func TestABackgroundSubagentsQuestionDoesNotPauseOrCancelAnotherTurn(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.say("1", `call delegate {"task":"call pay {\"cents\":5}"}`)
		s.await(messages.EventApproval)
		close(s.release)
		s.sayUntil("2", "call job {}", "Polling")
		s.sayUntil("3", "any news?", ":")
		if status := s.status(); status.State != actors.Running || status.Command != "2" || status.Queued != 1 {
			t.Errorf("%+v", status)
		}
	})
}
