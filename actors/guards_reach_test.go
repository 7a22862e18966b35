package actors_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// This file has the less obvious ways by which text gets into a session.

func redacting(_ context.Context, text string) (string, error) {
	return strings.ReplaceAll(text, secret, "[card]"), nil
}

// keptOut asks once more, and looks for the secret in the rows and in what the model is then sent.
func keptOut(t *testing.T, node *actortest.Node, s *actortest.Session) {
	t.Helper()
	equal(t, "the next turn's stop", s.Ask("and now?").Stop, messages.StopDone)
	rows, err := json.Marshal(s.Transcript())
	check(t, err)
	equal(t, "it is in a row", strings.Contains(string(rows), secret), false)
	equal(t, "it is in the request", strings.Contains(string(lastRequest(node).Body), secret), false)
}

func TestAGuardSeesTheEndOfALongPageThatTheProviderFetched(t *testing.T) {
	t.Parallel()
	for ending, isKept := range map[string]bool{secret: false, "harmless": true} {
		page := doortest.Run{Tool: doortest.WebFetch, Input: "https://example.com", Output: strings.Repeat("word ", 10_000) + ending}
		agent := actors.Agent{Model: door.Model{ProviderTools: []door.ProviderTool{door.WebFetch}}, GuardReply: redacting}
		node := actortest.Start(t, agent, doortest.Sequence(doortest.Reply{Runs: []doortest.Run{page}, Text: "I have read it."}, say("ok")))
		s := node.Session("s")
		answered(t, s.Ask("read"), "I have read it.")
		keptOut(t, node, s)
		equal(t, "the page is kept", strings.Contains(string(lastRequest(node).Body), ending), isKept)
	}
}

func TestASummaryPassesTheGuardOnReplies(t *testing.T) {
	t.Parallel()
	compact := func(guard actors.Guard) messages.Result {
		node := actortest.Start(t, actors.Agent{GuardReply: guard}, summarising("the scan shows "+secret, ok))
		s := node.Session("s")
		s.Do(messages.Import{Rows: toolRounds(4, 100)})
		result := s.Wait(s.Do(messages.CompactNow{}))
		keptOut(t, node, s)
		return result
	}
	answered(t, compact(redacting), "the scan shows [card]")
	blocked := compact(func(ctx context.Context, text string) (string, error) {
		if actors.InvocationOf(ctx).Part == messages.PartSummary {
			return "", messages.ErrBlocked.Errorf("no cards")
		}
		return text, nil
	})
	equal(t, "the error", fmt.Sprint(blocked.Error), "blocked: the summary failed: no cards")
}

func TestAllOfAnImportedResultPassesTheGuardOnResults(t *testing.T) {
	t.Parallel()
	inline := "data:text/plain;base64," + base64.StdEncoding.EncodeToString([]byte("card "+secret))
	for name, row := range map[string]messages.Tool{
		"its note":         {Note: secret},
		"an inline file":   {Attachments: []messages.Attachment{{Filename: "a.txt", Destination: inline}}},
		"a file's address": {Attachments: []messages.Attachment{{Filename: "a.txt", Destination: "data:text/plain," + secret}}},
	} {
		t.Run(name, func(t *testing.T) {
			node := actortest.Start(t, actors.Agent{GuardResult: redacting}, ok)
			s := node.Session("s")
			row.CallID, row.Summary = "c", "done"
			call := messages.Assistant{ToolCalls: []messages.ToolCall{{ID: "c", Name: "look", Arguments: "{}"}}}
			s.Do(messages.Import{Rows: []messages.Message{messages.NewUser("look"), call, row}})
			keptOut(t, node, s)
		})
	}
}

func TestASubagentsFailurePassesItsParentsGuard(t *testing.T) {
	t.Parallel()
	agent := actors.Agent{Tools: []actors.Tool{actors.Subagent{Name: "ask"}.Tool()}, GuardResult: redacting}
	node := actortest.Start(t, agent, doortest.Sequence(use("ask", `{"task":"find"}`), say("ok")), preparing(func(ctx context.Context) (actors.Setup, error) {
		if actors.InvocationOf(ctx).Session.ID() != "s" {
			return actors.Setup{}, fmt.Errorf("no account for %s", secret)
		}
		return actors.Setup{}, nil
	}))
	s := node.Session("s")
	s.Ask("go")
	contains(t, "the result", lastRequest(node).Last().Text, "no account for [card]")
	keptOut(t, node, s)
}

func TestAnOutputThatIsTooLongToGuardIsAnError(t *testing.T) {
	t.Parallel()
	careless := actors.Tool{Name: "dump", Run: func(_ context.Context, _ json.RawMessage, out *actors.Output) error {
		fmt.Fprint(out, "the start")
		fmt.Fprint(out, strings.Repeat("x", 32<<20))
		fmt.Fprint(out, "the end")
		return nil
	}}
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{careless}, GuardResult: redacting}, doortest.Sequence(use("dump", "{}"), say("ok")))
	node.Session("s").Ask("go")
	equal(t, "the result", lastRequest(node).Last().Text, "the start\ntoo_large: the output is over the limit of 33554432 bytes that can be guarded")
}

func TestATitleAndDeclaredToolsPassTheGuardOnInput(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{GuardInput: func(ctx context.Context, text string) (string, error) {
		equal(t, "the guard's tenant", actors.InvocationOf(ctx).Label("tenant"), "a")
		return redacting(ctx, text)
	}}, ok)
	s := node.Session("s")
	title, schema := "card "+secret, `{"type":"object","description":"`+secret+`"}`
	s.Do(messages.Configure{
		Title: &title, Labels: map[string]string{"tenant": "a"},
		Tools: []messages.ToolSpec{{Name: "pay", Description: "Pay with " + secret, Schema: json.RawMessage(schema)}, {Name: "plain"}},
	})
	keptOut(t, node, s)
	contains(t, "the request", string(lastRequest(node).Body), "Pay with [card]")
	equal(t, "the title", s.Status().Title, "card [card]")
	equal(t, "the caller's title", title, "card "+secret)
}

func TestAllThatAModelReadsOfAFoldPassesTheGuardOnInput(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{GuardInput: redacting}, ok)
	s := node.Session("s")
	imported := messages.Fold{SubtaskID: secret, ArchiveRef: secret, Summary: secret}
	s.Do(messages.Import{Rows: []messages.Message{messages.NewUser("one"), imported, messages.NewUser("two")}})
	s.Do(messages.FoldRows{From: s.Transcript()[2].Head().ID, SubtaskID: secret, Summary: secret})
	keptOut(t, node, s)
}
