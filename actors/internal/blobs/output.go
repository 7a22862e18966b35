package blobs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Limits on one tool result.
const (
	maxOutputSize      = 1 << 30
	maxToolAttachments = 20
	maxProgressText    = 1 << 10
)

// Destination says where a tool's output goes, and how much of it the model sees.
type Destination struct {
	Files  Files
	Logger *slog.Logger
	// Patience is how long a store that fails is tried again.
	Patience time.Duration
	Tool     string
	Allowance
	// Guard, if it is set, sees all of the output before any is stored, and each report of progress.
	Guard Guard
	// OnProgress may be nil.
	OnProgress func(text string, progress messages.Progress)
}

// Output takes a tool's result, and is safe for concurrent use. The zero Output
// keeps all of its text in memory, and stores nothing.
type Output struct {
	ctx context.Context
	to  Destination

	mu    sync.Mutex
	shown excerpt
	// spill has the whole, once that is more than the model sees.
	spill       *spill
	attachments []messages.Attachment
	reveals     []string
	// held is set if there is a guard, and then takes the place of shown and spill.
	held      *heldOutput
	untrusted bool
	finished  bool
}

// NewOutput returns an output that uses the store for as long as ctx lasts.
func NewOutput(ctx context.Context, to Destination) *Output {
	o := &Output{ctx: ctx, to: to}
	if to.Guard != nil {
		o.held = new(heldOutput)
	}
	return o
}

// Progress tells subscribers how far the tool has got, unless its call has ended or the guard blocks the text.
func (o *Output) Progress(text string, progress messages.Progress) {
	if o.to.OnProgress == nil {
		return
	}
	if o.to.Guard != nil && text != "" {
		var blocked error
		if text, blocked = o.to.Guard(text); blocked != nil {
			return
		}
	}
	if sum := progress.Done + progress.Total; math.IsNaN(sum) || math.IsInf(sum, 0) {
		progress = messages.Progress{} // JSON has no such numbers
	}
	text = strings.Clone(strings.ToValidUTF8(text[:fold.WholeRunes(text, maxProgressText)], "\uFFFD"))
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.finished && o.ctx.Err() == nil {
		o.to.OnProgress(text, progress)
	}
}

// Limit returns how many bytes of the output the model sees.
func (o *Output) Limit() int {
	if o.to.Limit == 0 {
		return maxOutputSize
	}
	return min(o.to.Limit, maxOutputSize)
}

// Distrust has the result fenced, and with it the files that are attached from now on.
func (o *Output) Distrust() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.untrusted = true
}

// Reveal has a result that is no error reveal these held-back tools.
func (o *Output) Reveal(tools []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.reveals = tools
}

// WriteString is [Output.Write] without a copy for text that fits.
func (o *Output) WriteString(text string) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.finished || o.held != nil || o.shown.size+int64(len(text)) > int64(o.Limit()) {
		return o.write([]byte(text))
	}
	o.shown.size += int64(len(text))
	return o.shown.head.WriteString(text)
}

// Write does not fail when the store does: the tool's work is done, and the model is told what was lost.
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.write(p)
}

func (o *Output) write(p []byte) (int, error) {
	switch size := o.shown.size + int64(len(p)); {
	case o.finished:
		return 0, io.ErrClosedPipe
	case o.held != nil:
		return o.held.write(p)
	case size > maxOutputSize:
		return 0, messages.ErrTooLarge.Errorf("the output is over the limit of %d bytes", maxOutputSize)
	case size > int64(o.Limit()):
		if err := o.ctx.Err(); err != nil {
			return 0, err
		}
		if o.spill == nil {
			o.spill = &spill{ctx: o.ctx, files: o.to.Files, patience: o.to.Patience}
			o.spill.write([]byte(o.shown.head.String()))
		}
		o.spill.write(p)
	}
	o.shown.add(p, o.Limit())
	return len(p), nil
}

// Attach stores a file, and adds it to the result.
func (o *Output) Attach(filename string, content io.Reader) error {
	from := messages.Provenance{Source: ledger.ToolSource + o.to.Tool, Trust: string(o.trustLevel())}
	held, file, err := holdFile(filename, content, from)
	if err == nil && o.held == nil {
		err = o.store(&file, held.content)
	}
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.attachments) >= maxToolAttachments {
		return messages.ErrTooLarge.Errorf("a result may have only %d attachments", maxToolAttachments)
	}
	o.attachments = append(o.attachments, file)
	if o.held != nil && !o.finished {
		o.held.files = append(o.held.files, held)
	}
	return nil
}

// store is given the file in memory, from where it can be stored again if the store fails.
func (o *Output) store(file *messages.Attachment, whole []byte) (err error) {
	if files := o.to.Files; files.Store != nil {
		file.Provenance.CreatedAt = timestamp(files.Clock.Now())
		if _, err := files.putPatiently(o.ctx, func() io.Reader { return bytes.NewReader(whole) }, o.to.Patience); err != nil {
			return link.StoreError(err)
		}
	}
	if IsText(*file) {
		file.Text, err = readText(bytes.NewReader(whole), file.ID, Allowance{Limit: o.Limit(), Pageable: o.to.Pageable})
	}
	return err
}

func (o *Output) trustLevel() messages.TrustLevel {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.untrusted {
		return messages.UntrustedTool
	}
	return messages.TrustTool
}

// Text returns what was written, up to the limit.
func (o *Output) Text() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.held != nil {
		text := o.held.text.String()
		return text[:min(len(text), o.Limit())]
	}
	return o.shown.head.String()
}

// Attachments returns the files that were attached.
func (o *Output) Attachments() []messages.Attachment {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.attachments)
}

// Finish returns the result row, once its blob is durable. Failure is the tool's error, if any.
func (o *Output) Finish(failure error) messages.Tool {
	o.mu.Lock()
	defer o.mu.Unlock()
	row := o.finish(failure)
	if !row.IsError {
		row.Reveals = o.reveals
	}
	return row
}

func (o *Output) finish(failure error) messages.Tool {
	if o.held != nil {
		o.finished = true
		return o.finishHeld(failure)
	}
	var ending string
	if failure != nil {
		ending = o.endWith(fmt.Sprint(failure)) // which survives an Error method that panics
	}
	o.finished = true
	row := messages.Tool{Summary: o.shown.head.String(), IsError: failure != nil, Attachments: o.attachments}
	if o.spill != nil {
		row.Summary, row.Output = o.abridge()
	}
	row.Summary += ending
	if o.untrusted {
		row.Trust = &messages.Trust{Level: messages.UntrustedTool, Source: ledger.ToolSource + o.to.Tool, InstructionsAreData: true}
	}
	return row
}

// endWith returns what follows the output for a tool's error. An error that is
// over the limit becomes part of the output instead, to be cut and stored with it.
func (o *Output) endWith(failure string) string {
	separator := ""
	if o.shown.size > 0 {
		separator = "\n"
	}
	if len(failure) <= o.Limit() {
		return separator + failure
	}
	if _, err := o.write([]byte(separator + failure)); err == nil {
		return ""
	}
	var unstored excerpt
	unstored.add([]byte(failure), o.Limit())
	return separator + unstored.abridged(Allowance{Limit: o.Limit()}, "error", "")
}

// abridge returns the start and end of an output that is over the limit, and the blob that has all of it, if any.
func (o *Output) abridge() (string, *messages.OutputRef) {
	blob, err := o.spill.finish()
	if err != nil {
		o.to.Logger.Error("a tool's output was not stored", "session", o.to.Files.Session, "error", err)
		return o.shown.abridged(o.to.Allowance, "output", ""), nil
	}
	text := o.shown.abridged(o.to.Allowance, "output", blob.ID)
	return text, &messages.OutputRef{
		ID: blob.ID, Kind: "tool_output", Size: blob.Size, ContentHash: &blob.ID,
		MediaType: "text/plain; charset=utf-8", Truncated: true, Retrievable: true,
	}
}
