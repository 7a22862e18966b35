package doortest

import (
	"encoding/base64"
	"fmt"
	"mime"
	"net/url"
	"slices"
	"strings"
)

const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "tool"

	bytesPerToken  = 4
	tokensPerMedia = 256
	pdf            = "application/pdf"
)

// A reading fills in one Request and holds it to the rules. This file has the rules
// that the formats share. Reading carries on past a broken rule and reports the first.
type reading struct {
	Request
	*config
	issuer *issuer
	query  url.Values

	where      string // the part being read, for messages
	broken     string
	brokenKind ErrorKind

	prefix    string       // Anthropic: the digest that a new signature is bound to
	omitUsage bool         // Chat: the client did not ask for usage
	showsRuns bool         // Gemini: the client asked to be shown searches and fetches
	pending   []pendingRun // Anthropic
	paused    bool         // Anthropic: the request ends in the work of the provider's tools
}

func (r *reading) refuse(format string, args ...any) { r.refuseAs(Invalid, format, args...) }

func (r *reading) refuseAs(kind ErrorKind, format string, args ...any) {
	if r.broken == "" {
		r.broken, r.brokenKind = r.where+fmt.Sprintf(format, args...), kind
	}
}

func (r *reading) read(format wire) {
	r.Tokens = tokens(len(r.Body))
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		r.refuse("the Content-Type header must be application/json")
	}
	body, err := parseObject(r.Body)
	if err != nil {
		r.refuse("request body: %v", err)
		return
	}
	format.read(r, body)
	r.checkHistory()
	if !format.streamsByPath && !body.get("stream").isTrue() {
		r.refuse("stream must be true: this server only streams")
	}
}

func tokens(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

// each visits a list that must not be empty, naming the element in any refusal.
func (r *reading) each(parent *value, key string, visit func(*value)) {
	outer := r.where
	for i, item := range r.list(parent, key) {
		r.where = fmt.Sprintf("%s%s.%d: ", outer, key, i)
		visit(item)
	}
	r.where = outer
}

// eachOptional is each for a list that may be empty or absent.
func (r *reading) eachOptional(parent *value, key string, visit func(*value)) {
	if list := parent.get(key); list != nil && (!list.isArray() || len(list.children) > 0) {
		r.each(parent, key, visit)
	}
}

func (r *reading) list(parent *value, key string) []*value {
	items := parent.get(key).items()
	if len(items) == 0 {
		r.refuse("%s must be a non-empty array", key)
	}
	return items
}

// eachPart visits content that is either a list of parts or a string, which stands
// for one text part of the given type.
func (r *reading) eachPart(parent *value, key, textType string, visit func(*value)) {
	content := parent.get(key)
	if !content.isString() {
		r.each(parent, key, visit)
		return
	}
	visit(&value{raw: []byte("{}"), children: []*value{
		{key: "type", raw: []byte(quote(textType))}, {key: "text", raw: content.raw},
	}})
}

// only refuses an object with keys other than those listed.
func (r *reading) only(v *value, keys ...string) {
	if !v.isObject() {
		r.refuse("expected an object")
		return
	}
	for _, child := range v.children {
		if !slices.Contains(keys, child.key) {
			r.refuse("unknown field %q", child.key)
		}
	}
}

// present returns a string that must be there but may be empty.
func (r *reading) present(v *value, key string) string {
	if !v.get(key).isString() {
		r.refuse("%s is required, as a string", key)
	}
	return v.text(key)
}

func (r *reading) nonBlank(v *value, key string) string {
	text := r.present(v, key)
	if strings.TrimSpace(text) == "" {
		r.refuse("%s is blank", key)
	}
	return text
}

// name checks a word of at most limit letters, digits, "_", "-" and extra characters.
func (r *reading) name(what, name string, limit int, extra string) string {
	illegal := func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("_-"+extra, c)
	}
	if name == "" || len(name) > limit || strings.ContainsFunc(name, illegal) {
		r.refuse("%s %q must match [a-zA-Z0-9_%s-]{1,%d}", what, name, extra, limit)
	}
	return name
}

func (r *reading) toolName(v *value) string { return r.name("tool name", v.text("name"), 64, "") }

func (r *reading) callID(v *value, key string, limit int) string {
	id := r.nonBlank(v, key)
	if len(id) > limit {
		r.refuse("%s %q is longer than %d characters", key, id, limit)
	}
	return id
}

// arguments returns the JSON object that Chat and Responses carry inside a string.
func (r *reading) arguments(call *value) string {
	text := r.present(call, "arguments")
	if _, err := parseObject([]byte(text)); err != nil {
		r.refuse("arguments: %v", err)
	}
	return text
}

func (r *reading) object(v *value, key string) []byte {
	if !v.get(key).isObject() {
		r.refuse("%s: not a JSON object", key)
	}
	return v.get(key).json()
}

func (r *reading) addTool(name string) {
	if slices.Contains(r.Tools, name) {
		r.refuse("tool %q is declared twice", name)
	}
	r.Tools = append(r.Tools, name)
}

// chooseTool records a tool choice: a mode, or else the name of a forced tool.
func (r *reading) chooseTool(mode, name string) {
	switch {
	case name != "":
		if r.ToolChoice = name; !slices.Contains(r.Tools, name) {
			r.refuse("the tool choice names %q, which is not declared", name)
		}
	case mode == "auto" || mode == "none" || mode == "required":
		if r.ToolChoice = mode; mode == "required" && len(r.Tools) == 0 {
			r.refuse("the tool choice requires a call, but no tool is declared")
		}
	default:
		r.refuse("unknown tool choice %q", mode)
	}
}

func (r *reading) forcesTool() bool {
	return r.ToolChoice != "" && r.ToolChoice != "auto" && r.ToolChoice != "none"
}

func (r *reading) addSystem(text string) {
	if r.System != "" {
		r.System += "\n\n"
	}
	r.System += text
}

// add starts a message. The pointer is good until the next one is started.
func (r *reading) add(m Message) *Message {
	r.Messages = append(r.Messages, m)
	return &r.Messages[len(r.Messages)-1]
}

// continued returns the newest message if it has this role, and otherwise starts one.
func (r *reading) continued(role string) *Message {
	if r.Last().Role == role {
		return &r.Messages[len(r.Messages)-1]
	}
	return r.add(Message{Role: role})
}

// userText adds a block of user text. Media just before it in the same wire message,
// which began at index first, go with it.
func (r *reading) userText(first int, text string) *Message {
	if last := r.Last(); len(r.Messages) > first && last.Role == roleUser && last.Text == "" {
		m := r.continued(roleUser)
		m.Text = text
		return m
	}
	return r.add(Message{Role: roleUser, Text: text})
}

// userMedia adds media to the text before it in the same wire message, if there is any.
func (r *reading) userMedia(first int, media Media) *Message {
	if len(r.Messages) == first {
		r.add(Message{Role: roleUser})
	}
	m := r.continued(roleUser)
	m.Media = append(m.Media, media)
	return m
}

func imageTypes() []string { return []string{"image/jpeg", "image/png", "image/gif", "image/webp"} }

func (r *reading) media(kind, encoded string, allowed ...string) Media {
	if !slices.Contains(allowed, kind) {
		r.refuse("media type %q is not one of %s", kind, strings.Join(allowed, ", "))
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 {
		r.refuse("media data is empty or not base64")
	}
	r.Tokens += tokensPerMedia - len(encoded)/bytesPerToken
	return Media{Type: kind, Data: data}
}

// mediaURL reads a data URL. A web address is accepted and never fetched.
func (r *reading) mediaURL(address string, allowed ...string) Media {
	if strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://") {
		return Media{}
	}
	rest, isData := strings.CutPrefix(address, "data:")
	kind, encoded, isBase64 := strings.Cut(rest, ";base64,")
	if !isData || !isBase64 {
		r.refuse("media must be a base64 data URL")
		return Media{}
	}
	return r.media(kind, encoded, allowed...)
}

// checkHistory holds the conversation to its order: a user's message first, each
// call answered once before anything else is said, and no assistant message last.
func (r *reading) checkHistory() {
	if len(r.Messages) == 0 || r.Messages[0].Role == roleAssistant {
		r.refuse("the first message must be a user's")
	}
	seen := map[string]bool{}
	var open []Call
	requireAnswered := func() {
		if len(open) > 0 {
			r.refuse("call %q to %s has no result right after it", open[0].ID, open[0].Name)
		}
	}
	for _, m := range r.Messages {
		if m.Role == roleTool {
			if i := slices.IndexFunc(open, func(c Call) bool { return c.ID == m.CallID }); i >= 0 {
				open = slices.Delete(open, i, i+1)
			} else {
				r.refuse("result %q has no call right before it", m.CallID)
			}
			continue
		}
		requireAnswered()
		open = append(open[:0], m.Calls...)
		for _, call := range m.Calls {
			if seen[call.ID] && !call.NoID {
				r.refuse("call id %q is repeated", call.ID)
			}
			seen[call.ID] = true
		}
	}
	requireAnswered()
	if r.Last().Role == roleAssistant && !r.paused {
		r.refuse("the conversation must not end with an assistant message")
	}
}
