package doortest

import (
	"fmt"
	"strings"
)

type responsesStream struct {
	*stream
	output []string // the finished items
	leader string   // the reasoning item that the next item follows
}

func writeResponses(base *stream) {
	s := &responsesStream{stream: base}
	const pending = `"error":null,"incomplete_details":null,"output":[],"usage":null`
	responseEvent(base, "created", "in_progress", pending)
	responseEvent(base, "in_progress", "in_progress", pending)
	if s.Signature != "" {
		s.reasoning()
	}
	for _, run := range s.Runs {
		s.run(run)
	}
	sources := s.sources()
	for _, text := range s.Blocks {
		s.message(text, sources)
		sources = nil
	}
	for _, call := range s.Calls {
		s.call(call)
	}
	s.spoil()
	status, details, u := "completed", "null", s.Usage
	switch {
	case s.Stop == Length:
		status, details = "incomplete", `{"reason":"max_output_tokens"}`
	case s.Stop == Refusal && len(s.Blocks) == 0:
		status, details = "incomplete", `{"reason":"content_filter"}`
	case s.Stop == Abandoned:
		status = "failed"
	}
	responseEvent(base, status, status, fmt.Sprintf(`"error":null,"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`,
		details, strings.Join(s.output, ","), u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning, u.Input+u.Output))
}

func responseEvent(s *stream, event, status, fields string) {
	s.event("response."+event, `"response":{"id":"resp_%s","object":"response","created_at":0,"status":%q,"model":%s,%s}`,
		s.id, status, quote(s.request.Model), fields)
}

func interruptResponses(s *stream, body string) {
	parsed, _ := parseObject([]byte(body)) // this package wrote it
	cause := parsed.get("error")
	code := cause.text("code")
	if code == "" {
		code = "invalid_prompt"
	}
	s.event("error", `"error":%s`, cause.json())
	responseEvent(s, "failed", "failed", fmt.Sprintf(`"error":{"code":%q,"message":%s},"incomplete_details":null,"output":[],"usage":null`,
		code, cause.get("message").json()))
}

// item sends one output item, given as its fields before and after fill has streamed it.
// fill gets the fields that tie an event to the item.
func (s *responsesStream) item(prefix, added, done string, fill func(at string)) (id string) {
	id = prefix + "_" + s.partID()
	if s.leader != "" {
		id, s.leader = id+afterReasoning+s.leader, ""
	}
	index := len(s.output)
	s.event("response.output_item.added", `"output_index":%d,"item":{"id":%q,%s}`, index, id, added)
	fill(fmt.Sprintf(`"item_id":%q,"output_index":%d`, id, index))
	s.output = append(s.output, fmt.Sprintf(`{"id":%q,%s}`, id, done))
	s.event("response.output_item.done", `"output_index":%d,"item":%s`, index, s.output[index])
	return id
}

func (s *responsesStream) reasoning() {
	s.request.sign(s.Signature, "")
	part := ""
	if s.Reasoning != "" {
		part = `{"type":"summary_text","text":` + quote(s.Reasoning) + "}"
	}
	// The first copy of the encrypted content is partial, as a real one may be.
	const fields = `"type":"reasoning","encrypted_content":%s,"summary":[%s]`
	added, done := fmt.Sprintf(fields, quote(s.Signature[:len(s.Signature)/2]), ""), fmt.Sprintf(fields, quote(s.Signature), part)
	s.leader = s.item("rs", added, done, func(at string) {
		if part == "" {
			return
		}
		at += `,"summary_index":0`
		s.event("response.reasoning_summary_part.added", `%s,"part":{"type":"summary_text","text":""}`, at)
		s.pieces(s.Reasoning, func(piece string) { s.event("response.reasoning_summary_text.delta", `%s,"delta":%s`, at, piece) })
		s.event("response.reasoning_summary_text.done", `%s,"text":%s`, at, quote(s.Reasoning))
		s.event("response.reasoning_summary_part.done", `%s,"part":%s`, at, part)
	})
	s.request.remember("reasoning item", s.leader)
}

func (s *responsesStream) message(text string, sources []Source) {
	kind, field, extra, phase := "output_text", "text", `,"annotations":`+responsesAnnotations(text, sources), "final_answer"
	if s.Stop == Refusal {
		kind, field, extra = "refusal", "refusal", ""
	}
	if len(s.Calls) > 0 {
		phase = "commentary"
	}
	part := func(text string) string { return fmt.Sprintf(`{"type":%q,%q:%s%s}`, kind, field, quote(text), extra) }
	const fields = `"type":"message","role":"assistant","status":%q,"phase":%q,"content":[%s]`
	s.item("msg", fmt.Sprintf(fields, "in_progress", phase, ""), fmt.Sprintf(fields, "completed", phase, part(text)), func(at string) {
		at += `,"content_index":0`
		s.event("response.content_part.added", `%s,"part":%s`, at, part(""))
		s.pieces(text, func(piece string) { s.event("response."+kind+".delta", `%s,"delta":%s`, at, piece) })
		s.event("response."+kind+".done", `%s,%q:%s`, at, field, quote(text))
		s.event("response.content_part.done", `%s,"part":%s`, at, part(text))
	})
}

func (s *responsesStream) call(call Call) {
	fields := func(status, arguments string) string {
		return fmt.Sprintf(`"type":"function_call","status":%q,"call_id":%s,"name":%s,"arguments":%s`,
			status, quote(call.ID), quote(call.Name), quote(arguments))
	}
	s.item("fc", fields("in_progress", ""), fields("completed", call.Arguments), func(at string) {
		s.pieces(call.Arguments, func(piece string) { s.event("response.function_call_arguments.delta", `%s,"delta":%s`, at, piece) })
		s.event("response.function_call_arguments.done", `%s,"arguments":%s`, at, quote(call.Arguments))
	})
}
