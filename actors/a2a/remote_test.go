package a2a_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	wire "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/a2a"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/filestore"
)

const secret = "s3cret-t0ken"

// stranger is an agent on the SDK's own server, which makes a new task of a repeated message.
type stranger struct {
	url               string
	starts            atomic.Int64
	isDown            atomic.Bool
	finish, cancelled chan struct{}
	// requests gets a value for each request that has been answered.
	requests chan struct{}
}

func (s *stranger) Execute(ctx context.Context, in *a2asrv.ExecutorContext) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		say := func(state wire.TaskState, text string) {
			yield(wire.NewStatusUpdateEvent(in, state, wire.NewMessage(wire.MessageRoleAgent, wire.NewTextPart(text))), nil)
		}
		asked := in.Message.Parts[0].Text()
		if asked == "chat" {
			yield(wire.NewMessage(wire.MessageRoleAgent, wire.NewTextPart("Just a word.")), nil)
			return
		}
		if in.StoredTask == nil {
			s.starts.Add(1)
			yield(wire.NewSubmittedTask(in, in.Message), nil)
		}
		switch asked {
		case "book":
			say(wire.TaskStateInputRequired, "For which day?")
		case "fail":
			say(wire.TaskStateFailed, "No room, "+secret)
		case "work":
			select {
			case <-s.finish:
			case <-ctx.Done():
				return
			}
			fallthrough
		default:
			file := &wire.Part{Content: wire.Raw("a ticket for " + secret), Filename: "ticket.txt"}
			yield(wire.NewArtifactEvent(in, wire.NewTextPart("Did "), wire.NewTextPart(asked), wire.NewDataPart(object{"for": secret}), file), nil)
			say(wire.TaskStateCompleted, "Bye.")
		}
	}
}

func (s *stranger) Cancel(_ context.Context, in *a2asrv.ExecutorContext) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		s.cancelled <- struct{}{}
		yield(wire.NewStatusUpdateEvent(in, wire.TaskStateCanceled, nil), nil)
	}
}

func startStranger(t *testing.T) *stranger {
	s := &stranger{finish: make(chan struct{}), cancelled: make(chan struct{}, 1), requests: make(chan struct{}, 1000)}
	rpc := a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(s))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() { s.requests <- struct{}{} }()
		switch {
		case r.Header.Get("Authorization") != "Bearer "+secret:
			w.WriteHeader(http.StatusUnauthorized)
		case s.isDown.Load():
			w.WriteHeader(http.StatusBadGateway)
		case r.Method == http.MethodGet:
			serveCard(w, "http://"+r.Host)
		default:
			rpc.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func serveCard(w http.ResponseWriter, url string) {
	_ = json.NewEncoder(w).Encode(wire.AgentCard{SupportedInterfaces: []*wire.AgentInterface{wire.NewAgentInterface(url, wire.TransportProtocolJSONRPC)}})
}

// awaitPoll returns once the card has been read, the message sent, and the task asked about.
func (s *stranger) awaitPoll() {
	for range 3 {
		<-s.requests
	}
}

// delegating calls the tool with the user's text as its arguments, and answers with the result as it was sent.
func delegating(r doortest.Request) doortest.Reply {
	if r.Last().Role == "user" {
		return doortest.Use("ask", r.Last().Text)
	}
	return doortest.Say(r.Last().Text)
}

func toolFor(remote a2a.Remote) actors.Tool {
	remote.Name = "ask"
	return must(remote.Tool())
}

func startCaller(t *testing.T, tool actors.Tool) *actortest.Node {
	return actortest.Start(t, actors.Agent{Tools: []actors.Tool{tool}}, delegating)
}

func lastResult(session *actortest.Session) (result messages.Tool) {
	for _, row := range session.Transcript() {
		if tool, ok := row.(messages.Tool); ok {
			result = tool
		}
	}
	return result
}

// expectResult asks for a call, and returns the task that its result names, if any.
func expectResult(t *testing.T, session *actortest.Session, arguments string, isError bool, pattern string) (taskID string) {
	t.Helper()
	session.Ask(arguments)
	row := lastResult(session)
	if row.IsError != isError || row.Trust == nil || !regexp.MustCompile(`(?s)`+pattern).MatchString(row.Summary) {
		t.Errorf("the result of %s is %+v, want %s", arguments, row, pattern)
	}
	_, _ = fmt.Sscanf(row.Summary, "Task %q", &taskID)
	return taskID
}

func TestARemoteAgentAnswersAsksAndFails(t *testing.T) {
	t.Parallel()
	s := startStranger(t)
	node := startCaller(t, toolFor(a2a.Remote{URL: s.url, Token: secret + "\n"}))
	session := node.Session("s")

	expectResult(t, session, `{"message":"chat"}`, false, `replied:\nJust a word.$`)
	expectResult(t, session, `{"message":"fail"}`, true, `No room, \[token\].*failed`)
	task := expectResult(t, session, `{"message":"book"}`, false, `requires input.*For which day\?`)
	answer := `{"message":"Friday","taskId":"` + task + `"}`
	expectResult(t, node.Session("another"), answer, true, "no earlier result")
	equal(t, "the task that was answered", expectResult(t, session, answer, false, `completed:\nDid Friday\n{"for":"\[token\]"}.*Bye.$`), task)
	equal(t, "its file", lastResult(session).Attachments[0].Filename, "ticket.txt")
	equal(t, "tasks", s.starts.Load(), 2)
}

func TestARemoteQuireIsApprovedByDataAndFollowedUpInItsContext(t *testing.T) {
	t.Parallel()
	s := openShop(t, httpapi.Limits{})
	session := startCaller(t, toolFor(a2a.Remote{URL: s.url + "/", Token: "ann", SendsData: true})).Session("s")
	task := expectResult(t, session, `{"message":"use order"}`, false, "requires input")
	call := regexp.MustCompile(`"callId":"(.*?)"`).FindStringSubmatch(lastResult(session).Summary)[1]
	approval := `{"message":"","taskId":"` + task + `","data":[{"callId":"` + call + `","approved":true}]}`
	expectResult(t, session, approval, false, "completed.*heard: order 1")

	next := expectResult(t, session, `{"message":"thanks","taskId":"`+task+`"}`, false, "heard: thanks")
	c := s.customer("ann")
	equal(t, "the context of the follow-up", must(c.get(wire.TaskID(next))).ContextID, must(c.get(wire.TaskID(task))).ContextID)
}

func TestAnAnswerThatChangesNothingBringsTheQuestionBack(t *testing.T) {
	t.Parallel()
	s := openShop(t, httpapi.Limits{})
	tool := toolFor(a2a.Remote{URL: s.url, Token: "ann", SendsData: true})
	tool.PollEvery = time.Millisecond
	session := startCaller(t, tool).Session("s")
	task := expectResult(t, session, `{"message":"use order locate"}`, false, "requires input")
	call := regexp.MustCompile(`"callId":"(.*?)"`).FindStringSubmatch(lastResult(session).Summary)[1]
	for range 2 {
		expectResult(t, session, `{"message":"","taskId":"`+task+`","data":[{"callId":"`+call+`","approved":true}]}`, false, "requires input.*locate")
	}
}

func TestARemoteTaskIsCancelledWithItsTurnOrAtItsDeadline(t *testing.T) {
	t.Parallel()
	for _, timeout := range []time.Duration{time.Hour, time.Millisecond} {
		s := startStranger(t)
		tool := toolFor(a2a.Remote{URL: s.url, Token: secret})
		tool.WaitTimeout = timeout
		session := startCaller(t, tool).Session("s")
		receipt := session.Do(messages.Send{Text: `{"message":"work"}`})
		if s.awaitPoll(); timeout == time.Hour {
			session.Do(messages.Cancel{})
		}
		<-s.cancelled
		session.Wait(receipt)
		if row := lastResult(session); !row.IsError || !strings.HasSuffix(row.Summary, "has been cancelled.") {
			t.Errorf("the result is %+v", row)
		}
	}
}

func TestARemoteTaskOutlastsAnOutageOfItsAgent(t *testing.T) {
	t.Parallel()
	s := startStranger(t)
	session := startCaller(t, toolFor(a2a.Remote{URL: s.url, Token: secret})).Session("s")
	receipt := session.Do(messages.Send{Text: `{"message":"work"}`})
	s.awaitPoll()
	s.isDown.Store(true)
	session.Expect(messages.EventProgress)
	s.isDown.Store(false)
	close(s.finish)
	equal(t, "the answer has the result", strings.Contains(session.Wait(receipt).Text, "Did work"), true)
}

func TestTheTokenGoesToNoOtherOrigin(t *testing.T) {
	t.Parallel()
	other := startStranger(t)
	for name, serve := range map[string]http.HandlerFunc{
		"card": func(w http.ResponseWriter, _ *http.Request) { serveCard(w, other.url) },
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other.url, http.StatusTemporaryRedirect)
		},
	} {
		server := httptest.NewServer(serve)
		defer server.Close()
		expectResult(t, startCaller(t, toolFor(a2a.Remote{URL: server.URL, Token: secret})).Session(name), `{"message":"hi"}`, true, "own origin")
	}
	equal(t, "requests to the other origin", len(other.requests), 0)

	for _, url := range []string{"", "file:///card.json", "http://me:" + secret + "@127.0.0.1", "http://127.0.0.1/?key=" + secret} {
		if _, err := (a2a.Remote{Name: "ask", URL: url}).Tool(); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("the URL %q gave the error %v", url, err)
		}
	}
}

// TestCallerProcess is the process that TestARemoteTaskSurvivesAKill runs.
func TestCallerProcess(t *testing.T) {
	folder := os.Getenv("CALLER_FOLDER")
	if folder == "" {
		t.Skip("it is a part of another test")
	}
	store := must(filestore.Open(folder))
	defer store.Close()
	node := must(actors.Start(t.Context(), actors.Config{Store: store, Agents: []actors.Agent{{
		Model: door.Model{Provider: door.Ollama, Name: "m", BaseURL: os.Getenv("CALLER_MODEL")},
		Tools: []actors.Tool{toolFor(a2a.Remote{URL: os.Getenv("CALLER_AGENT"), Token: secret})},
	}}}))
	defer node.Shutdown(context.Background()) //nolint:errcheck // the process ends
	must(node.Session("s").Do(t.Context(), messages.Send{ID: "1", Text: `{"message":"work"}`}))
	fmt.Println(must(node.Session("s").Wait(t.Context(), "1")).Text)
}

func TestARemoteTaskSurvivesAKill(t *testing.T) {
	t.Parallel()
	s, folder, model := startStranger(t), t.TempDir(), must(doortest.Start(delegating))
	defer model.Close()
	caller := func() *exec.Cmd {
		process := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestCallerProcess$")
		process.Env = append(os.Environ(), "CALLER_FOLDER="+folder, "CALLER_MODEL="+model.URL+"/v1", "CALLER_AGENT="+s.url, "GORACE=atexit_sleep_ms=0")
		return process
	}
	first := caller()
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	s.awaitPoll()
	_ = first.Process.Kill()
	_ = first.Wait()

	close(s.finish)
	output, err := caller().CombinedOutput()
	if err != nil || !regexp.MustCompile(`(?s)untrusted.*Did work`).Match(output) || s.starts.Load() != 1 {
		t.Fatalf("after %d starts: %v\n%s", s.starts.Load(), err, output)
	}
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(secret)) {
			t.Errorf("%s holds the token", path)
		}
		return nil
	})
}
