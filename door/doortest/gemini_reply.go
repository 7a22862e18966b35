package doortest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

func writeGemini(s *stream) {
	send := func(part, finish, usage string) {
		s.write(fmt.Sprintf(`data: {"candidates":[{"content":{"parts":[%s],"role":"model"}%s,"index":0}],"usageMetadata":{"promptTokenCount":%d%s},`+
			`"modelVersion":%s,"responseId":%q}`+"\r\n\r\n", part, finish, s.Usage.Input, usage, quote(s.request.Model), s.id))
	}
	partial := func(part string) { send(part, "", fmt.Sprintf(`,"totalTokenCount":%d`, s.Usage.Input)) }
	if len(s.Calls) > 0 && s.Signature == "" && s.request.isGemini3() {
		s.Signature = s.request.issuer.id()
	}
	// The signature goes on the first call, or else on the empty text that ends the reply.
	signature := func(content string) (field string) {
		if s.Signature != "" {
			s.request.sign(s.Signature, content)
			field, s.Signature = `,"thoughtSignature":`+quote(s.Signature), ""
		}
		return field
	}

	s.pieces(s.Reasoning, func(piece string) { partial(`{"text":` + piece + `,"thought":true}`) })
	for _, run := range s.Runs {
		for _, part := range s.geminiRun(run) {
			partial(s.request.issue(part))
		}
	}
	for _, text := range s.Blocks {
		if text == "" {
			partial(`{"text":""}`)
		}
		s.pieces(text, func(piece string) { partial(`{"text":` + piece + "}") })
	}
	reason := "STOP"
	for _, call := range s.Calls {
		var args bytes.Buffer
		if json.Compact(&args, []byte(cmp.Or(call.Arguments, "{}"))) != nil {
			reason = "MALFORMED_FUNCTION_CALL"
			continue
		}
		id := ""
		if call.ID != "" {
			id = `,"id":` + quote(call.ID)
		}
		s.delta(func() {
			partial(fmt.Sprintf(`{"functionCall":{"name":%s,"args":%s%s}%s}`, quote(call.Name), &args, id, signature(signedCall)))
		})
	}
	s.spoil()
	switch s.Stop {
	case Length:
		reason = "MAX_TOKENS"
	case Refusal:
		reason = "SAFETY"
	case Abandoned:
		reason = "OTHER"
	}
	u := s.Usage
	send(`{"text":""`+signature("")+"}", `,"finishReason":`+quote(reason)+s.geminiGrounding(),
		geminiCount("candidates", u.Output-u.Reasoning)+geminiCount("total", u.Input+u.Output)+
			geminiCount("cachedContent", u.CacheRead)+geminiCount("thoughts", u.Reasoning))
}

// geminiCount is a usage field. Gemini leaves out those that are zero.
func geminiCount(name string, count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(`,"%sTokenCount":%d`, name, count)
}

func geminiFailure(f failure) (int, string) {
	const rpc = `{"@type":"type.googleapis.com/google.rpc.`
	code, status, message, details := http.StatusBadRequest, "INVALID_ARGUMENT", f.message, ""
	switch f.kind {
	case Auth:
		message, details = "API key not valid. Please pass a valid API key.", rpc+`ErrorInfo","reason":"API_KEY_INVALID","domain":"googleapis.com"}`
	case RateLimit, Quota:
		// The two share their wording. Only the quota's id tells them apart.
		period := "Minute"
		if f.kind == Quota {
			period = "Day"
		}
		code, status, message = http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan and billing details."
		details = rpc + `QuotaFailure","violations":[{"quotaId":"GenerateRequestsPer` + period + `PerProjectPerModel"}]}`
		if f.wait > 0 {
			details += "," + rpc + `RetryInfo","retryDelay":"` + f.seconds() + `s"}`
		}
	case Overloaded:
		code, status, message = http.StatusServiceUnavailable, "UNAVAILABLE", "The model is overloaded."
	case ServerError:
		code, status, message = http.StatusInternalServerError, "INTERNAL", "An internal error has occurred."
	case Overflow:
		message = fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", f.tokens, f.window)
	case notFound:
		code, status = http.StatusNotFound, "NOT_FOUND"
	case tooLarge:
		code = http.StatusRequestEntityTooLarge
	}
	return code, fmt.Sprintf(`{"error":{"code":%d,"message":%s,"status":%q,"details":[%s]}}`, code, quote(message), status, details)
}
