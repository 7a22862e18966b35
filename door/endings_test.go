package door_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// sends returns an adapter whose host answers every request with these events.
func sends(t *testing.T, model door.Model, events ...string) *door.Adapter {
	model.BaseURL = handle(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: "+strings.Join(events, "\n\ndata: ")+"\n\n")
	}).URL
	return adapter(t, model)
}

// endingWith returns the events of a reply that says "Half" and gives this reason for stopping.
func endingWith(provider door.Provider, reason string) []string {
	switch provider {
	case door.Anthropic:
		return []string{
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Half"}}`,
			fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q}}`, reason), `{"type":"message_stop"}`,
		}
	case door.Gemini:
		return []string{fmt.Sprintf(`{"candidates":[{"content":{"parts":[{"text":"Half"}]},"finishReason":%q}]}`, reason)}
	case door.OpenAIResponses:
		return []string{
			`{"type":"response.output_text.delta","delta":"Half"}`,
			fmt.Sprintf(`{"type":"response.completed","response":{"incomplete_details":{"reason":%q}}}`, reason),
		}
	}
	return []string{fmt.Sprintf(`{"choices":[{"delta":{"content":"Half"},"finish_reason":%q}]}`, reason), "[DONE]"}
}

func TestEveryStopReasonInEveryFormat(t *testing.T) {
	const failed messages.Stop = ""
	reasons := map[messages.Stop]string{
		messages.StopDone: "stop STOP end_turn stop_sequence end eos eos_token COMPLETE finished normal",
		messages.StopLength: "length model_length max_tokens MAX_TOKENS max_output_tokens token_limit CONTINUATION " +
			"model_context_window_exceeded repetition truncated",
		messages.StopPaused: "pause_turn",
		messages.StopRefusal: "content_filter content_filtered sensitive refusal SAFETY RECITATION PROHIBITED_CONTENT BLOCKLIST SPII " +
			"LANGUAGE guardrail_intervened ERROR_TOXIC",
		failed: "error network_error insufficient_system_resource abort cancelled timeout OTHER engine_overloaded " +
			"MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE TOO_MANY_TOOL_CALLS malformed_tool_use tool_calls",
	}
	each(t, formats, func(t *testing.T, provider door.Provider) {
		for want, list := range reasons {
			for reason := range strings.FieldsSeq(list) {
				a := sends(t, door.Model{Provider: provider, MaxAttempts: 2}, endingWith(provider, reason)...)
				reply, failures, err := try(t.Context(), t, a, hello(a))
				retried := len(failures) == 2 && errors.Is(err, messages.ErrOverloaded)
				if reply.Message.Stop != want || retried != (want == failed) {
					t.Errorf("%s gave the stop %q and %v, want %q", reason, reply.Message.Stop, err, want)
				}
			}
		}
	})
}

func TestABadEndingIsNotHiddenByAGoodOne(t *testing.T) {
	const half = `{"choices":[{"delta":{"content":"Half"}}]}`
	for name, c := range map[string]struct {
		provider door.Provider
		events   []string
	}{
		"an upstream's reason":     {door.OpenRouter, []string{half, `{"choices":[{"finish_reason":"stop","native_finish_reason":"network_error"}]}`, "[DONE]"}},
		"a later stop":             {door.OpenAI, []string{half, `{"choices":[{"finish_reason":"length"}]}`, `{"choices":[{"finish_reason":"stop"}]}`, "[DONE]"}},
		"an error beside it":       {door.Groq, []string{half, `{"choices":[{"finish_reason":"stop"}],"x_groq":{"error":"over_capacity"}}`, "[DONE]"}},
		"an error with no wrapper": {door.VLLM, []string{half, `{"object":"error","message":"engine died","code":500}`, `{"choices":[{"finish_reason":"stop"}]}`, "[DONE]"}},
		"a status beside it":       {door.OpenAI, []string{half, `{"choices":[{"finish_reason":"stop"}],"base_resp":{"status_code":1027}}`, "[DONE]"}},
		"no reason in Chat":        {door.OpenAI, []string{half, "[DONE]"}},
		"no reason in Messages": {door.Anthropic, []string{
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Half"}}`, `{"type":"message_stop"}`,
		}},
		"an incomplete status": {door.OpenAIResponses, []string{
			`{"type":"response.output_text.delta","delta":"Half"}`, `{"type":"response.completed","response":{"status":"incomplete"}}`,
		}},
		"a cancelled response": {door.OpenAIResponses, []string{
			`{"type":"response.output_text.delta","delta":"Half"}`, `{"type":"response.cancelled","response":{}}`,
		}},
	} {
		a := sends(t, door.Model{Provider: c.provider}, c.events...)
		if reply, _, _ := try(t.Context(), t, a, hello(a)); reply.Message.Stop == messages.StopDone {
			t.Errorf("%s: half an answer is done", name)
		}
	}
}

func TestAReplyThatIsEmptyOrAbandonedIsAskedForAgain(t *testing.T) {
	each(t, hosts, func(t *testing.T, provider door.Provider) {
		for _, bad := range []doortest.Reply{
			{}, {Text: " \n"}, {Reasoning: "I should answer."},
			{Text: "Half", Stop: doortest.Abandoned},
			{Calls: []doortest.Call{{Name: "add", Arguments: "{}"}}, Stop: doortest.Abandoned},
		} {
			bad.Usage = doortest.Usage{Input: 7, Output: 1}
			a, _ := serve(t, door.Model{Provider: provider, MaxAttempts: 2}, doortest.Sequence(bad, doortest.Say("Whole"), bad))
			reply, _, err := try(t.Context(), t, a, hello(a))
			if row := reply.Message; err != nil || row.Content != "Whole" || len(row.ToolCalls) > 0 || reply.Wasted.Input != 7 {
				t.Errorf("after %+v: got %+v, %v", bad, reply, err)
			}
			_, _, err = try(t.Context(), t, a, hello(a))
			wantError(t, err, messages.ErrOverloaded, "--model")
			if errors.Is(err, door.ErrEmpty) != (bad.Stop == doortest.Normal) {
				t.Errorf("%+v gave %v", bad, err)
			}
		}
	})
}
