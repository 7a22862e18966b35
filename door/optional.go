package door

// optionalField is a field that some hosts of a format refuse, and that a request can do without.
// No list of hosts could foresee them all, so an adapter learns from its host's refusal.
type optionalField struct {
	name string
	// instead is another name for the same value, or empty if the field just goes.
	instead string
	// mention finds the field in a refusal.
	mention wording
}

// A field that the user asked for is never here, nor one that keeps data off the host, such as "store".
var optional = []optionalField{
	{name: "stream_options", mention: anyOf(`\bstream_options\b`)},
	{name: "include", mention: anyOf(`['"]include['"]`, `\bencrypted.content\b`)},
	{name: "max_tokens", instead: "max_completion_tokens", mention: anyOf(`\bmax_tokens\b.*\bmax_completion_tokens\b`)},
	{name: "max_completion_tokens", instead: "max_tokens", mention: anyOf(`\bmax_completion_tokens\b`)},
}

// optionalFields is a set, with a bit for each of [optional].
type optionalFields uint32

// loadingRefused joins the set if the host does not take the [loading] of tools that the model's maker does.
const loadingRefused optionalFields = 1 << 31

var loadingText = anyOf(`defer_loading`, `tool.reference`, `additional_tools`, `missing namespace`)

// drop removes or renames the fields of the set. An adapter learns at most one name for the output limit.
func (f fields) drop(set optionalFields) {
	for i, field := range optional {
		value := f[field.name]
		if set&(1<<i) == 0 || value == nil {
			continue
		}
		delete(f, field.name)
		if field.instead != "" {
			f[field.instead] = value
		}
	}
}

// learnRefused notes the optional fields that a refusal names. It reports
// whether the next request will differ from one that was made without the given set.
func (a *Adapter) learnRefused(message string, without optionalFields) bool {
	if a.dialect.loading != nil && loadingText.MatchString(message) {
		a.refused.Or(uint32(loadingRefused))
		return without&loadingRefused == 0
	}
	if !unknownFieldText.MatchString(message) {
		return false
	}
	usual := fields{}
	a.dialect.format.settings(usual, a, options{})
	var named optionalFields
	for i, field := range optional {
		hasOtherName := field.name == a.dialect.limitField
		if usual[field.name] != nil && (field.instead == "" || hasOtherName) && field.mention.MatchString(message) {
			named |= 1 << i
		}
	}
	a.refused.Or(uint32(named))
	return named&^without != 0
}
