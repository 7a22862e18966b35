package actors

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// Limits on one tool result.
const (
	maxOutputSize      = 1 << 30
	maxToolAttachments = 20
)

// Output takes a tool's result. It holds only what the model will see: past
// that limit the whole streams to a blob, of up to 1 GiB, and the model gets
// its start and its end, and with [HistoryTools] can read the rest. It is safe for concurrent use.
type Output struct {
	ctx       context.Context
	session   *Session
	source    string
	untrusted bool
	pageable  bool // the agent has the tool that reads blobs
	limit     int

	mu          sync.Mutex
	head        strings.Builder
	tail        []byte
	size        int64
	spill       *io.PipeWriter
	spilled     chan spilled
	attachments []messages.Attachment
	finished    bool
}

type spilled struct {
	blob persistence.Blob
	err  error
}

// WriteString implements [io.StringWriter].
func (o *Output) WriteString(text string) (int, error) {
	o.mu.Lock()
	if o.finished || o.size+int64(len(text)) > min(int64(o.limit), maxOutputSize) {
		o.mu.Unlock()
		return o.Write([]byte(text))
	}
	defer o.mu.Unlock()
	o.size += int64(len(text))
	return o.head.WriteString(text)
}

// Write implements [io.Writer]. Bytes that are not UTF-8 reach the model as U+FFFD.
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch size := o.size + int64(len(p)); {
	case o.finished:
		return 0, io.ErrClosedPipe
	case size > maxOutputSize:
		return 0, messages.ErrTooLarge.Errorf("the output is over the limit of %d bytes", maxOutputSize)
	case size > int64(o.limit):
		if err := o.overflow(p); err != nil {
			return 0, fmt.Errorf("store the output: %w", err)
		}
	}
	o.head.Write(p[:min(len(p), o.limit-o.head.Len())])
	o.size += int64(len(p))
	return len(p), nil
}

func (o *Output) overflow(p []byte) error {
	if o.spill == nil {
		reader, writer := io.Pipe()
		o.spill, o.spilled = writer, make(chan spilled, 1)
		go func() {
			// A tool that hangs must not keep the store waiting.
			defer context.AfterFunc(o.ctx, func() { reader.CloseWithError(o.ctx.Err()) })()
			blob, err := o.session.node.config.Store.PutBlob(o.ctx, o.session.id, reader)
			reader.CloseWithError(err)
			o.spilled <- spilled{blob, err}
		}()
		if err := o.stream([]byte(o.head.String())); err != nil {
			return err
		}
	}
	return o.stream(p)
}

func (o *Output) stream(p []byte) error {
	keep := o.limit / 4
	o.tail = append(o.tail, p[max(len(p)-keep, 0):]...)
	o.tail = o.tail[:copy(o.tail, o.tail[max(len(o.tail)-keep, 0):])]
	_, err := o.spill.Write(p)
	return err
}

// Attach adds a file, such as an image or a PDF, as [Session.Attach] does. A result may have 20.
func (o *Output) Attach(filename string, content io.Reader) error {
	file, err := o.session.attach(o.ctx, filename, content, messages.Provenance{Source: o.source, Trust: string(o.trust())})
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil && len(o.attachments) >= maxToolAttachments {
		err = messages.ErrTooLarge.Errorf("a result may have only %d attachments", maxToolAttachments)
	}
	if err == nil {
		o.attachments = append(o.attachments, file)
	}
	return err
}

func (o *Output) trust() messages.TrustLevel {
	if o.untrusted {
		return messages.UntrustedTool
	}
	return messages.TrustTool
}

// finish returns the result row, once its blob is durable.
func (o *Output) finish(failure error) messages.Tool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished = true
	row := messages.Tool{Summary: o.head.String(), IsError: failure != nil, Attachments: o.attachments}
	if o.spill != nil {
		_ = o.spill.Close()
		o.summarise(&row, <-o.spilled)
	}
	if failure != nil {
		if row.Summary != "" {
			row.Summary += "\n"
		}
		text := failure.Error()
		row.Summary += text[:runeStart(text, o.limit)]
	}
	if o.untrusted {
		sum := sha256.Sum256([]byte(row.Summary))
		row.Trust = &messages.Trust{Level: o.trust(), Source: o.source, InstructionsAreData: true, ContentHash: hex.EncodeToString(sum[:])}
	}
	return row
}

func (o *Output) summarise(row *messages.Tool, stored spilled) {
	head, tail := o.head.String()[:runeStart(o.head.String(), o.limit*5/8)], o.tail
	for skipped := 0; skipped < utf8.UTFMax-1 && len(tail) > 0 && !utf8.RuneStart(tail[0]); skipped++ {
		tail = tail[1:]
	}
	var rest string
	switch id := stored.blob.ID; {
	case stored.err != nil:
		rest = "The rest could not be stored, and is lost."
		o.session.node.config.Logger.Error("a tool's output was not stored", "session", o.session.id, "error", stored.err)
	case o.pageable:
		rest = fmt.Sprintf("To get the rest, call %s with id %q and offset %d.", readOutputName, id, len(head))
	default:
		rest = fmt.Sprintf("The user can fetch all of it as output %s. To see more yourself, ask the tool for less.", id)
	}
	row.Summary = fmt.Sprintf("%s\n[The output was cut here: %d of its %d bytes are left out. %s]\n%s", head, o.size-int64(len(head)+len(tail)), o.size, rest, tail)
	if stored.err == nil {
		row.Output = &messages.OutputRef{
			ID: stored.blob.ID, Kind: "tool_output", Size: stored.blob.Size, ContentHash: &stored.blob.ID,
			MediaType: "text/plain; charset=utf-8", Truncated: true, Retrievable: true,
		}
	}
}

// runeStart returns the largest length up to n that does not end inside a character.
func runeStart[T string | []byte](text T, n int) int {
	if n >= len(text) {
		return len(text)
	}
	for back := 0; back < utf8.UTFMax-1 && n > 0 && !utf8.RuneStart(text[n]); back++ {
		n--
	}
	return n
}
