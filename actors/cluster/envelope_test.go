package cluster

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/pgstore"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func everyCommand() []ledger.Command {
	lineage := ledger.Lineage{Root: "r", Depth: 2, Path: []string{"a", "b"}, Payers: []string{"r"}}
	assignment := ledger.Assignment{Parent: "p", Key: "k", Lineage: lineage, Millis: 3, Ancestors: []string{"r#1"}}
	labels := map[string]string{"k": "v"}
	commands := []ledger.Command{
		{Body: ledger.Upload{}}, {Body: ledger.Upload{IsStored: true}},
		{Body: ledger.Expire{Since: 4}},
		{Body: ledger.Report{Result: messages.Result{Session: "b", Text: "x"}, Millis: 2, IsUntrusted: true}},
		{Body: ledger.Relay{Child: "b", Number: 3, Waits: []ledger.Wait{{Call: messages.ToolCall{ID: "c"}, For: ledger.AwaitingResult, Until: 5, Session: "b"}}}},
		{ID: "id", Via: "r", Body: messages.Decide{CallID: "c"}},
		{Body: ledger.Wake{}},
		{ID: "id", Body: ledger.Delegate{Choice: ledger.Choice{Agent: "a", Model: "m", System: "s"}, Task: "t", Assignment: assignment, Labels: labels, At: 7}},
		{ID: "id", Body: ledger.Abandon{Assignment: assignment, Reason: "r"}},
		{ID: "id", Body: ledger.Reserve{Depth: 1, Path: lineage.Path}},
		{Body: ledger.Charge{Path: lineage.Path, Usage: messages.Usage{Input: 1}}},
	}
	header := messages.Header{ID: "r", CreatedAt: "then", Pinned: true, Dropped: true}
	for _, public := range []messages.Command{
		messages.Send{ID: "id", Text: "hi", Steer: true, Schema: []byte("{}"), ToolChoice: "none", Trust: &messages.Trust{}, Attachments: []messages.Attachment{{ID: "b"}}},
		messages.Send{Text: "hi", Interrupt: true, At: time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC), Cron: "@daily", Zone: "UTC"},
		messages.Cancel{}, messages.Cancel{Command: "m"}, messages.CompactNow{}, messages.Delete{}, messages.Delete{Force: true, Descendants: true},
		messages.Resolve{CallID: "c", Result: "r", IsError: true}, messages.Configure{Title: new("t"), Labels: labels},
		messages.Decide{CallID: "c", Allow: true, Arguments: "{}", Reason: "r"},
		messages.Configure{System: new(""), Model: new("m"), RenewBudget: true},
		messages.FoldRows{From: "r", SubtaskID: "s", Summary: "x"},
		messages.Pin{Row: "r", Unpin: true}, messages.Edit{Row: "r", Text: "x"}, messages.Drop{Row: "r"}, messages.Select{Row: "r"},
		messages.Send{Text: "hi", MessageID: "m"}, messages.Configure{IfNew: true, Tools: []messages.ToolSpec{}},
		messages.Configure{Tools: []messages.ToolSpec{{Name: "n", Description: "d", Schema: []byte("{}")}}},
		messages.Fork{From: "s", At: "r"}, messages.SetState{Value: []byte("{}"), IfVersion: new(uint32(0))},
		messages.Import{ID: "id"},
		messages.Import{ID: "id", Rows: []messages.Message{
			messages.System{Header: header, Content: "<a>\n"}, messages.User{Content: "u"},
			messages.Assistant{Parts: []messages.Part{{Kind: messages.PartOpaque, Opaque: []byte{0xff}}}, ToolCalls: []messages.ToolCall{{Arguments: "{"}}},
			messages.Tool{CallID: "c"}, messages.Compact{KeptCount: 1}, messages.Fold{ArchiveRef: "x"},
		}},
	} {
		commands = append(commands, ledger.Command{ID: "id", Trace: "trace", Body: public, Digest: 5, FromOutside: true})
	}
	return commands
}

func seal[T request | reply](body T) []byte {
	_, isReply := any(body).(reply)
	return must(messages.AppendCBOR(nil, envelope{Version: version, From: "a", Call: 9, Reply: isReply, Body: must(messages.AppendCBOR(nil, body))}))
}

func everyEnvelope() [][]byte {
	letters := [][]byte{
		seal(request{Session: "s", HoldMillis: 5000, Wait: new("id")}),
		seal(request{Session: "s", HoldMillis: 5000, Poll: new(ledger.Position{Birth: 1, Entry: 2, Attempt: 3, Text: 4}.Cursor())}),
		seal(request{Session: "s", HoldMillis: 5000, Status: true}),
		seal(reply{Status: ledger.Status{Len: 2, Birth: 1, Phase: ledger.PhaseIdle, Timers: []messages.Timer{{Command: "m"}}}}),
		seal(reply{Error: link.ErrElsewhere.Errorf("x")}),
		seal(reply{Error: errAgain.Errorf("x")}),
		seal(reply{Receipt: messages.Receipt{ID: "id", Duplicate: true, Cursor: "1.2"}}),
		seal(reply{Result: messages.Result{Session: "s", Text: "x", Stop: messages.StopDone, Steps: 1, Usage: messages.Usage{Input: 1}}}),
		seal(reply{Progress: feed.Progress{
			Loaded: true, Len: 2, Birth: 1, Attempt: 3, Reasoning: []byte("r"), Text: []byte("t"),
			Notices: []feed.Notice{{ID: 1, After: 2, Event: messages.Event{Kind: messages.EventRetry}}},
		}}),
		must(messages.AppendCBOR(nil, envelope{Version: version, From: "a", Call: 9, Parcel: "p"})),
	}
	for _, c := range everyCommand() {
		letters = append(letters, seal(request{Session: "s", HoldMillis: 5000, Command: encoded(c)}))
	}
	return letters
}

// Nodes of two releases work side by side only while these bytes stay as they are.
func TestProtocolIsUnchanged(t *testing.T) {
	golden := strings.Fields(string(must(os.ReadFile("testdata/version2.hex"))))
	for _, letter := range everyEnvelope() {
		if line := hex.EncodeToString(letter); !slices.Contains(golden, line) {
			t.Errorf("not in testdata/version2.hex: %s", line)
		}
	}
}

func TestEveryCommandCrossesUnchanged(t *testing.T) {
	covered := map[reflect.Type]bool{}
	for _, c := range everyCommand() {
		covered[reflect.TypeOf(c.Body)] = true
		if got := decoded(encoded(c)); !reflect.DeepEqual(got, c) {
			t.Errorf("got %+v, want %+v", got, c)
		}
	}
	for _, kind := range ledger.CommandKinds {
		if !covered[kind.Type] {
			t.Errorf("%s is not tested here", kind.Type)
		}
	}
}

func TestACommandThatANodeCouldOnlyHalfObeyIsRefused(t *testing.T) {
	type laterCancel struct {
		Turn string `cbor:"99,keyasint"`
	}
	for _, later := range []link.Encoded{
		{ID: "id", Kind: "cancel", Body: must(messages.AppendCBOR(nil, laterCancel{"t"}))},
		{ID: "id", Kind: "teleport"},
	} {
		if _, refusal := later.Decode(); refusal == nil || refusal.Kind != messages.ErrUnavailable {
			t.Errorf("%s: got %v", later.Kind, refusal)
		}
	}
}

func encoded(c ledger.Command) *link.Encoded {
	e, refusal := link.Encode(c)
	if refusal != nil {
		panic(refusal)
	}
	return e
}

func decoded(e *link.Encoded) ledger.Command {
	c, refusal := e.Decode()
	if refusal != nil {
		panic(refusal)
	}
	return c
}

func TestPlacementIsEvenAndMovesOnlyAShare(t *testing.T) {
	const sessions = 3000
	all := func(pgstore.Member) bool { return true }
	for cluster := range 20 {
		var members []pgstore.Member
		for i := range 4 {
			members = append(members, pgstore.Member{Owner: fmt.Sprint(cluster, "-", i), Leaving: i == 3})
		}
		counts := map[string]int{}
		for i := range sessions {
			before, _ := place(fmt.Sprint("session-", i), members, all)
			if after, _ := place(fmt.Sprint("session-", i), members[1:], all); after != before && before != members[0] {
				t.Fatalf("a session moved from %v to %v, when another member went", before, after)
			}
			counts[before.Owner]++
		}
		for _, m := range members[:3] {
			if n := counts[m.Owner]; n < sessions/3*8/10 || n > sessions/3*12/10 || len(counts) != 3 {
				t.Fatalf("the spread is %v", counts)
			}
		}
	}
}

// reencoder stands for a node's sessions. It checks that whatever command reaches it could be sent on unchanged.
type reencoder struct{ *testing.T }

func (r reencoder) Deliver(_ context.Context, _ string, c ledger.Command) (messages.Receipt, error) {
	// The first trip may mend text.
	first := encoded(decoded(encoded(c)))
	if second := encoded(decoded(first)); !reflect.DeepEqual(first, second) {
		r.Errorf("%+v became %+v", first, second)
	}
	return messages.Receipt{ID: c.ID}, nil
}

func (reencoder) Wait(_ context.Context, session, id string) (messages.Result, error) {
	return messages.Result{Session: session, Text: id}, nil
}

func (reencoder) Poll(_ context.Context, _ string, from ledger.Position) (feed.Progress, error) {
	return feed.Progress{Len: from.Entry}, nil
}

func (reencoder) Status(context.Context, string) (ledger.Status, error) {
	return ledger.Status{Phase: ledger.PhaseIdle}, nil
}

type noParcels struct{ database }

func (noParcels) TakeParcel(context.Context, string) ([]byte, error) {
	return nil, persistence.ErrNotFound
}

func FuzzEnvelope(f *testing.F) {
	for _, letter := range everyEnvelope() {
		f.Add(letter)
	}
	started := make(chan struct{})
	close(started)
	f.Fuzz(func(t *testing.T, data []byte) {
		letter, err := messages.DecodeCBOR[envelope](data)
		if err != nil {
			return
		}
		var answer reply
		var r request
		if letter.Reply {
			answer, err = open[reply](t.Context(), noParcels{}, letter)
		} else if r, err = open[request](t.Context(), noParcels{}, letter); err == nil {
			h := host{life: link.Life{Alive: func() bool { return true }, Local: reencoder{t}, Started: started}}
			answer, err = h.carryOut(t.Context(), time.Minute, r)
		}
		if _, typed := err.(*messages.Error); err != nil && !typed { //nolint:errorlint // it must be the error itself
			t.Fatalf("an error without a kind: %v", err)
		}
		if err == nil {
			must(messages.DecodeCBOR[reply](must(messages.AppendCBOR(nil, answer))))
		}
	})
}

// FuzzFrame holds that Proto.Actor can index and decode whatever batch is let through to it.
func FuzzFrame(f *testing.F) {
	const address = "127.0.0.1:7400"
	f.Add(must(proto.Marshal(&remote.MessageBatch{
		TypeNames: []string{envelopeType}, Targets: []*actor.PID{actor.NewPID(address, hostPrefix+"a")},
		Envelopes: []*remote.MessageEnvelope{{MessageData: must(proto.Marshal(wrapperspb.Bytes(everyEnvelope()[0])))}},
	})))
	f.Fuzz(func(t *testing.T, data []byte) {
		batch := new(remote.MessageBatch)
		if proto.Unmarshal(data, batch) != nil || checkBatch(batch, address) != nil {
			return
		}
		for _, m := range batch.Envelopes {
			message, _ := remote.Deserialize(m.MessageData, batch.TypeNames[m.TypeId], m.SerializerId)
			_, isEnvelope := message.(*wrapperspb.BytesValue)
			if to := batch.Targets[m.Target]; !isEnvelope || m.Sender != 0 || to.Address != address || !strings.HasPrefix(to.Id, hostPrefix) {
				t.Fatalf("let through a %T for %v", message, to)
			}
		}
	})
}

func TestInsecureNodeConnectsOnlyToLoopback(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	n := must(Config{Listen: "127.0.0.1:0", Insecure: true}.network())
	must(n.dial(t.Context(), listener.Addr().String())).Close()
	// This address leads to the same listener, but is not one of loopback.
	if _, err := n.dial(t.Context(), fmt.Sprint("0.0.0.0:", listener.Addr().(*net.TCPAddr).Port)); err == nil {
		t.Fatal("it connected")
	}
}

func TestCommandPastTheLimitIsRefused(t *testing.T) {
	_, err := link.Encode(ledger.Command{Body: messages.Send{Schema: make([]byte, link.MaxCommand)}})
	if err == nil || !errors.Is(err, messages.ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
}
