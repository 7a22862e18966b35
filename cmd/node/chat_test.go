package main

import (
	"os"
	"strings"
	"testing"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestChatStreamsAndCtrlCCancelsOnlyTheTurn(t *testing.T) {
	sh := newShell(t)
	sh.provider(doortest.Sequence(doortest.Reply{Text: "once upon a time", Chunk: 4, Fault: doortest.Stall(1, 0)}, doortest.Say("4")))
	p := sh.start("chat", "--session", "s")
	p.awaitStderr("Session s")
	p.signal(os.Interrupt)
	p.awaitStderr("No turn is running")
	p.send("a story\r\n")
	p.awaitStdout("once")
	p.signal(os.Interrupt)
	p.awaitStderr("cancelled")
	p.send("\n2+2?\n/quit\nunread\n")
	if got := p.wait(); got.code != 0 || got.stdout != "once\n4\n" {
		t.Errorf("got %+v", got)
	}
	sh.holds("s", "a story", "once", "2+2?", "4")
}

func TestChatTakesEachKindOfAnswerToAnApproval(t *testing.T) {
	sh := newShell(t)
	sh.provider(obedient)
	p := sh.start("chat", "--session", "s", "--mcp", sh.stamps(), "--needs-approval", "stamp")
	ask := func(letter string) {
		p.send(`call stamp {"letter":"` + letter + `"}` + "\n")
		p.awaitStderr(`? stamp {"letter":"` + letter + `"}`)
	}
	ask("a")
	p.send("yes we can\nmaybe\nn not today\n")
	p.awaitStdout("denied. not today")
	ask("b")
	p.send("e {broken\n" + `e {"letter":"B"}` + "\n")
	p.awaitStdout("stamped B")
	ask("c")
	p.signal(os.Interrupt)
	p.awaitStderr("cancelled\n")
	ask("d")
	p.send("Y\n")
	p.awaitStdout("stamped d")
	ask("e")
	if got := p.wait(); got.code != 1 || !strings.Contains(got.stderr, "awaits approval") || sh.stamped() != "Bd" {
		t.Errorf("the file has %q after %+v", sh.stamped(), got)
	}
}

func TestAScriptAnswersApprovalsWithCommands(t *testing.T) {
	sh := newShell(t)
	sh.env = append(sh.env, "QUIRE_SESSION=s", "QUIRE_MCP="+sh.stamps())
	stamp := func(letter string) doortest.Call {
		return doortest.Call{ID: "call_" + letter, Name: "stamp", Arguments: `{"letter":"` + letter + `"}`}
	}
	sh.provider(doortest.Sequence(
		doortest.Reply{Calls: []doortest.Call{stamp("a"), stamp("b")}}, doortest.Reply{Calls: []doortest.Call{stamp("c")}}, doortest.Say("done"),
	))
	waits := func(id string, args ...string) {
		t.Helper()
		if got := sh.result(1, args...); got.Stop != stopAwaitingApproval || !strings.Contains(got.Error.Message, id) {
			t.Fatalf("%q: %+v: %v", args, got, got.Error)
		}
	}
	sh.fails(2, `"stmap" matches none of the tools`, "run", "go", "--needs-approval", "stmap")
	waits("call_a", "run", "go", "--needs-approval", "stamp")
	waits("call_b", "run", "not stored")
	sh.fails(2, "give the id", "approve")
	waits("call_a", "deny", "call_b", "--reason", "no")
	sh.fails(1, "give it again", "approve", "--mcp", "NODE_TEST_ROLE=stamps false", "--log-level", "error")
	waits("call_c", "approve", "--arguments", `{"letter":"A"}`)
	if got := sh.ok("approve"); got != "done\n" || sh.stamped() != "Ac" {
		t.Errorf("the answer is %q, and the file has %q", got, sh.stamped())
	}
	for _, row := range sh.rows("s") {
		if messages.Text(row) == "not stored" {
			t.Error("a prompt that was refused is in the transcript")
		}
	}
}
