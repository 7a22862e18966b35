package doortest

import (
	"fmt"
	"net/http"
	"strings"
)

func writeAnthropic(s *stream) {
	u := s.Usage
	input := fmt.Sprintf(`"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d`,
		u.Input-u.CacheRead-u.CacheWrite, u.CacheWrite, u.CacheRead)
	s.event("message_start", `"message":{"model":%s,"id":"msg_%s","type":"message","role":"assistant","content":[],`+
		`"stop_reason":null,"stop_sequence":null,"usage":{%s,"output_tokens":1}}`, quote(s.request.Model), s.id, input)
	s.write(s.wire.ping)

	index := 0
	delta := func(kind, field string) func(string) {
		return func(piece string) {
			s.event("content_block_delta", `"index":%d,"delta":{"type":%q,%q:%s}`, index, kind, field, piece)
		}
	}
	block := func(start string, fill func()) {
		s.event("content_block_start", `"index":%d,"content_block":%s`, index, start)
		fill()
		s.event("content_block_stop", `"index":%d`, index)
		index++
	}
	for _, run := range s.request.pending {
		block(s.request.issue(anthropicResult(run.id, Run{Tool: run.tool})), func() {})
	}
	if s.Signature != "" {
		s.signThinking()
		s.request.remember("bound", s.Signature, s.request.prefix)
		block(`{"type":"thinking","thinking":"","signature":""}`, func() {
			s.pieces(s.Reasoning, delta("thinking_delta", "thinking"))
			delta("signature_delta", "signature")(quote(s.Signature))
		})
	}
	for _, run := range s.Runs {
		id := "srvtoolu_" + s.partID()
		start, input := anthropicCall(id, run)
		s.request.issue(strings.TrimSuffix(start, "{}}") + input + "}")
		block(start, func() { s.pieces(input, delta("input_json_delta", "partial_json")) })
		if !run.Pending {
			block(s.request.issue(anthropicResult(id, run)), func() {})
		}
	}
	sources := s.sources()
	for _, text := range s.Blocks {
		block(`{"type":"text","text":""}`, func() {
			for _, source := range sources {
				const citation = `{"type":"web_search_result_location","cited_text":"","url":%s,"title":%s,"encrypted_index":"sealed"}`
				delta("citations_delta", "citation")(s.request.issue(fmt.Sprintf(citation, quote(source.URL), quote(source.Title))))
			}
			s.pieces(text, delta("text_delta", "text"))
		})
		sources = nil
	}
	reason := "end_turn"
	for _, call := range s.Calls {
		reason = "tool_use"
		block(fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, quote(call.ID), quote(call.Name)), func() {
			send := delta("input_json_delta", "partial_json")
			send(`""`)
			if call.Arguments != "{}" {
				s.pieces(call.Arguments, send)
			}
		})
	}
	s.spoil()
	switch s.Stop {
	case Length:
		reason = "max_tokens"
	case Refusal:
		reason = "refusal"
	case Abandoned:
		reason = "error"
	case Pause:
		reason = "pause_turn"
	}
	s.event("message_delta", `"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{%s,"output_tokens":%d,`+
		`"output_tokens_details":{"thinking_tokens":%d},"server_tool_use":{"web_search_requests":%d}}`, reason, input, u.Output, u.Reasoning, s.searches())
	s.event("message_stop", "")
}

func anthropicFailure(f failure) (int, string) {
	const statusOverloaded = 529
	status, kind, message, details := http.StatusBadRequest, "invalid_request_error", f.message, ""
	switch f.kind {
	case Auth:
		status, kind, message = http.StatusUnauthorized, "authentication_error", "invalid x-api-key"
	case RateLimit:
		status, kind, message = http.StatusTooManyRequests, "rate_limit_error", "This request would exceed your rate limit."
	case Quota:
		status, kind, message = http.StatusTooManyRequests, "rate_limit_error", "You have reached your spend limit."
		details = `,"details":{"error_code":"enforced_spend_limit_reached"}`
	case Overloaded:
		status, kind, message = statusOverloaded, "overloaded_error", "Overloaded"
	case ServerError:
		status, kind, message = http.StatusInternalServerError, "api_error", "Internal server error"
	case Overflow:
		message = fmt.Sprintf("prompt is too long: %d tokens > %d maximum", f.tokens, f.window)
	case notFound:
		status, kind = http.StatusNotFound, "not_found_error"
	case tooLarge:
		status, kind = http.StatusRequestEntityTooLarge, "request_too_large"
	}
	return status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s%s},"request_id":"req_doortest"}`, kind, quote(message), details)
}
