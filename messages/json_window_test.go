package messages_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/quire/quire/messages"
)

func TestAHistoryIsReadPieceByPiece(t *testing.T) {
	const row = `{"role":"user","content":"hi"}`
	lines, items := strings.Repeat(row+"\n", 3000), strings.Repeat(row+",\n", 3000)
	for name, c := range map[string]struct{ text, first, failure string }{
		"lines":              {text: lines, first: "hi"},
		"a prompt before":    {text: `{"n": 1 , "system": "be brief" , "messages": [` + items + row + `]}`, first: "be brief"},
		"a prompt after":     {text: `{"messages": [` + items + row + `], "system": "be brief" }`, first: "be brief"},
		"a cut line":         {text: lines + `{"role":"user"` + "\n" + lines, failure: "line 3001: not whole JSON"},
		"a missing comma":    {text: "[" + items + row + "\n" + row + "]", failure: "line 3002: not whole JSON"},
		"a bad key after":    {text: `{"messages": [` + items + row + "],\nmodel}", failure: "line 3002: not whole JSON"},
		"a bad prompt after": {text: `{"messages": [` + items + row + "],\n" + `"system": 5}`, failure: `line 3002: "system"`},
		"messages twice":     {text: `{"messages": [` + items + row + "],\n" + `"messages": []}`, failure: "line 3002: a second conversation"},
	} {
		for _, source := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
			switch rows, err := messages.ReadRows(source); {
			case c.failure != "":
				if err == nil || !strings.Contains(err.Error(), c.failure) {
					t.Errorf("%s: got %v, want %q", name, err, c.failure)
				}
			case err != nil || len(rows) < 3000 || messages.Text(rows[0]) != c.first:
				t.Errorf("%s: got %d rows and %v, want all, from %q on", name, len(rows), err, c.first)
			}
		}
	}
}

func TestAFailureBetweenRowsIsNotTheEndOfAHistory(t *testing.T) {
	broken := errors.New("the connection broke")
	rows, err := messages.ReadRows(io.MultiReader(strings.NewReader(`{"role":"user","content":"hi"}`+"\n"), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) || rows != nil {
		t.Errorf("got %d rows and %v", len(rows), err)
	}
}

func TestABadHistoryIsRefusedWithoutReadingItsRest(t *testing.T) {
	const row = `{"role":"user","content":"hi"}` + "\n"
	const size = 4 << 20
	for failure, text := range map[string]string{
		"line 1: not whole JSON": strings.Repeat("\x00", size),
		"line 2: not whole JSON": row + `{"role":"user"` + "\n" + strings.Repeat(row, size/len(row)),
	} {
		source := strings.NewReader(text)
		if _, err := messages.ReadRows(source); err == nil || !strings.Contains(err.Error(), failure) {
			t.Errorf("got %v, want %q", err, failure)
		}
		if read := len(text) - source.Len(); read > size/8 {
			t.Errorf("%s: it read %d bytes", failure, read)
		}
	}
}
