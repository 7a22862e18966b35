package messages

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// textWindow passes a history on to a decoder, and keeps the part that has yet
// to become rows. So the file is never held whole, and an error still finds its line.
type textWindow struct {
	source io.Reader
	// err is the source's failure, or says that it is too long.
	err error

	kept bytes.Buffer
	// start is the offset in the file of what is kept, and lines counts the line ends before it.
	start int64
	lines int
}

// Read implements [io.Reader].
func (w *textWindow) Read(buffer []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	const most = 64 << 10 // a decoder that once met a long row would go on reading that far ahead
	n, err := w.source.Read(buffer[:min(len(buffer), most)])
	w.kept.Write(buffer[:n])
	if w.start+int64(w.kept.Len()) > MaxImportSize {
		err = ErrTooLarge.Errorf("the history is over the limit of %d bytes", MaxImportSize)
	}
	if !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// text returns what is kept. It is valid until the next read.
func (w *textWindow) text() []byte { return w.kept.Bytes() }

// forget drops the text before an offset in the file.
func (w *textWindow) forget(offset int64) {
	w.lines += bytes.Count(w.kept.Next(int(offset-w.start)), []byte("\n"))
	w.start = offset
}

// finishLine reads on, until the last line that is kept is whole.
func (w *textWindow) finishLine() {
	rest := bufio.NewReader(w)
	for {
		if _, err := rest.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// lineAt returns the line of an offset in what is kept.
func (w *textWindow) lineAt(at int) int {
	return 1 + w.lines + bytes.Count(w.text()[:at], []byte("\n"))
}
