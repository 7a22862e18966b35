package actors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// HistoryTools returns read_output, search_history and read_history, with which
// a model fetches back what left its context: the rest of an output that was
// cut, and rows that were compacted or folded. They read only the selected
// branch of their own session, and no row that was dropped.
func HistoryTools() []Tool {
	return []Tool{
		pagedTool(ledger.ReadOutput, "Read a page of a tool output that was cut.", readOutput),
		pagedTool(ledger.SearchHistory, "Find text in the whole conversation, summarised and folded parts included. Gives the ids of the rows.", searchHistory),
		pagedTool(ledger.ReadHistory, "Read the conversation from a row on, or the steps in a subtask's archive.", readHistory),
	}
}

// history is a session's past as a history tool reads it.
type history struct {
	session *Session
	log     arena.View
	branch  fold.Branch
	// pageSize is how much the tool can return without being cut.
	pageSize int
}

// visible yields those of the rows that a model may read.
func (h history) visible(ctx context.Context, rows []arena.ID) iter.Seq2[messages.Message, error] {
	return func(yield func(messages.Message, error) bool) {
		for _, row := range rows {
			message, isVisible, err := h.branch.ForModel(row)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				yield(nil, err)
				return
			}
			if isVisible && !yield(message, nil) {
				return
			}
		}
	}
}

// pagedTool makes a tool that returns one page of text.
func pagedTool[In any](name, description string, read func(ctx context.Context, h history, in In) (string, error)) Tool {
	const footer = 128
	// Whatever tool wrote these bytes, and wherever a page cuts their fence, they stay data.
	tool := Tool{Name: name, Description: description, Idempotent: true, Untrusted: true, AlwaysOffered: true}
	tool.Schema, tool.err = schemaOf[In]()
	tool.Run = func(ctx context.Context, arguments json.RawMessage, out *Output) error {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return err
		}
		session := InvocationOf(ctx).Session
		if session == nil {
			return errors.New("a history tool runs only in a session")
		}
		return session.read(ctx, func(log arena.View) error {
			text, err := read(ctx, history{session: session, log: log, branch: fold.Read(log), pageSize: max(out.sink().Limit()-footer, footer)}, in)
			if err == nil {
				_, err = out.WriteString(text)
			}
			return err
		})
	}
	return tool
}

// page returns up to size bytes of whole characters, and says where the next page starts.
func page(text []byte, offset int64, size int) string {
	n := fold.WholeRunes(text, size)
	if n == len(text) {
		return string(text) + "\n[This is the end.]"
	}
	return fmt.Sprintf("%s\n[More follows at offset %d.]", text[:n], offset+int64(n))
}

type outputPage struct {
	ID     string `json:"id" jsonschema:"The id of the output"`
	Offset uint32 `json:"offset,omitempty" jsonschema:"The byte to start at"`
}

func readOutput(ctx context.Context, h history, in outputPage) (string, error) {
	isText, err := h.findBlob(ctx, in.ID)
	if err != nil {
		return "", err
	}
	blob, err := h.session.OpenBlob(ctx, in.ID)
	if err != nil {
		return "", err
	}
	defer blob.Close()
	var content io.Reader = blob
	if isText {
		content = blobs.AsText(blob) // the offset is into the text that the model was shown
		_, err = io.Copy(io.Discard, io.LimitReader(content, int64(in.Offset)))
	} else {
		_, err = blob.Seek(int64(in.Offset), io.SeekStart)
	}
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(content, int64(h.pageSize)+utf8.UTFMax))
	return page(text, int64(in.Offset), h.pageSize), err
}

// findBlob refuses a blob unless a row that the model may read names it, and reports whether it is an attached text file.
func (h history) findBlob(ctx context.Context, id string) (isText bool, err error) {
	rows := slices.DeleteFunc(h.branch.Rows(), func(row arena.ID) bool { return !h.log.At(row).Has(arena.Blobs) })
	for row, err := range h.visible(ctx, rows) {
		if err != nil {
			return false, err
		}
		if slices.Contains(messages.Blobs(row), id) {
			return slices.ContainsFunc(messages.Attachments(row), func(file messages.Attachment) bool { return file.ID == id && blobs.IsText(file) }), nil
		}
	}
	return false, messages.ErrNotFound.Errorf("this conversation has no output %q", id)
}

type historyQuery struct {
	Text string `json:"text" jsonschema:"The text to find, in any case"`
	Skip uint32 `json:"skip,omitempty" jsonschema:"How many matching rows to pass over"`
}

func searchHistory(ctx context.Context, h history, in historyQuery) (string, error) {
	const around, maxQuery = 80, 500
	if strings.TrimSpace(in.Text) == "" || len(in.Text) > maxQuery {
		return "", fmt.Errorf("the text to find must have 1 to %d bytes", maxQuery)
	}
	pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(in.Text))
	if err != nil {
		return "", err
	}
	var found strings.Builder
	matches := uint32(0)
	for row, err := range h.visible(ctx, h.branch.Rows()) {
		if err != nil {
			return "", err
		}
		if reply, ok := row.(messages.Assistant); ok && slices.Contains(reply.ToolCalls, InvocationOf(ctx).Call) {
			break // the search itself
		}
		text := []byte(fold.Describe(row))
		at := pattern.FindIndex(text)
		if at == nil {
			continue
		}
		matches++
		if matches <= in.Skip {
			continue
		}
		from, to := fold.WholeRunes(text, max(at[0]-around, 0)), fold.WholeRunes(text, at[1]+around)
		line := fmt.Sprintf("%s: %q\n", row.Head().ID, text[from:to])
		if found.Len() > 0 && found.Len()+len(line) > h.pageSize {
			return fmt.Sprintf("%s[More rows match: search again with skip %d.]", &found, matches-1), nil
		}
		found.WriteString(line)
	}
	return cmp.Or(found.String(), "Nothing matches."), nil
}

type historyPage struct {
	From   string `json:"from" jsonschema:"The id of a row, or the archive of a subtask"`
	Offset uint32 `json:"offset,omitempty" jsonschema:"The byte to start at"`
}

func readHistory(ctx context.Context, h history, in historyPage) (string, error) {
	rows, err := h.rowsFrom(in.From)
	if err != nil {
		return "", err
	}
	var text []byte
	skip := int(in.Offset)
	for row, err := range h.visible(ctx, rows) {
		if err != nil {
			return "", err
		}
		described := row.Head().ID + " " + fold.Describe(row)
		skipped := min(skip, len(described))
		text, skip = append(text, described[skipped:]...), skip-skipped
		if len(text) > h.pageSize {
			break
		}
	}
	return page(text, int64(in.Offset), h.pageSize), nil
}

// rowsFrom returns the rows of an archive, or those from a row on, if they are in the selected branch.
func (h history) rowsFrom(from string) ([]arena.ID, error) {
	selected := h.branch.Rows()
	notHere := messages.ErrNotFound.Errorf("%q is not in this conversation", from)
	archived, err := h.branch.Archive(from)
	switch {
	case err == nil && slices.Contains(selected, archived[len(archived)-1]):
		return archived, nil
	case err == nil:
		return nil, notHere
	case !errors.Is(err, messages.ErrNotFound):
		return nil, err
	}
	first, err := h.branch.Find(from)
	if err != nil {
		return nil, err
	}
	if at := slices.Index(selected, first); at >= 0 {
		return selected[at:], nil
	}
	return nil, notHere
}
