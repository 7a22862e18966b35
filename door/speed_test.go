package door_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// prose is 2 KB with as many escapes as ordinary text has.
var prose = strings.Repeat("The quick brown fox jumps over the \"lazy\" dog, and so on again.\n", 32)

// typicalStep is 4 KB of history.
func typicalStep(id string) fold.Span {
	return fold.Span{Reply: append(answer(prose).Reply, step(fold.Content{Text: prose}, id).Reply...)}
}

func longCall(a *door.Adapter, size int) door.Call {
	spans := []fold.Span{input("hello")}
	for i := range size / (2 * len(prose)) {
		spans = append(spans, typicalStep(fmt.Sprint("c", i)))
	}
	call := of(a, spans...)
	call.System, call.Tools, call.Tail.Session = a.System(prose), addTool(a), "session"
	return call
}

// streamOf returns the bytes of a reply that has this many deltas of 32 bytes.
func streamOf(t testing.TB, provider door.Provider, deltas int) []byte {
	var recorded bytes.Buffer
	a, _ := serve(t, door.Model{Provider: provider, Transport: transport(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		if err == nil {
			defer response.Body.Close()
			must(recorded.ReadFrom(response.Body))
			response.Body = io.NopCloser(bytes.NewReader(recorded.Bytes()))
		}
		return response, err
	})}, doortest.Sequence(doortest.Reply{Text: strings.Repeat(prose, deltas/64), Chunk: 32}))
	complete(t, a, hello(a))
	return recorded.Bytes()
}

// canned returns an adapter that gets the same stream every time, with no network.
func canned(t testing.TB, provider door.Provider, stream []byte) *door.Adapter {
	return adapter(t, door.Model{Provider: provider, Transport: transport(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Header: streamHeader(provider), Body: io.NopCloser(bytes.NewReader(stream))}, nil
	})})
}

func streaming(t testing.TB, provider door.Provider, stream []byte) *httptest.Server {
	header := streamHeader(provider)
	return handle(t, func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		_, _ = w.Write(stream)
	})
}

// streamHeader returns the headers without which a provider's stream cannot be read.
func streamHeader(provider door.Provider) http.Header {
	if provider == door.Bedrock {
		return http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}}
	}
	return nil
}

// leastAllocated returns the cheapest of several runs, since under the race detector pools drop items at random.
func leastAllocated(run func()) (size, count uint64) {
	var sizes, counts []uint64
	for range 16 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		run()
		runtime.ReadMemStats(&after)
		sizes, counts = append(sizes, after.TotalAlloc-before.TotalAlloc), append(counts, after.Mallocs-before.Mallocs)
	}
	return slices.Min(sizes), slices.Min(counts)
}

func TestAllocationPerStepIsFlat(t *testing.T) {
	row := messages.Assistant{Content: prose, ToolCalls: []messages.ToolCall{{Name: "add", Arguments: `{"x":1}`}}}
	for _, provider := range slices.Concat(formats, clouds) {
		a := adapter(t, door.Model{Provider: provider, BaseURL: streaming(t, provider, streamOf(t, provider, 64)).URL})
		for _, length := range []int{100 << 10, 10 << 20} {
			var h history
			for h.View().Size() < length {
				h.reply(row, messages.Tool{Summary: prose})
			}
			call, memo := longCall(a, 0), fold.NewMemo(a.Encoder())
			// This stores and encodes 4 KB, and counts net/http on both sides and the reply's 2 KB.
			step := func() {
				h.reply(row, messages.Tool{Summary: prose})
				call.Transcript = h.through(memo)
				must(a.Complete(t.Context(), call))
			}
			const maxBytes, maxAllocs = 30 << 10, 135
			size, count := leastAllocated(step)
			for tries := 0; tries < 20 && (size > maxBytes || count > maxAllocs); tries++ {
				size, count = leastAllocated(step)
			}
			if t.Logf("%s, %d bytes of history: %d bytes in %d allocations", provider, length, size, count); size > maxBytes || count > maxAllocs {
				t.Errorf("that is over the bounds of %d bytes and %d allocations", maxBytes, maxAllocs)
			}
		}
	}
}

func TestNoAllocationPerDeltaAndOnePerSegment(t *testing.T) {
	for _, provider := range framings {
		var counts []uint64
		for _, deltas := range []int{64, 640} {
			a := canned(t, provider, streamOf(t, provider, deltas))
			call := hello(a)
			_, count := leastAllocated(func() { must(a.Complete(t.Context(), call)) })
			counts = append(counts, count)
		}
		if counts[1] > counts[0]+10 {
			t.Errorf("%s: %d allocations for 64 deltas, and %d for 640", provider, counts[0], counts[1])
		}
		encoder, span := adapter(t, door.Model{Provider: provider}).Encoder(), typicalStep("c")
		if _, count := leastAllocated(func() { encoder.Encode(span) }); count != 1 {
			t.Errorf("%s: %d allocations for a segment", provider, count)
		}
	}
}

func benchmarkFormats(b *testing.B, run func(*testing.B, door.Provider)) {
	for _, provider := range formats {
		b.Run(string(provider), func(b *testing.B) {
			b.ReportAllocs()
			run(b, provider)
		})
	}
}

// BenchmarkParse is a whole call without the network: 64 deltas of 32 bytes.
func BenchmarkParse(b *testing.B) {
	benchmarkFormats(b, func(b *testing.B, provider door.Provider) {
		stream := streamOf(b, provider, 64)
		a := canned(b, provider, stream)
		call := hello(a)
		call.OnDelta = func(messages.PartKind, []byte) {}
		b.SetBytes(int64(len(stream)))
		for b.Loop() {
			must(a.Complete(b.Context(), call))
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	benchmarkFormats(b, func(b *testing.B, provider door.Provider) {
		encoder, span := adapter(b, door.Model{Provider: provider}).Encoder(), typicalStep("c")
		b.SetBytes(int64(2 * len(prose)))
		for b.Loop() {
			encoder.Encode(span)
		}
	})
}

// BenchmarkManufacture seals a request and reads it to the end.
func BenchmarkManufacture(b *testing.B) {
	for _, size := range []int{100 << 10, 10 << 20} {
		b.Run(fmt.Sprint(size>>10, "KB"), func(b *testing.B) {
			benchmarkFormats(b, func(b *testing.B, provider door.Provider) {
				a := adapter(b, door.Model{Provider: provider})
				call := longCall(a, size)
				b.SetBytes(call.Transcript.Size())
				for b.Loop() {
					must(io.Copy(io.Discard, must(must(door.Manufacture(a, call.System, call.Transcript, call.Tail, call.Tools)).Body())))
				}
			})
		})
	}
}

// BenchmarkCall sets a call over loopback beside its floor: posting a ready-made body and discarding the answer.
func BenchmarkCall(b *testing.B) {
	server := streaming(b, door.Anthropic, streamOf(b, door.Anthropic, 64))
	a := adapter(b, door.Model{Provider: door.Anthropic, BaseURL: server.URL})
	for _, size := range []int{100 << 10, 1 << 20, 10 << 20} {
		call := longCall(a, size)
		b.Run(fmt.Sprint(size>>10, "KB/door"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(a.Complete(b.Context(), call))
			}
		})
		b.Run(fmt.Sprint(size>>10, "KB/floor"), func(b *testing.B) {
			body := bodyOf(b, a, call)
			b.ReportAllocs()
			for b.Loop() {
				response, err := http.Post(server.URL, "application/json", strings.NewReader(body))
				if err != nil {
					b.Fatal(err)
				}
				must(io.Copy(io.Discard, response.Body))
				response.Body.Close()
			}
		})
	}
}
