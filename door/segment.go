package door

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"
	"unicode/utf8"

	"github.com/quire/quire/door/internal/rawjson"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// A segment's Wire is one or more messages with commas between them. It is legal
// as it stands: it has no cache marks, and it describes each attachment in text.
// Its Notes say where a request may do better. They are empty, or else:
//
//	flags | mark in the first of two messages | mark in the last | holes
//
// Numbers are four bytes, and a string has its length before it.
const notesHead = 1 + 4 + 4

// signedFlag says that a reply still has what its provider attached to it.
const signedFlag = 1

// notes reads a segment's Notes.
type notes string

func (n notes) signed() bool { return n != "" && n[0]&signedFlag != 0 }

// marks returns where in Wire the last two messages take a cache mark, or zero.
func (n notes) marks() [2]int {
	if n == "" {
		return [2]int{}
	}
	n = n[1:]
	return [2]int{n.number(), n.number()}
}

func (n *notes) number() int {
	value := binary.LittleEndian.Uint32([]byte((*n)[:4]))
	*n = (*n)[4:]
	return int(value)
}

func (n *notes) text() string {
	size := n.number()
	text := (*n)[:size]
	*n = (*n)[size:]
	return string(text)
}

// hole is a description in Wire that a request may replace with the attachment itself.
// One of no size only names an attachment that is never sent, or is the place of a result's reveals.
type hole struct {
	from, to      int
	size          int
	side          int // the longer side of an image in pixels, or unknownSide; zero for a document
	blob, name    string
	before, after string
	reveals       string // names, with spaces between them
}

func (n notes) holes(yield func(hole) bool) {
	for n = n[min(notesHead, len(n)):]; n != ""; {
		if !yield(hole{n.number(), n.number(), n.number(), n.number(), n.text(), n.text(), n.text(), n.text(), n.text()}) {
			return
		}
	}
}

func (h hole) append(dst []byte) []byte {
	for _, number := range []int{h.from, h.to, h.size, h.side} {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(number))
	}
	for _, text := range []string{h.blob, h.name, h.before, h.after, h.reveals} {
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...)
	}
	return dst
}

// maxScratch is the largest buffer that a pooled writer keeps.
const maxScratch = 1 << 20

// writer is the scratch space in which one segment is encoded.
type writer struct {
	adapter     *Adapter
	wire, holes []byte
	marks       [2]int
	flags       byte
	mediaTokens int
}

func (a *Adapter) encode(span fold.Span) fold.Segment {
	segment := a.write(span)
	segment.Seam = a.seam(span)
	return segment
}

func (a *Adapter) write(span fold.Span) fold.Segment {
	w := a.writers.Get().(*writer)
	if len(span.Reply) > 0 {
		a.dialect.format.reply(w, span.Reply)
	} else {
		a.dialect.format.input(w, span.Input)
	}
	w.noteUnsent(span)
	size := len(w.wire)
	if w.marks != [2]int{} || w.flags != 0 || len(w.holes) > 0 {
		w.wire = append(w.wire, w.flags)
		for _, mark := range w.marks {
			w.wire = binary.LittleEndian.AppendUint32(w.wire, uint32(mark))
		}
		w.wire = append(w.wire, w.holes...)
	}
	both := string(w.wire)
	segment := fold.Segment{Wire: both[:size], Notes: both[size:], Tokens: estimate(size) + w.mediaTokens, Sum: crc32.Checksum(w.wire[:size], castagnoli)}
	if cap(w.wire) <= maxScratch {
		*w = writer{adapter: a, wire: w.wire[:0], holes: w.holes[:0]}
		a.writers.Put(w)
	}
	return segment
}

func (w *writer) raw(json string) { w.wire = append(w.wire, json...) }

// field writes JSON that ends where a string belongs, and then the string.
func (w *writer) field(json, text string) {
	w.wire = rawjson.AppendString(append(w.wire, json...), text)
}

// verbatim writes an element of a list as its provider sent it.
func (w *writer) verbatim(element []byte) { w.wire = append(w.next().wire, element...) }

// next starts an element of a list, with a comma unless it is the first.
func (w *writer) next() *writer {
	if n := len(w.wire); n > 0 && w.wire[n-1] != '[' {
		w.wire = append(w.wire, ',')
	}
	return w
}

// markable records that the block just closed is where its message takes a cache mark.
func (w *writer) markable() {
	if w.adapter.dialect.cacheMarks {
		w.marks = [2]int{w.marks[1], len(w.wire) - len("}")}
	}
}

// text writes a block of the user's text.
func (w *writer) text(text string) {
	w.next().field(w.adapter.layout.openText, text)
	w.raw("}")
}

// content writes text and attachments as blocks of a list.
func (w *writer) content(c fold.Content) {
	if c.Text != "" {
		w.text(c.Text)
	}
	for _, file := range c.Attachments {
		w.attachment(file)
	}
}

func (w *writer) attachment(file messages.Attachment) {
	from := len(w.next().wire)
	w.field(w.adapter.layout.openText, describe(file))
	if w.adapter.sends(file) {
		// The last brace stays outside the hole, so that a cache mark fits either form.
		h := hole{from: from, to: len(w.wire), size: int(file.Size), side: longerSide(file), blob: file.ID, name: nameOf(file)}
		h.before, h.after = w.adapter.dialect.format.media(file)
		w.holes = h.append(w.holes)
		w.mediaTokens += mediaTokens(file)
	}
	w.raw("}")
}

// readable returns what to say, as the model's own text, for a block that goes
// back without a signature. Reasoning goes as text only if the user's rule asks for more than the origin's.
func (w *writer) readable(block *fold.Block) string {
	switch {
	case blank(block.Text):
	case block.Kind == messages.PartText:
		return block.Text
	case block.Kind == messages.PartReasoning && w.adapter.profile.Refeed != fold.RefeedOrigin:
		return "<reasoning>\n" + block.Text + "\n</reasoning>\n"
	}
	return ""
}

// signature returns a block's opaque part as text, if it is text.
func signature(block *fold.Block) string {
	if !utf8.Valid(block.Opaque) {
		return ""
	}
	return string(block.Opaque)
}

// isList reports whether what a provider attached to a text can go back as a JSON array.
func isList(attached []byte) bool {
	return len(attached) > 0 && attached[0] == '[' && utf8.Valid(attached) && json.Valid(attached)
}

// calls ranges over the calls of a reply.
type calls []fold.Block

func (blocks calls) all(yield func(*fold.Call) bool) {
	for i := range blocks {
		if blocks[i].Kind == messages.PartCall && !yield(&blocks[i].Call) {
			return
		}
	}
}

func hasCalls(blocks []fold.Block) bool {
	return slices.ContainsFunc(blocks, func(b fold.Block) bool { return b.Kind == messages.PartCall })
}

// withoutTrailingReasoning drops reasoning that led to nothing, which providers refuse.
func withoutTrailingReasoning(blocks []fold.Block) []fold.Block {
	for n := len(blocks); n > 0; n-- {
		if blocks[n-1].Says() {
			return blocks[:n]
		}
	}
	return blocks
}

// resultText is a result's text for a format that has no field to say that a call failed.
func resultText(call *fold.Call) string {
	if call.IsError {
		return "Error: " + call.Result.Text
	}
	return call.Result.Text
}
