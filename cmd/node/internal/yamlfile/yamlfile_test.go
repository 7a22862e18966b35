package yamlfile_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/quire/quire/cmd/node/internal/yamlfile"
)

// asJSON returns what a file holds, or its error.
func asJSON(t *testing.T, text string) string {
	t.Helper()
	if err := os.WriteFile("f.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	top, err := yamlfile.Read("f.yaml")
	if err != nil {
		return err.Error()
	}
	encoded, err := top.JSON(yamlfile.Value.Text)
	if err != nil {
		return err.Error()
	}
	return string(encoded)
}

func TestValues(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("SET", "a: ${b}\n")
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"z: 9007199254740993\na: [True, .5, ~, no, 2024-10-21]":        `{"z":9007199254740993,"a":[true,0.5,null,"no","2024-10-21"]}`,
		"a: ${SET}|${EMPTY:-d}|$${SET}|$SET":                           `{"a":"a: ${b}|d|${SET}|$SET"}`,
		"- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {<<: [*a, *b], x: 3}": `[{"x":1,"y":1},{"y":2,"z":2},{"x":3,"y":1,"z":2}]`,
	} {
		if got := asJSON(t, text); got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func TestMistakesAndLimits(t *testing.T) {
	t.Chdir(t.TempDir())
	doubling := "a0: &a0 [x, x]\n"
	for i := range 40 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"a:\n  b: 1\n\tc: 2":       "f.yaml:3: YAML is indented with spaces",
		"a: 1\nb: *_file":          "f.yaml:2: this alias has no anchor",
		"a: 1\nb: [${NAME}]":       "put ${NAME} in quotes",
		"a: 1\nb: Note: this":      "f.yaml:2: this is not YAML",
		"a: 1\nb: Gr\xfc\xdfe":     "f.yaml:2: the file is not in UTF-8",
		"a: 1\n---\nb: 2":          "f.yaml:2: a second document",
		"a: 1\nb: !include c":      "f.yaml:2: b has a YAML tag",
		"a: 1\nb: ${NEVER_SET_UP}": "f.yaml:2: b needs the variable NEVER_SET_UP",
		"# nothing\n":              "f.yaml:1: the file is empty",
		"a:\n  b:\u00a01\n  c: 2":  "f.yaml:2: this is not YAML: mapping values are not allowed in this context; this line has a no-break space",
		"a: .inf":                  "f.yaml:1: a has a value that JSON cannot hold",

		strings.Repeat("#", 1<<20+1):                      "over the limit of 1048576 bytes",
		strings.Repeat("[", 70) + strings.Repeat("]", 70): "more than 64 deep",
		"a: &a [*a]":     "more than 64 deep",
		"a: &a {<<: *a}": "more than 64 deep",
		doubling:         "with its aliases followed",
		"- &a " + strings.Repeat("x", 1<<19) + strings.Repeat("\n- *a", 40): "with its aliases followed",
	} {
		if got := asJSON(t, text); !strings.Contains(got, want) {
			t.Errorf("%.60q gave %.200s, want %s", text, got, want)
		}
	}
}
