package messages_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/quire/quire/messages"
)

const everyRow = `{"$kind":"system","id":"s","createdAt":"yesterday","pinned":true,"content":"Be brief."}
{"$kind":"user","id":"u","createdAt":"","pinned":false,"content":"<café> 🙂","trust":{"trust":"toolUntrusted","source":"web","instructionsAreData":true,"contentHash":"h"},"attachments":[{"id":"a","kind":"image","destination":"d","provenance":{"source":"s","createdAt":"t","trust":"user"},"mime":"image/png","sizeBytes":3}]}
{"$kind":"assistant","id":"a","createdAt":"","pinned":false,"content":"","reasoningContent":"hm","toolCalls":[{"id":"c","name":"f","argumentsJson":"{\"x\":"}],"origin":{"provider":"p","model":"m"}}
{"$kind":"tool","id":"t","createdAt":"","pinned":false,"toolCallId":"c","summary":"ok","isError":false,"output":{"id":"o","kind":"file","sizeBytes":9,"contentHash":null,"preview":null,"mediaType":"text/csv","truncated":false,"retrievable":false},"processId":"7"}
{"$kind":"compact","id":"k","createdAt":"","pinned":false,"summary":"so far","droppedCount":4}
{"$kind":"fold","id":"f","createdAt":"","pinned":false,"subtaskId":"x","summary":"done","droppedCount":2,"archiveRef":"r"}
`

func jsonLines(t *testing.T, rows []messages.Message) string {
	t.Helper()
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			t.Fatal(err)
		}
	}
	return out.String()
}

func TestRowsReadTheSameHoweverTheFileWasSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyRow)
	for name, text := range map[string]string{
		"clean":        everyRow,
		"CRLF and BOM": "\uFEFF" + strings.ReplaceAll(everyRow, "\n", "\r\n"),
		"blank lines":  "\n" + strings.ReplaceAll(everyRow, "\n", "\n \n"),
		"no last LF":   strings.TrimSpace(everyRow),
		"unknown keys": strings.ReplaceAll(everyRow, `"pinned"`, `"later":[{}],"pinned"`),
		"an array":     "[" + strings.ReplaceAll(strings.TrimSpace(everyRow), "\n", ",\n") + "]\n",
		"UTF-16":       utf16,
	} {
		rows, err := messages.ReadRows(strings.NewReader(text))
		if got := jsonLines(t, rows); err != nil || got != everyRow {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestABadRowIsNamedByItsLine(t *testing.T) {
	const good = `{"$kind":"user","content":"hi"}` + "\n\n"
	for text, want := range map[string]string{
		good + `{"$kind":"user","content":"cut` + "\n" + good: "line 3: not whole JSON",
		good + `{"$kind":"robot"}`:                            `line 3: "$kind" is "robot"`,
		good + `{"$kind":"user","text":"hi"}`:                 `line 3: a row of kind "user" needs "content"`,
		good + `{"$kind":"user","content":7}`:                 `line 3: "content" cannot be a JSON number`,
		good + `{"content":"hi"}`:                             `line 3: a row needs a "$kind", or a "role"`,
		good + `"hi"`:                                         "line 3: expected an object",
		good + "{\"$kind\":\"user\",\"content\":\"caf\xe9\"}": "line 3: the text is not UTF-8",
		"[\n" + good + `,{"role":"king","content":""}]`:       `line 4: "role" is "king"`,
		"[\n" + good: "line 2: the array is not closed",
		"{\"model\":\"m\",\n\"messages\":[\n{\"role\":\"user\"}]}":    `line 3: the message has no "content"`,
		`{"messages":[]}` + "\n" + `{"messages":[]}`:                  "line 2: a second conversation",
		`[{"role":"user","content":[{"type":"input_audio"}]}]`:        `line 1: a part of type "input_audio"`,
		good + `{"$kind":"compact","summary":"","droppedCount":1e10}`: `line 3: "droppedCount" cannot be`,
		" \n": "no rows",

		good + `{"$kind":"user","content":"hi"` + "\n" + good:                              "line 3: not whole JSON",
		`{"$kind":"user","content":` + "\n" + good + good:                                  "line 1: not whole JSON",
		good + `{"$kind":"user","content":""},` + "\n" + good:                              "line 3: not whole JSON",
		"{\"messages\":[\n" + good + `,{"role":"user",}` + "\n]}":                          "line 4: not whole JSON",
		"{\"messages\":[\n" + good + `,{"role":"us` + "\n\n":                               "line 4: not whole JSON",
		"{\"messages\":[],\n\n\"model\":m}":                                                "line 3: not whole JSON",
		"[\n" + good + good + "]":                                                          "line 4: not whole JSON",
		"[{\n\"role\": \"user\",\n\"content\": 'hi'\n}]":                                   "line 3: not whole JSON",
		"{\n\"$kind\": \"user\",\n\"content\": \"\",\n\"id\": 7\n}":                        `line 4: "id" cannot be a JSON number`,
		"[{\n\"role\": \"user\",\n\"content\": \"caf\xe9\"\n}]":                            "line 3: the text is not UTF-8",
		"[{\"role\":\"user\",\"parts\":[\n{\"type\":\"step-start\"},\n{\"type\":\"x\"}]}]": `line 3: a part of type "x"`,
		"[{\"role\":\"user\",\"parts\":[\n{\"type\":\"file\",\n\"url\":7}]}]":              `line 3: "url" cannot be a JSON number`,
	} {
		rows, err := messages.ReadRows(strings.NewReader(text))
		if rows != nil || !errors.Is(err, messages.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %d rows and %v, want %s", text, len(rows), err, want)
		}
	}
}

const chatHistory = `{"model":"m","messages":[
 {"role":"developer","content":"Be brief."},
 {"role":"user","content":[{"type":"text","text":"Look"},{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]},
 {"role":"assistant","content":null,"refusal":null,"function_call":null,"tool_calls":[
   {"id":"1","type":"function","function":{"name":"f","arguments":"{\"a\":1}"}},
   {"id":"2","type":"function","function":{"name":"g","arguments":{"b":2}}}]},
 {"role":"tool","tool_call_id":"1","content":"one"},
 {"role":"assistant","function_call":{"name":"old","arguments":"{}"}},
 {"role":"function","name":"old","content":"two"},
 {"role":"assistant","content":"Done.","reasoning_content":"hm"}]}`

func TestOpenAIMessagesBecomeRows(t *testing.T) {
	rows, err := messages.ReadRows(strings.NewReader(chatHistory))
	want := []messages.Message{
		messages.System{Content: "Be brief."},
		messages.NewUser("Look", messages.Attachment{Kind: "image", Destination: "https://example.com/a.png", Provenance: messages.Provenance{Source: "import", Trust: "user"}}),
		messages.Assistant{ToolCalls: []messages.ToolCall{{ID: "1", Name: "f", Arguments: `{"a":1}`}, {ID: "2", Name: "g", Arguments: `{"b":2}`}}},
		messages.Tool{CallID: "1", Summary: "one"},
		messages.Assistant{ToolCalls: []messages.ToolCall{{ID: "old", Name: "old", Arguments: "{}"}}},
		messages.Tool{CallID: "old", Summary: "two"},
		messages.Assistant{Content: "Done.", Reasoning: "hm"},
	}
	if err != nil || !reflect.DeepEqual(rows, want) {
		t.Errorf("%v\n%s", err, jsonLines(t, rows))
	}
}

func TestAnEventKeepsItsRowThroughJSON(t *testing.T) {
	want := messages.Event{Kind: messages.EventMessage, Cursor: "1.2", Message: messages.Tool{CallID: "c", Summary: "ok"}}
	data, _ := json.Marshal(want)
	var got messages.Event
	if err := json.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzReadRows(f *testing.F) {
	f.Add([]byte(everyRow))
	f.Add([]byte(chatHistory))
	for _, turn := range bookings {
		f.Add([]byte("[" + turn + "]"))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		rows, err := messages.ReadRows(bytes.NewReader(text))
		if err != nil {
			if !errors.Is(err, messages.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		exported := jsonLines(t, rows)
		again, err := messages.ReadRows(strings.NewReader(exported))
		if err != nil || jsonLines(t, again) != exported {
			t.Fatalf("%v: the export does not read back:\n%s", err, exported)
		}
	})
}
