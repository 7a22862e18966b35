package door

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/quire/quire/door/internal/schema"
	"github.com/quire/quire/messages"
)

// The tool choices that are not a tool's name.
const (
	chooseNone     = "none"
	chooseRequired = "required"
)

// options are the settings that differ from one request to the next.
type options struct {
	choice string
	output schema.Output // zero unless a field of the request asks for JSON
	// without holds the optional fields that the host refuses.
	without optionalFields
	// unsigned says that the model is in a tool loop whose reasoning cannot be sent back.
	unsigned bool
}

func (o options) forcesTool() bool { return o.choice != "" && o.choice != chooseNone }

// namesTool reports whether the choice is a tool's name, which is always a plain word.
func (o options) namesTool() bool { return o.forcesTool() && o.choice != chooseRequired }

// options also returns the answer's schema, if the model must be shown it in the prompt.
func (a *Adapter) options(tail Tail, tools Tools) (o options, prompted string, err error) {
	d := &a.dialect
	o.without = optionalFields(a.refused.Load())
	if tail.Like.Digest != 0 {
		o.without = optionalFields(tail.Like.Without)
	}
	if tail.ToolChoice != chooseNone || len(tools.names) > 0 || (tools.wire != "" && !d.providerTools.ignoreChoice) {
		o.choice = tail.ToolChoice
	}
	leftOut := slices.IndexFunc(tools.leftOut, func(tool messages.Omission) bool { return tool.Name == o.choice })
	switch {
	case o.namesTool() && leftOut >= 0:
		return o, "", messages.ErrInvalidRequest.Errorf("the tool %q was left out: %s", o.choice, tools.leftOut[leftOut].Reason)
	case o.forcesTool() && len(tools.names) == 0, o.namesTool() && !tools.offers(o.choice):
		return o, "", messages.ErrInvalidRequest.Errorf("the tool choice %q matches no tool on offer", o.choice)
	case o.forcesTool() && d.noToolChoice:
		return o, "", messages.ErrInvalidRequest.Errorf("%s cannot be made to call a tool", a.model.Provider)
	case len(tail.Schema) == 0:
		return o, "", nil
	}
	output, err := schema.ForOutput(tail.Schema, d.schemas)
	if err != nil {
		return o, "", messages.ErrInvalidRequest.Errorf("the schema of the answer: %v", err)
	}
	// Many hosts hold the whole reply to the schema, and then the model can call no tool.
	inField := d.takes(output) && (d.schemaWithTools || tools.wire == "")
	if inField {
		o.output = output
	}
	if inField && d.showsSchema {
		return o, "", nil
	}
	return o, output.Whole, nil
}

// takes reports whether a field of the request can ask for an answer of this schema.
func (d *dialect) takes(output schema.Output) bool {
	switch d.answers {
	case closedOnly:
		return output.Small
	case anySchema:
		return true
	case promptOnly:
		return false
	}
	return output.Object
}

// openAISchema returns the members that Chat and Responses both use for a schema.
func (d *dialect) openAISchema(output schema.Output) string {
	if output.Strict && d.answers == strictIfLegal {
		return `"name":"answer","strict":true,"schema":` + output.Closed
	}
	return `"name":"answer","strict":false,"schema":` + output.Open
}

// encodeSettings returns the start of a body, up to and including a comma.
func (a *Adapter) encodeSettings(o options) string {
	f := fields{}
	a.dialect.format.settings(f, a, o)
	f.drop(o.without)
	for name, value := range a.endpoint.fields {
		f.merge(name, value)
	}
	for name, value := range a.model.Extra {
		f.merge(name, value)
	}
	if len(f) == 0 {
		return "{"
	}
	object := f.encode()
	object[len(object)-1] = ','
	return string(object)
}

// fields is a JSON object in the making. It is off the hot path: the usual settings are encoded once.
type fields map[string]json.RawMessage

// set merges in a value, which the format and its arguments must spell as JSON.
func (f fields) set(name, format string, args ...any) {
	f.merge(name, fmt.Appendf(nil, format, args...))
}

// merge follows the rules of [Model.Extra].
func (f fields) merge(name string, value json.RawMessage) {
	var old, added fields
	if string(value) == "null" {
		delete(f, name)
		return
	}
	if f[name] != nil && json.Unmarshal(f[name], &old) == nil && json.Unmarshal(value, &added) == nil && old != nil {
		for name, value := range added {
			old.merge(name, value)
		}
		value = old.encode()
	}
	f[name] = value
}

func (f fields) encode() []byte {
	object, _ := json.Marshal(f) // every value is ours, or was validated
	return object
}

// sampling sets the fields for temperature and top-p, the second of which formats spell differently.
func (f fields) sampling(m *Model, topP string) {
	for name, value := range map[string]*float64{"temperature": m.Temperature, topP: m.TopP} {
		if value != nil {
			f[name] = strconv.AppendFloat(nil, *value, 'g', -1, 64)
		}
	}
}

// limit sets a count of tokens, unless it is zero.
func (f fields) limit(name string, tokens int) {
	if tokens > 0 {
		f.set(name, "%d", tokens)
	}
}
