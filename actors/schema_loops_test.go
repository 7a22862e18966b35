package actors_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

func TestASchemaThatLoopsIsRefusedAndOneThatRecursIsNot(t *testing.T) {
	t.Parallel()
	for members, want := range map[string]error{
		`"$ref":"#"`:                                                           messages.ErrInvalid,
		`"anyOf":[{"$ref":"#"}]`:                                               messages.ErrInvalid,
		`"$anchor":"a","not":{"$ref":"#a"}`:                                    messages.ErrInvalid,
		`"dependentSchemas":{"x":{"$ref":"#"}}`:                                messages.ErrInvalid,
		`"$id":"https://example.org/a","allOf":[{"$ref":"a"}]`:                 messages.ErrInvalid,
		`"$defs":{"b":{"$id":"https://example.org/b","oneOf":[{"$ref":"#"}]}}`: messages.ErrInvalid,
		`"properties":{"child":{"$ref":"#"},"not":{"$ref":"#"}}`:               nil,
		`"properties":{"dependencies":{"type":"array","items":{"$ref":"#"}}}`:  nil,
		`"$id":"https://example.org/a","$defs":{"b":{"$id":"b"}},"$ref":"b"`:   nil,
	} {
		// Tools and answers have the same validator.
		if _, err := actors.NewAnswerCheck([]byte(`{"type":"object",` + members + `}`)); !errors.Is(err, want) {
			t.Errorf("%s: %v", members, err)
		}
	}
}

func TestASchemaWhoseReferencesMultiplyIsRefusedAndAChainIsNot(t *testing.T) {
	t.Parallel()
	for definition, want := range map[string]error{
		`{"allOf":[NEXT,NEXT]}`: messages.ErrInvalid,
		`{"allOf":[NEXT]}`:      nil,
	} {
		definitions := `"d40":{}`
		for i := range 40 {
			next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
			definitions += fmt.Sprintf(`,"d%d":%s`, i, strings.ReplaceAll(definition, "NEXT", next))
		}
		schema := `{"type":"object","$ref":"#/$defs/d0","$defs":{` + definitions + `}}`
		if _, err := actors.NewAnswerCheck([]byte(schema)); !errors.Is(err, want) {
			t.Errorf("%s: %v", definition, err)
		}
	}
}
