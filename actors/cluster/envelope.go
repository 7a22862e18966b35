package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// The integer keys in this file are the protocol. A key is never reused, and a
// node passes over those that it does not know.
const (
	// version goes up for a body that an older node must not act on.
	version = 1
	// maxInline is the largest body that travels in its envelope. A larger one goes through the store.
	maxInline = 256 << 10
	// maxCommand is well under what a store takes: copying that much can stall a node for longer than its lease.
	maxCommand = 64 << 20
)

// envelope is the one message between nodes. Its own keys are the same in every
// version, so that a node can say which version it takes.
type envelope struct {
	Version uint32 `cbor:"1,keyasint"`
	// From is the sender's owner. Its address comes from the store, never from a peer.
	From string `cbor:"2,keyasint"`
	// Call pairs a reply with its request.
	Call  uint64 `cbor:"3,keyasint"`
	Reply bool   `cbor:"4,keyasint,omitempty"`
	// Body is a request or a reply, unless Parcel names it in the store.
	Body   []byte `cbor:"5,keyasint,omitempty"`
	Parcel string `cbor:"6,keyasint,omitempty"`
}

// request asks for one of Command, Wait and Poll.
type request struct {
	Session string `cbor:"1,keyasint"`
	// HoldMillis is how long the node may take before it answers.
	HoldMillis uint32           `cbor:"2,keyasint"`
	Command    *command         `cbor:"3,keyasint,omitzero"`
	Wait       *string          `cbor:"4,keyasint,omitzero"`
	Poll       *messages.Cursor `cbor:"5,keyasint,omitzero"`
}

// reply holds the answer to a request, or its Error.
type reply struct {
	Error    *messages.Error  `cbor:"1,keyasint,omitzero"`
	Receipt  messages.Receipt `cbor:"2,keyasint,omitzero"`
	Result   messages.Result  `cbor:"3,keyasint,omitzero"`
	Progress feed.Progress    `cbor:"4,keyasint,omitzero"`
}

// command is a [turn.Command]. Kind says what Fields holds, and is empty for one that only wakes the session.
type command struct {
	ID     string `cbor:"1,keyasint,omitempty"`
	Trace  string `cbor:"2,keyasint,omitempty"`
	Kind   string `cbor:"3,keyasint,omitempty"`
	Fields []byte `cbor:"4,keyasint,omitempty"`
}

// codec converts one kind of command.
type codec struct {
	kind string
	// encode returns nil for a command of another kind.
	encode func(turn.Command) ([]byte, error)
	decode func([]byte, *turn.Command) error
}

var codecs = []codec{
	public[messages.Send]("send"),
	public[messages.Cancel]("cancel"),
	public[messages.Decide]("decide"),
	public[messages.Configure]("configure"),
	public[messages.CompactNow]("compact"),
	public[messages.FoldRows]("fold"),
	public[messages.Pin]("pin"),
	public[messages.Edit]("edit"),
	public[messages.Drop]("drop"),
	public[messages.Select]("select"),
	public[messages.Fork]("fork"),
	public[messages.Delete]("delete"),
	{"import", encodeImport, decodeImport},
	private("delegate", func(c *turn.Command) **turn.Delegate { return &c.Delegate }),
	private("abandon", func(c *turn.Command) **turn.Abandon { return &c.Abandon }),
	private("reserve", func(c *turn.Command) **turn.Reserve { return &c.Reserve }),
}

func public[T messages.Command](kind string) codec {
	return codec{kind, func(c turn.Command) ([]byte, error) {
		if fields, ok := c.Public.(T); ok {
			return messages.AppendCBOR(nil, fields)
		}
		return nil, nil
	}, func(fields []byte, c *turn.Command) (err error) {
		c.Public, err = messages.DecodeCBOR[T](fields)
		return err
	}}
}

func private[T any](kind string, field func(*turn.Command) **T) codec {
	return codec{kind, func(c turn.Command) ([]byte, error) {
		if fields := *field(&c); fields != nil {
			return messages.AppendCBOR(nil, fields)
		}
		return nil, nil
	}, func(fields []byte, c *turn.Command) error {
		decoded, err := messages.DecodeCBOR[T](fields)
		*field(c) = &decoded
		return err
	}}
}

// encodeImport writes JSON Lines, the one form that holds any row whole.
func encodeImport(c turn.Command) ([]byte, error) {
	fields, ok := c.Public.(messages.Import)
	if !ok {
		return nil, nil
	}
	lines := bytes.NewBuffer([]byte{})
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(false)
	for i := 0; i < len(fields.Rows) && lines.Len() <= maxCommand; i++ {
		if err := encoder.Encode(fields.Rows[i]); err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	return lines.Bytes(), nil
}

func decodeImport(lines []byte, c *turn.Command) error {
	fields := messages.Import{ID: c.ID}
	for line := range bytes.Lines(lines) {
		row, err := messages.UnmarshalRow(line)
		if err != nil {
			return fmt.Errorf("row %d: %w", len(fields.Rows)+1, err)
		}
		fields.Rows = append(fields.Rows, row)
	}
	c.Public = fields
	return nil
}

func encodeCommand(c turn.Command) (*command, error) {
	for _, codec := range codecs {
		if fields, err := codec.encode(c); len(fields) > maxCommand {
			return nil, messages.ErrTooLarge.Errorf("a command in a cluster is limited to %d bytes: import a longer history in parts", maxCommand)
		} else if fields != nil || err != nil {
			return &command{ID: c.ID, Trace: c.Trace, Kind: codec.kind, Fields: fields}, refusal(err)
		}
	}
	if c.Public != nil {
		return nil, messages.ErrInvalid.Errorf("%T is not a command: pass one as a value", c.Public)
	}
	return &command{}, nil
}

func (c *command) decode() (turn.Command, error) {
	decoded := turn.Command{ID: c.ID, Trace: c.Trace}
	if c.Kind == "" {
		return turn.Command{}, nil
	}
	if c.ID == "" {
		return decoded, messages.ErrInvalid.Errorf("the command has no id")
	}
	for _, codec := range codecs {
		if codec.kind == c.Kind {
			err := codec.decode(c.Fields, &decoded)
			return decoded, refusal(err)
		}
	}
	return decoded, messages.ErrUnavailable.Errorf("the session's node is too old for a command of kind %.40q", c.Kind)
}

// refusal gives a kind to an error of encoding or decoding.
func refusal(err error) error {
	if _, known := err.(*messages.Error); known || err == nil { //nolint:errorlint // a wrapped one would lose its context
		return err
	}
	return messages.ErrInvalid.Errorf("%.500s", err)
}

// send puts a body in an envelope, or in the store if it is large, and sends it without waiting.
func (e *engine) send(ctx context.Context, to *actor.PID, letter envelope) (err error) {
	if letter.Version = version; len(letter.Body) > maxInline {
		if letter.Parcel, err = e.db.PutParcel(ctx, letter.Body); err != nil {
			return link.ErrElsewhere.Errorf("the store failed: %v", err)
		}
		letter.Body = nil
	}
	encoded, err := messages.AppendCBOR(nil, letter)
	if err == nil {
		e.System.Root.Send(to, wrapperspb.Bytes(encoded))
	}
	return err
}

// open decodes an envelope's body.
func open[T request | reply](ctx context.Context, db database, letter envelope) (body T, err error) {
	if letter.Version != version {
		return body, messages.ErrUnavailable.Errorf("a node that speaks version %d of the cluster protocol was sent version %d", version, letter.Version)
	}
	if letter.Parcel != "" {
		if letter.Body, err = db.TakeParcel(ctx, letter.Parcel); err != nil {
			return body, link.ErrElsewhere.Errorf("the store failed: %v", err)
		}
	}
	body, err = messages.DecodeCBOR[T](letter.Body)
	return body, refusal(err)
}
