package door

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quire/quire/messages"
)

// ProviderTool is a tool that the provider runs itself, within a reply. No policy or hook sees its calls.
type ProviderTool string

// The tools of providers. See docs/providers.md for who has which.
const (
	WebSearch     ProviderTool = "web_search"
	WebFetch      ProviderTool = "web_fetch"
	CodeExecution ProviderTool = "code_execution"
)

// providerTools is what a host offers of its own, and on what terms.
type providerTools struct {
	// declarations has each tool as an element of a request's list.
	declarations map[ProviderTool]string
	// searchPrice is the list price of a thousand searches, in US dollars.
	searchPrice float64
	// oneCharge says that all the searches of a reply are charged as one.
	oneCharge bool
	// chargesForCode says that code is charged by its time or its container, which no reply reports.
	chargesForCode bool
	// takeNames says that none of our tools may have the name of one of these.
	takeNames bool
	// alone says that they cannot be offered beside ours.
	alone bool
	// ignoreChoice says that a choice of no tool does not stop them.
	ignoreChoice bool
	// announced says that a request must ask for their calls to be shown.
	announced bool
}

var (
	// These versions work with every Claude from 4 on, and call no other tool.
	anthropicTools = providerTools{searchPrice: 10, chargesForCode: true, takeNames: true, declarations: map[ProviderTool]string{
		WebSearch:     `{"type":"web_search_20250305","name":"web_search"}`,
		WebFetch:      `{"type":"web_fetch_20250910","name":"web_fetch","citations":{"enabled":true},"max_content_tokens":100000}`,
		CodeExecution: `{"type":"code_execution_20250825","name":"code_execution"}`,
	}}
	responsesTools = providerTools{searchPrice: 10, chargesForCode: true, declarations: map[ProviderTool]string{
		WebSearch:     `{"type":"web_search"}`,
		CodeExecution: `{"type":"code_interpreter","container":{"type":"auto"}}`,
	}}
	geminiTools = providerTools{searchPrice: 14, ignoreChoice: true, announced: true, declarations: map[ProviderTool]string{
		WebSearch:     `{"googleSearch":{}}`,
		WebFetch:      `{"urlContext":{}}`,
		CodeExecution: `{"codeExecution":{}}`,
	}}
)

// beforeGemini3 adjusts the terms for Gemini's older models.
func (p *providerTools) beforeGemini3() {
	p.searchPrice, p.oneCharge, p.alone, p.announced = 35, true, true, false
}

// declare returns the elements of a request's list of tools, with commas between them. The user's order makes no difference.
func (p *providerTools) declare(tools []ProviderTool) (string, error) {
	var declared []string
	for _, tool := range slices.Compact(slices.Sorted(slices.Values(tools))) {
		switch {
		case len(p.declarations) == 0:
			return "", fmt.Errorf("this provider runs no tools of its own: %q needs %s, %s or %s", tool, Anthropic, OpenAIResponses, Gemini)
		case p.declarations[tool] == "":
			return "", fmt.Errorf("this provider has no tool %q; it has %q", tool, slices.Sorted(maps.Keys(p.declarations)))
		}
		declared = append(declared, p.declarations[tool])
	}
	return strings.Join(declared, ","), nil
}

// checkBeside says why our tools cannot be offered beside those that the provider is to run.
func (p *providerTools) checkBeside(theirs []ProviderTool, ours []Tool) error {
	for _, tool := range ours {
		switch {
		case p.alone && len(theirs) > 0:
			return fmt.Errorf("this model takes the provider's tools %q only without any other, such as %q: use Gemini 3 or later", theirs, tool.Name)
		case p.takeNames && slices.Contains(theirs, ProviderTool(tool.Name)):
			return fmt.Errorf("tool %q has the name of a tool that the provider is to run: rename it, or do without one of them", tool.Name)
		}
	}
	return nil
}

// kin is the models of one maker at one provider. A cloud has those of several.
type kin struct{ provider, maker Provider }

// Has implements [fold.Kin].
func (k kin) Has(origin messages.Origin) bool {
	if Provider(origin.Provider) != k.provider {
		return false
	}
	cloud := k.provider.dialect().cloud
	if cloud == nil {
		return true
	}
	maker, _ := cloud.maker(origin.Model)
	return maker == k.maker
}
