package awsevents

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/quire/quire/door/internal/stream"
	"github.com/quire/quire/messages"
)

func sealed(data []byte) []byte { return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)) }

func prelude(size, headersSize int) []byte {
	return sealed(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(size)), uint32(headersSize)))
}

func frame(headers, payload string) []byte {
	return sealed(append(prelude(preludeSize+len(headers)+len(payload)+checksumSize, len(headers)), headers+payload...))
}

const chunkHeaders = "\x0d:message-type\x07\x00\x05event\x0b:event-type\x07\x00\x05chunk"

func translated(data []byte) (string, error) {
	var r Reader
	r.Reset(iotest.OneByteReader(bytes.NewReader(data)))
	text, err := io.ReadAll(&r)
	return string(text), err
}

func TestFrames(t *testing.T) {
	const otherTypes = "\x01a\x00\x01b\x04\x00\x00\x00\x07\x01c\x06\x00\x01x\x01d\x090123456789abcdef"
	got, err := translated(slices.Concat(
		frame(otherTypes+chunkHeaders, `{"p":"pad","bytes":"ewoiPz8\/Ijox\u0066Q=="}`),
		frame("\x0b:event-type\x07\x00\x03new", `{}`),
		frame("\x0d:message-type\x07\x00\x05error\x0b:error-code\x07\x00\x04Oops", ""),
	))
	want := "data: { \"???\":1}\n\n:\nevent: error\ndata: {\"type\":\"Oops\",\"code\":500,\"message\":\"Oops\"}\n\n"
	if got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestDamageIsNeverTakenForAnEventOrAnEnd(t *testing.T) {
	whole := frame(chunkHeaders, `{"bytes":"e30="}`)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 0x10
		if got, err := translated(flipped); got != "" || !errors.Is(err, stream.ErrMalformed) {
			t.Errorf("with byte %d changed: %q, %v", i, got, err)
		}
		if got, err := translated(whole[:i]); got != "" || (err == nil) != (i == 0) {
			t.Errorf("cut at %d: %q, %v", i, got, err)
		}
	}
	for _, c := range []struct {
		data []byte
		want error
	}{
		{prelude(maxFrame+1, 0), messages.ErrTooLarge},
		{prelude(20, 5), stream.ErrMalformed},
		{frame("\x01a\x07\x00\x09short", ""), stream.ErrMalformed},
		{frame(chunkHeaders, `{"bytes":"!"}`), stream.ErrMalformed},
		{frame(chunkHeaders, `{"bytes":"e30="`), stream.ErrMalformed},
	} {
		if _, err := translated(c.data); !errors.Is(err, c.want) {
			t.Errorf("%q: got %v, want %v", c.data, err, c.want)
		}
	}
}

// FuzzFrame makes the checksums right, or nothing would get past them.
func FuzzFrame(f *testing.F) {
	f.Add(chunkHeaders, `{"bytes":"e30="}`)
	f.Add("\x0d:message-type\x07\x00\x09exception", `{"message":"a\n\nb"}`)
	f.Fuzz(func(t *testing.T, headers, payload string) {
		got, err := translated(frame(headers, payload))
		if events := bytes.Count([]byte(got), []byte("\n\n")); events > 1 || (got == "") != (err != nil) {
			t.Errorf("one frame gave %q, %v", got, err)
		}
	})
}
