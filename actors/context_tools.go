package actors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// SubtaskTools returns open_subtask and close_subtask, with which a model
// folds its own work: when a subtask closes, its steps leave the context and
// its summary takes their place. Subtasks nest, up to 16 deep.
func SubtaskTools() []Tool {
	type opening struct {
		Name string `json:"name" jsonschema:"A short name for the subtask"`
	}
	type closing struct {
		Summary string `json:"summary" jsonschema:"All that you will still need to know of the subtask"`
	}
	tools := []Tool{
		{Name: turn.OpenSubtaskName, role: turn.OpenSubtask, Description: "Start a subtask whose steps you will not need once it is done. Subtasks can nest."},
		{Name: turn.CloseSubtaskName, role: turn.CloseSubtask, Description: "Finish the innermost open subtask. Its steps leave your context, and the summary takes their place."},
	}
	tools[0].Schema, tools[0].err = schemaOf[opening]()
	tools[1].Schema, tools[1].err = schemaOf[closing]()
	return tools
}

const readOutputName = "read_output"

// HistoryTools returns read_output, search_history and read_history, with which
// a model fetches back what left its context: the rest of an output that was
// cut, and rows that were compacted or folded. They read only their own session.
func HistoryTools() []Tool {
	return []Tool{
		pagedTool(readOutputName, "Read a page of a tool output that was cut.", readOutput),
		pagedTool("search_history", "Find text in the whole conversation, summarised and folded parts included. Gives the ids of the rows.", searchHistory),
		pagedTool("read_history", "Read the conversation from a row on, or the steps in a subtask's archive.", readHistory),
	}
}

// pagedTool makes a tool that is told how much it can return without being cut.
func pagedTool[In any](name, description string, read func(ctx context.Context, s *Session, in In, size int) (string, error)) Tool {
	const footer = 128
	// Whatever tool wrote these bytes, and wherever a page cuts their fence, they stay data.
	tool := Tool{Name: name, Description: description, Idempotent: true, Untrusted: true}
	tool.Schema, tool.err = schemaOf[In]()
	tool.Run = func(ctx context.Context, arguments json.RawMessage, out *Output) error {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return err
		}
		text, err := read(ctx, out.session, in, max(out.limit-footer, footer))
		if err == nil {
			_, err = out.WriteString(text)
		}
		return err
	}
	return tool
}

// page returns up to size bytes of whole characters, and says where the next page starts.
func page(text []byte, offset int64, size int) string {
	n := runeStart(text, size)
	if n == len(text) {
		return string(text) + "\n[This is the end.]"
	}
	return fmt.Sprintf("%s\n[More follows at offset %d.]", text[:n], offset+int64(n))
}

type outputPage struct {
	ID     string `json:"id" jsonschema:"The id of the output"`
	Offset uint32 `json:"offset,omitempty" jsonschema:"The byte to start at"`
}

func readOutput(ctx context.Context, s *Session, in outputPage, size int) (string, error) {
	blob, err := s.OpenBlob(ctx, in.ID)
	if err != nil {
		return "", err
	}
	defer blob.Close()
	if _, err := blob.Seek(int64(in.Offset), io.SeekStart); err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(blob, int64(size)+utf8.UTFMax))
	return page(text, int64(in.Offset), size), err
}

type historyQuery struct {
	Text string `json:"text" jsonschema:"The text to find, in any case"`
	Skip uint32 `json:"skip,omitempty" jsonschema:"How many matching rows to pass over"`
}

func searchHistory(ctx context.Context, s *Session, in historyQuery, size int) (string, error) {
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
	for row, err := range s.Transcript(ctx) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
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
		if matches++; matches <= in.Skip {
			continue
		}
		line := fmt.Sprintf("%s: %q\n", row.Head().ID, text[runeStart(text, max(at[0]-around, 0)):runeStart(text, at[1]+around)])
		if found.Len() > 0 && found.Len()+len(line) > size {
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

func readHistory(ctx context.Context, s *Session, in historyPage, size int) (string, error) {
	var text []byte
	skip := int(in.Offset)
	for row, err := range s.rows(ctx, func(b fold.Branch) ([]arena.ID, error) { return rowsFrom(b, in.From) }) {
		if err != nil {
			return "", err
		}
		if described := fold.Describe(row); described != "" {
			described = row.Head().ID + " " + described
			skipped := min(skip, len(described))
			text, skip = append(text, described[skipped:]...), skip-skipped
		}
		if len(text) > size {
			break
		}
	}
	return page(text, int64(in.Offset), size), nil
}

func rowsFrom(branch fold.Branch, from string) ([]arena.ID, error) {
	if rows, err := branch.Archive(from); !errors.Is(err, messages.ErrNotFound) {
		return rows, err
	}
	first, err := branch.Find(from)
	rows := branch.Rows()
	if at := slices.Index(rows, first); at >= 0 {
		return rows[at:], nil
	}
	return nil, cmp.Or[error](err, messages.ErrNotFound.Errorf("row %q is not in this conversation", from))
}
