package messages

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"
)

// maxItems bounds the length of one array or map, in both directions.
const maxItems = 1 << 17

// CBOR's major types, in the top three bits of an item's first byte.
const (
	majorBytes = 2 << 5
	majorText  = 3 << 5
	majorArray = 4 << 5
	majorMap   = 5 << 5
)

var (
	encoding = must(encodingOptions().UserBufferEncMode())
	// Text is checked once, when it is encoded.
	decoding = must(cbor.DecOptions{MaxArrayElements: maxItems, MaxMapPairs: maxItems, UTF8: cbor.UTF8DecodeInvalid}.DecMode())
)

func encodingOptions() cbor.EncOptions {
	options := cbor.CoreDetEncOptions()
	options.Time = cbor.TimeRFC3339NanoUTC // the default drops fractions of a second
	return options
}

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err)
	}
	return mode
}

// AppendCBOR appends v in Core Deterministic Encoding, with invalid UTF-8
// replaced by U+FFFD. It refuses what [DecodeCBOR] would refuse.
//
// It is exported for Quire's own packages, and may change between releases.
func AppendCBOR[T any](dst []byte, v T) ([]byte, error) {
	buf := bytes.NewBuffer(dst)
	if err := encoding.MarshalToBuffer(v, buf); err != nil {
		return dst, fmt.Errorf("encode %T: %w", v, err)
	}
	out := buf.Bytes()
	// Containers count items, not bytes, so one flat pass sees every item and can resize any text.
	for at := len(dst); at < len(out); {
		major, n, body := readHead(out, at)
		switch major {
		case majorArray, majorMap:
			if n > maxItems {
				return dst, ErrTooLarge.Errorf("a list of %d items is over the limit of %d", n, maxItems)
			}
		case majorBytes:
			body += int(n)
		case majorText:
			text := out[body : body+int(n)]
			if !utf8.Valid(text) {
				mended := must(encoding.Marshal(string(bytes.ToValidUTF8(text, []byte("\uFFFD")))))
				out = append(out[:at], append(mended, out[body+len(text):]...)...)
				continue
			}
			body += len(text)
		}
		at = body
	}
	return out, nil
}

// readHead parses the head of the well-formed item at data[at].
func readHead(data []byte, at int) (major byte, argument uint64, next int) {
	major, info := data[at]&0xe0, data[at]&0x1f
	if info < 24 {
		return major, uint64(info), at + 1
	}
	var wide [8]byte
	size := 1 << (info - 24)
	copy(wide[8-size:], data[at+1:])
	return major, binary.BigEndian.Uint64(wide[:]), at + 1 + size
}

// DecodeCBOR decodes one value, ignoring keys that T lacks. The result shares no memory with data.
//
// It is exported for Quire's own packages, and may change between releases.
func DecodeCBOR[T any](data []byte) (T, error) {
	var v T
	err := decoding.Unmarshal(data, &v)
	return v, err
}
