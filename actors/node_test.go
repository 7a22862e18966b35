package actors_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

// startPlain starts a node without the test kit, whose subscribers and store wrapper would get in the way.
func startPlain(t testing.TB, config actors.Config, script doortest.Script) (*actors.Node, error) {
	server, err := doortest.Start(script, doortest.ForgetRequests())
	check(t, err)
	t.Cleanup(server.Close)
	if config.Store == nil {
		config.Store = memstore.New()
	}
	if config.Agents == nil {
		config.Agents = []actors.Agent{{}}
	}
	for i := range config.Agents {
		model := &config.Agents[i].Model
		model.Provider, model.Name, model.BaseURL = door.Anthropic, "scripted", server.URL
	}
	node, err := actors.Start(t.Context(), config)
	if err == nil {
		t.Cleanup(func() { check(t, node.Shutdown(context.Background())) })
	}
	return node, err
}

func TestAMistakeInTheConfigurationIsNamed(t *testing.T) {
	t.Parallel()
	var j journal
	for want, agents := range map[string][]actors.Agent{
		"two agents":       {{}, {}},
		"two tools":        {{Tools: []actors.Tool{j.tool("a"), j.tool("a")}}},
		"a name has up to": {{Tools: []actors.Tool{j.tool("a b")}}},
		"no Run":           {{Tools: []actors.Tool{{Name: "a"}}}},
		"not a struct":     {{Tools: []actors.Tool{actors.NewTool("a", "", func(context.Context, int) (int, error) { return 0, nil })}}},
		"no agent":         {{Tools: []actors.Tool{actors.Subagent{Name: "a", Agent: "absent"}.Tool()}}},
		"needs the Prices": {{SessionBudget: actors.Budget{Cost: 1}}},
		"negative":         {{TurnBudget: actors.Budget{Steps: -1}}},
	} {
		_, err := startPlain(t, actors.Config{Agents: agents}, ok)
		contains(t, "the error", fmt.Sprint(err), want)
	}
}

func TestACrashAtAnyEventLosesNothingAndAnswersUnasked(t *testing.T) {
	t.Parallel()
	for point := range 7 {
		var ran journal
		node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{ran.tool("note")}}, func(r doortest.Request) doortest.Reply {
			if r.Last().Role == "tool" {
				return say("done")
			}
			return use("note", `{"text":"x"}`)
		})
		seen := 0
		node.CrashAfter(func(messages.Event) bool { seen++; return seen > point })
		s := node.Session("s")
		_, _ = node.Actors().Session("s").Do(t.Context(), messages.Send{ID: "only", Text: "go"}) // the crash may come first
		node.Restart()
		answered(t, *s.Expect(messages.EventTurnEnded).Result, "done")
		equal(t, "a repeat is known", s.Do(messages.Send{ID: "only", Text: "go"}).Duplicate, true)
		equal(t, "rows", len(s.Transcript()), 4)
		equal(t, "the tool ran twice", ran.sorted() == "x x", false)
	}
}

func TestADamagedLogIsAnErrorAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	node := actortest.Start(t, actors.Agent{}, echoing, withStore(openFiles(t, dir)))
	node.Session("s").Ask("precious")
	node.Session("s").Ask("more")
	node.Stop()
	logs, _ := filepath.Glob(filepath.Join(dir, "*", "s.log"))
	stored, err := os.ReadFile(logs[0])
	check(t, err)
	damaged := strings.Replace(string(stored), "precious", "previous", 1)
	check(t, os.WriteFile(logs[0], []byte(damaged), 0o600))
	node.Restart()
	refused(t, node, "s", messages.Send{Text: "hi"}, messages.ErrDamaged)
	answered(t, node.Session("other").Ask("hi"), "re: hi")
	stored, err = os.ReadFile(logs[0])
	check(t, err)
	equal(t, "the file changed", string(stored) != damaged, false)
}

func TestAShutdownStoresRunningWorkAndStartsNoMore(t *testing.T) {
	t.Parallel()
	busy := newGate()
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{busy.tool("wait")}}, doortest.Sequence(use("wait", "{}"), say("ok")))
	s := node.Session("s")
	receipt := s.Do(messages.Send{Text: "go"})
	<-busy.reached
	go func() {
		defer busy.open()
		for err := error(nil); !errors.Is(err, messages.ErrClosed); {
			_, err = node.Actors().Session("s").Do(context.Background(), messages.Configure{ID: "probe"})
		}
	}()
	node.Stop()
	equal(t, "requests", len(node.Requests()), 1)
	node.Restart()
	answered(t, s.Wait(receipt), "ok")
	equal(t, "the transcript", texts(s.Transcript()), "go |  | passed | ok")
}

func TestCancellingAnAskEndsOnlyTheWait(t *testing.T) {
	t.Parallel()
	busy := newGate()
	node := actortest.Start(t, actors.Agent{Tools: []actors.Tool{busy.tool("wait")}}, doortest.Sequence(use("wait", "{}"), say("ok")))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-busy.reached; cancel() }()
	_, err := node.Actors().Session("s").Ask(ctx, "go")
	equal(t, "the error", err, context.Canceled)
	busy.open()
	answered(t, *node.Session("s").Expect(messages.EventTurnEnded).Result, "ok")
}

func TestUnloadingLosesNoCommand(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, echoing, withLimits(actors.Limits{MemoryBytes: 1}))
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			for i := range 10 {
				word := fmt.Sprint(client, "-", i)
				result, err := node.Actors().Session(fmt.Sprint(client%4)).Ask(t.Context(), word)
				equal(t, "the answer", fmt.Sprint(result.Text, err), "re: "+word+"<nil>")
			}
		})
	}
	clients.Wait()
	for i := range 4 {
		node.Session(fmt.Sprint(i)).ExpectUnloaded()
		equal(t, "rows", len(node.Session(fmt.Sprint(i)).Transcript()), 40)
	}
}

func TestAHostDrivesTheNodeByMessages(t *testing.T) {
	t.Parallel()
	system := actor.NewActorSystem(actor.WithDeadLetterThrottleInterval(time.Microsecond))
	defer system.Shutdown()
	node := actortest.Start(t, actors.Agent{}, echoing, actortest.Configure(func(c *actors.Config) { c.ActorSystem = system }))
	answers := make(chan string, 3)
	host := system.Root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
		switch m := c.Message().(type) {
		case *actor.Started:
			c.Request(node.Actors().PID(), &actors.Subscribe{Session: "s"})
			for _, word := range []string{"", "a", "b"} {
				c.Request(node.Actors().PID(), actors.Request{Session: "s", Command: messages.Send{Text: word}})
			}
		case actors.Response:
			if m.Err != nil {
				answers <- m.Err.Error()
			}
		case actors.Update:
			if m.Event.Result != nil {
				answers <- m.Event.Result.Text
			}
		}
	}))
	equal(t, "the answers", <-answers+", "+<-answers+", "+<-answers, "invalid: the message is empty, re: a, re: b")
	node.Stop()
	check(t, system.Root.StopFuture(host).Wait())
}

func TestAnEmbedderLinksNoDatabaseRPCCloudOrCommandLineCode(t *testing.T) {
	t.Parallel()
	linked, err := exec.Command("go", "list", "-deps", ".", "../persistence/filestore").Output()
	check(t, err)
	for _, heavy := range []string{
		"jackc/pgx", "google.golang.org/grpc", "modelcontextprotocol", "a2aproject", "alecthomas/kong",
		"github.com/aws/", "github.com/Azure", "cloud.google.com", "golang.org/x/oauth2",
	} {
		equal(t, heavy+" is linked", strings.Contains(string(linked), heavy), false)
	}
}

func TestIdleSessionsAreUnloadedAndComeBack(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, echoing, actortest.FrozenClock())
	s := node.Session("s")
	s.Ask("one")
	node.Advance(5 * time.Minute)
	s.ExpectUnloaded()
	s.Ask("two")
	equal(t, "the request", sent(lastRequest(node)), "one | re: one | two")
}
