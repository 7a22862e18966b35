package actors

import (
	"io"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/messages"
)

// Output is where a tool writes its result. It is safe for concurrent use.
//
// A result that is longer than [Agent.MaxToolOutput] is stored whole as a blob, of up to 1 GiB.
// The model then gets its start and its end, and can read the rest if it has [HistoryTools].
//
// The zero Output keeps its text in memory and stores nothing, so a test can give one to a tool's Run.
type Output blobs.Output

func (o *Output) sink() *blobs.Output { return (*blobs.Output)(o) }

// Write implements [io.Writer]. Bytes that are not UTF-8 reach the model as U+FFFD.
func (o *Output) Write(p []byte) (int, error) { return o.sink().Write(p) }

// WriteString implements [io.StringWriter].
func (o *Output) WriteString(text string) (int, error) { return o.sink().WriteString(text) }

// Attach adds a file, such as an image or a PDF, as [Session.Attach] does. A result may have 20.
func (o *Output) Attach(filename string, content io.Reader) error {
	return o.sink().Attach(filename, content)
}

// Progress tells subscribers, but not the model, how far the tool has got. Total is zero if it is
// unknown. The text is cut at 1 KiB. Reports are not stored, and a slow subscriber gets only the latest 64.
func (o *Output) Progress(text string, done, total float64) {
	o.sink().Progress(text, messages.Progress{Done: done, Total: total})
}

// String returns what has been written, up to the limit on what the model sees.
func (o *Output) String() string { return o.sink().Text() }

// Attachments returns the files that have been attached.
func (o *Output) Attachments() []messages.Attachment { return o.sink().Attachments() }
