package door

import (
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/quire/quire/messages"
)

func FuzzClassify(f *testing.F) {
	f.Add(uint16(400), "", `{"error":{"type":"invalid_request_error","message":"prompt is too long: 210,000 tokens > 200,000 maximum"}}`)
	f.Add(uint16(400), "", `{"error":{"type":"exceed_context_size_error","n_ctx":4096}}`)
	f.Add(uint16(400), "", `{"error":{"type":"exceed_context_size_error","n_ctx":9000000000000000000}}`)
	f.Add(uint16(400), "", `{"message":"The maximum context length is 1 million tokens."}`)
	f.Add(uint16(413), "", `{"error":"tokens per minute (TPM): Limit 6000, Requested 9000"}`)
	f.Add(uint16(429), "1e400", `{"error":{"message":"Try again in 1h2m6.5s.","metadata":{"raw":"a","retry_after_seconds":-1}}}`)
	f.Add(uint16(429), "NaN", `[{"error":{"details":[{"retryDelay":"2562047h","violations":[{"quotaId":"a"}]}]}}]`)
	f.Add(uint16(503), "Fri, 31 Dec 9999 23:59:59 GMT", "<html>\xff")
	f.Add(uint16(0), "", `{"code":"429","detail":[{"msg":"wait a minute"}]}`)
	// The adapter only reads answers here, and sends nothing.
	adapter, err := NewAdapter(Model{Provider: OpenAI, Name: "m", BaseURL: "http://127.0.0.1:1"})
	if err != nil {
		f.Fatal(err)
	}
	longestPause := max(adapter.model.MaxBackoff, maxRetryAfter+maxRetryAfter/4)
	f.Fuzz(func(t *testing.T, status uint16, retryAfter, body string) {
		reader := attempt{exchange: &exchange{adapter: adapter}}
		failed := reader.classify(int(status%600), http.Header{"Retry-After": {retryAfter}}, []byte(body))
		if pause := adapter.model.pause(1, failed.retryAfter); failed.retryAfter < 0 || pause <= 0 || pause > longestPause {
			t.Errorf("it asks for %v, and the pause is %v", failed.retryAfter, pause)
		}
		least := minWindow
		if strings.Contains(failed.advice, "limit for a minute") {
			least = 1 // that is an account's limit, and no model's
		}
		if failed.window != 0 && (failed.cause.Kind != messages.ErrOverflow || failed.window < least || failed.window > maxWindow) {
			t.Errorf("%v has a window of %d", failed.cause.Kind, failed.window)
		}
		if shown := scrub(failed.cause.Message, nil); len(shown) > maxMessage+len("…") || !utf8.ValidString(shown) || strings.Contains(shown, "\n") {
			t.Errorf("the message is %q", shown)
		}
	})
}
