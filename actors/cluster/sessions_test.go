//go:build unix

package cluster_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// shown returns the text that a client would show after some events.
func shown(events []messages.Event) (text string) {
	for _, event := range events {
		switch event.Kind {
		case messages.EventDiscard:
			text = ""
		case messages.EventText:
			text += event.Text
		}
	}
	return text
}

// heldAt is a reply of one letter to a delta, which waits at the gate after so many.
func heldAt(r doortest.Request, text string, deltas int, g *gate) doortest.Reply {
	return doortest.Reply{Text: text, Chunk: 1, Pace: func(sent int) {
		if sent == deltas {
			g.pass(r)
		}
	}}
}

// watch follows a session until an event of some kind, logging each event under the session's id.
func (n *node) watch(session string, cursor messages.Cursor, until messages.EventKind) func() Answer {
	return n.begin(Call{Method: "follow", Session: session, Cursor: cursor, Until: until, Text: session})
}

// awaitSeen waits until a watcher has had an event of some kind, whose text ends in tail.
func (n *node) awaitSeen(session string, kind messages.EventKind, tail string) {
	n.t.Helper()
	eventually(n.t, fmt.Sprintf("node %s has seen %s %q", n.spec.Name, kind, tail), func() bool {
		return slices.ContainsFunc(strings.Split(n.log.String(), "\n"), func(line string) bool {
			return strings.Contains(line, fmt.Sprint(session, ":", kind, ":")) && strings.HasSuffix(strings.TrimSuffix(line, `"`), tail)
		})
	})
}

func TestSessionsWorkFromAnyNode(t *testing.T) {
	t.Parallel()
	var script sync.Map // of a session's first input to its doortest.Script
	f := newFleet(t, steadyLease, func(r doortest.Request) doortest.Reply {
		if special, ok := script.Load(r.Messages[0].Text); ok {
			return special.(doortest.Script)(r)
		}
		return obey(r)
	})
	authority := newAuthority(t)
	f.spec.Cluster = authority.issue("127.0.0.1", "127.0.0.1:0")
	a, b, c := f.start("a"), f.start("b"), f.start("c")
	nodes := []*node{a, b, c}
	for _, n := range nodes {
		n.awaitMembers(3)
	}
	// Each part has a session on node a.
	part := func(name string, test func(t *testing.T, session string)) {
		session := f.sessionOn(a)
		t.Run(name, func(sub *testing.T) {
			for _, n := range nodes {
				n.t = sub
				defer func() { n.t = t }()
			}
			test(sub, session)
		})
	}

	part("one history", func(t *testing.T, session string) {
		for _, n := range nodes {
			want(t, "answer", n.ask(session, n.spec.Name).Text, "re: "+n.spec.Name)
		}
		for _, n := range nodes {
			want(t, "transcript", n.outline(session), "a | re: a | b | re: b | c | re: c")
		}
		want(t, "holder", f.holder(session), a.address)
	})

	part("a command id counts once", func(t *testing.T, session string) {
		var fresh int
		var answers []func() Answer
		for _, n := range slices.Repeat(nodes, 3) {
			answers = append(answers, n.begin(Call{Method: "do", Session: session + "-new", Command: messages.Send{ID: "once", Text: "hello"}}))
		}
		for _, answer := range answers {
			if !succeeded(t, answer()).Receipt.Duplicate {
				fresh++
			}
		}
		c.wait(session+"-new", "once")
		want(t, "fresh receipts", fresh, 1)
		want(t, "transcript", b.outline(session+"-new"), "hello | re: hello")
	})

	part("errors keep their kinds", func(t *testing.T, session string) {
		for kind, command := range map[messages.ErrorKind]messages.Command{
			messages.ErrInvalid:  messages.Send{Text: " "},
			messages.ErrNotFound: messages.Edit{Row: "none", Text: "x"},
			messages.ErrTooLarge: messages.Send{Text: strings.Repeat("x", messages.MaxTextSize+1)},
		} {
			if err := b.try(Call{Method: "do", Session: session, Command: command}).Err; err == nil || err.Kind != kind {
				t.Errorf("%T: got %v, want %s", command, err, kind)
			}
		}
	})

	part("large payloads", func(t *testing.T, session string) {
		large := strings.Repeat("é", 300<<10)
		script.Store("large", doortest.Script(func(r doortest.Request) doortest.Reply {
			return doortest.Reply{Text: r.Last().Text, Chunk: 100 << 10}
		}))
		b.do(session, messages.Import{Rows: []messages.Message{messages.NewUser("large"), messages.Assistant{Content: large}}})
		receipt := b.do(session, messages.Send{Text: large + "!"})
		events := c.begin(Call{Method: "follow", Session: session, Cursor: receipt.Cursor, Until: messages.EventTurnEnded})
		want(t, "answer", b.wait(session, receipt.ID).Text, large+"!")
		want(t, "stream", shown(succeeded(t, events()).Events), large+"!")
		want(t, "imported row", messages.Text(c.rows(session)[1]), large)
	})

	part("a burst larger than a frame", func(t *testing.T, session string) {
		b.do(session, messages.Import{Rows: []messages.Message{messages.NewUser("x")}})
		var answers []func() Answer
		for range 100 {
			answers = append(answers, b.begin(Call{Method: "do", Session: session, Command: messages.Edit{Row: "none", Text: strings.Repeat("x", 200<<10)}}))
		}
		for _, answer := range answers {
			want(t, "refusal", answer().Err.Kind, messages.ErrNotFound)
		}
		want(t, "a connection broke", strings.Contains(b.log.String(), "out of reach"), false)
	})

	part("approvals", func(t *testing.T, session string) {
		receipt := b.do(session, messages.Send{Text: `refund {"key":"r1"}`})
		result := b.begin(Call{Method: "wait", Session: session, Text: receipt.ID})
		events := succeeded(t, c.watch(session, receipt.Cursor, messages.EventApproval)()).Events
		want(t, "refunds before approval", len(f.ledger()), 0)
		c.do(session, messages.Decide{CallID: events[len(events)-1].Call.ID, Allow: true})
		want(t, "answer", succeeded(t, result()).Result.Text, "re: charged")
		want(t, "ledger", fmt.Sprint(f.ledger()), "[r1 a]")
	})

	part("attachments and forks", func(t *testing.T, session string) {
		var picture bytes.Buffer
		check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		script.Store("look", doortest.Script(func(r doortest.Request) doortest.Reply {
			media := r.Messages[0].Media
			return doortest.Say(fmt.Sprint(len(media) == 1 && bytes.Equal(media[0].Data, picture.Bytes())))
		}))
		file := c.must(Call{Method: "attach", Session: session, Text: "x.png", Content: picture.Bytes()}).Attachment
		want(t, "the model saw the image", b.wait(session, b.do(session, messages.Send{Text: "look", Attachments: []messages.Attachment{file}}).ID).Text, "true")
		var fork string
		for i := 0; fork == "" || f.holder(fork) == a.address; i++ {
			fork = fmt.Sprint(session, "-fork-", i)
			c.do(fork, messages.Fork{From: session})
		}
		b.do(session, messages.Delete{})
		a.ask(fork, "again")
		want(t, "the fork", b.outline(fork), "look | true | again | true")
	})

	part("subagents", func(t *testing.T, session string) {
		const children = 16
		script.Store("fan out", doortest.Script(func(r doortest.Request) (reply doortest.Reply) {
			reply.Usage = doortest.Usage{Input: 10, Output: 1}
			switch reply.Text = r.Header.Get(nodeHeader); {
			case r.Last().Text == "fan out":
				reply.Calls = slices.Repeat([]doortest.Call{{Name: "delegate", Arguments: `{"task":"where are you?"}`}}, children)
			case r.Last().Role == "tool":
				reply.Text = "gathered"
			}
			return reply
		}))
		result := b.ask(session, "fan out")
		want(t, "answer", result.Text, "gathered")
		want(t, "usage of the tree", result.Usage.Output, children+2)
		places := map[string]int{}
		for _, row := range c.rows(session) {
			if tool, ok := row.(messages.Tool); ok {
				places[tool.Summary]++
			}
		}
		if places["a"]+places["b"]+places["c"] != children || places["a"] == children {
			t.Fatalf("the subagents ran on %v", places)
		}
	})

	part("a cancel reaches subagents", func(t *testing.T, session string) {
		const children = 8
		var started, ended sync.WaitGroup
		started.Add(children)
		ended.Add(children)
		script.Store("hang", doortest.Script(func(r doortest.Request) doortest.Reply {
			if r.Last().Text == "hang" {
				return doortest.Reply{Calls: slices.Repeat([]doortest.Call{{Name: "delegate", Arguments: `{"task":"wait"}`}}, children)}
			}
			started.Done()
			<-r.Context().Done()
			ended.Done()
			return doortest.Reply{}
		}))
		receipt := b.do(session, messages.Send{Text: "hang"})
		started.Wait()
		c.do(session, messages.Cancel{})
		want(t, "stop", b.try(Call{Method: "wait", Session: session, Text: receipt.ID}).Result.Stop, messages.StopCancelled)
		ended.Wait()
	})

	part("streams resume in mid-answer on any node", func(t *testing.T, session string) {
		g := newGate()
		script.Store("recite", doortest.Script(func(r doortest.Request) doortest.Reply { return heldAt(r, "abcdefgh", 4, g) }))
		whole := c.watch(session, "", messages.EventTurnEnded)
		b.do(session, messages.Send{Text: "recite"})
		c.awaitSeen(session, messages.EventText, "d")
		first := succeeded(t, b.watch(session, "", messages.EventText)()).Events
		cursor := first[len(first)-1].Cursor
		var rests []func() Answer
		for _, n := range nodes {
			rests = append(rests, n.watch(session, cursor, messages.EventTurnEnded))
		}
		g.open()
		want(t, "the first part", shown(first), "abcd")
		want(t, "the whole", shown(succeeded(t, whole()).Events), "abcdefgh")
		for _, rest := range rests {
			want(t, "the rest", shown(succeeded(t, rest()).Events), "efgh")
		}
	})

	part("notices cross", func(t *testing.T, session string) {
		g := newGate()
		script.Store("falter", doortest.Script(func(r doortest.Request) doortest.Reply {
			script.Delete("falter")
			reply := heldAt(r, "wrong", 2, g)
			reply.Fault = doortest.StreamError(doortest.Overloaded, 3)
			return reply
		}))
		events := c.watch(session, "", messages.EventTurnEnded)
		b.do(session, messages.Send{Text: "falter"})
		c.awaitSeen(session, messages.EventText, "r")
		g.open()
		want(t, "text", shown(succeeded(t, events()).Events), "re: falter")
		c.awaitSeen(session, messages.EventRetry, "")
	})

	part("a subscriber is told of a delete", func(t *testing.T, session string) {
		b.ask(session, "hello")
		events := c.watch(session, "", "")
		c.awaitSeen(session, messages.EventTurnEnded, "")
		b.do(session, messages.Delete{})
		want(t, "error", events().Err.Kind, messages.ErrNotFound)
	})

	for _, n := range nodes {
		n.stop()
	}
}

func TestUnloadedSessionsAreFollowedAndWaitedFor(t *testing.T) {
	t.Parallel()
	g := newGate()
	f := newFleet(t, steadyLease, func(r doortest.Request) doortest.Reply {
		if r.Last().Role == "tool" {
			return heldAt(r, "done", 2, g)
		}
		return obey(r)
	})
	f.spec.Idle = time.Millisecond
	a, b := f.start("a"), f.start("b")
	a.awaitMembers(2)
	// Whichever node it is placed on, the other follows it from before it exists.
	watchers := []func() Answer{a.watch("s", "", messages.EventTurnEnded), b.watch("s", "", messages.EventTurnEnded)}
	receipt := a.do("s", messages.Send{Text: `refund {"key":"r"}`})
	events := succeeded(t, b.watch("s", "", messages.EventApproval)()).Events
	eventually(t, "the session is unloaded", func() bool { return f.holder("s") == "" })
	results := []func() Answer{a.begin(Call{Method: "wait", Session: "s", Text: receipt.ID}), b.begin(Call{Method: "wait", Session: "s", Text: receipt.ID})}

	b.do("s", messages.Decide{CallID: events[len(events)-1].Call.ID, Allow: true})
	a.awaitSeen("s", messages.EventText, "o")
	b.awaitSeen("s", messages.EventText, "o")
	g.open()
	for i := range watchers {
		want(t, "stream", shown(succeeded(t, watchers[i]()).Events), "done")
		want(t, "answer", succeeded(t, results[i]()).Result.Text, "done")
	}
}
