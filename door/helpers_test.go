package door_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// unusedURL is the base URL of adapters that send nothing, or have a transport of their own.
const unusedURL = "http://127.0.0.1:1"

// formats has one provider for each wire format.
var formats = []door.Provider{door.Anthropic, door.OpenAI, door.OpenAIResponses, door.Gemini}

// framings adds the one host that sends no server-sent events.
var framings = append(slices.Clip(formats), door.Bedrock)

var clouds = []door.Provider{door.Bedrock, door.Vertex, door.Azure, door.AzureResponses}

// compatible stands for the provider openai at a host of unknown make.
const compatible = door.Provider(doortest.Compatible)

// hosts has every set of rules that a request may be made under.
var hosts = append(door.Providers(), compatible)

func each(t *testing.T, providers []door.Provider, test func(*testing.T, door.Provider)) {
	for _, provider := range providers {
		t.Run(string(provider), func(t *testing.T) {
			t.Parallel()
			test(t, provider)
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func adapter(t testing.TB, model door.Model) *door.Adapter {
	t.Helper()
	return made(t, door.NewAdapter, model)
}

func made(t testing.TB, newAdapter func(door.Model) (*door.Adapter, error), model door.Model) *door.Adapter {
	t.Helper()
	if model.Name == "" {
		model.Name = "model-1"
		if model.Provider == door.Gemini || model.Provider == door.Vertex {
			model.Name = "gemini-3-test"
		}
	}
	model.Region, model.Project = cmp.Or(model.Region, "region-1"), cmp.Or(model.Project, "project-1")
	if model.BaseURL == "" {
		model.BaseURL = unusedURL
	}
	if model.MinBackoff == 0 {
		model.MinBackoff = time.Millisecond
	}
	a, err := newAdapter(model)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.Close)
	return a
}

// lenient starts a provider whose refusals the test looks at itself.
func lenient(t testing.TB, provider door.Provider, script doortest.Script, options ...doortest.Option) *doortest.Server {
	if provider == door.OpenAI || !slices.Contains(formats, provider) && !slices.Contains(clouds, provider) {
		options = append(options, doortest.ChatDialect(doortest.Dialect(provider)))
	}
	server := must(doortest.Start(script, options...))
	t.Cleanup(server.Close)
	return server
}

// serve starts a provider, fails the test if it refuses anything, and returns an adapter for it.
// The adapter keeps to the rules of the vendor's own address.
func serve(t testing.TB, model door.Model, script doortest.Script, options ...doortest.Option) (*door.Adapter, *doortest.Server) {
	server := lenient(t, model.Provider, script, options...)
	t.Cleanup(func() {
		if err := errors.Join(server.Refusals()...); err != nil {
			t.Error(err)
		}
	})
	model.BaseURL = server.URL
	if model.Provider == compatible {
		model.Provider = door.OpenAI
		return adapter(t, model), server
	}
	return made(t, door.NewVendorAdapter, model), server
}

func lastRequest(server *doortest.Server) doortest.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}

// history is a session's log, written as the actors write it.
type history struct{ arena.Arena }

func (h *history) user(text string, files ...messages.Attachment) {
	must(arena.Append(&h.Arena, arena.Kind{Type: arena.User}, 0, messages.NewUser(text, files...)))
}

func (h *history) reply(row messages.Assistant, results ...messages.Tool) {
	kind := arena.Kind{Type: arena.Assistant, Ordinal: uint16(len(row.ToolCalls))}
	if row.Parts != nil {
		kind.Flags = arena.Signed
	}
	id := must(arena.Append(&h.Arena, kind, 0, row))
	for i, result := range results {
		kind := arena.Kind{Type: arena.Tool, Ref: id, Ordinal: uint16(i)}
		if result.Reveals != nil {
			kind.Flags = arena.Reveals
		}
		must(arena.Append(&h.Arena, kind, 0, result))
	}
}

// compact puts a summary in place of all but about so many rows.
func (h *history) compact(kept int) {
	log := h.View()
	from := log.Len() + 1
	for row := log.Leaf(); row != 0 && kept > 0; row, kept = log.At(row).Parent, kept-1 {
		from = log.SpanStart(row)
	}
	must(arena.Append(&h.Arena, arena.Kind{Type: arena.Compact, Flags: arena.Rebinds, Ref: from}, 0, messages.Compact{Summary: "so far"}))
}

func (h *history) rebind() { must(h.Mark(arena.Kind{Type: arena.Rebind, Flags: arena.Rebinds}, 0)) }

func (h *history) project(a *door.Adapter) fold.Transcript {
	return h.through(fold.NewMemo(a.Encoder()))
}

func (h *history) through(memo *fold.Memo) fold.Transcript {
	return must(memo.Project(h.View()))
}

func input(text string, files ...messages.Attachment) fold.Span {
	return fold.Span{Input: fold.Content{Text: text, Attachments: files}}
}

func answer(text string) fold.Span {
	return fold.Span{Reply: []fold.Block{{Kind: messages.PartText, Text: text}}}
}

// step is a reply that calls "add" once for each id.
func step(result fold.Content, ids ...string) fold.Span {
	var span fold.Span
	for _, id := range ids {
		call := fold.Call{ID: id, SpareID: "spare", Name: "add", Arguments: `{"x":1}`, Result: result}
		span.Reply = append(span.Reply, fold.Block{Kind: messages.PartCall, Call: call})
	}
	return span
}

func of(a *door.Adapter, spans ...fold.Span) door.Call {
	return door.Call{Transcript: fold.Of(a.Encoder(), spans...)}
}

func hello(a *door.Adapter) door.Call { return of(a, input("hello")) }

func addTool(a *door.Adapter) door.Tools {
	return must(a.Tools([]door.Tool{{Name: "add", Description: "Adds.", Schema: []byte(`{"type":"object","properties":{"x":{"type":"integer"}}}`)}}))
}

// bodyOf returns the request that a call would send.
func bodyOf(t testing.TB, a *door.Adapter, call door.Call) string {
	t.Helper()
	sealed := must(door.Manufacture(a, call.System, call.Transcript, call.Tail, call.Tools))
	body := must(io.ReadAll(must(sealed.Body())))
	if int64(len(body)) != sealed.Len() {
		t.Fatalf("the body has %d bytes, and Len says %d", len(body), sealed.Len())
	}
	return string(body)
}

// try makes a call, and checks what every reply promises about its deltas and parts.
func try(ctx context.Context, t testing.TB, a *door.Adapter, call door.Call) (door.Reply, []door.Failure, error) {
	t.Helper()
	var (
		failures  []door.Failure
		deltas    = map[messages.PartKind][]byte{}
		calls     []messages.ToolCall
		unflushed bool
	)
	call.OnDelta = func(kind messages.PartKind, text []byte) {
		if len(text) == 0 || !utf8.Valid(text) {
			t.Errorf("delta %q", text)
		}
		deltas[kind], unflushed = append(deltas[kind], text...), true
	}
	call.OnCallDelta = func(delta door.CallDelta) {
		if delta.Index == len(calls) {
			calls = append(calls, messages.ToolCall{})
		}
		sofar := calls[delta.Index].Arguments
		calls[delta.Index], unflushed = messages.ToolCall{ID: delta.ID, Name: delta.Name, Arguments: sofar + string(delta.Arguments)}, true
	}
	call.OnFlush = func() { unflushed = false }
	call.OnFailure = func(f door.Failure) {
		clear(deltas)
		calls = nil
		failures = append(failures, f)
	}
	reply, err := a.Complete(ctx, call)
	if unflushed {
		t.Error("the last deltas were not flushed")
	}
	if row := reply.Message; err == nil && (string(deltas[messages.PartText]) != row.Content || string(deltas[messages.PartReasoning]) != row.Reasoning) {
		t.Errorf("the deltas %q do not add up to %+v", deltas, row)
	}
	if row := reply.Message; err == nil && row.Stop != messages.StopRefusal && !slices.Equal(calls, row.ToolCalls) {
		t.Errorf("the pieces of calls %q do not add up to %q", calls, row.ToolCalls)
	}
	return reply, failures, err
}

func complete(t testing.TB, a *door.Adapter, call door.Call) messages.Assistant {
	t.Helper()
	reply, _, err := try(t.Context(), t, a, call)
	if err != nil {
		t.Fatal(err)
	}
	return reply.Message
}

func wantError(t testing.TB, err error, kind messages.ErrorKind, words ...string) {
	t.Helper()
	cause, ok := errors.AsType[*messages.Error](err)
	if !ok || cause.Kind != kind {
		t.Fatalf("got %v, want an error of kind %s", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(cause.Message, word) {
			t.Errorf("%q does not say %q", cause.Message, word)
		}
	}
}

// blobs is a blob store whose readers cannot seek.
type blobs map[string][]byte

func (b blobs) open(id string) (io.ReadCloser, error) {
	data, ok := b[id]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (b blobs) add(id, mediaType string, size int) messages.Attachment {
	b[id] = bytes.Repeat([]byte(id+"\xff\x00"), size)[:size]
	return messages.Attachment{ID: id, Filename: id, Destination: messages.BlobDestination, MediaType: mediaType, Size: int64(size), Width: 64, Height: 48}
}
