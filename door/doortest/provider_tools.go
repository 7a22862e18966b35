package doortest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// The tools that a provider runs itself, as [Request.ProviderTools] and [Run] name them in every format.
const (
	WebSearch     = "web_search"
	WebFetch      = "web_fetch"
	CodeExecution = "code_execution"
)

// Run is one use of a tool that the provider runs itself. The Chat format has none, and leaves it out.
type Run struct {
	Tool string
	// Input is the query, the address or the code, and Output the page's text or what the code printed.
	Input, Output string
	// Sources are what a search finds. Each is cited for the reply's first text.
	Sources []Source
	// Pending makes Anthropic send the call alone. The server opens its next reply
	// with the result, if the request lets it go on. The other formats ignore this.
	Pending bool
}

// Source is a page on the web.
type Source struct{ URL, Title string }

func (s *stream) sources() (all []Source) {
	for _, run := range s.Runs {
		if run.Tool == WebSearch && (!run.Pending || s.request.Format != Anthropic) {
			all = append(all, run.Sources...)
		}
	}
	return all
}

func (s *stream) searches() (n int) {
	for _, run := range s.Runs {
		if run.Tool == WebSearch {
			n++
		}
	}
	return n
}

// partID returns an id for a part of the reply. Clients store some of these, so it
// depends only on the request and the reply's signature, and a run can be repeated exactly.
func (s *stream) partID() string {
	if s.lastPart == nil {
		s.lastPart = new(sha256.Sum256(s.request.Body))
	}
	*s.lastPart = sha256.Sum256(append(s.lastPart[:], s.Signature...))
	return hex.EncodeToString(s.lastPart[:8])
}

// listOf returns a JSON array.
func listOf[T any](items []T, element func(i int, item T) string) string {
	elements := make([]string, len(items))
	for i, item := range items {
		elements[i] = element(i, item)
	}
	return "[" + strings.Join(elements, ",") + "]"
}

// issue records a block that must come back byte for byte, to any model of the format.
func (r *reading) issue(block string) string {
	r.issuer.facts.Store(string(r.Format)+block, true)
	return block
}

func (r *reading) requireIssued(block *value) {
	if _, issued := r.issuer.facts.Load(string(r.Format) + string(block.raw)); !issued && !r.anySignature {
		r.refuse("invalid encrypted_content: this server did not send %.200s", block.raw)
	}
}

func (r *reading) providerBlock(m *Message, block *value) {
	r.requireIssued(block)
	m.ProviderBlocks = append(m.ProviderBlocks, string(block.raw))
}

// declareProviderTool notes a tool, given the format's names for them.
func (r *reading) declareProviderTool(kind string, names map[string]string) {
	if tool := names[kind]; slices.Contains(r.ProviderTools, tool) {
		r.refuse("tool %q is declared twice", kind)
	} else if tool != "" {
		r.ProviderTools = append(r.ProviderTools, tool)
	}
}

// pendingRun is a call in an Anthropic request that has no result yet.
type pendingRun struct{ id, tool string }

func (r *anthropicReading) serverBlock(m *Message, block *value) {
	r.providerBlock(m, block)
	r.paused = true
	if strings.HasSuffix(block.text("type"), "_tool_use") {
		r.pending = append(r.pending, pendingRun{block.text("id"), strings.TrimPrefix(block.text("name"), "bash_")})
		return
	}
	id := block.text("tool_use_id")
	at := slices.IndexFunc(r.pending, func(run pendingRun) bool { return run.id == id })
	if at < 0 {
		r.refuse("unexpected `tool_use_id` %s: a result must have a corresponding `server_tool_use` block before it", id)
		return
	}
	r.pending = slices.Delete(r.pending, at, at+1)
	for _, found := range block.get("content").items() {
		r.found = append(r.found, found.text("url"))
	}
}

// requireRunsFinished is for anything that ends the model's turn.
func (r *anthropicReading) requireRunsFinished() {
	if len(r.pending) > 0 {
		r.refuse("`%s` tool use with id `%s` was found without a corresponding result block", r.pending[0].tool, r.pending[0].id)
	}
}

func (r *anthropicReading) citations(block *value) {
	for _, citation := range block.get("citations").items() {
		r.requireIssued(citation)
		if !slices.Contains(r.found, citation.text("url")) {
			r.refuse("Could not find search result for citation index.")
		}
	}
}

func anthropicCall(id string, run Run) (start, input string) {
	name, member := run.Tool, "query"
	switch run.Tool {
	case WebFetch:
		member = "url"
	case CodeExecution:
		name, member = "bash_"+name, "command"
	}
	return fmt.Sprintf(`{"type":"server_tool_use","id":%q,"name":%q,"input":{}}`, id, name), fmt.Sprintf(`{%q: %s}`, member, quote(run.Input))
}

func anthropicResult(id string, run Run) string {
	kind := run.Tool
	content := listOf(run.Sources, func(_ int, s Source) string {
		return fmt.Sprintf(`{"type":"web_search_result","title":%s,"url":%s,"encrypted_content":"sealed_%s","page_age":null}`, quote(s.Title), quote(s.URL), id)
	})
	switch run.Tool {
	case WebFetch:
		content = fmt.Sprintf(`{"type":"web_fetch_result","url":%s,"content":{"type":"document","source":{"type":"text","media_type":"text/plain","data":%s}}}`,
			quote(run.Input), quote(run.Output))
	case CodeExecution:
		kind = "bash_" + kind
		content = fmt.Sprintf(`{"type":"bash_code_execution_result","stdout":%s,"stderr":"","return_code":0,"content":[]}`, quote(run.Output))
	}
	return fmt.Sprintf(`{"type":"%s_tool_result","tool_use_id":%q,"content":%s}`, kind, id, content)
}

func (s *responsesStream) run(run Run) {
	prefix, fields := "ws", `"type":"web_search_call","status":"completed","action":`
	switch run.Tool {
	case WebSearch:
		sources := listOf(run.Sources, func(_ int, s Source) string { return `{"type":"url","url":` + quote(s.URL) + `}` })
		fields += fmt.Sprintf(`{"type":"search","query":%s,"sources":%s}`, quote(run.Input), sources)
	case WebFetch:
		fields += fmt.Sprintf(`{"type":"open_page","url":%s}`, quote(run.Input))
	default:
		prefix = "ci"
		fields = fmt.Sprintf(`"type":"code_interpreter_call","status":"completed","container_id":"cntr_1","code":%s,"outputs":[{"type":"logs","logs":%s}]`,
			quote(run.Input), quote(run.Output))
	}
	s.item(prefix, strings.Replace(fields, "completed", "in_progress", 1), fields, func(string) {})
	s.request.issue(s.output[len(s.output)-1])
}

func responsesAnnotations(text string, sources []Source) string {
	return listOf(sources, func(_ int, s Source) string {
		return fmt.Sprintf(`{"type":"url_citation","start_index":0,"end_index":%d,"title":%s,"url":%s}`, utf8.RuneCountInString(text), quote(s.Title), quote(s.URL))
	})
}

// geminiRun returns the parts of a run. A search or a fetch has none unless the request asks to be shown them.
func (s *stream) geminiRun(run Run) []string {
	id := s.partID()
	if run.Tool == CodeExecution {
		return []string{
			fmt.Sprintf(`{"executableCode": {"language": "PYTHON","code": %s,"id": %q}}`, quote(run.Input), id),
			fmt.Sprintf(`{"codeExecutionResult": {"outcome": "OUTCOME_OK","output": %s,"id": %q}}`, quote(run.Output), id),
		}
	}
	if !s.request.showsRuns {
		return nil
	}
	kind := map[string]string{WebSearch: "GOOGLE_SEARCH_WEB", WebFetch: "URL_CONTEXT"}[run.Tool]
	s.request.sign(id, "")
	return []string{
		fmt.Sprintf(`{"thoughtSignature": %[1]q,"toolCall": {"toolType": %q,"args": {"queries": [%s]},"id": %[1]q}}`, id, kind, quote(run.Input)),
		fmt.Sprintf(`{"thoughtSignature": %[1]q,"toolResponse": {"toolType": %q,"response": {"text": %s},"id": %[1]q}}`, id, kind, quote(run.Output)),
	}
}

// geminiGrounding returns the member of the last candidate that tells of searches, with a comma before it.
func (s *stream) geminiGrounding() string {
	searches := slices.DeleteFunc(slices.Clone(s.Runs), func(run Run) bool { return run.Tool != WebSearch })
	if len(searches) == 0 {
		return ""
	}
	supports := "[]"
	if len(s.Blocks) > 0 {
		supports = listOf(s.sources(), func(i int, _ Source) string {
			return fmt.Sprintf(`{"segment":{"endIndex":%d,"text":%s},"groundingChunkIndices":[%d]}`, len(s.Blocks[0]), quote(s.Blocks[0]), i)
		})
	}
	return fmt.Sprintf(`,"groundingMetadata":{"webSearchQueries":%s,"groundingChunks":%s,"groundingSupports":%s}`,
		listOf(searches, func(_ int, run Run) string { return quote(run.Input) }),
		listOf(s.sources(), func(_ int, s Source) string {
			return fmt.Sprintf(`{"web":{"uri":%s,"title":%s}}`, quote(s.URL), quote(s.Title))
		}),
		supports)
}
