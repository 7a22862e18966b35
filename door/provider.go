package door

import "github.com/quire/quire/fold"

// Provider names a wire format together with one host's rules for it.
type Provider string

// The providers. All from DeepSeek on are dialects of OpenAI's Chat Completions.
const (
	Anthropic       Provider = "anthropic"
	OpenAI          Provider = "openai"
	OpenAIResponses Provider = "openai-responses"
	Gemini          Provider = "gemini"
	DeepSeek        Provider = "deepseek"
	Kimi            Provider = "kimi"
	OpenRouter      Provider = "openrouter"
	Ollama          Provider = "ollama"
	LlamaCpp        Provider = "llamacpp"
	VLLM            Provider = "vllm"
)

// Providers lists every provider.
func Providers() []Provider {
	return []Provider{Anthropic, OpenAI, OpenAIResponses, Gemini, DeepSeek, Kimi, OpenRouter, Ollama, LlamaCpp, VLLM}
}

// KeyVariable names the environment variable in which the vendor's own tools
// look for a key. This package does not read it.
func (p Provider) KeyVariable() string { return p.dialect().keyVariable }

// dialect is the data in which providers differ.
type dialect struct {
	format      format
	baseURL     string
	keyVariable string
	local       bool // a server of the user's own, which needs no key
	window      int
	refeed      fold.Refeed
	bound       bool
	sessionKey  string // the field that takes a cache or routing key
	media       mediaLimits
	maxTools    int

	simpleSchemas bool // every property of a tool has exactly one type
	cacheMarks    bool
	alternates    bool // chat templates may refuse two turns in a row from the user's side
	endsLoops     bool // a tool loop that lost its signatures cannot go on, and no setting lifts that for every model
	anyCallID     bool // ids may hold any printable ASCII
	maxCallID     int

	// The rest is for Chat.
	limitField     string
	reasoningField string
	needsReasoning bool // the field must be on every reply, even if empty
	details        bool // reasoning_details, and a reasoning object in the request
	thinkingSwitch bool // thinking is on unless turned off, and forbids a forced tool
	noEffort       bool
	noToolChoice   bool
	jsonObjectOnly bool
}

// dialect returns the provider's row, which has no format if the provider is unknown.
func (p Provider) dialect() dialect {
	const megabyte = 1_000_000
	images := mediaLimits{images: "image/jpeg image/png image/gif image/webp", imageSize: 20 * megabyte, count: 100, total: 30 * megabyte}
	documents := images
	documents.pdfSize = 30 * megabyte
	stills := images
	stills.images = "image/jpeg image/png"

	switch p {
	case Anthropic:
		return dialect{
			format: anthropicFormat{}, baseURL: "https://api.anthropic.com", keyVariable: "ANTHROPIC_API_KEY",
			window: 200_000, refeed: fold.RefeedOrigin, bound: true, cacheMarks: true, maxCallID: 64,
			media: mediaLimits{
				images: images.images, imageSize: 3_750_000, pdfSize: 20 * megabyte, count: 100, total: 20 * megabyte,
				side: 8000, crowd: 20, crowdSide: 2000,
			},
		}
	case OpenAI:
		return dialect{
			format: chatFormat{}, baseURL: "https://api.openai.com/v1", keyVariable: "OPENAI_API_KEY",
			window: 128_000, refeed: fold.RefeedNever, sessionKey: "prompt_cache_key", media: documents, maxTools: 128, maxCallID: 40,
			anyCallID: true, limitField: "max_completion_tokens", reasoningField: "reasoning_content",
		}
	case OpenAIResponses:
		return dialect{
			format: responsesFormat{}, baseURL: "https://api.openai.com/v1", keyVariable: "OPENAI_API_KEY",
			window: 128_000, refeed: fold.RefeedOrigin, bound: true, sessionKey: "prompt_cache_key", media: documents, maxCallID: 64,
		}
	case Gemini:
		documents.images = "image/jpeg image/png image/webp image/heic image/heif"
		return dialect{
			format: geminiFormat{}, baseURL: "https://generativelanguage.googleapis.com", keyVariable: "GEMINI_API_KEY",
			window: 1_000_000, refeed: fold.RefeedOrigin, bound: true, media: documents, maxCallID: 64,
		}
	case DeepSeek:
		return dialect{
			format: chatFormat{}, baseURL: "https://api.deepseek.com", keyVariable: "DEEPSEEK_API_KEY",
			window: 1_000_000, refeed: fold.RefeedAlways, maxTools: 128, maxCallID: 40, anyCallID: true,
			limitField: "max_tokens", reasoningField: "reasoning_content", needsReasoning: true, thinkingSwitch: true, jsonObjectOnly: true,
		}
	case Kimi:
		return dialect{
			format: chatFormat{}, baseURL: "https://api.moonshot.ai/v1", keyVariable: "MOONSHOT_API_KEY",
			window: 128_000, refeed: fold.RefeedToolCalls, sessionKey: "prompt_cache_key", media: images, maxCallID: 40, anyCallID: true,
			simpleSchemas: true, limitField: "max_tokens", reasoningField: "reasoning_content", needsReasoning: true,
			thinkingSwitch: true, noEffort: true, jsonObjectOnly: true,
		}
	case OpenRouter:
		return dialect{
			format: chatFormat{}, baseURL: "https://openrouter.ai/api/v1", keyVariable: "OPENROUTER_API_KEY",
			window: 128_000, refeed: fold.RefeedOrigin, bound: true, sessionKey: "session_id", media: documents, maxCallID: 40,
			anyCallID: true, simpleSchemas: true, endsLoops: true, limitField: "max_tokens", reasoningField: "reasoning", details: true,
		}
	case Ollama:
		return dialect{
			format: chatFormat{}, baseURL: "http://localhost:11434/v1", keyVariable: "OLLAMA_API_KEY", local: true,
			window: 4096, refeed: fold.RefeedToolCalls, media: stills, maxCallID: 40, anyCallID: true,
			simpleSchemas: true, limitField: "max_tokens", reasoningField: "reasoning", noToolChoice: true,
		}
	case LlamaCpp:
		return dialect{
			format: chatFormat{}, baseURL: "http://localhost:8080/v1", keyVariable: "LLAMA_API_KEY", local: true,
			window: 8192, refeed: fold.RefeedToolCalls, media: stills, maxCallID: 40, anyCallID: true,
			simpleSchemas: true, alternates: true, limitField: "max_tokens", reasoningField: "reasoning_content",
		}
	case VLLM:
		return dialect{
			format: chatFormat{}, baseURL: "http://localhost:8000/v1", keyVariable: "VLLM_API_KEY", local: true,
			window: 8192, refeed: fold.RefeedToolCalls, media: stills, maxCallID: 40, anyCallID: true,
			simpleSchemas: true, alternates: true, limitField: "max_tokens", reasoningField: "reasoning",
		}
	}
	return dialect{}
}

// viaOpenRouter adds the rules of the model that OpenRouter passes a request on to.
func (d dialect) viaOpenRouter(vendor string) dialect {
	switch vendor {
	case "anthropic":
		d.cacheMarks, d.anyCallID, d.media = true, false, Anthropic.dialect().media
	case "google":
		d.media = Gemini.dialect().media
	}
	return d
}

// callID returns the call's own id if the provider takes it.
func (d *dialect) callID(call *fold.Call) string {
	printable := d.anyCallID
	for i := 0; printable && i < len(call.ID); i++ {
		printable = '!' <= call.ID[i] && call.ID[i] <= '~'
	}
	if call.ID != "" && len(call.ID) <= d.maxCallID && (printable || isWord(call.ID)) {
		return call.ID
	}
	return call.SpareID
}

// isWord reports whether text holds only ASCII letters, digits, "_" and "-".
func isWord(text string) bool {
	for _, c := range []byte(text) {
		if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '_' && c != '-' {
			return false
		}
	}
	return true
}
