package skills_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/skills"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// start gives each session the skills under its id, and a model that, told "TOOL {ARGUMENTS}", makes that call.
func start(t *testing.T, sets map[string]*skills.Set) *actortest.Node {
	agent := actors.Agent{Model: door.Model{Provider: door.Anthropic, Name: "m", ContextWindow: 100_000}, Tools: actors.HistoryTools()}
	script := func(r doortest.Request) doortest.Reply {
		if tool, arguments, ok := strings.Cut(r.Last().Text, " {"); ok && r.Last().Role == "user" && !strings.Contains(tool, " ") {
			return doortest.Use(tool, "{"+arguments)
		}
		return doortest.Say("done")
	}
	return actortest.Start(t, agent, script, actortest.Configure(func(config *actors.Config) {
		config.Prepare = func(ctx context.Context) (actors.Setup, error) {
			return sets[actors.InvocationOf(ctx).Session.ID()].Prepare(ctx)
		}
	}))
}

func call(session *actortest.Session, tool, arguments string) messages.Tool {
	session.Ask(tool + " " + arguments)
	rows := session.Transcript()
	return rows[len(rows)-2].(messages.Tool)
}

func read(session *actortest.Session, skill, path string) messages.Tool {
	return call(session, "read_skill_file", fmt.Sprintf(`{"name":%q,"path":%q}`, skill, path))
}

func lastBody(node *actortest.Node) string {
	requests := node.Requests()
	return string(requests[len(requests)-1].Body)
}

func TestALoadedSkillIsWholeOnceAndOutlastsCompaction(t *testing.T) {
	body := strings.Repeat("Step by step. ", 4000)
	node := start(t, map[string]*skills.Set{"s": load(t, inMemory(map[string]string{
		"long/SKILL.md": skillFile("long", body), "long/notes/a.md": "A passing note.",
		"vast/SKILL.md": skillFile("vast", strings.Repeat("Far too much. ", 10_000)),
	}))})
	session := node.Session("s")
	session.Ask("hello")
	if request := lastBody(node); !strings.Contains(request, "- long: About long.") || strings.Contains(request, "Step by") {
		t.Errorf("the first request is %.2000s", request)
	}
	wantIn(t, call(session, "load_skill", `{"name":"long"}`).Summary, "\nnotes/a.md")
	call(session, "load_skill", `{"name":"long"}`)
	wantIn(t, read(session, "long", "notes/a.md").Summary, "A passing note.")
	for range 4 {
		session.Ask(strings.Repeat("chat ", 4000))
	}
	if result := session.Wait(session.Do(messages.CompactNow{})); result.Error != nil {
		t.Fatal(result.Error)
	}
	node.Stop()
	node.Restart()
	session.Ask("go on")
	if request := lastBody(node); strings.Count(request, "Step by step.") != 4000 || strings.Contains(request, "A passing note.") {
		t.Errorf("after a compaction the request has %d steps", strings.Count(request, "Step by step."))
	}
	wantIn(t, call(session, "load_skill", `{"name":"vast"}`).Summary, "read_output")
}

func TestATenantReachesOnlyItsOwnSkills(t *testing.T) {
	node := start(t, map[string]*skills.Set{
		"ann": load(t, inMemory(map[string]string{"SKILL.md": skillFile("anns", "Ann's way.")})),
		"bob": load(t, inMemory(map[string]string{"SKILL.md": skillFile("bobs", "Bob's way.")})),
	})
	wantIn(t, call(node.Session("ann"), "load_skill", `{"name":"anns"}`).Summary, "Ann's way.")
	wantIn(t, call(node.Session("bob"), "load_skill", `{"name":"anns"}`).Summary, "there is no skill")
	wantIn(t, read(node.Session("bob"), "anns", "SKILL.md").Summary, "there is no skill")
	if strings.Contains(lastBody(node), "About anns") {
		t.Error("one tenant's prompt lists the other's skill")
	}
}

// opaque hides that a file system has links, as a wrapper does.
type opaque struct{ fs.FS }

func TestNothingOutsideASkillsFolderIsRead(t *testing.T) {
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	dir := t.TempDir()
	must(t, os.CopyFS(dir, inMemory(map[string]string{
		"private.md":           skillFile("private", "PRIVATE"),
		"shared/b/SKILL.md":    skillFile("b", "PRIVATE"),
		"skills/a/SKILL.md":    skillFile("a", ""),
		"skills/a/.env":        "PRIVATE",
		"skills/a/docs/one.md": "\xff\xfeo\x00n\x00e\x00",
		"skills/a/logo.png":    picture.String(),
		"skills/a/huge":        strings.Repeat("x", 10<<20+1),
		"skills/c/other":       "",
	})))
	for link, target := range map[string]string{
		"a/up": "../../private.md", "a/absolute": filepath.Join(dir, "private.md"), "a/parent": "..", "a/loop": "loop", "a/env": ".env",
		"a/docs/hop": "../up", "a/alias": "docs", "b": "../shared/b", "c/SKILL.md": "../../private.md",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, "skills", link)))
	}
	root := os.DirFS(filepath.Join(dir, "skills"))
	sets := map[string]*skills.Set{"plain": load(t, root), "opaque": load(t, opaque{root})}
	node := start(t, sets)
	for id, set := range sets {
		wantIn(t, fmt.Sprint(set.Names(), set.Problems()), "[a b] [c/SKILL.md: it is outside the skill's folder]")
		session := node.Session(id)
		for _, path := range []string{
			"../b/SKILL.md", `..\..\private.md`, "docs/../../b/SKILL.md", filepath.Join(dir, "private.md"), "up", "absolute",
			"parent/b/SKILL.md", "docs/hop", "loop", ".env", "env", "docs", "", "docs/one.md/x", "missing", "huge",
		} {
			if got := read(session, "a", path); !got.IsError || strings.Contains(got.Summary, "PRIVATE") {
				t.Errorf("%s: %q gave %.200q", id, path, got.Summary)
			}
		}
		if got := call(session, "load_skill", `{"name":"a"}`).Summary; !strings.HasSuffix(got, ":\nhuge\nlogo.png\ndocs/one.md") {
			t.Errorf("%s: the skill is %q", id, got)
		}
	}
	session := node.Session("plain")
	for _, path := range []string{"docs/one.md", "./docs//one.md", `docs\one.md`, "alias/one.md", "Docs/ONE.md"} {
		if got := read(session, "a", path).Summary; got != "one" {
			t.Errorf("%q gave %q", path, got)
		}
	}
	if got := read(session, "a", "logo.png"); len(got.Attachments) != 1 || got.Attachments[0].MediaType != "image/png" {
		t.Errorf("the picture gave %+v", got)
	}
}

func TestTheToolsGiveWayToOthersOfTheirNames(t *testing.T) {
	set := load(t, inMemory(map[string]string{"a/SKILL.md": skillFile("a", "Ours."), "a/b.md": ""}))
	theirs := actors.NewTool("load_skill", "A server's.", func(context.Context, struct{}) (string, error) { return "theirs", nil })
	script := doortest.Sequence(doortest.Use("load_skill", "{}"), doortest.Use("quire_load_skill", `{"name":"a"}`), doortest.Say("done"))
	node := actortest.Start(t, actors.Agent{}, script, actortest.Configure(func(config *actors.Config) {
		config.Prepare = func(context.Context) (actors.Setup, error) {
			return set.AddTo(actors.Setup{Tools: []actors.Tool{theirs}}), nil
		}
	}))
	wantIn(t, node.Session("s").Ask("go").Text, "done")
	for _, want := range []string{"call quire_load_skill", "theirs", "Ours.", "for quire_read_skill_file"} {
		wantIn(t, lastBody(node), want)
	}
}

func TestLoadedSkillsNeverLeaveASessionWithoutRoom(t *testing.T) {
	text := strings.Repeat("word ", 3950)
	files := map[string]string{"0/a.md": text}
	var loads []doortest.Call
	for i := range 4 {
		files[fmt.Sprint(i, "/SKILL.md")] = skillFile(fmt.Sprint("s", i), text)
		loads = append(loads, doortest.Call{Name: "load_skill", Arguments: fmt.Sprintf(`{"name":"s%d"}`, i)})
	}
	file := doortest.Call{Name: "read_skill_file", Arguments: `{"name":"s0","path":"a.md"}`}
	for name, calls := range map[string][]doortest.Call{"many skills": loads, "large results beside one": {loads[0], file, file, file}} {
		t.Run(name, func(t *testing.T) {
			agent := actors.Agent{Model: door.Model{Provider: door.Anthropic, Name: "m", ContextWindow: 20_000, MaxOutputTokens: 1000}}
			prepare := actortest.Configure(func(config *actors.Config) { config.Prepare = load(t, inMemory(files)).Prepare })
			script := doortest.Sequence(doortest.Reply{Calls: calls}, doortest.Say("ok"))
			session := actortest.Start(t, agent, script, prepare, actortest.Provider(doortest.Window(20_000))).Session("s")
			for range 2 {
				if result := session.Ask("go"); result.Error != nil {
					t.Fatal(result.Error)
				}
			}
		})
	}
}
