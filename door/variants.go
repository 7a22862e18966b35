package door

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/quire/quire/fold"
)

// dialect returns the provider's row, adjusted for the model's base URL and name.
func (m *Model) dialect() dialect {
	d := m.Provider.dialect()
	switch address := strings.TrimSpace(m.BaseURL); {
	case d.cloud != nil:
		d = d.hosting(m.Name)
	case d.format == nil:
		return d
	case address != "" && !d.isAt(address):
		d = d.elsewhere(address)
	}
	for _, family := range families {
		if slices.Contains(family.hosts, d.host) && family.name.MatchString(m.Name) {
			family.adjust(&d)
		}
	}
	if d.cloud != nil && d.cloud.adjust != nil {
		d.cloud.adjust(&d)
	}
	known := m.known()
	if known.Reasons && len(known.Efforts) == 0 && d.budgets.most > 0 {
		d.budgetOnly = true
	}
	if m.TextOnly || known.TextOnly {
		d.media = mediaLimits{}
	}
	return d
}

// isAt reports whether an address is the vendor's own, or one of its regions.
func (d *dialect) isAt(address string) bool {
	own := hostname(d.baseURL)
	return !d.local && strings.HasSuffix("."+hostname(address), "."+own)
}

func hostname(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "" // newEndpoint reports it
	}
	return strings.ToLower(parsed.Hostname())
}

// elsewhere returns the rules for a base URL of the user's own.
func (d dialect) elsewhere(address string) dialect {
	switch d.host {
	case OpenAI:
		// Users reach every host that speaks this format through this provider.
		for _, provider := range Providers() {
			if known := provider.dialect(); known.format == d.format && known.isAt(address) {
				known.baseURL, known.keyVariable = d.baseURL, d.keyVariable
				return known
			}
		}
		d.host, d.sessionKey, d.limitField = anyHost, "", "max_tokens"
		d.schemas, d.showsSchema, d.schemaWithTools = cautiousSchemas, false, false
		d.refeed, d.reasoningForm, d.callSignatures = fold.RefeedOrigin, inFieldIfAsked, true
	case OpenAIResponses:
		d.sessionKey = ""
	}
	if !d.local {
		d.truncatesFrom = otherTruncation
	}
	return d
}

// family is a rule that comes with a model, at the hosts where it holds.
type family struct {
	hosts  []Provider
	name   *regexp.Regexp
	adjust func(*dialect)
}

// named matches a model's name, or what follows its vendor in one, by its start.
func named(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^~?|[/.])(` + pattern + `)`)
}

// relays pass a request on to the model's vendor, whose rules then apply.
var relays = []Provider{OpenRouter, anyHost}

var families = []family{
	{relays, named(`anthropic/|claude`), func(d *dialect) {
		d.schemas, d.callIDs, d.media = claudeSchemas, shortWordIDs, Anthropic.dialect().media
	}},
	{[]Provider{OpenRouter}, named(`anthropic/`), func(d *dialect) { d.cacheMarks = true }},
	{[]Provider{Anthropic}, named(`claude-opus-4-5`), func(d *dialect) { d.budgetOnly = true }}, // it has efforts, but no adaptive thinking
	{[]Provider{Anthropic}, named(`claude-((opus|sonnet)-4-[5-9]|(opus|sonnet|haiku)-[5-9]|fable|mythos)`), func(d *dialect) { d.loading = anthropicLoading }},
	{[]Provider{OpenAIResponses}, named(`gpt-(5\.[4-9]|[6-9])`), func(d *dialect) { d.loading = responsesLoading }},
	{[]Provider{OpenAIResponses}, named(`gpt-.*-nano`), func(d *dialect) { d.loading = nil }},
	{[]Provider{Anthropic}, named(`claude-(fable|mythos)`), func(d *dialect) { d.alwaysThinks = true }},

	{relays, named(`gemini`), func(d *dialect) { d.schemas, d.media = geminiChatSchemas, Gemini.dialect().media }},
	{[]Provider{anyHost}, named(`gemini`), func(d *dialect) { d.needsSignatures, d.bound = true, true }},
	{[]Provider{Gemini, anyHost}, named(`gemini-[12]\b`), func(d *dialect) { d.needsSignatures, d.schemaWithTools = false, false }},
	{[]Provider{Gemini}, named(`gemini-[12]\b`), func(d *dialect) { d.providerTools.beforeGemini3() }},
	{[]Provider{Gemini}, named(`gemini-2\.5`), func(d *dialect) { d.budgetOnly = true }},
	{[]Provider{Gemini}, named(`gemini-(2\.5-pro|[3-9]|\w+(-lite)?-latest)`), func(d *dialect) { d.alwaysThinks = true }},

	{[]Provider{anyHost}, named(`gpt-\d|o\d\b`), func(d *dialect) {
		d.schemas, d.limitField = OpenAI.dialect().schemas, OpenAI.dialect().limitField
		d.showsSchema, d.schemaWithTools = true, true
	}},
	{[]Provider{OpenAI, OpenAIResponses, anyHost}, named(`gpt-5(-|$)|o\d\b`), func(d *dialect) { d.alwaysThinks = true }},

	{relays, named(`kimi|moonshot`), func(d *dialect) { d.schemas = kimiSchemas }},
	{[]Provider{Kimi}, named(`kimi-k2\.[7-9]`), func(d *dialect) {
		d.alwaysThinks, d.thinkingSwitch, d.refeed = true, false, fold.RefeedAlways
	}},
	{[]Provider{Kimi}, named(`(kimi-)?k[3-9]`), func(d *dialect) {
		d.alwaysThinks, d.thinkingSwitch, d.noEffort, d.refeed = true, false, false, fold.RefeedAlways
	}},
	// These are the vendors' own names. Hosts that run the same models name them otherwise.
	{[]Provider{anyHost}, regexp.MustCompile(`^(kimi-k|deepseek-(v\d|reasoner))`), func(d *dialect) {
		d.reasoningForm, d.needsReasoning = inField, true
	}},

	{relays, named(`grok`), func(d *dialect) { d.schemas = grokSchemas }},
	{[]Provider{XAI}, named(`grok-4\.[5-9]`), func(d *dialect) { d.alwaysThinks = true }},

	{[]Provider{anyHost}, named(`minimax`), func(d *dialect) { d.reasoningForm = inTags }},

	// These rules are in the models' chat templates, so they hold wherever the models run.
	{[]Provider{OpenRouter, anyHost, LlamaCpp, VLLM}, regexp.MustCompile(`(?i)(mi|mini|code|dev|magi)stral|[mp]ixtral`), func(d *dialect) {
		d.callIDs, d.answersResults = mistralIDs, true
	}},
}
