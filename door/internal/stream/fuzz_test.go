package stream

import (
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/quire/quire/messages"
)

// deltas gathers what a sink is given.
type deltas struct {
	t               *testing.T
	text, reasoning strings.Builder
	calls           int
}

func (d *deltas) Waiting(bool) {}

func (d *deltas) CallDelta(index int, _, _ string, arguments []byte) {
	if index > d.calls || !utf8.Valid(arguments) {
		d.t.Fatalf("%q for call %d, of %d announced", arguments, index, d.calls)
	}
	d.calls = max(d.calls, index+1)
}

func (d *deltas) Delta(kind messages.PartKind, text []byte) {
	if len(text) == 0 || !utf8.Valid(text) {
		d.t.Fatalf("delta %q", text)
	}
	if kind == messages.PartText {
		d.text.Write(text)
	} else {
		d.reasoning.Write(text)
	}
}

func sse(events ...string) []byte {
	return []byte("data: " + strings.Join(events, "\n\ndata: ") + "\n\n")
}

// fuzz holds a parser to what every reply promises, whatever the bytes, their
// chunking and the parser's earlier use. The first seed is a whole reply.
func fuzz(f *testing.F, options Options, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Add([]byte("\uFEFF: ping\r\nevent: error\r\ndata: {\"error\":{}}\r\n\r\n{\"error\":\n{}}"))
	f.Fuzz(func(t *testing.T, body []byte) {
		var parser Parser
		parse := func(body io.Reader) (messages.Assistant, string) {
			sink := &deltas{t: t}
			row, err := parser.Parse(body, options, sink)
			if err != nil {
				return row, err.Error()
			}
			if sink.text.String() != row.Content || sink.reasoning.String() != row.Reasoning || (sink.calls != len(row.ToolCalls) && row.Stop != messages.StopRefusal) {
				t.Fatalf("the deltas do not add up to %+v", row)
			}
			checkRow(t, row)
			return row, ""
		}
		whole, wholeErr := parse(bytes.NewReader(body))
		if row, err := parse(bytes.NewReader(seeds[0])); err != "" || row.Content != "é🦀" || row.Reasoning != "hm" || len(row.ToolCalls) != 1 {
			t.Fatalf("the next reply was %+v, %s", row, err)
		}
		if row, err := parse(iotest.OneByteReader(bytes.NewReader(body))); err != wholeErr || !reflect.DeepEqual(row, whole) {
			t.Fatalf("at once: %+v, %s\nbyte by byte: %+v, %s", whole, wholeErr, row, err)
		}
	})
}

func checkRow(t *testing.T, row messages.Assistant) {
	for _, call := range row.ToolCalls {
		if !utf8.ValidString(call.ID + " " + call.Name + " " + call.Arguments) {
			t.Fatalf("call %q", call)
		}
	}
	for _, c := range row.Citations {
		if !utf8.ValidString(row.Content[c.Start:c.End]) {
			t.Fatalf("citation %+v of %q", c, row.Content)
		}
	}
	if u := row.Usage; min(u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning) < 0 {
		t.Fatalf("usage %+v", u)
	}
	left := map[messages.PartKind]int{messages.PartText: len(row.Content), messages.PartReasoning: len(row.Reasoning), messages.PartCall: len(row.ToolCalls)}
	for _, part := range row.Parts {
		if left[part.Kind] -= part.Size; part.Kind == messages.PartCall {
			left[part.Kind]--
		}
	}
	for kind, n := range left {
		if n != 0 && row.Parts != nil {
			t.Fatalf("the parts miss %d of %s in %+v", n, kind, row)
		}
	}
}

func FuzzAnthropic(f *testing.F) {
	fuzz(f, Options{Format: Anthropic}, sse(
		`{"type":"message_start","message":{"usage":{"input_tokens":3,"cache_read_input_tokens":2}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"h"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"thinking":"m","signature":"c2ln"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"eA=="}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"é\ud83e"}}`,
		`{"type":"content_block_delta","index":2,"delta":{"text":"\udd80"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"c","name":"add","input":{}}}`,
		`{"type":"content_block_delta","index":3,"delta":{"partial_json":"{\"x\":1}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":12}}`,
		`{"type":"message_stop"}`,
	), sse(
		`{"type":"content_block_start","index":0,"content_block":{"type":"server_tool_use","id":"s","name":"web_fetch","input":{}}}`,
		`{"type":"content_block_delta","index":0,"delta":{"partial_json":"{\"url\":\"u\"}"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"web_fetch_tool_result","content":{"url":"u","content":{"title":"T"}}}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"é","citations":[{"document_title":"T"}]}}`,
		`{"type":"content_block_delta","index":2,"delta":{"citation":{"url":"v"}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"pause_turn"}}`, `{"type":"message_stop"}`,
	), sse(`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, `{"type":"message_stop"}`))
}

func FuzzChat(f *testing.F) {
	fuzz(f, Options{Format: Chat, Details: true}, sse(
		`{"choices":[{"delta":{"reasoning":"hm","reasoning_details":[{"type":"reasoning.text","text":"hm","index":0}]}}]}`,
		`{"choices":[{"delta":{"content":"é\ud83e","reasoning_details":[{"type":"reasoning.text","signature":"c2ln"}]}}]}`,
		`{"choices":[{"delta":{"content":"\udd80","tool_calls":[{"index":0,"id":"c","function":{"name":"add","arguments":"{"}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}}]},"finish_reason":"tool_calls"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":12,"prompt_tokens_details":{"cached_tokens":2}}}`, `[DONE]`,
	), sse(`{"choices":[{"delta":{"refusal":"No."},"finish_reason":"length"}]}`))
}

func FuzzResponses(f *testing.F) {
	fuzz(f, Options{Format: Responses}, sse(
		`{"type":"response.output_item.added","output_index":0,"item":{"type":"reasoning","id":"r"}}`,
		`{"type":"response.reasoning_summary_text.delta","output_index":0,"item_id":"r","delta":"hm"}`,
		`{"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"r","encrypted_content":"c2ln","summary":[{"text":"hm"}]}}`,
		`{"type":"response.output_text.delta","output_index":1,"item_id":"m","delta":"é"}`,
		`{"type":"response.output_item.done","output_index":1,"item":{"type":"message","id":"m","phase":"commentary","content":[{"type":"output_text","text":"é\ud83e\udd80"}]}}`,
		`{"type":"response.output_item.added","output_index":2,"item":{"type":"function_call","id":"f","call_id":"c","name":"add"}}`,
		`{"type":"response.function_call_arguments.delta","output_index":2,"item_id":"f","delta":"{"}`,
		`{"type":"response.output_item.done","output_index":2,"item":{"type":"function_call","id":"f","call_id":"c","name":"add","arguments":"{}"}}`,
		`{"type":"response.completed","response":{"usage":{"input_tokens":12}}}`,
	), sse(
		`{"type":"response.completed","response":{"output":[{"type":"web_search_call","action":{"query":"q"}},`+
			`{"type":"message","content":[{"text":"é🦀","annotations":[{"url":"u","start_index":1,"end_index":9}]}]}]}}`,
	), sse(`{"type":"response.refusal.delta","delta":"No."}`, `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`))
}

func FuzzGemini(f *testing.F) {
	fuzz(f, Options{Format: Gemini}, sse(
		`{"candidates":[{"content":{"parts":[{"thought":true,"text":"hm"},{"text":"é\ud83e"}]}}]}`,
		`{"candidates":[{"content":{"parts":[{"text":"\udd80"},{"functionCall":{"name":"add","args":{"x":1}},"thoughtSignature":"c2ln"}]}}]}`,
		`{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"eA=="}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":12}}`,
	), sse(
		`{"candidates":[{"content":{"parts":[{"toolCall":{"toolType":"URL_CONTEXT"}},{"text":"é🦀"}]},"finishReason":"STOP","groundingMetadata":`+
			`{"groundingChunks":[{"web":{"uri":"u"}}],"groundingSupports":[{"segment":{"startIndex":2,"text":"🦀"},"groundingChunkIndices":[0]}]}}]}`,
	), sse(`{"promptFeedback":{"blockReason":"SAFETY"}}`))
}
