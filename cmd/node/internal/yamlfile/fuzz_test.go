package yamlfile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// lineEnd matches all that YAML counts as one.
var lineEnd = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"z: 9007199254740993\na: [True, .5, ~, no, 2024-10-21, 0x1f, !!int 7]",
		"- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {<<: [*a, *b], x: 3}",
		"text: |\n  ${NEVER_SET_UP:-d} $${A}\ntime: 15m\ncount: 1_000\nshares: [0.5, 2]\nx-more: 1\n",
		"a:\n  b: 1\n\tc: 2", "a: 1\r\na: *b", "a: &a [*a]", "a: 1\n---\nb: !c d", "\xff\xfea\x00:\x00 \x001\x00",
	} {
		f.Add([]byte(seed))
	}
	name := filepath.Join(f.TempDir(), "f.yaml")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
		text, err := ReadText(name, maxSize)
		if err != nil {
			return
		}
		// The parser puts the end of a file on a line of its own.
		lastLine := len(lineEnd.FindAll(text, -1)) + 2
		isRefused := func(err error) bool {
			mistake, isLocated := errors.AsType[*Error](err)
			if err != nil && (!isLocated || mistake.File != name || mistake.Line < 1 || mistake.Line > lastLine) {
				t.Fatalf("the error names no line of the file: %v", err)
			}
			return err != nil
		}
		top, err := Read(name)
		if isRefused(err) {
			return
		}
		if encoded, err := top.JSON(Value.Verbatim); !isRefused(err) && !json.Valid(encoded) {
			t.Fatalf("this is not JSON: %s", encoded)
		}
		var (
			wait   time.Duration
			count  int32
			shares []float64
		)
		keys := Keys{"text": Into(new(string)), "time": Into(&wait), "count": Into(&count), "shares": Into(&shares)}
		if isRefused(keys.Read(top)) {
			return
		}
		for _, number := range append(shares, float64(wait), float64(count)) {
			if _, err := json.Marshal(number); err != nil || number < 0 {
				t.Fatalf("%v was taken for a number from 0 up", number)
			}
		}
	})
}
