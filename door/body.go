package door

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"sync"
)

// bodyEnd closes the history, which is the last field in every format.
const bodyEnd = "]}"

// body reads a request out of its shared pieces. It has a lock because net/http
// may close it from one goroutine while another reads.
type body struct {
	mu   sync.Mutex
	err  error
	left int64

	head    []string
	turns   turns
	splices []splice
	open    func(string) (io.ReadCloser, error)

	piece  string // what is being copied out
	wire   string // the present segment
	offset int    // how much of it has been handed on
	file   fileReader

	headSpace   [8]string
	spliceSpace [3]splice
}

func (b *body) Read(p []byte) (n int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for n < len(p) && b.left > 0 && b.err == nil {
		copied := 0
		if b.piece != "" {
			copied = copyForwards(p[n:], b.piece)
			b.piece = b.piece[copied:]
		} else if b.file.blob != nil {
			copied, b.err = b.file.read(p[n:])
		} else {
			b.piece, b.err = b.nextPiece()
		}
		n, b.left = n+copied, b.left-int64(copied)
	}
	if b.left == 0 {
		return n, io.EOF
	}
	return n, b.err
}

// copyForwards is copy in strides. Given more than 256 bytes Go reads their end
// first, which stalls on memory that the processor has not fetched ahead.
func copyForwards(dst []byte, src string) (n int) {
	const stride = 256
	for src = src[:min(len(src), len(dst))]; n < len(src); {
		n += copy(dst[n:], src[n:min(n+stride, len(src))])
	}
	return n
}

func (b *body) nextPiece() (piece string, err error) {
	switch {
	case len(b.head) > 0:
		piece, b.head = b.head[0], b.head[1:]
	case b.file.after != "":
		piece, b.file.after = b.file.after, ""
	case len(b.splices) > 0 && b.splices[0].segment == b.turns.count:
		s := &b.splices[0]
		if b.offset < s.from {
			piece, b.offset = b.wire[b.offset:s.from], s.from
			break
		}
		b.splices, b.offset = b.splices[1:], s.to
		if s.isText() {
			b.file.after = s.after
			return s.before, nil
		}
		return s.before, b.file.start(b.open, s.hole)
	case b.offset < len(b.wire):
		piece, b.offset = b.wire[b.offset:], len(b.wire)
	default:
		segment, ok := b.turns.next()
		if !ok {
			return bodyEnd, nil
		}
		if b.wire, b.offset = segment.Wire, 0; b.turns.count > 1 {
			piece = ","
		}
	}
	return piece, nil
}

// hashBuffers is shared by all adapters, as few requests are signed at one time.
var hashBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// hash returns the SHA-256, in hexadecimal, of a body that has not been read
// yet. It reads the same pieces through a second reader, and so copies no history.
func (b *body) hash() (string, error) {
	second := &body{left: b.left, head: b.head, turns: b.turns, splices: b.splices, open: b.open}
	defer second.Close()
	buffer := hashBuffers.Get().(*[32 << 10]byte)
	defer hashBuffers.Put(buffer)
	sum := sha256.New()
	if _, err := io.CopyBuffer(sum, second, buffer[:]); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// Close releases an attachment that is being read. No other is opened afterwards.
func (b *body) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.err = fs.ErrClosed
	b.file.close()
	return nil
}

// fileFailure returns why an attachment could not be sent, or nil.
func (b *body) fileFailure() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.file.err
}

// fileChunk is a multiple of three, so that only the last chunk of a file is padded.
const fileChunk = 6 << 10

// fileReader streams attachments as base64, one after another, through one buffer.
type fileReader struct {
	blob    io.ReadCloser
	left    int
	after   string
	buffer  []byte
	encoded []byte
	err     error
}

func (f *fileReader) start(open func(string) (io.ReadCloser, error), h hole) error {
	blob, err := open(h.blob)
	if err != nil {
		f.err = fmt.Errorf("open an attachment: %w", err)
		return f.err
	}
	if f.buffer == nil {
		f.buffer = make([]byte, fileChunk+base64.StdEncoding.EncodedLen(fileChunk))
	}
	f.blob, f.left, f.after = blob, h.size, h.after
	return nil
}

func (f *fileReader) read(p []byte) (int, error) {
	if len(f.encoded) == 0 {
		chunk := f.buffer[:min(f.left, fileChunk)]
		if _, err := io.ReadFull(f.blob, chunk); err != nil {
			f.err = fmt.Errorf("read an attachment: %w", err)
			return 0, f.err
		}
		f.left -= len(chunk)
		f.encoded = base64.StdEncoding.AppendEncode(f.buffer[fileChunk:fileChunk], chunk)
	}
	n := copy(p, f.encoded)
	if f.encoded = f.encoded[n:]; len(f.encoded) == 0 && f.left == 0 {
		f.close()
	}
	return n, nil
}

func (f *fileReader) close() {
	if f.blob != nil {
		_ = f.blob.Close() // it was only read
		f.blob = nil
	}
}
