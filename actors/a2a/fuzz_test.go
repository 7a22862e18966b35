package a2a

import (
	"encoding/json"
	"errors"
	"testing"

	wire "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/quire/quire/messages"
)

func FuzzMessage(f *testing.F) {
	for _, seed := range []string{
		`"parts":[{"text":"see"},{"raw":"YQ==","filename":"a"},{"data":{"callId":"c","n":1}}]`,
		`"taskId":"t","parts":[{"data":{"callId":"c","approved":true}},{"data":{"callId":"d","result":[1],"isError":true}}]`,
		`"taskId":"t","parts":[{"data":{"callId":7}}]`, `"parts":[{"url":"a"}]`, `"parts":[{"text":" "}]`, `"parts":[null]`,
	} {
		f.Add([]byte(`{"messageId":"1","role":"ROLE_USER",` + seed + `}`))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var message *wire.Message
		if json.Unmarshal(body, &message) != nil {
			return
		}
		in, err := parseMessage(message)
		if err != nil {
			if !errors.Is(err, wire.ErrInvalidParams) && !errors.Is(err, wire.ErrUnsupportedContentType) {
				t.Fatalf("the error has the wrong kind: %v", err)
			}
			return
		}
		others := len(in.files) + len(in.answers)
		if in.ID == "" || len(in.ID) > maxID || others > len(in.Parts) || (in.text == "" && others == 0) {
			t.Fatalf("got %+v", in)
		}
		// Messages that failed to encode would all share one context.
		if !json.Valid([]byte(jsonText(in.Message))) {
			t.Fatalf("%+v cannot be encoded", in.Message)
		}
	})
}

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{
		`{"callId":"c","approved":false,"reason":"no"}`, `{"callId":"c","result":{"a":1},"isError":true}`,
		`{"callId":"c","result":null}`, `{"callId":"c","approved":true,"result":"a"}`, `{"callId":"c","approved":"yes"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseAnswer(text)
		if err != nil {
			return
		}
		var said struct {
			CallID   string
			Approved *bool
		}
		if err := json.Unmarshal([]byte(text), &said); err != nil {
			t.Fatal(err)
		}
		isFaithful := false
		switch command := parsed.command().(type) {
		case messages.Decide:
			isFaithful = command.CallID == said.CallID && said.Approved != nil && command.Allow == *said.Approved
		case messages.Resolve:
			isFaithful = command.CallID == said.CallID && said.Approved == nil
		}
		if !isFaithful {
			t.Fatalf("got %+v", parsed.command())
		}
	})
}
