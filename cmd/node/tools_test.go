package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/quire/quire/door/doortest"
)

func TestSkillsAreListedAndLoadedAndABadOneIsNamed(t *testing.T) {
	sh := newShell(t)
	for dir, text := range map[string]string{"my, skills/greet": "---\nname: greet\ndescription: Use when: greeting.\n---\nSay ahoy.", "my, skills/bad": "# Untitled"} {
		if err := os.MkdirAll(filepath.Join(sh.dir, dir), 0o700); err != nil {
			t.Fatal(err)
		}
		sh.write(filepath.Join(dir, "SKILL.md"), text)
	}
	provider := sh.provider(doortest.Sequence(doortest.Use("load_skill", `{"name":"greet"}`), doortest.Say("ahoy")))
	got := sh.run("run", "hi", "--skills", "my, skills", "--system", "Be brief.", "--mcp", sh.stamps())
	if got.code != 0 || got.stdout != "ahoy\n" {
		t.Fatalf("%+v", got)
	}
	wantText(t, got.stderr, "bad/SKILL.md")
	wantText(t, string(lastRequest(provider).Body), "Be brief.", "- greet: Use when: greeting.", "Say ahoy.", `"stamp"`, `"read_output"`)
	sh.fails(1, "nowhere", "run", "hi", "--skills", "nowhere")
}

func TestAGuardCoversAToolThatWasRenamedByPosition(t *testing.T) {
	for tool, want := range map[string]bool{"write_file": true, "server2__write_file": true, "files__write_file": false, "server2__read_file": false} {
		if got := matches("write_*", tool); got != want {
			t.Errorf("%s is guarded: %t", tool, got)
		}
	}
}

func TestAServerThatDidNotStartShowsAsLeftOut(t *testing.T) {
	sh := newShell(t)
	sh.provider(obedient)
	sh.ok("run", "hi", "--session", "s", "--mcp", "false")
	wantText(t, sh.ok("inspect", "--session", "s", "--json"), `"leftOut"`)
}
