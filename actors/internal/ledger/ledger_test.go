package ledger

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// The scripts and the simulation of package turn test what entries add up to. These tests hold the tables complete.

func TestEveryEntryTypeHasItsRow(t *testing.T) {
	for entry := range arena.Type(len(entryKinds)) {
		if entry.Known() != (Name(entry) != "") {
			t.Errorf("type %d: known to the arena: %v; named here: %q", entry, entry.Known(), Name(entry))
		}
	}
}

func TestEveryCommandHasItsRow(t *testing.T) {
	source, err := os.ReadFile("../../../messages/commands.go")
	if err != nil {
		t.Fatal(err)
	}
	names := regexp.MustCompile(`func \((\w+)\) command\(\)`).FindAllStringSubmatch(string(source), -1)
	handler := reflect.TypeFor[Handler]()
	for method := range handler.Methods() {
		names = append(names, []string{"", method.Name})
	}
	if len(names) <= handler.NumMethod() {
		t.Fatal("found no commands in package messages")
	}
	for _, name := range names {
		if !slices.ContainsFunc(CommandKinds, func(kind CommandKind) bool { return kind.Type.Name() == name[1] }) {
			t.Errorf("%s has no row", name[1])
		}
	}
}

func decodeAs[T, From any](t *testing.T, from From) T {
	encoded, err := messages.AppendCBOR(nil, from)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := messages.DecodeCBOR[T](encoded)
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func TestPartsOfARowAreReadByTheRowsOwnKeys(t *testing.T) {
	reply := messages.Assistant{Content: "text", ToolCalls: []messages.ToolCall{{ID: "c"}}, Usage: messages.Usage{Input: 1}, Stop: messages.StopLength}
	if got := decodeAs[replyFacts](t, reply); !slices.Equal(got.ToolCalls, reply.ToolCalls) || got.Usage != reply.Usage || got.Stop != reply.Stop {
		t.Errorf("got %+v", got)
	}
	if got := decodeAs[replyCallIDs](t, reply); len(got.ToolCalls) != 1 || got.ToolCalls[0].ID != "c" {
		t.Errorf("got %+v", got)
	}
	if got := decodeAs[answerFacts](t, reply); got != (answerFacts{"text", reply.Usage}) {
		t.Errorf("got %+v", got)
	}
	if got := decodeAs[answerFacts](t, messages.Compact{Summary: "text", Trust: &messages.Trust{Level: messages.UntrustedTool}}); got.Content != "text" {
		t.Errorf("got %+v", got)
	}
	if got := decodeAs[commandFacts](t, Request{ID: "id", Digest: 7}); got != (commandFacts{"id", 7}) {
		t.Errorf("got %+v", got)
	}
}

func TestADigestTellsCommandsApartButNotTheirIDs(t *testing.T) {
	user := messages.User{Content: "a"}
	dropped := messages.User{Header: messages.Header{Dropped: true}, Content: "a"}
	seen := map[Digest]messages.Command{}
	for _, command := range []messages.Command{
		messages.Send{Text: "a"}, messages.Send{Text: "b"}, messages.Send{Text: "a", Steer: true},
		messages.Cancel{}, messages.CompactNow{}, messages.Drop{Row: "a"}, messages.Select{Row: "a"},
		messages.Configure{}, messages.Configure{System: new("")},
		messages.Import{Rows: []messages.Message{user}}, messages.Import{Rows: []messages.Message{dropped}},
		messages.Import{Rows: []messages.Message{messages.System{Content: "a"}}},
	} {
		digest, refusal := DigestOf(command, nil)
		if other, taken := seen[digest]; taken || refusal != nil {
			t.Errorf("%#v has the digest of %#v (%v)", command, other, refusal)
		}
		seen[digest] = command
	}
	if named, _ := DigestOf(messages.Send{ID: "id", Text: "a"}, nil); seen[named] == nil {
		t.Error("the id is in the digest")
	}
}
