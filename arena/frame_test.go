package arena_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

const mustUnderstand = 0x80

// frame is the stored format as docs/format.md gives it, for the CBOR library to read and write.
type frame struct {
	_                               struct{} `cbor:",toarray"`
	Version, ID, Parent, Time, Kind uint64
	Content                         []byte
}

func encode(frames ...frame) (log []byte) {
	options := cbor.CoreDetEncOptions()
	options.NilContainers = cbor.NilContainerAsEmpty
	for _, f := range frames {
		log = append(log, must(must(options.EncMode()).Marshal(f))...)
	}
	return log
}

func userFrame(id, parent uint64) frame {
	return frame{Version: 1, ID: id, Parent: parent, Kind: 2 | mustUnderstand, Content: []byte{0xa0}}
}

// everyType returns a log with an entry of each type, and each flag.
func everyType() arena.View {
	var a arena.Arena
	for _, kind := range []arena.Kind{
		{Type: arena.System, Flags: arena.Rebinds}, {Type: arena.User, Flags: arena.Pinned},
		{Type: arena.Assistant, Flags: arena.Signed, Ordinal: 2, Ref: 1}, {Type: arena.Tool, Flags: arena.Failed, Ordinal: 1, Ref: 3},
		{Type: arena.Compact, Ordinal: 1, Ref: 3}, {Type: arena.Fold, Ref: 6}, {Type: arena.Select, Ref: 2},
		{Type: arena.Assistant, Flags: arena.Unbound}, {Type: arena.User, Flags: arena.Blobs},
		{Type: arena.Pin, Ref: 2}, {Type: arena.Edit, Ref: 2}, {Type: arena.Drop, Ref: 2}, {Type: arena.Settings}, {Type: arena.Rebind},
		{Type: arena.Receipt, Ref: math.MaxUint32}, {Type: arena.Begin}, {Type: arena.Queued}, {Type: arena.Taken, Flags: arena.Joins, Ref: 17},
		{Type: arena.Intent, Ref: 3}, {Type: arena.Asked, Ref: 3}, {Type: arena.Decided, Ref: 3}, {Type: arena.Spent}, {Type: arena.Stopping},
		{Type: arena.End}, {Type: arena.Forked}, {Type: arena.Subtask}, {Type: arena.Reserved}, {Type: arena.Renewed}, {Type: arena.Resumed},
	} {
		must(arena.Append(&a, kind, 1000, messages.NewUser("a")))
	}
	return a.View()
}

func TestStoredFramesArePinned(t *testing.T) {
	const golden = `
		8601 01 00 1903e8 192081 44a1046161
		8601 02 01 1903e8 190182 44a1046161
		8601 03 02 1903e8 1b0000000100020483 44a1046161
		8601 04 03 1903e8 1b0000000300010284 44a1046161
		8601 05 04 1903e8 1b0000000300010085 44a1046161
		8601 06 05 1903e8 1b0000000600000086 44a1046161
		8601 07 00 1903e8 1b0000000200000090 44a1046161
		8601 08 02 1903e8 190883 44a1046161
		8601 09 08 1903e8 191082 44a1046161
		8601 0a 00 1903e8 1b0000000200000091 44a1046161
		8601 0b 00 1903e8 1b0000000200000092 44a1046161
		8601 0c 00 1903e8 1b0000000200000093 44a1046161
		8601 0d 00 1903e8 1894 44a1046161
		8601 0e 00 1903e8 1895 44a1046161
		8601 0f 00 1903e8 1bffffffff000000a0 44a1046161
		8601 10 00 1903e8 18a1 44a1046161
		8601 11 00 1903e8 18a2 44a1046161
		8601 12 00 1903e8 1b00000011000040a3 44a1046161
		8601 13 00 1903e8 1b00000003000000a4 44a1046161
		8601 14 00 1903e8 1b00000003000000a5 44a1046161
		8601 15 00 1903e8 1b00000003000000a6 44a1046161
		8601 16 00 1903e8 18a7 44a1046161
		8601 17 00 1903e8 18a8 44a1046161
		8601 1818 00 1903e8 18a9 44a1046161
		8601 1819 00 1903e8 18aa 44a1046161
		8601 181a 00 1903e8 18ab 44a1046161
		8601 181b 00 1903e8 18ac 44a1046161
		8601 181c 00 1903e8 18ad 44a1046161
		8601 181d 00 1903e8 18ae 44a1046161`
	want := must(hex.DecodeString(strings.Join(strings.Fields(golden), "")))
	log := everyType()
	if !bytes.Equal(log.Frames(0), want) {
		t.Errorf("got %x", log.Frames(0))
	}
	if loaded := must(arena.Load(want)).View(); !slices.Equal(slices.Collect(loaded.After(0)), slices.Collect(log.After(0))) {
		t.Error("the stored frames load as other records")
	}
}

func TestFramesAreWhatTheLibraryWrites(t *testing.T) {
	var a arena.Arena
	for _, time := range []int64{0, 23, 24, 255, 256, 65535, 65536, math.MaxUint32, math.MaxUint32 + 1, math.MaxInt64} {
		for _, size := range []int{0, 19, 20, 21, 22, 251, 252, 65530, 65531} {
			row := messages.NewUser(strings.Repeat("x", size))
			id := must(arena.Append(&a, arena.Kind{Type: arena.Assistant, Flags: arena.Signed, Ordinal: uint16(size), Ref: arena.ID(time)}, time, row))
			kind := 3 | mustUnderstand | 4<<8 | uint64(size)<<16 | uint64(time)<<32
			want := encode(frame{Version: 1, ID: uint64(id), Parent: uint64(id - 1), Time: uint64(time), Kind: kind, Content: must(messages.AppendCBOR(nil, row))})
			if got := a.View().Frames(id - 1); !bytes.Equal(got, want) {
				t.Fatalf("time %d, size %d: got %.40x, want %.40x", time, size, got, want)
			}
		}
	}
	loaded := must(arena.Load(a.View().Frames(0))).View()
	if !slices.Equal(slices.Collect(loaded.After(0)), slices.Collect(a.View().After(0))) {
		t.Error("the frames load as other records")
	}
}

func TestUnknownTypeIsKeptUnlessItMustBeUnderstood(t *testing.T) {
	later := frame{Version: 1, ID: 2, Kind: 100 | math.MaxUint32<<32, Content: []byte("anything")}
	frames := encode(userFrame(1, 0), later, userFrame(3, 1))
	log := must(arena.Load(frames)).View()
	if !slices.Equal(log.Trace(log.Leaf()), []arena.ID{1, 3}) || !bytes.Equal(log.Frames(0), frames) {
		t.Errorf("the rows are %v", log.Trace(log.Leaf()))
	}
	later.Kind |= mustUnderstand
	if _, err := arena.Load(encode(userFrame(1, 0), later)); !errors.Is(err, messages.ErrTooNew) || !strings.Contains(err.Error(), "entry 2: entry type 100 needs a newer Quire") {
		t.Errorf("got %v", err)
	}
}

func TestBadFramesAreNamedAndChangeNothing(t *testing.T) {
	second := encode(userFrame(2, 1))
	cases := map[string]string{
		string(encode(userFrame(3, 1))):                                    "calls itself entry 3",
		string(encode(userFrame(2, 2))):                                    "cannot be its parent",
		string(encode(userFrame(1<<32+2, 1))):                              "malformed",
		string(encode(frame{Version: 2})):                                  "version 2 needs a newer Quire",
		string(encode(frame{Version: 1, ID: 2, Kind: uint64(arena.Edit)})): "cannot refer to entry 0",
	}
	for size := 1; size < len(second); size++ {
		cases[string(second[:size])] = "cut short"
	}
	for bad, want := range cases {
		a := must(arena.Load(encode(userFrame(1, 0))))
		kind := messages.ErrDamaged
		if strings.Contains(want, "newer") {
			kind = messages.ErrTooNew
		}
		if err := a.Extend([]byte(bad)); !errors.Is(err, kind) || !strings.Contains(err.Error(), "entry 2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%x: got %v, want %q", bad, err, want)
		}
		if err := a.Extend(second); err != nil || a.View().Leaf() != 2 {
			t.Errorf("after %x: %v", bad, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(everyType().Frames(0))
	f.Add(encode(userFrame(1, 0), frame{Version: 1, ID: 2, Kind: 100}))
	f.Add(encode(userFrame(1, 0), frame{Version: 2, ID: 2}))
	f.Fuzz(func(t *testing.T, frames []byte) {
		a, err := arena.Load(slices.Clone(frames))
		if err != nil {
			if !errors.Is(err, messages.ErrDamaged) && !errors.Is(err, messages.ErrTooNew) {
				t.Fatal(err)
			}
			return
		}
		log, rest := a.View(), frames
		for r := range log.After(0) {
			var want frame
			if rest, err = cbor.UnmarshalFirst(rest, &want); err != nil || want.ID != uint64(r.ID) || want.Parent != uint64(r.Parent) ||
				want.Time != uint64(r.Time) || !bytes.Equal(want.Content, log.Content(r.ID)) || !bytes.Equal(rest, log.Frames(r.ID)) {
				t.Fatalf("we read %+v, and the library %+v, %v", r, want, err)
			}
			if !r.Type.IsRow() {
				continue
			}
			if _, err := log.Message(log.SpanStart(r.ID)); err != nil && !errors.Is(err, messages.ErrDamaged) {
				t.Fatal(err)
			}
			forked := fork(log, r.ID)
			say(forked, "more")
			if got := must(arena.Load(forked.View().Frames(0))).View(); len(got.Trace(got.Leaf())) != len(log.Trace(r.ID))+1 {
				t.Fatalf("a fork at %d lost its branch", r.ID)
			}
		}
	})
}
