package door

import (
	"errors"
	"strings"

	"github.com/quire/quire/messages"
)

// Advice names the command line's flags. Each sets the field of [Model] that has its name.
const (
	checkBaseURL    = "check the base URL (--base-url)"
	tryAnotherModel = "ask again, or choose another model (--model)"
	useResponses    = "use the provider openai-responses (--provider), or on Azure azure-responses"
)

var responsesOnlyText = anyOf(`(use|only|supported in).*(v1/responses|responses api)`)

// remedies says what to do about an invalid request, by its wording. The first that matches stands.
var remedies = []struct {
	wording wording
	advice  string
}{
	{responsesOnlyText, useResponses},
	{anyOf(`on-demand throughput`), "name an inference profile (--model): put global., us. or eu. before the model's id"},
	{anyOf(`use case details`), "fill in Anthropic's form on use cases in Bedrock's console"},
	{anyOf(`reasoning_content.*(passed back|missing)`), "use the provider deepseek or kimi (--provider), which sends reasoning back"},
	{anyOf(`with a length of 9`, `unexpected role 'user' after role 'tool'`), "use the provider mistral (--provider), which keeps to its rules"},
	{anyOf(`moonshot flavored`), "use the provider kimi (--provider), which rewrites schemas for it"},
	{anyOf(`schema conversion failed`, `failed to parse grammar`), "use the provider llamacpp (--provider), which rewrites schemas for it"},
	{anyOf(`--jinja`, `--enable-auto-tool-choice`), "start the server with that option, or offer no tools"},
	{anyOf(`(not|n't) support (tool|function)`, `tool (use|calling)\S* is not supported`), "choose a model that can call tools (--model), or offer none"},
	{anyOf(`invalid schema for function`, `input_schema`, `function_?declarations`, `json schema`, `grammar`), "leave out the tool that it names, or mend its schema"},
	{anyOf(`budget_?tokens`, `thinking.?budget`, `thinking\.type\.enabled`), "change the thinking budget (--thinking-budget), or set an effort instead (--effort)"},
	{anyOf(`effort`, `thinking.?level`, `(not|n't) support thinking`, `thinking\S* is not supported`), "change the effort (--effort), or leave it unset"},
	{anyOf(`max_?(completion_|output_?)?tokens`), "change the output limit (--max-output-tokens)"},
	{anyOf(`temperature`, `top_?p\b`), "change --temperature or --top-p, or set neither"},
	{anyOf(`model\b.*(not (found|exist)|decommissioned|deprecated)`, `(invalid|unknown|not a valid) model`, `model identifier is invalid`), "check the model's name (--model)"},
}

// advised returns the error that ends a call, with what to do next. The failures before it need no advice.
func advised(err error) error {
	failed, ok := errors.AsType[*callError](err)
	if !ok || failed.advice == "" {
		return err
	}
	advice := ". To go on, " + failed.advice + "."
	message := strings.TrimRight(failed.cause.Message, ".")
	if room := maxMessage - len(advice); len(message) > room {
		message = strings.ToValidUTF8(message[:room], "") + "…"
	}
	// Those who heard of the failure may still hold its cause.
	last, cause := *failed, *failed.cause
	cause.Message = message + advice
	last.cause = &cause
	return &last
}

// adviceFor says what to do about a failure, by its kind and its wording.
func (t *attempt) adviceFor(cause *messages.Error) string {
	a := t.adapter
	switch cause.Kind {
	case messages.ErrAuth:
		if cloud := a.dialect.cloud; cloud != nil && (a.model.Key == nil || t.credential.Token == "") {
			return cloud.signIn + ", as an identity that may use this model; or give a key, which the command line reads from " + a.dialect.keyVariable
		}
		if t.credential.Token == "" {
			return "give a key, which the command line reads from " + a.dialect.keyVariable
		}
		return "check the key, which the command line reads from " + a.dialect.keyVariable + ", and that it may use this model"
	case messages.ErrQuota:
		return "add credit or raise the account's limit, or choose another provider (--provider)"
	case messages.ErrRateLimit, messages.ErrOverloaded:
		return "try later, or allow more attempts (--max-attempts)"
	case messages.ErrOverflow:
		if a.dialect.local {
			return "give the server a larger context, or state the one that it has (--context-window)"
		}
		return "send less, or state the model's true window (--context-window)"
	case messages.ErrRefusal:
		return "reword or drop what the filter objects to"
	case messages.ErrInvalidRequest:
		return a.remedy(cause.Message)
	}
	return ""
}

func (a *Adapter) remedy(message string) string {
	for _, remedy := range remedies {
		usedAlready := strings.Contains(remedy.advice, " "+string(a.model.Provider)+" (--provider)")
		if usedAlready || !remedy.wording.MatchString(message) {
			continue
		}
		if efforts := a.model.known().Efforts; len(efforts) > 0 && strings.Contains(remedy.advice, "--effort") {
			return remedy.advice + "; this model's efforts are " + strings.Join(efforts, ", ")
		}
		return remedy.advice
	}
	return ""
}

func (a *Adapter) notFoundAdvice(message string) string {
	const check = checkBaseURL + " and the model's name (--model)"
	switch {
	case responsesOnlyText.MatchString(message):
		return useResponses
	case a.dialect.notFound != "":
		return check + "; " + a.dialect.notFound
	}
	return check
}
