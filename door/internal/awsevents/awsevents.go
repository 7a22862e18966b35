// Package awsevents reads the binary event stream in which Bedrock sends a
// reply, and gives it out as server-sent events.
//
// A frame is laid out as follows, with numbers in big-endian order:
//
//	length of all (4) | length of headers (4) | CRC-32 so far (4) | headers | payload | CRC-32 so far (4)
package awsevents

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/door/internal/stream"
	"github.com/quire/quire/messages"
)

// MediaType is the Content-Type of such a stream.
const MediaType = "application/vnd.amazon.eventstream"

const (
	preludeSize  = 12
	checksumSize = 4
	// maxFrame has room for the largest event, in base64.
	maxFrame = stream.MaxEvent * 3 / 2
	// maxKept is the most memory that a reader holds on to between streams.
	maxKept = 1 << 20
)

// Reader translates one stream at a time. Once it has run, it allocates nothing for an event.
type Reader struct {
	source    bufio.Reader
	frame     []byte
	unescaped []byte
	event     []byte // the translation of the frame
	unread    []byte // what is left of it
}

// Reset starts the reader on a body. With nil, it lets go of the last one.
func (r *Reader) Reset(body io.Reader) {
	if cap(r.frame) > maxKept {
		*r = Reader{}
	}
	r.source.Reset(body)
	r.unread = nil
}

// Read waits for no more than one frame. A damaged one is a [stream.ErrMalformed].
func (r *Reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		headers, payload, err := r.next()
		if err == nil {
			err = r.translate(headers, payload)
		}
		if err != nil {
			return 0, err
		}
		r.unread = r.event
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// next reads a frame. It returns io.EOF only between two.
func (r *Reader) next() (headers, payload []byte, err error) {
	r.frame = slices.Grow(r.frame[:0], preludeSize)[:preludeSize]
	if _, err := io.ReadFull(&r.source, r.frame); err != nil {
		return nil, nil, err
	}
	size, headersSize := int64(binary.BigEndian.Uint32(r.frame)), int64(binary.BigEndian.Uint32(r.frame[4:]))
	switch {
	case !endsWithChecksum(r.frame) || size < preludeSize+headersSize+checksumSize:
		return nil, nil, stream.ErrMalformed
	case size > maxFrame:
		return nil, nil, messages.ErrTooLarge.Errorf("one event is over the size limit of %d MiB", stream.MaxEvent>>20)
	}
	r.frame = slices.Grow(r.frame, int(size)-preludeSize)[:size]
	if _, err := io.ReadFull(&r.source, r.frame[preludeSize:]); err != nil {
		return nil, nil, fmt.Errorf("%w: %w", stream.ErrCut, err)
	}
	if !endsWithChecksum(r.frame) {
		return nil, nil, stream.ErrMalformed
	}
	content := r.frame[preludeSize : size-checksumSize]
	return content[:headersSize], content[headersSize:], nil
}

func endsWithChecksum(data []byte) bool {
	end := len(data) - checksumSize
	return crc32.ChecksumIEEE(data[:end]) == binary.BigEndian.Uint32(data[end:])
}

func (r *Reader) translate(rawHeaders, payload []byte) error {
	h, ok := readHeaders(rawHeaders)
	switch {
	case !ok:
		return stream.ErrMalformed
	case string(h.messageType) == "exception":
		var exception struct{ Message string }
		_ = json.Unmarshal(payload, &exception) // its type says enough without it
		r.failure(string(h.exceptionType), exception.Message)
	case string(h.messageType) == "error":
		r.failure(string(h.errorCode), string(h.errorMessage))
	case string(h.eventType) == "chunk":
		return r.chunk(payload)
	default:
		r.event = append(r.event[:0], ":\n"...) // a comment
	}
	return nil
}

// chunk unwraps an event of the model's own format.
func (r *Reader) chunk(payload []byte) (err error) {
	scanner := rawjson.Scan(payload)
	r.unescaped = r.unescaped[:0]
	for key := range scanner.Members {
		if string(key) == "bytes" {
			r.unescaped, _ = rawjson.AppendText(r.unescaped[:0], scanner.Escaped(), false)
		}
	}
	r.event, err = base64.StdEncoding.AppendDecode(append(r.event[:0], "data: "...), r.unescaped)
	if err != nil || !scanner.Done() {
		return stream.ErrMalformed
	}
	for i, c := range r.event {
		if c == '\n' { // in JSON it is only white space, and here it would end the line
			r.event[i] = ' '
		}
	}
	r.event = append(r.event, "\n\n"...)
	return nil
}

// statuses has what an exception would have been outside a stream. Any other is taken for the server's fault.
var statuses = map[string]int{
	"validationexception":           http.StatusBadRequest,
	"accessdeniedexception":         http.StatusForbidden,
	"throttlingexception":           http.StatusTooManyRequests,
	"servicequotaexceededexception": http.StatusTooManyRequests,
}

func (r *Reader) failure(kind, message string) {
	status := cmp.Or(statuses[strings.ToLower(kind)], http.StatusInternalServerError)
	r.event = fmt.Appendf(r.event[:0], "event: error\ndata: {\"type\":%s,\"code\":%d,\"message\":%s}\n\n",
		rawjson.Quote(kind), status, rawjson.Quote(cmp.Or(message, kind)))
}
