package httpapi_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/messages"
)

type content map[string]struct {
	Schema struct {
		Ref string `json:"$ref"`
	}
}

func (c content) schema(mediaType string) string {
	return strings.TrimPrefix(c[mediaType].Schema.Ref, "#/$defs/")
}

type operation struct {
	Action      httpapi.Action `json:"x-action"`
	Security    []struct{}
	RequestBody struct{ Content content }
	Responses   map[string]struct{ Content content }
}

type document struct {
	// operations is keyed by "METHOD path".
	operations map[string]operation
	patterns   map[string]*regexp.Regexp
	schemas    map[string]*jsonschema.Schema
	validators map[string]*jsonschema.Resolved
}

var openAPI = sync.OnceValue(func() document {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	text, err := os.ReadFile("openapi.json")
	must(err)
	var parsed struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]*jsonschema.Schema }
	}
	must(json.Unmarshal([]byte(strings.ReplaceAll(string(text), "#/components/schemas/", "#/$defs/")), &parsed))
	d := document{map[string]operation{}, map[string]*regexp.Regexp{}, parsed.Components.Schemas, map[string]*jsonschema.Resolved{}}
	for path, methods := range parsed.Paths {
		for method, op := range methods {
			name := strings.ToUpper(method) + " " + path
			d.operations[name] = op
			d.patterns[name] = regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(name, "[^/]*") + "$")
		}
	}
	for name := range d.schemas {
		d.validators[name], err = (&jsonschema.Schema{Ref: "#/$defs/" + name, Defs: d.schemas}).Resolve(nil)
		must(err)
	}
	return d
})

func operationOf(request *http.Request) string {
	for name, pattern := range openAPI().patterns {
		if pattern.MatchString(request.Method + " " + strings.TrimPrefix(request.URL.EscapedPath(), prefix)) {
			return name
		}
	}
	return ""
}

func validate(t testing.TB, schema, text string) {
	t.Helper()
	var value map[string]any
	check(t, json.Unmarshal([]byte(text), &value))
	if err := openAPI().validators[schema].Validate(value); err != nil {
		t.Errorf("%.500s is no %s: %.1000v", text, schema, err)
	}
}

// conforms checks an answer's status, type and body against the document.
func conforms(t testing.TB, request *http.Request, got answer) {
	t.Helper()
	mediaType, _, _ := strings.Cut(got.header.Get("Content-Type"), ";")
	if got.status >= http.StatusBadRequest {
		equal(t, "the type of a failure", mediaType, "application/problem+json")
		validate(t, "Problem", got.body)
		return
	}
	name := operationOf(request)
	if name == "" {
		return
	}
	response, declared := openAPI().operations[name].Responses[strconv.Itoa(got.status)]
	_, typed := response.Content[mediaType]
	if _, anyType := response.Content["*/*"]; !declared || !typed && !anyType && got.body != "" {
		t.Errorf("the document does not let %s answer %d with %s", name, got.status, mediaType)
	}
	if schema := response.Content.schema(mediaType); schema != "" {
		for line := range strings.Lines(got.body) {
			validate(t, schema, line)
		}
	}
}

func TestOpenAPIEqualsTheRoutes(t *testing.T) {
	t.Parallel()
	documented := map[string]httpapi.Action{}
	for name, op := range openAPI().operations {
		documented[name] = op.Action
		equal(t, name+" is open to all", op.Security != nil, op.Action == "")
	}
	if routes := httpapi.Routes(); !maps.Equal(documented, routes) {
		t.Errorf("documented: %v\nserved: %v", documented, routes)
	}
}

func TestOpenAPISchemasHaveTheKeysOfTheirTypes(t *testing.T) {
	t.Parallel()
	types := map[string]any{
		"Fork": httpapi.ForkRequest{}, "Health": httpapi.HealthBody{}, "Tree": httpapi.TreeBody{}, "Steps": httpapi.StepsBody{}, "Problem": httpapi.Problem{},
		"Interventions": httpapi.InterventionsBody{}, "Intervention": httpapi.Intervention{},
		"SystemRow": messages.System{}, "UserRow": messages.User{}, "AssistantRow": messages.Assistant{},
		"ToolRow": messages.Tool{}, "CompactRow": messages.Compact{}, "FoldRow": messages.Fold{},
	}
	for _, value := range []any{
		messages.Send{}, messages.Cancel{}, messages.Decide{}, messages.CompactNow{}, messages.FoldRows{}, messages.Pin{}, messages.SetState{}, messages.Edit{},
		messages.Drop{}, messages.Select{}, messages.Configure{}, messages.Receipt{}, messages.Result{}, messages.Usage{}, messages.Error{},
		messages.Event{}, messages.ToolCall{}, messages.Origin{}, messages.Part{}, messages.Citation{}, messages.Trust{}, messages.OutputRef{}, messages.Attachment{},
		messages.Provenance{}, messages.Omission{}, messages.Resolve{}, messages.Timer{}, messages.Queued{},
		actors.Page{}, actors.Listing{}, actors.Status{}, actors.TreeRow{}, actors.Survey{}, actors.Span{}, actors.Step{}, actors.Prompt{}, messages.ToolSpec{},
	} {
		types[reflect.TypeOf(value).Name()] = value
	}
	for name, schema := range openAPI().schemas {
		if schema.OneOf != nil {
			continue
		}
		var keys []string
		if _, isRow := types[name].(messages.Message); isRow {
			keys = append(keys, "$kind")
		}
		for _, field := range reflect.VisibleFields(reflect.TypeOf(types[name])) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		equal(t, "the keys of "+name+" in openapi.json", strings.Join(slices.Sorted(maps.Keys(schema.Properties)), " "), strings.Join(keys, " "))
	}
}

func TestKeysThatOpenAPIRequiresAreRequired(t *testing.T) {
	t.Parallel()
	s, _ := start(t, echoing, httpapi.Config{})
	for name, op := range openAPI().operations {
		schema := openAPI().schemas[op.RequestBody.Content.schema("application/json")]
		if schema == nil {
			continue
		}
		for _, missing := range schema.Required {
			body := map[string]json.RawMessage{}
			for _, key := range schema.Required {
				body[key] = map[string]json.RawMessage{"string": []byte(`"x"`), "boolean": []byte("true")}[schema.Properties[key].Type]
			}
			delete(body, missing)
			s.call(strings.Replace(name, "{id}", "a", 1), encode(body)).fails(400, `has no "`+missing+`"`)
		}
	}
}
