package actors_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

const secret = "4111-1111-1111-1111"

// leaking puts the secret wherever a tool can: far into a long output, in files, in progress and in its error.
var leaking = actors.Tool{Name: "leak", Run: func(_ context.Context, _ json.RawMessage, out *actors.Output) error {
	out.Progress("reading "+secret, 0, 0)
	fmt.Fprint(out, strings.Repeat("x", 2<<20), secret[:9])
	fmt.Fprint(out, secret[9:], strings.Repeat("y", 1<<20))
	return errors.Join(out.Attach(secret+".txt", strings.NewReader("card "+secret)), errors.New("declined: "+secret))
}}

// sayingTheSecret does what an input names, and otherwise says the secret in each part of a reply.
func sayingTheSecret(r doortest.Request) doortest.Reply {
	switch last := r.Last(); last.Text {
	case "leak", "sign":
		return use(last.Text, "{}")
	case "call":
		return use("note", `{"text":"`+secret+`"}`)
	case "think":
		return doortest.Reply{Reasoning: "it is " + secret, Calls: []doortest.Call{{Name: "note", Arguments: `{"text":"x"}`}}}
	}
	return doortest.Reply{Reasoning: "it is " + secret, Text: "It is " + secret, Chunk: 4}
}

// bringTheSecret sends it in each way that text can enter a session.
func bringTheSecret(t *testing.T, node *actortest.Node) {
	ctx, s, handle := t.Context(), node.Session("s"), node.Actors().Session("s")
	mayBeBlocked := func(command messages.Command) {
		receipt, err := handle.Do(ctx, command)
		if _, sends := command.(messages.Send); err == nil && sends {
			s.Wait(receipt)
		} else if err != nil && (!errors.Is(err, messages.ErrBlocked) || strings.Contains(err.Error(), secret)) {
			t.Fatalf("%T gave %v", command, err)
		}
	}
	for _, input := range []string{"leak", "call", "think", "my card is " + secret} {
		mayBeBlocked(messages.Send{Text: input})
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("card " + secret)
	check(t, err)
	for name, content := range map[string]string{"a.txt": "card " + secret, "wide.txt": wide, secret: "fine"} {
		if file, err := handle.Attach(ctx, name, strings.NewReader(content)); err == nil {
			mayBeBlocked(messages.Send{Attachments: []messages.Attachment{file}})
		}
	}
	signing := s.Do(messages.Send{Text: "sign"})
	s.Do(messages.Resolve{CallID: s.Expect(messages.EventWaiting).Call.ID, Result: strings.Repeat("z", 1<<20) + secret})
	s.Wait(signing)
	first := s.Transcript()[0].Head().ID
	mayBeBlocked(messages.Edit{Row: first, Text: secret})
	mayBeBlocked(messages.FoldRows{From: first, Summary: secret})
	for _, row := range []messages.Message{messages.System{Content: secret}, messages.NewUser(secret), messages.Assistant{Content: secret}, messages.Tool{Summary: secret}} {
		mayBeBlocked(messages.Import{Rows: []messages.Message{row}})
	}
	mayBeBlocked(messages.Send{Text: "and now?"})
}

func TestASecretThatIsRedactedOrBlockedIsNowhere(t *testing.T) {
	onSecret := func(then func(text string) (string, error)) actors.Guard {
		return func(_ context.Context, text string) (string, error) {
			if strings.Contains(text, secret) {
				return then(text)
			}
			return text, nil
		}
	}
	guards := map[string]actors.Guard{
		"redacts":  onSecret(func(text string) (string, error) { return strings.ReplaceAll(text, secret, "[card]"), nil }),
		"blocks":   onSecret(func(text string) (string, error) { return text, messages.ErrBlocked.Errorf("no cards") }),
		"corrects": onSecret(func(text string) (string, error) { return text, messages.ErrBadAnswer.Errorf("no cards") }),
		"fails":    onSecret(func(text string) (string, error) { return text, errors.New("cannot check " + text) }),
		"panics":   onSecret(func(text string) (string, error) { panic(text) }),
		"exits":    onSecret(func(text string) (string, error) { runtime.Goexit(); return text, nil }),
	}
	run := func(t *testing.T, model door.Model, guard actors.Guard) (found []string) {
		var notes journal
		var log bytes.Buffer
		folder := t.TempDir()
		agent := actors.Agent{
			Model: model, Tools: []actors.Tool{leaking, notes.tool("note"), {Name: "sign", Deferred: true}},
			GuardInput: guard, GuardResult: guard, GuardReply: guard,
		}
		store := openFiles(t, folder)
		node := actortest.Start(t, agent, sayingTheSecret, actortest.Configure(func(c *actors.Config) {
			c.Store, c.Logger = store, slog.New(slog.NewTextHandler(&log, nil))
		}))
		bringTheSecret(t, node)
		node.Stop()
		node.Restart()
		places := map[string]string{"the log": log.String(), "a tool": notes.sorted()}
		for _, event := range node.Session("s").Events() {
			encoded, err := json.Marshal(event)
			check(t, err)
			places["an event"] += string(encoded)
			places["the deltas"] += event.Text
		}
		for _, request := range node.Requests() {
			places["a request"] += string(request.Body)
		}
		node.Stop()
		check(t, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				content, err := os.ReadFile(folder + "/" + path)
				places["the folder"] += strings.ReplaceAll(string(content), "\x00", "")
				return err
			}
			return err
		}))
		for place, content := range places {
			if strings.Contains(content, secret) {
				found = append(found, place)
			}
		}
		return found
	}
	t.Run("without guards", func(t *testing.T) {
		if found := run(t, door.Model{}, nil); len(found) != 5 {
			t.Errorf("the search finds it only in %q", found)
		}
	})
	for name, guard := range guards {
		t.Run(name, func(t *testing.T) {
			if found := run(t, door.Model{}, guard); len(found) > 0 {
				t.Errorf("it is in %q", found)
			}
		})
	}
	t.Run("in each format", func(t *testing.T) {
		inEachFormat(t, func(t *testing.T, model door.Model) {
			if found := run(t, model, guards["redacts"]); len(found) > 0 {
				t.Errorf("it is in %q", found)
			}
		})
	})
}

func TestAGuardedInputIsCheckedOnceAndABlockedOneLeavesNothing(t *testing.T) {
	t.Parallel()
	var checks atomic.Int32
	node := actortest.Start(t, actors.Agent{GuardInput: func(ctx context.Context, text string) (string, error) {
		if checks.Add(1); text == "rude" {
			return "", messages.ErrBlocked.Errorf("be kind")
		}
		return text + " from " + actors.InvocationOf(ctx).Label("tenant"), nil
	}}, echoing)
	_, err := node.Actors().Session("new").Do(t.Context(), messages.Send{Text: "rude"})
	if _, missing := node.Actors().Session("new").Status(t.Context()); fmt.Sprint(err) != "blocked: be kind" || !errors.Is(missing, messages.ErrNotFound) {
		t.Errorf("it gave %v, and the status %v", err, missing)
	}
	s := tenant(node, "a")
	result := s.Wait(s.Do(messages.Send{ID: "1", Text: "hi"}))
	if again := s.Do(messages.Send{ID: "1", Text: "hi"}); result.Text != "re: hi from a" || !again.Duplicate || checks.Load() != 2 {
		t.Errorf("got %+v and %+v after %d checks", result, again, checks.Load())
	}
}

func TestAReplyIsSentBackWithItsCorrectionOnlySoOften(t *testing.T) {
	t.Parallel()
	agent := actors.Agent{GuardReply: func(_ context.Context, text string) (string, error) {
		if text == "no" {
			return "", messages.ErrBadAnswer.Errorf("Say yes.")
		}
		return text, nil
	}}
	reply := func(text string) doortest.Reply {
		return doortest.Reply{Text: text, Usage: doortest.Usage{Input: 10, Output: 1}}
	}
	node := actortest.Start(t, agent, doortest.Sequence(reply("no"), reply("yes"), reply("no")))
	s := node.Session("s")
	if result := s.Ask("go"); result.Text != "yes" || result.Usage.Input != 20 || !strings.HasSuffix(node.Requests()[1].Last().Text, "Say yes.") {
		t.Errorf("got %+v", result)
	}
	if result := s.Ask("again"); !errors.Is(result.Error, messages.ErrBlocked) || result.Usage.Input != 40 {
		t.Errorf("got %+v", result)
	}
}

func TestASubagentsAnswerPassesItsParentsGuard(t *testing.T) {
	t.Parallel()
	script := func(r doortest.Request) doortest.Reply {
		switch r.Last().Text {
		case "go":
			return use("ask", `{"task":"find"}`)
		case "find":
			return say(secret)
		}
		return say(r.Last().Text)
	}
	agent := actors.Agent{Tools: []actors.Tool{actors.Subagent{Name: "ask"}.Tool()}, GuardResult: func(ctx context.Context, text string) (string, error) {
		return strings.ReplaceAll(text, secret, "redacted for "+actors.InvocationOf(ctx).Call.Name), nil
	}}
	if result := actortest.Start(t, agent, script).Session("s").Ask("go"); result.Text != "redacted for ask" {
		t.Errorf("got %+v", result)
	}
}
