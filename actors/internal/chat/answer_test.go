package chat_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/messages"
)

func TestADroppedConnectionIsNoCancelAndTheNextMessageWaitsItsTurn(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		_ = s.stall("1").Close()
		queued := s.begin("POST /chat", s.text("2", "two", ""))
		defer queued.Body.Close()
		if status := s.status(); status.Command != "1" || status.Queued != 1 {
			t.Fatalf("%+v", status)
		}
		s.call(204, "POST /chat/s/cancel", "")
		if answer, err := io.ReadAll(queued.Body); err != nil || said(string(answer)) != "heard: two" {
			t.Errorf("%s, %v", answer, err)
		}
		s.holds("stall", "Half an answer.", "two", "heard: two")
	})
}

func TestAMessagePastAnApprovalEndsItsTurnIfTheUserMayCancel(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.say("1", `call pay {"cents":5}`)
		has(t, said(s.say("2", "never mind")), "heard: never mind")

		s.say("3", `call pay {"cents":6}`)
		s.refused = []httpapi.Action{httpapi.Cancel}
		queued := s.begin("POST /chat", s.text("4", "any news?", ""))
		defer queued.Body.Close()
		s.kit.Session("s").Do(messages.Decide{CallID: s.status().Approvals[0].ID, Allow: true})
		if answer, err := io.ReadAll(queued.Body); err != nil || said(string(answer)) != "heard: any news?" || s.paid.Load() != 6 {
			t.Errorf("%s, %v, and %d paid", answer, err, s.paid.Load())
		}
	})
}

func TestAnAnswerThatTheNodeBreaksOffEndsInAnError(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		answer := s.stall("1")
		s.kit.Crash()
		rest, _ := io.ReadAll(answer)
		has(t, string(rest), s.fails)
	})
}

func TestAToolsProgressIsPassedOn(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		s.sayUntil("1", "call report {}", `"text":"Half done","done":1,"total":2`)
		s.call(204, "POST /chat/s/cancel", "")
	})
}

func TestAUserIsToldOfAFileThatTheModelDidNotGet(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		has(t, s.post(200, fmt.Sprintf(s.body, "s", fmt.Sprintf(s.file, "data:;base64,AAEC"), "")), "left-out", "a.bin")
		lacks(t, s.say("2", "two"), "left-out")
	})
}

func TestAResultThatTheAISDKWouldRefuseOrAlterAsJSONGoesAsText(t *testing.T) {
	t.Parallel()
	s := newSite(t, protocols[0])
	has(t, s.say("1", "call count {}"), `"output":"{\"__proto__\":1}"`)
	for result, shown := range map[string]string{"1.10": `"1.10"`, "89014103211118510720": `"89014103211118510720"`, "12e4": `"12e4"`, "-4.5": "-4.5"} {
		s.say(result, "call locate {}")
		s.kit.Session("s").Do(messages.Resolve{CallID: s.status().Waiting[0].ID, Result: result})
		has(t, s.say(result, "call locate {}"), `"output":`+shown)
	}
}

func TestABadRequestNamesItsFaultAndStoresNothing(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		for body, fault := range map[string]string{
			"":                      "cannot be read",
			"[]":                    "JSON array",
			"{}":                    "needs",
			`{"messages":7}`:        "JSON number",
			s.text("", "hello", ""): "needs an id",
			s.text(strings.Repeat("i", 201), "hello", ""):                        "200 bytes",
			s.text("1", " ", ""):                                                 "empty",
			fmt.Sprintf(s.body, "s", fmt.Sprintf(s.file, s.url+"/a.png"), ""):    "data URL",
			fmt.Sprintf(s.body, "s", fmt.Sprintf(s.file, "data:;base64,!!"), ""): "base64",
		} {
			has(t, s.post(400, body), fault)
		}
		s.call(405, "GET /chat", "")
		s.call(404, "GET /chat/s/other", "")
		if _, err := s.kit.Actors().Session("s").Status(t.Context()); err == nil {
			t.Error("the session exists")
		}
		has(t, s.history(), "[]")
	})
}

func TestALongHistoryIsTakenUpToTheLimit(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		list := strings.Repeat(fmt.Sprintf(s.message, "0", "assistant", strings.Repeat("word ", 2000))+",", 100)
		body := "\uFEFF" + fmt.Sprintf(s.body, "s", list+fmt.Sprintf(s.message, "1", "user", "one"), `,"anAppsOwn":[1]`)
		has(t, said(s.post(200, body)), "heard: one")
		s.serve(httpapi.Config{Permit: s.permit, Limits: httpapi.Limits{BodyBytes: 50}})
		s.post(413, s.text("2", "two", ""))
	})
}

func TestHandlersShareTheLimitOnStreams(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *site) {
		config := httpapi.Config{Permit: s.permit, Limits: httpapi.Limits{Streams: 1}}
		api, err := httpapi.New(s.kit.Actors(), config)
		if err != nil {
			t.Fatal(err)
		}
		config.ShareStreamsWith = api
		s.serve(config)
		s.stall("1")
		s.serve(config)
		s.post(429, s.text("2", "two", ""))
		if s.status().Queued != 0 {
			t.Error("the refused message was stored")
		}
	})
}
