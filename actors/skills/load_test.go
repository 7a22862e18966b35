package skills_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/skills"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIn(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%.500q lacks %q", text, want)
	}
}

func inMemory(files map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for name, content := range files {
		root[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return root
}

func load(t *testing.T, roots ...fs.FS) *skills.Set {
	t.Helper()
	set, err := skills.Load(roots...)
	must(t, err)
	return set
}

func skillFile(name, body string) string {
	return "---\nname: " + name + "\ndescription: About " + name + ".\n---\n" + body
}

func TestASkillIsTheSameHoweverItIsSaved(t *testing.T) {
	const description, body = "Use when: a café's bill #2 is \"due\"", "# Bills\n\n---\nPay them."
	with := func(front string) string { return "---\n" + front + "\n---\n\n" + body + "\n" }
	clean := with("name: bills\ndescription: >\n  " + description)
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		must(t, err)
		return text
	}
	for name, text := range map[string]string{
		"clean":               clean,
		"BOM":                 "\uFEFF" + clean,
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":            utf16(unicode.LittleEndian),
		"UTF-16BE":            utf16(unicode.BigEndian),
		"loose fences":        "\n\n" + strings.Replace(clean, "---\n", "--- \t\n", 2),
		"a bare colon":        with("name: bills\ndescription: " + description + "\nlicense: MIT"),
		"wrapped":             with("description: " + strings.Replace(description, "bill ", "bill\n\t", 1) + "\nname: 'bills' # ours"),
		"not indented":        with("description: " + strings.Replace(description, "#2 ", "#2\n", 1) + "\n# ours\nname: bills\na stray line"),
		"on the next line":    with("name: bills\ndescription:\n  " + description),
		"quoted":              with(fmt.Sprintf("name: \"bills\"\ndescription: %q # a comment", description)),
		"another field's bad": with(fmt.Sprintf("name: bills\nhint: [a] [b]\ndescription: %q\nmetadata:\n\tname: other", description)),
		"no name":             with("description: |\n  " + description),
		"JSON":                with(fmt.Sprintf(`{"name": "bills", "description": %q}`, description)),
	} {
		t.Run(name, func(t *testing.T) {
			set := load(t, inMemory(map[string]string{"bills/SKILL.md": text}))
			setup := set.AddTo(actors.Setup{})
			if !strings.HasSuffix(setup.Instructions, "\n- bills: "+description) {
				t.Fatalf("the prompt is %q, with the problems %v", setup.Instructions, set.Problems())
			}
			var out actors.Output
			must(t, setup.Tools[0].Run(t.Context(), []byte(`{"name":"bills"}`), &out))
			if !strings.HasSuffix(out.String(), ":\n\n"+body) {
				t.Errorf("the body is %q", out.String())
			}
		})
	}
}

func TestADescriptionKeepsWhatYAMLWouldTakeForSomethingElse(t *testing.T) {
	for _, description := range []string{"Fixes issue #12 and more", "[Beta] Sorts mail", "[beta]", "*Always* use it", `"Hello" starts it`, "2024", "!important thing", "&more of it"} {
		set := load(t, inMemory(map[string]string{"a/skill.md": "---\nname: a\ndescription: " + description + "\n---"}))
		wantIn(t, set.AddTo(actors.Setup{}).Instructions, "- a: "+description)
	}
}

func TestABadSkillIsNamedAndTheRestWork(t *testing.T) {
	for want, text := range map[string]string{
		"between two lines":    "# Only a title",
		"lines of ---":         "---\nname: open\ndescription: Never closed.",
		"no description":       "---\nname: bad\ndescription:\n---\n",
		`its name "../x"`:      skillFile("../x", ""),
		"up to 64":             skillFile(strings.Repeat("n", 65), ""),
		`"description" twice`:  "---\ndescription: a\ndescription: b\n---\n",
		"4096 characters":      "---\ndescription: " + strings.Repeat("é", 4097) + "\n---\n",
		"262144 bytes":         skillFile("bad", strings.Repeat("x", 256<<10)),
		"save it as UTF-8":     skillFile("bad", "caf\xe9"),
		`already has the name`: skillFile("good", "Another."),
	} {
		set := load(t, inMemory(map[string]string{"a/SKILL.md": skillFile("good", ""), "bad/SKILL.md": text}))
		if problems := set.Problems(); len(problems) != 1 || !slices.Equal(set.Names(), []string{"good"}) {
			t.Fatalf("%s: the skills are %q, and the problems %v", want, set.Names(), problems)
		}
		wantIn(t, set.Problems()[0].Error(), "bad/SKILL.md: ")
		wantIn(t, set.Problems()[0].Error(), want)
	}
}

func TestSkillsAreFoundWherePeopleKeepThem(t *testing.T) {
	set := load(t, inMemory(map[string]string{
		"README.md":                      "no skill",
		".agents/skills/a/SKILL.md":      skillFile("a", ""),
		"office/b/SKILL.md":              skillFile("b", ""),
		"office/b/examples/x/SKILL.md":   skillFile("inner", ""),
		"node_modules/x/SKILL.md":        skillFile("vendored", ""),
		"deploy/SKILL.md":                "---\ndescription: Ships: now.\ndisable-model-invocation: true\n---\n",
		"1/2/3/4/5/6/7/far/off/SKILL.md": skillFile("far", ""),
	}), inMemory(map[string]string{"SKILL.md": skillFile("c", "")}))
	if got := fmt.Sprint(set.Names(), set.Problems()); got != "[a b c] [1/2/3/4/5/6/7: it is not searched, being over the limit of 6 folders deep]" {
		t.Error(got)
	}
	if _, err := skills.Load(os.DirFS(filepath.Join(t.TempDir(), "missing"))); err == nil {
		t.Error("a missing folder was loaded")
	}
	if setup := load(t, fstest.MapFS{}).AddTo(actors.Setup{Instructions: "mine"}); setup.Instructions != "mine" || len(setup.Tools) > 0 {
		t.Errorf("an empty set gives %+v", setup)
	}
}

func TestTheNumberOfSkillsIsBounded(t *testing.T) {
	files := map[string]string{}
	for i := range 1001 {
		files[fmt.Sprint(i, "/SKILL.md")] = skillFile(fmt.Sprint("s", i), "")
	}
	set := load(t, inMemory(files))
	wantIn(t, fmt.Sprint(len(set.Names()), set.Problems()), "1000 [999/SKILL.md: it is over the limit of 1000 skills]")
}

func TestSkillsAreFoundBehindTheLinksThatInstallersMake(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, inMemory(map[string]string{
		"pack/skills/packed/SKILL.md":          skillFile("packed", ""),
		"dotfiles/stowed/SKILL.md":             skillFile("stowed", ""),
		"root/stowed/own.md":                   "",
		"root/plain/SKILL.md":                  skillFile("plain", ""),
		"root/one/..2026_01/SKILL.md":          "---\ndescription: Mounted alone.\n---\n",
		"root/one/..2026_01/docs/a.md":         "old",
		"root/many/..2026_01/listed/SKILL.md":  skillFile("listed", ""),
		"root/many/..2026_01/listed/docs/a.md": "old",
	})))
	for link, target := range map[string]string{
		"pack": "../pack/skills", "alias": "plain", "stowed/SKILL.md": filepath.Join(dir, "dotfiles/stowed/SKILL.md"), "../pack/skills/loop": ".",
		"one/..data": "..2026_01", "one/SKILL.md": "..data/SKILL.md", "one/docs": "..data/docs",
		"many/..data": "..2026_01", "many/listed": "..data/listed",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, "root", link)))
	}
	set := load(t, os.DirFS(filepath.Join(dir, "root")))
	wantIn(t, fmt.Sprint(set.Names(), set.Problems()), "[listed one packed plain stowed] [pack/loop: it has no SKILL.md, and is not searched, being behind a second link]")

	// Kubernetes updates a mounted folder by replacing its version.
	session := start(t, map[string]*skills.Set{"s": set}).Session("s")
	for skill, mount := range map[string]string{"one": filepath.Join(dir, "root/one"), "listed": filepath.Join(dir, "root/many")} {
		must(t, os.Rename(filepath.Join(mount, "..2026_01"), filepath.Join(mount, "..2026_02")))
		must(t, os.Remove(filepath.Join(mount, "..data")))
		must(t, os.Symlink("..2026_02", filepath.Join(mount, "..data")))
		wantIn(t, call(session, "load_skill", fmt.Sprintf(`{"name":%q}`, skill)).Summary, ":\ndocs/a.md")
		wantIn(t, read(session, skill, "docs/a.md").Summary, "old")
	}
}
