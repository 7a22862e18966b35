package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

func TestExportImportExportGivesTheSameRows(t *testing.T) {
	sh := newShell(t)
	sh.env = append(sh.env, "QUIRE_SESSION=s")
	provider := sh.provider(doortest.Sequence(
		doortest.Reply{Reasoning: "hm", Calls: []doortest.Call{{Name: "stamp", Arguments: `{"letter":"é"}`}}}, doortest.Say("<done>"), doortest.Say("a summary"),
	))
	sh.history("rows.jsonl", 10, 2000)
	sh.ok("import", "rows.jsonl")
	sh.ok("run", "stamp", "--mcp", sh.stamps())
	if got := sh.ok("compact"); got != "a summary\n" {
		t.Errorf("compact printed %q", got)
	}
	exported := sh.ok("export")
	wantText(t, exported, `"$kind":"tool"`, `"$kind":"compact"`, `"reasoningContent":"hm"`)

	if got := sh.feed(exported, "import", "-", "--session", "t", "--json"); got.stdout != `{"session":"t","rows":25}`+"\n" {
		t.Fatalf("got %+v", got)
	}
	if again := sh.ok("export", "--session", "t"); again != exported {
		t.Errorf("exported\n%s\nand then\n%s", exported, again)
	}
	sh.ok("run", "go on", "--session", "t")
	if body := string(lastRequest(provider).Body); !strings.Contains(body, "a summary") || strings.Contains(body, "question 1\"") {
		t.Errorf("the imported session is not compacted: %.300s", body)
	}
}

func TestImportTakesOpenAIMessagesWholeOrNotAtAll(t *testing.T) {
	sh := newShell(t)
	sh.write("chat.json", "\uFEFF[\r\n"+`{"role":"user","content":"hi"},`+"\r\n"+`{"role":"assistant","content":"hello"}]`)
	sh.write("bad.jsonl", `{"role":"user","content":"more"}`+"\n\n"+`{"role":"robot"}`+"\n")
	sh.ok("import", "chat.json", "--session", "s")
	sh.fails(1, "line 3", "import", "bad.jsonl", "--session", "s")
	sh.fails(1, "missing.json", "import", "missing.json", "--session", "s")
	sh.holds("s", "hi", "hello")

	// However poor a history is, a strict provider takes the next request.
	sh.provider(obedient)
	sh.write("poor.jsonl", `{"$kind":"assistant","id":"final","createdAt":"","pinned":false,"content":"","toolCalls":[{"id":"","name":"","argumentsJson":"{"}]}`)
	sh.ok("import", "poor.jsonl", "--session", "s")
	sh.ok("run", "go on", "--session", "s")
}

func TestForkKeepsItsRowAndOutlivesItsParent(t *testing.T) {
	sh := newShell(t)
	provider := startProvider(t, obedient)
	const id = "../a b/ü"
	sh.history("rows.jsonl", 2, 0)
	sh.ok("import", "rows.jsonl", "--session", id)
	sh.ok("run", "left", "--session", id, "--provider", "openai", "--model", "m", "--base-url", provider.URL)
	sh.fails(1, "nowhere", "fork", "--session", id, "--at", "nowhere", "--to", "t")
	sh.ok("--at", "a1", "--to", "t", "--session", id, "fork")
	sh.fails(1, "already exists", "fork", "--session", id, "--to", "t")
	sh.ok("delete", "--session", id)
	sh.ok("run", "right", "--session", "t")
	sh.holds("t", "question 1", "answer 1", "right", "heard: right")
	if listed := decodeLines[persistence.Info](t, sh.ok("sessions", "--json")); len(listed) != 1 || listed[0].ID != "t" {
		t.Errorf("the sessions are %+v", listed)
	}
}

func TestVerifyFindsBlobsThatAreDamagedOrMissing(t *testing.T) {
	sh := newShell(t)
	sh.env = append(sh.env, "QUIRE_SESSION=s")
	sh.provider(obedient)
	sh.write("notes.txt", "some notes")
	sh.ok("run", "keep this", "--attach", "notes.txt")
	wantText(t, sh.ok("verify"), "2 rows, 1 blob")
	id := messages.Attachments(sh.rows("s")[0])[0].ID
	var blob string
	_ = filepath.WalkDir(sh.dir, func(path string, _ os.DirEntry, _ error) error {
		if filepath.Base(path) == id {
			blob, _ = filepath.Rel(sh.dir, path)
		}
		return os.Chmod(path, 0o700)
	})
	sh.write(blob, "some nodes")
	sh.fails(1, id, "verify")
	if err := os.Remove(filepath.Join(sh.dir, blob)); err != nil {
		t.Fatal(err)
	}
	if got := sh.run("verify"); !strings.Contains(got.stdout, id) {
		t.Errorf("got %+v", got)
	}
}

func TestSessionsMoveFromFilesToPostgreSQLAndBack(t *testing.T) {
	database := pgtest.New(t).URL()
	sh := newShell(t)
	sh.provider(obedient)
	sh.env = append(sh.env, "QUIRE_DATA=files") // which --store beats
	sh.write("notes.txt", "some notes")
	sh.ok("run", "one", "--session", "s", "--attach", "notes.txt")
	sh.ok("run", "other", "--session", "t")
	if got := sh.ok("copy", database); got != "copied session s\ncopied session t\n" {
		t.Errorf("copy printed %q", got)
	}
	sh.ok("run", "two", "--session", "s", "--store", database)
	sh.ok("delete", "--session", "t", "--store", database)
	if got := sh.ok("verify", "--store", database); got != "s: ok, 4 rows, 1 blob\n" {
		t.Errorf("verify printed %q", got)
	}
	sh.ok("copy", "files", "--store", database)
	if files, stored := sh.ok("export", "--session", "s"), sh.ok("export", "--session", "s", "--store", database); files != stored {
		t.Errorf("the folder has\n%s\nand the database\n%s", files, stored)
	}
}

func TestInspectDrawsBranchesAndTheContext(t *testing.T) {
	row := func(id, parent string, selected, inContext bool) actors.TreeRow {
		return actors.TreeRow{Row: actors.Row{ID: id, Kind: "user", Preview: "text"}, Parent: parent, Selected: selected, InContext: inContext}
	}
	var text strings.Builder
	drawTree(&screen{file: &text}, []actors.TreeRow{
		row("a", "", true, false), row("b", "a", false, false), row("c", "b", false, false), row("d", "a", true, true),
		row("e", "b", false, false), row("f", "d", true, true), row("g", "", false, false),
	}, false)
	wantText(t, text.String(), `
├─· g  user      text
○ a  user      text
├─· b  user      text
│ ├─· c  user      text
│ · e  user      text
● d  user      text
● f  user      text
`)

	sh := newShell(t)
	sh.env = append(sh.env, "QUIRE_SESSION=s")
	sh.history("small.jsonl", 30, 0)
	sh.write("large.jsonl", fmt.Sprintf(`{"role":"user","content":"the big one%s"}`, strings.Repeat(" word", 1000)))
	sh.ok("import", "small.jsonl")
	sh.ok("import", "large.jsonl")
	shown := sh.ok("inspect")
	wantText(t, shown, "Session s: idle", "● u1 ", "user      question 1\n", "⋮ 38 rows", "41 smaller spans")
	for line := range strings.Lines(shown) {
		if full := strings.HasPrefix(line, strings.Repeat("█", 20)); strings.HasPrefix(line, "█") && full != strings.Contains(line, "the big one") {
			t.Errorf("the bar %q is out of proportion", line)
		}
	}
	if all := sh.ok("inspect", "--all"); strings.Count(all, "question 15\n") != 2 {
		t.Errorf("--all shows\n%s", all)
	}
}
