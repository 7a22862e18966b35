package skills

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"
)

func FuzzSkillFile(f *testing.F) {
	for _, seed := range []string{
		"---\nname: tea\ndescription: Brews tea. # 12\n---\nBoil water.\n",
		"\ufeff---\r\ndescription: Use when: it rains\r\nor snows\r\n# why\r\nname: &a x\r\n---\r\n---\r\n",
		"---\nname: \"a b\"\ndescription: >\n  two\n  lines\nmetadata: {a: [1]}\n---",
		"---\ndescription: d\ndisable-model-invocation: true\n---\n",
		"---\nname: a\nname: [\n---\n", "\xff\xfe-\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		found, problems := loadOne(t, content)
		for _, problem := range problems {
			if found != nil || !strings.HasPrefix(problem.Error(), "folder/SKILL.md: ") {
				t.Fatalf("got %+v with the problem %v", found, problem)
			}
		}
		if found == nil {
			return
		}
		// Each skill has one line of the prompt.
		if line := found.name + found.description; strings.ContainsAny(line, "\r\n") || !utf8.ValidString(line+found.body) {
			t.Fatalf("got %+v", found)
		}
		written := fmt.Appendf(nil, "---\nname: %+q\ndescription: %+q\n---\n%s", found.name, found.description, found.body)
		again, problems := loadOne(t, written)
		if again == nil || again.name != found.name || again.description != found.description || again.body != found.body {
			t.Fatalf("%+v came back as %+v, %v", found, again, problems)
		}
	})
}

// loadOne returns the skill of a file, or nil if it is left out.
func loadOne(t *testing.T, content []byte) (*skill, []error) {
	set, err := Load(fstest.MapFS{"folder/SKILL.md": {Data: content}})
	if err != nil {
		t.Fatal(err)
	}
	if names := set.Names(); len(names) > 0 {
		return set.skills[names[0]], set.Problems()
	}
	return nil, set.Problems()
}
