package door

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// wording is a way in which providers word an error. It is compiled at its first use:
// all of them would take most of a program's start, and only a failure needs them.
type wording func() *regexp.Regexp

// anyOf matches any of the patterns, in upper or lower case.
func anyOf(patterns ...string) wording {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|"))
	})
}

func (w wording) MatchString(text string) bool { return w().MatchString(text) }

// Providers tell these cases apart only by their wording, and each has its own.
var (
	overflowText = anyOf(
		`context.?(length|window|size|limit)?.?(has been |is |was )?(the )?(exceed|overflow|full\b|too (small|long|large))`,
		`(context.?(length|window|size)?.?limit|max(imum)? (token limit|context)) (has been |is |was )?reached`,
		`exceed_context_size`,
		`(exceed\w*|overflows?|(longer|larger|greater|more) than|too (long|large) for|fit (in|into|within)|beyond) [^.]{0,50}`+
			`(context.?(length|window|size|limit)|max(imum)?.?(model|sequence|seq|prompt|input).?(len|token))`,
		`(maximum|max) (context|prompt|model|input|sequence) (length|size)`,
		`\b(prompt|inputs?|messages?|conversation|history|context)( tokens?)?( length| size| count)? (is |are |was )?too (long|large)`,
		`request (is |was )?too (long|large) for (this |the )?model`,
		`prompt_too_long`,
		`\b(prompt|input|messages?|total).?(tokens?|length)( count| size| length)?\b[^.]{0,40}(exceed|must be (<|less|at most|in [(\[])|should be \[)`,
		`tokens in (the |your )?(prompt|request|input|messages)[^.]{0,30}(exceed|(more|greater) than)`,
		`\b(prompt|input|request) (has|contains|token count is) [\d,]+[^.]{0,20} but [^.]{0,40}(context|supports)`,
		`model (only )?supports (at most|up to) [\d,]+ tokens`,
		`reduce the (number of )?(input|prompt) token`,
		`exceed\w* [^.]{0,20}max(imum)? (number of )?(input )?tokens`,
		`\b(prompt|input|conversation) exceeds (the )?max`,
		`token limit (is |was |has been )?exceeded`,
		`max size: \d+ tokens`,
		`too many (input|prompt|total text) (tokens|bytes)`,
		`too many tokens(:|\.|$| for (this |the )?model| in )`,
		`exceed\w* (the )?(model('s)? )?token limit`,
		`(\d|input|prompt|message|total|of) tokens?\)? (in (the )?request )?exceed\w* (the )?(max|\w+ limit|limit)`,
		`reduce the length of (the|your) (messages|prompt|input)`,
		"`inputs` (tokens \\+|must have less)",
		`tokens_limit_reached`,
		// vLLM takes the output limit to be what the input leaves of the window.
		`max_tokens must be at least 1, got -\d`,
		`(上下文|输入|prompt ?).{0,8}(超长|过长|超过|超出)`,
	)
	// An error that speaks of the output's limit and not of the input is no overflow, however like one it sounds.
	outputLimitText = anyOf(`max_(completion_|output_|new_)?tokens`, `maxOutputTokens`, `(output|completion) tokens`)
	inputText       = anyOf(`input`, `prompt`, `context`, `message`, `total`, `model.len`, `got -\d`)
	// windowTexts find the window in an overflow. The first that matches stands.
	windowTexts = []wording{
		anyOf(`> `+numberText+`(?: maximum|,|$)`, numberText+` maximum context length`),
		anyOf(`(?:context (?:length|window limit|window|size|limit)|max(?:imum)?(?: allowed)? (?:prompt|model|input|sequence) length|max_model_len|n_ctx)` +
			`(?: is| of)?(?: only)?[ :=(]+` + numberText),
		anyOf(`(?:token limit:|tokens allowed|limit (?:is|of)|max size:|maximum(?: allowed)?(?: length)?(?: is| of)|must be <=|less than|at most|supports up to|cannot exceed|\[1,)[ (]*` + numberText),
	}
	// throttledText is a rate limit that a gateway passes on under another status.
	throttledText = anyOf(`(Throttling|ServiceQuotaExceeded)Exception`, `too many requests`, `rate.limit.(exceeded|reached)`, `(per.minute|TPM)\b[^.]{0,30}exceed`, `exceed[^.]{0,40}per.minute`)
	// bytesText is a limit on the size of a request, which a proxy may set.
	bytesText = anyOf(
		`request_too_large`, `(entity|payload|body|content) (is )?too large`, `(payload|body|request) size[^.]{0,30}exceed`,
		`request exceeds the maximum (allowed )?(size|number of bytes)`, `total message size \d+ exceeds`,
	)
	// botchedText is a reply that the host could not parse. The model may do better next time.
	botchedText = anyOf(
		`tool_use_failed`, `output_parse_failed`, `json_validate_failed`, `failed_generation`, `tool call validation failed`,
		`failed to (call a function|parse (the )?(tool|function).call|parse input at pos|generate (valid )?json)`, `error parsing tool call`,
		`malformed.(function|tool).call`, `invalid sequence as part of tooluse`,
		`model (generated|produced|returned|emitted) (an? )?(invalid|malformed)`, `(invalid|malformed) [^.]{0,30}(generated|produced) by the model`,
		`(model's (tool|function).call|generated output)[^.]{0,20} could not be parsed`, `but (the )?model (called|did not call) a tool`,
	)
	quotaText = anyOf(
		`insufficient_quota`, `credit_balance_exhausted`, `(usage|spend)_limit_(exceeded|reached)`, `exceeded_current_quota_error`,
		`credit balance is too low`, `specified (workspace )?API usage limits`, `limit: 0\b`, `quota:\S*(PerDay|Daily)`,
		`insufficient (balance|credits)`, `all available credits`, `(daily|monthly) (\w+ )?(limit|quota) (\w+ ){0,2}(exceeded|reached)`, `余额不足`,
	)
	// perDayText is a limit for a day that is worded as one on the rate.
	perDayText   = anyOf(`\([TR]PD\)`, `-per-day`, `per day limit`, `too many (tokens|requests) per day`)
	filteredText = anyOf(
		`content.filter`, `content_policy_violation`, `content management policy`, `requires moderation`, `(was|been) flagged`,
		`data_?inspection_?failed`, `violates usage guidelines`, `content exists risk`, `considered high risk`,
	)
	badKeyText  = anyOf(`API_KEY_INVALID`, `API key (not valid|expired)`, `incorrect API key`, `ExpiredToken`)
	expiredText = anyOf(`expired`)
	bindingText = anyOf(
		`bound to a different conversation`, "invalid `?(signature|data`? in `?redacted)", `thought.?signature`, `invalid_encrypted_content`,
		`encrypted.content.*could not be`, `'reasoning' (item|was provided without)`, `items are not persisted`, "thinking`? blocks.*cannot be modified",
		// These are about the blocks of the provider's own tools.
		`srvtoolu_`, `server_tool_use`, "invalid `?encrypted_(content|index)", `citation index`, `\.citations\b`, `container.* (expired|not found)`,
		"no `\\w+` tool was provided", `include_?server_?side_?tool`,
	)
	mediaText = anyOf(`image`, `\bpdf\b`, `\bdocument\b`, `media.?type`, `mime.?type`, `multimodal`, `file_data`, `inline_?data`)
	// permanentText matches the faults of configuration that llama.cpp reports with status 500.
	permanentText    = anyOf(`--jinja`, `mmproj`, `not supported`, `unsupported (param|content)`, `both json_schema and grammar`, `roles must alternate`)
	unknownFieldText = anyOf(`unsupported`, `not (supported|permitted|allowed)`, `unknown`, `unrecognized`, `unexpected`, `extra_forbidden`)

	// perMinuteText is a limit on input tokens for a minute, and requestedText what one request counted against it.
	perMinuteText = anyOf(
		`(?:\(I?TPM\)|tokens per min(?:ute)?)[:.] Limit:? `+numberText,
		`limit of `+numberText+` tokens per min`,
		numberText+` input tokens per minute`,
		`quota:\S*InputTokens\S*PerMinute\S*=`+numberText,
	)
	requestedText = anyOf(`Requested:? ~?`+numberText, `request (?:requires|needs|has) `+numberText+` tokens`)

	// waitText captures a wait. A number with no unit is in seconds, as in the header.
	waitText = anyOf(
		`(?:again|try\w*|wait\w*|resets?|available|back off)(?: (?:later|in|after|for|about|around|approximately|at least|another))*:? ~?`+spansText,
		spansText+`(?:until|before (?:re)?try)`,
		`retry.after:? (\d+(?:\.\d+)?)(?:$|[^\w .:-]|\.(?:$| ))`,
		`(\d+) ?秒[后後]`,
	)
	spanText = regexp.MustCompile(`(\d+(?:\.\d+)?) ?([a-z]*)`)
	// oneUnitText is a count of one in words, as in "a minute".
	oneUnitText = anyOf(`\b(?:an?|one) (minute|hour)`)
)

// numberText is a count, perhaps with commas between its thousands.
const numberText = `(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})\b`

// spansText is a length of time, such as "1m6.5s" or "1 minute and 30 seconds".
const spansText = `((?:\d+(?:\.\d+)? ?(?:milliseconds?|ms|sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|[smh])(?:,| and)? ?){1,3})\b`

// saysOverflow reports whether an error says that the input does not fit.
func saysOverflow(text string) bool {
	aboutOutput := outputLimitText.MatchString(text) && !inputText.MatchString(text)
	return !aboutOutput && overflowText.MatchString(text)
}

// numberIn returns the count that a pattern finds in text, or zero.
func numberIn(text string, pattern wording) int {
	match := pattern().FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(strings.ReplaceAll(strings.Join(match[1:], ""), ",", "")) // it has at most nine digits
	return number
}

// windowIn returns the window that an overflow states, or zero.
func windowIn(message string) int {
	for _, pattern := range windowTexts {
		if window := plausibleWindow(numberIn(message, pattern)); window > 0 {
			return window
		}
	}
	return 0
}

// plausibleWindow returns zero for a count that no model has, such as the 1 of "1 million tokens". A session would keep to it.
func plausibleWindow(tokens int) int {
	if tokens < minWindow || tokens > maxWindow {
		return 0
	}
	return tokens
}

// timeUnits has each unit's names, less any "s" at their end.
var timeUnits = map[string]time.Duration{
	"": time.Second, "millisecond": time.Millisecond, "sec": time.Second, "second": time.Second,
	"min": time.Minute, "minute": time.Minute, "hr": time.Hour, "hour": time.Hour,
}

// waitIn returns the wait that a message asks for, such as "try again in 1m6.5s" or "retry after 20 seconds", or zero.
func waitIn(message string) time.Duration {
	match := waitText().FindStringSubmatch(oneUnitText().ReplaceAllString(message, "1 $1"))
	if match == nil {
		return 0
	}
	var wait time.Duration
	for _, span := range spanText.FindAllStringSubmatch(strings.ToLower(strings.Join(match[1:], "")), -1) {
		count, _ := strconv.ParseFloat(span[1], 64) // the pattern admits only numbers
		unit, err := time.ParseDuration("1" + span[2])
		if err != nil {
			unit = timeUnits[strings.TrimSuffix(span[2], "s")]
		}
		wait += duration(count, unit)
	}
	return wait
}

// duration multiplies, and keeps the result between zero and a day.
func duration(count float64, unit time.Duration) time.Duration {
	if count > 0 {
		return time.Duration(min(count*float64(unit), float64(24*time.Hour)))
	}
	return 0
}
