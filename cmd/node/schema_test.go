package main

import (
	"testing"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

const totalSchema = "\uFEFF{\r\n // in cents\r\n" + `"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"],
	"additionalProperties": {"anyOf": [{"type": "null"}, {"$ref": "#"}]},}`

func TestAnAnswerIsCorrectedUntilItFitsTheSchema(t *testing.T) {
	sh := newShell(t)
	sh.write("total.json", totalSchema)
	provider := sh.provider(doortest.Sequence(doortest.Say("About 7."), doortest.Say(`{"total":"7"}`), doortest.Say(`{"total":7}`)))
	if got := sh.ok("run", "sum", "--schema", "total.json"); got != `{"total":7}`+"\n" || len(provider.Requests()) != 3 {
		t.Errorf("printed %q after %d requests", got, len(provider.Requests()))
	}
	for _, request := range provider.Requests() {
		wantText(t, string(request.Body), "total", "required")
	}
	wantText(t, lastRequest(provider).Last().Text, "cannot be used", "integer")
}

func TestAnAnswerThatNeverFitsFails(t *testing.T) {
	sh := newShell(t)
	sh.write("total.json", totalSchema)
	sh.provider(doortest.Sequence(doortest.Say(`{}`)))
	if got := sh.run("run", "sum", "--schema", "total.json"); got.code != 1 || got.stdout != "" {
		t.Errorf("%+v", got)
	}
	got := sh.result(1, "run", "sum", "--schema", "total.json")
	if got.Error.Kind != messages.ErrBadAnswer || got.Stop != messages.StopError || got.Steps != 3 {
		t.Errorf("%+v", got)
	}
	wantText(t, got.Error.Message, "no answer that fits", "total")
}

func TestAnAnswerIsCheckedAfterAWait(t *testing.T) {
	sh, _ := deferringShell(t)
	sh.write("total.json", totalSchema)
	sh.provider(doortest.Sequence(doortest.Use("sign", "{}"), doortest.Say("Signed."), doortest.Say(`{"total":7}`)))
	if got := sh.result(1, "run", "sum", "--schema", "total.json"); got.Stop != stopAwaitingResult {
		t.Fatalf("%+v", got)
	}
	if got := sh.ok("resolve", "--result", "done", "--schema", "total.json"); got != `{"total":7}`+"\n" {
		t.Errorf("printed %q", got)
	}
}

func TestASchemaThatCannotBeUsedCostsNoRequest(t *testing.T) {
	sh := newShell(t)
	provider := sh.provider(obedient)
	for schema, want := range map[string]string{
		"{\n\"type\" 1}":    "line 2",
		`{"type":"array"}`:  `"type": "object"`,
		`{"total":7}`:       `"type": "object"`,
		`null`:              `"type": "object"`,
		`{"$ref":"b.json"}`: "b.json",
		`{"$ref":"#"}`:      "refers to itself",
		`{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/a"}]}}}`: "refers to itself",
		`{"type":"object","$schema":"http://json-schema.org/draft-04/schema#"}`:                                    "draft-07",
	} {
		sh.write("schema.json", schema)
		sh.fails(2, want, "run", "hi", "--schema", "schema.json")
	}
	sh.fails(2, "none.json", "run", "hi", "--schema", "none.json")
	if len(provider.Requests()) != 0 {
		t.Error("a request was made")
	}
}
