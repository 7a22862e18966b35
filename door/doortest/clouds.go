package doortest

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Azure has its makers' formats, under a prefix and with the key in this header.
const azureKeyHeader = "Api-Key"

const awsEventStream = "application/vnd.amazon.eventstream"

var (
	bedrockPath = regexp.MustCompile(`/model/(.+)/invoke-with-response-stream$`)
	vertexPath  = regexp.MustCompile(`/projects/[^/]+/locations/[^/]+/(?:publishers/[^/]+/models|endpoints)/([^/]+):(streamRawPredict|streamGenerateContent)$`)
)

// cloudRoute is route for the paths of Bedrock and Vertex AI.
func cloudRoute(path string) (w wire, model string, ok bool) {
	if match := bedrockPath.FindStringSubmatch(path); match != nil {
		return bedrockWire(), match[1], true
	}
	match := vertexPath.FindStringSubmatch(path)
	switch {
	case match == nil:
		return wire{}, "", false
	case match[2] == "streamRawPredict":
		w = anthropicWire()
		w.read, w.maxBody = hostedClaude("vertex-2023-10-16", "model"), 30_000_000
	default:
		w = geminiWire()
		w.read = readVertexGemini
	}
	w.keyHeader, w.bearer = "X-Goog-Api-Key", true
	return w, match[1], true
}

// hostedClaude reads a request to a cloud, which takes the version in the body, and refuses what the path has said.
func hostedClaude(version string, inPath ...string) func(*reading, *value) {
	return func(r *reading, body *value) {
		if body.text("anthropic_version") != version {
			r.refuse("anthropic_version must be %q", version)
		}
		for _, key := range inPath {
			if body.get(key) != nil {
				r.refuse("%s: Extra inputs are not permitted", key)
			}
		}
		readClaude(r, body, "2023-06-01")
		if r.Schema != nil {
			r.refuse("output_config.format: Extra inputs are not permitted")
		}
	}
}

func readVertexGemini(r *reading, body *value) {
	readGemini(r, body)
	for _, m := range r.Messages {
		if m.CallID != "" || slices.ContainsFunc(m.Calls, func(c Call) bool { return c.ID != "" }) {
			r.refuse(`Unknown name "id" in a function's call or response: Cannot find field.`)
		}
	}
}

func bedrockWire() wire {
	w := anthropicWire()
	w.read, w.streamsByPath, w.maxBody = hostedClaude("bedrock-2023-05-31", "model", "stream"), true, 20_000_000
	w.failure, w.frame = bedrockFailure, awsFrame
	return w
}

func bedrockFailure(f failure) (int, string) {
	status, kind, message := http.StatusBadRequest, "validationException", f.message
	switch f.kind {
	case Auth:
		status, kind, message = http.StatusForbidden, "accessDeniedException", "The security token included in the request is invalid."
	case RateLimit:
		status, kind, message = http.StatusTooManyRequests, "throttlingException", "Too many tokens, please wait before trying again."
	case Quota:
		status, kind, message = http.StatusTooManyRequests, "throttlingException", "Too many tokens per day, please wait before trying again."
	case Overloaded:
		status, kind, message = http.StatusServiceUnavailable, "serviceUnavailableException", "Bedrock is unable to process your request."
	case ServerError:
		status, kind, message = http.StatusInternalServerError, "internalServerException", "The system encountered an unexpected error."
	case Overflow:
		message = fmt.Sprintf("The model returned the following errors: prompt is too long: %d tokens > %d maximum", f.tokens, f.window)
	case tooLarge:
		status = http.StatusRequestEntityTooLarge
	}
	return status, fmt.Sprintf(`{"__type":%q,"message":%s}`, kind, quote(message))
}

// awsFrame puts a server-sent event in a frame of AWS's event stream.
func awsFrame(event string) string {
	name, data, found := strings.Cut(event, "data: ")
	switch {
	case !found:
		return event
	case !strings.HasSuffix(data, "\n\n"):
		return string(awsPrelude(1<<30, 0)) // an endless event
	}
	payload := `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(strings.TrimSpace(data))) + `","p":"abcdefgh"}`
	headers := awsHeader(":message-type", "event") + awsHeader(":event-type", "chunk")
	if name == "event: error\n" {
		var exception struct {
			Type string `json:"__type"`
		}
		_ = json.Unmarshal([]byte(data), &exception) // bedrockFailure wrote it
		payload, headers = data, awsHeader(":message-type", "exception")+awsHeader(":exception-type", exception.Type)
	}
	headers += awsHeader(":content-type", "application/json")
	const overhead = 16
	return string(withChecksum(append(awsPrelude(overhead+len(headers)+len(payload), len(headers)), headers+payload...)))
}

func awsPrelude(size, headersSize int) []byte {
	return withChecksum(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(size)), uint32(headersSize)))
}

func withChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func awsHeader(name, text string) string {
	const stringType = 7
	header := append([]byte{byte(len(name))}, name...)
	return string(binary.BigEndian.AppendUint16(append(header, stringType), uint16(len(text)))) + text
}
