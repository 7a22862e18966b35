package door

import (
	"regexp"

	"github.com/quire/quire/door/internal/schema"
	"github.com/quire/quire/fold"
)

// dialect is the data in which hosts differ. No other code asks which provider it serves.
// A provider's row is here, and variants.go adjusts it for a base URL and a model.
type dialect struct {
	// host names the row: a provider, or anyHost. On a cloud, it is the row of the model's maker.
	host        Provider
	cloud       *cloud // nil unless the provider is one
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

	providerTools providerTools
	loading       *loading // nil if a revealed tool can only join the request's list

	// truncatesFrom is the least count of input tokens that is taken for a sign of
	// truncation. It is zero for a host that refuses what does not fit.
	truncatesFrom int
	// notFound says what to do about a 404, beside checking the address.
	notFound string
	// askWindow asks a local server for the model's window.
	askWindow func(probe) int

	schemas         schema.Rules
	answers         answerForm
	showsSchema     bool // the model reads a schema that is given in a field, and is not merely held to it
	schemaWithTools bool // a schema in a field leaves the model free to call tools

	alwaysThinks bool // reasoning cannot be turned off
	budgets      budgetRange
	budgetOnly   bool // the model takes a budget of tokens, and no effort
	needsLimit   bool // a request must limit its output, and a budget must lie below that limit

	cacheMarks      bool
	alternates      bool // chat templates may refuse two turns in a row from the user's side
	answersResults  bool // only a reply may follow a tool's result
	endsLoops       bool // a tool loop that lost its signatures cannot go on, and no setting lifts that for every model
	thinksPerLoop   bool // thinking must be off in a tool loop that lost it
	needsSignatures bool // the first call of a step needs a signature, or Google's stand-in for one
	callIDs         callIDs
	noCallIDs       bool // results are matched to calls by their order, and an id may be refused
	systemRole      bool // the system prompt has a role, as a message does

	// The rest is for Chat.
	limitField     string
	reasoningField string
	reasoningForm  reasoningForm
	needsReasoning bool // the field must be on every reply, even if empty
	callSignatures bool // a call's signature goes back in extra_content
	details        bool // reasoning_details, and a reasoning object in the request
	thinkingSwitch bool // thinking is on unless turned off, and forbids a forced tool
	noEffort       bool
	noToolChoice   bool
	noUsageOption  bool // usage comes unasked, and asking may be refused
}

// anyHost is the row for a host of unknown make that speaks OpenAI's Chat format.
const anyHost Provider = "compatible"

// answerForm is how a host takes the schema of an answer.
type answerForm int

const (
	strictIfLegal answerForm = iota // any object, enforced if it fits OpenAI's strict mode
	anyObject                       // any object, enforced as it is
	anySchema
	closedOnly
	jsonOnly // no schema, but a switch that makes the answer a JSON object
	promptOnly
)

// reasoningForm is how a Chat host takes a reply's reasoning back.
type reasoningForm int

const (
	inField        reasoningForm = iota
	inFieldIfAsked               // only if the user's rule asks for more than the origin's
	inTags
	inParts
)

// budgetRange holds the least and the greatest budget of thinking tokens. It is zero if the host takes none.
type budgetRange struct{ least, most int }

// Real windows begin at 2,048 tokens, and a local server that drops whole
// messages may read half of that. A lower count is made up, or leaves something out.
const (
	localTruncation = 1024
	otherTruncation = 2040
)

// What hosts take in a schema.
var (
	claudeSchemas = schema.Rules{PlainKeys: true}
	// Gemini refuses a request whose bounds on lists add up to about a thousand.
	geminiSchemas = schema.Rules{Never: []string{"minItems", "maxItems"}, Refs: schema.BareRefs}
	// Over Chat, Gemini takes only a subset of OpenAPI.
	geminiChatSchemas = schema.Rules{
		Only: []string{
			"type", "properties", "required", "items", "enum", "anyOf", "description", "title", "default", "format", "pattern",
			"minimum", "maximum", "minLength", "maxLength",
		},
		Formats: []string{"date-time"}, Refs: schema.NoRefs, Typed: true, AnyOfOnly: true, OneType: true,
	}
	kimiSchemas = schema.Rules{
		Only: []string{
			"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf", "$ref", "description", "title", "default",
			"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems",
		},
		Refs: schema.BareRefs, Typed: true, AnyOfOnly: true, OneType: true,
	}
	grokSchemas = schema.Rules{
		Never: []string{
			"minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains", "pattern", "format", "not", "additionalProperties",
		},
	}
	// Ollama decodes a schema into a struct, and drops what that has no field for.
	ollamaSchemas = schema.Rules{
		Only: []string{"type", "properties", "required", "items", "enum", "anyOf", "description"},
		Refs: schema.NoRefs, Typed: true, AnyOfOnly: true,
	}
	// llama.cpp makes one grammar of all the tools. It knows few patterns, and spells each count out.
	llamaSchemas = schema.Rules{Never: []string{"pattern", "not"}, MaxCount: 64, Refs: schema.BareRefs, Typed: true, AnyOfOnly: true}
	// An unknown host may have llama.cpp behind it, so it gets only anchored patterns without classes.
	cautiousSchemas = schema.Rules{BadPatterns: regexp.MustCompile(`^$|^[^^]|[^$]$|\\[a-zA-Z]|\(\?|\d{3}\}`), MaxCount: 1000}
)

// dialect returns the provider's row, which has no format if the provider is unknown.
// Nor has a cloud's, until [dialect.hosting] has given it a model.
func (p Provider) dialect() dialect {
	const megabyte = 1_000_000
	images := mediaLimits{images: "image/jpeg image/png image/gif image/webp", imageSize: 20 * megabyte, count: 100, total: 30 * megabyte}
	documents := images
	documents.pdfSize = 30 * megabyte
	stills := images
	stills.images = "image/jpeg image/png"

	// Each Chat host is this row with a few changes.
	d := dialect{host: p, format: chatFormat{}, window: 128_000, limitField: "max_tokens", reasoningField: "reasoning_content"}
	switch p {
	case Anthropic:
		return dialect{
			host: p, format: anthropicFormat{}, baseURL: "https://api.anthropic.com", keyVariable: "ANTHROPIC_API_KEY",
			window: 200_000, refeed: fold.RefeedOrigin, bound: true, cacheMarks: true, thinksPerLoop: true, callIDs: wordIDs,
			schemas: claudeSchemas, answers: closedOnly, showsSchema: true, schemaWithTools: true, budgets: budgetRange{1024, 32_000},
			needsLimit: true, providerTools: anthropicTools,
			media: mediaLimits{
				images: images.images, imageSize: 3_750_000, pdfSize: 20 * megabyte, count: 100, total: 20 * megabyte,
				side: 8000, crowd: 20, crowdSide: 2000,
			},
		}
	case OpenAIResponses:
		return dialect{
			host: p, format: responsesFormat{}, baseURL: "https://api.openai.com/v1", keyVariable: "OPENAI_API_KEY",
			window: 128_000, refeed: fold.RefeedOrigin, bound: true, sessionKey: "prompt_cache_key", media: documents, callIDs: wordIDs,
			showsSchema: true, schemaWithTools: true, notFound: "if the host has only Chat Completions, use the provider openai (--provider)",
			providerTools: responsesTools,
		}
	case Gemini:
		documents.images = "image/jpeg image/png image/webp image/heic image/heif"
		return dialect{
			host: p, format: geminiFormat{}, baseURL: "https://generativelanguage.googleapis.com", keyVariable: "GEMINI_API_KEY",
			window: 1_000_000, refeed: fold.RefeedOrigin, bound: true, media: documents, callIDs: wordIDs, needsSignatures: true,
			schemas: geminiSchemas, answers: anySchema, showsSchema: true, schemaWithTools: true, budgets: budgetRange{512, 24_576},
			providerTools: geminiTools,
		}
	case Bedrock:
		return dialect{
			cloud: bedrockCloud(), baseURL: bedrockAddress("us-east-1"), keyVariable: "AWS_BEARER_TOKEN_BEDROCK",
			notFound: "the region (--region) must offer the model",
		}
	case Vertex:
		return dialect{
			cloud: vertexCloud(), baseURL: vertexAddress(vertexGlobal), keyVariable: "CLOUDSDK_AUTH_ACCESS_TOKEN",
			notFound: "the region (--region) must offer the model, and the project (--project) must have enabled it in Model Garden",
		}
	case Azure:
		return azureDialect(OpenAI)
	case AzureResponses:
		return azureDialect(OpenAIResponses)
	case OpenAI:
		d.baseURL, d.keyVariable = "https://api.openai.com/v1", "OPENAI_API_KEY"
		d.refeed, d.sessionKey, d.media, d.maxTools = fold.RefeedNever, "prompt_cache_key", documents, 128
		d.limitField, d.showsSchema, d.schemaWithTools = "max_completion_tokens", true, true
	case DeepSeek:
		d.baseURL, d.keyVariable = "https://api.deepseek.com", "DEEPSEEK_API_KEY"
		d.window, d.refeed, d.maxTools = 1_000_000, fold.RefeedAlways, 128
		d.answers, d.needsReasoning, d.thinkingSwitch = jsonOnly, true, true
	case Kimi:
		d.baseURL, d.keyVariable = "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"
		d.refeed, d.sessionKey, d.media = fold.RefeedToolCalls, "prompt_cache_key", images
		d.schemas, d.answers = kimiSchemas, jsonOnly
		d.needsReasoning, d.thinkingSwitch, d.noEffort = true, true, true
	case Mistral:
		d.baseURL, d.keyVariable = "https://api.mistral.ai/v1", "MISTRAL_API_KEY"
		d.refeed, d.reasoningForm, d.maxTools = fold.RefeedOrigin, inParts, 128
		d.media = mediaLimits{images: images.images, imageSize: 10 * megabyte, count: 8, total: 30 * megabyte}
		d.callIDs, d.answersResults, d.noUsageOption = mistralIDs, true, true
	case Groq:
		d.baseURL, d.keyVariable = "https://api.groq.com/openai/v1", "GROQ_API_KEY"
		d.refeed, d.reasoningField, d.maxTools = fold.RefeedNever, "reasoning", 128
		d.media = mediaLimits{images: images.images, imageSize: 3 * megabyte, count: 5, total: 3 * megabyte}
		d.limitField, d.answers = "max_completion_tokens", jsonOnly
	case XAI:
		d.baseURL, d.keyVariable = "https://api.x.ai/v1", "XAI_API_KEY"
		d.refeed, d.media, d.maxTools = fold.RefeedNever, stills, 350
		d.limitField, d.schemas = "max_completion_tokens", grokSchemas
	case OpenRouter:
		d.baseURL, d.keyVariable = "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"
		d.refeed, d.bound, d.sessionKey, d.media = fold.RefeedOrigin, true, "session_id", documents
		d.reasoningField, d.details, d.endsLoops = "reasoning", true, true
	case Ollama:
		d.baseURL, d.keyVariable = "http://localhost:11434/v1", "OLLAMA_API_KEY"
		d.window, d.schemas, d.reasoningField, d.noToolChoice = 4096, ollamaSchemas, "reasoning", true
		d.local, d.notFound = true, `"ollama list" shows the models that it has, and "ollama pull" fetches one`
		d.askWindow = probe.ollama
	case LlamaCpp:
		d.baseURL, d.keyVariable = "http://localhost:8080/v1", "LLAMA_API_KEY"
		d.local, d.window, d.schemas, d.alternates = true, 8192, llamaSchemas, true
		d.askWindow = probe.llamaCpp
	case VLLM:
		d.baseURL, d.keyVariable = "http://localhost:8000/v1", "VLLM_API_KEY"
		d.local, d.window, d.reasoningField, d.alternates = true, 8192, "reasoning", true
		d.askWindow = probe.vllm
	default:
		return dialect{}
	}
	if d.local {
		d.refeed, d.media, d.answers, d.truncatesFrom = fold.RefeedToolCalls, stills, anyObject, localTruncation
	}
	return d
}

func azureDialect(usual Provider) dialect {
	return dialect{
		cloud: azureCloud(usual), baseURL: "https://NAME.openai.azure.com", keyVariable: "AZURE_OPENAI_API_KEY",
		notFound: "on Azure it is the name of a deployment, and a dated version of the API (--api-version) may lack the route",
	}
}
