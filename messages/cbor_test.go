package messages_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/quire/quire/messages"
)

// roundTrip returns the CBOR of v, which must decode to v again.
func roundTrip[T any](t *testing.T, v T) []byte {
	t.Helper()
	encoded, err := messages.AppendCBOR(nil, v)
	if err != nil {
		t.Fatal(err)
	}
	if back, err := messages.DecodeCBOR[T](encoded); err != nil || !reflect.DeepEqual(back, v) {
		t.Errorf("%+v came back as %+v, %v", v, back, err)
	}
	return encoded
}

// TestStoredRowsArePinned has no flag to rewrite its file: stored bytes are
// promised, so lines are only ever added.
func TestStoredRowsArePinned(t *testing.T) {
	head := messages.Header{ID: "m1", CreatedAt: "2026-01-02T03:04:05Z", Pinned: true}
	trust := &messages.Trust{Level: messages.UntrustedTool, Source: "web", InstructionsAreData: true, ContentHash: "h1"}
	files := []messages.Attachment{{
		ID: "b1", Kind: "image", Destination: messages.BlobDestination, MediaType: "image/png", Filename: "a.png", Size: 1000,
		Provenance: messages.Provenance{Source: "upload", CreatedAt: "then", Trust: "user", ContentHash: "h2"},
		Actions:    []string{"open"}, Width: 64, Height: 48,
	}}
	got := map[string][]byte{
		"system":    roundTrip(t, messages.System{Header: head, Content: "Be brief."}),
		"user":      roundTrip(t, messages.User{Header: head, Content: "é", Trust: trust, Attachments: files}),
		"bare-user": roundTrip(t, messages.NewUser("hi")),
		"assistant": roundTrip(t, messages.Assistant{
			Header: head, Content: "ok", Reasoning: "hm", ToolCalls: []messages.ToolCall{{ID: "c1", Name: "add", Arguments: `{"x`}},
			Origin: messages.Origin{Provider: "anthropic", Model: "m"}, Stop: messages.StopToolCalls,
			Usage: messages.Usage{Input: 50, Output: 40, CacheRead: 30, CacheWrite: 20, Reasoning: 10, Cost: 0.5},
			Parts: []messages.Part{
				{Kind: messages.PartReasoning, Size: 2, Opaque: []byte{0xff}}, {Kind: messages.PartOpaque, Opaque: []byte{0}},
				{Kind: messages.PartText, Size: 2}, {Kind: messages.PartCall},
			},
		}),
		"tool": roundTrip(t, messages.Tool{
			Header: head, CallID: "c1", Summary: "1…", IsError: true, Trust: trust, ProcessID: "p1", Attachments: files,
			Output: &messages.OutputRef{
				ID: "b2", Kind: "tool_output", Size: 1 << 33, ContentHash: new("h3"), Preview: new("1"), MediaType: "text/plain", Truncated: true, Retrievable: true,
			},
		}),
		"searched": roundTrip(t, messages.Assistant{
			Content: "ok", Stop: messages.StopPaused, Usage: messages.Usage{Searches: 2},
			Parts:     []messages.Part{{Kind: messages.PartProvider, Opaque: []byte("{}"), Tool: "web_search", Text: "query: q"}},
			Citations: []messages.Citation{{URL: "https://example.org", Title: "T", Quote: "q", Start: 1, End: 2}},
		}),
		"revealing": roundTrip(t, messages.Tool{CallID: "c1", Summary: "found", Reveals: []string{"a", "b"}}),
		"compact":   roundTrip(t, messages.Compact{Header: head, Summary: "so far", DroppedCount: 9, KeptCount: 3, KeptInputs: 1}),
		"fenced":    roundTrip(t, messages.Compact{Header: head, Summary: "so far", DroppedCount: 9, KeptCount: 3, KeptInputs: 1, Trust: &messages.Trust{Level: messages.UntrustedTool}}),
		"fold":      roundTrip(t, messages.Fold{Header: head, SubtaskID: "s1", Summary: "done", DroppedCount: 4, ArchiveRef: "rows:a..b"}),
		"error":     roundTrip(t, messages.Error{Kind: messages.ErrRateLimit, Message: "later", Status: 429}),
	}
	golden, err := os.ReadFile("testdata/cbor.txt")
	if err != nil {
		t.Fatal(err)
	}
	for name, encoded := range got {
		if line := name + " " + hex.EncodeToString(encoded); !strings.Contains("\n"+string(golden), "\n"+line+"\n") {
			shown, _ := cbor.Diagnose(encoded)
			t.Errorf("testdata/cbor.txt lacks\n%s\nwhich is %s", line, shown)
		}
	}
}

func TestWhatIsPresentButEmptyStaysPresent(t *testing.T) {
	// An envelope with no level is untrusted, and a row with no envelope is not.
	roundTrip(t, messages.User{Trust: &messages.Trust{}})
	roundTrip(t, messages.Send{Trust: &messages.Trust{}})
	roundTrip(t, messages.Configure{System: new("")})
	roundTrip(t, messages.Tool{Trust: &messages.Trust{}, Output: &messages.OutputRef{}})
	roundTrip(t, messages.Tool{Output: &messages.OutputRef{Preview: new(""), ContentHash: new("")}})
}

func TestInvalidTextIsReplacedOnTheWayIn(t *testing.T) {
	// The replacements make some strings need a longer head, and others a shorter one.
	for _, broken := range []string{"o\x00k\xff\xfe", strings.Repeat("a", 22) + "\xff", strings.Repeat("\xff", 300), "\xed\xa0\xbe"} {
		row := func(text string) messages.Assistant {
			return messages.Assistant{Content: text, ToolCalls: []messages.ToolCall{{Arguments: text}}, Parts: []messages.Part{{Opaque: []byte(broken)}}}
		}
		const earlier = "\x61\xff"
		got, err := messages.AppendCBOR([]byte(earlier), row(broken))
		if want := append([]byte(earlier), roundTrip(t, row(strings.ToValidUTF8(broken, "\uFFFD")))...); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%q gave %x, %v, want %x", broken, got, err, want)
		}
	}
}

func TestEncodingRefusesWhatDecodingWould(t *testing.T) {
	const limit = 1 << 17
	roundTrip(t, messages.Assistant{ToolCalls: make([]messages.ToolCall, limit)})

	over := messages.Assistant{ToolCalls: make([]messages.ToolCall, limit+1)}
	if got, err := messages.AppendCBOR([]byte("kept"), over); !errors.Is(err, messages.ErrTooLarge) || string(got) != "kept" {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	unchecked, err := cbor.Marshal(over)
	if _, refused := messages.DecodeCBOR[messages.Assistant](unchecked); err != nil || refused == nil {
		t.Errorf("the decoder took a list over the limit (%v)", err)
	}
}

func TestDecodingSkipsLaterKeysAndSharesNothing(t *testing.T) {
	encoded := roundTrip(t, map[int]string{4: "hi", 99: "from a later release"})
	if row, err := messages.DecodeCBOR[messages.User](encoded); err != nil || !reflect.DeepEqual(row, messages.NewUser("hi")) {
		t.Errorf("got %+v, %v", row, err)
	}

	want := messages.Assistant{Content: "hi", Parts: []messages.Part{{Opaque: []byte("signed")}}}
	encoded = roundTrip(t, want)
	row, err := messages.DecodeCBOR[messages.Assistant](encoded)
	if clear(encoded); err != nil || !reflect.DeepEqual(row, want) {
		t.Errorf("got %+v, %v", row, err)
	}
}
