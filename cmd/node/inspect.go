package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

type inspectCommand struct {
	All bool `help:"Show every row and span, however many."`
}

// inspection is all that inspect knows of a session.
type inspection struct {
	Status actors.Status    `json:"status"`
	Tree   []actors.TreeRow `json:"tree"`
	Survey actors.Survey    `json:"survey"`
}

// Run shows the session's status, tree and context.
func (c *inspectCommand) Run(ctx context.Context, a *app) error {
	reader, err := a.readSession(ctx)
	if err != nil {
		return err
	}
	defer reader.stop()
	session := reader.Session(a.Session)
	var in inspection
	if in.Status, err = session.Status(ctx); err != nil {
		return err
	}
	if in.Tree, err = session.Tree(ctx); err != nil {
		return err
	}
	if in.Survey, err = session.Survey(ctx); err != nil {
		return err
	}
	if a.JSON {
		return printJSON(a.stdout, in)
	}
	drawStatus(a.stdout, in.Status)
	drawTree(a.stdout, in.Tree, c.All)
	drawSurvey(a.stdout, in.Survey, c.All)
	return nil
}

func drawStatus(out *screen, s actors.Status) {
	out.printf(bold, "Session %s", s.Session)
	out.printf(plain, ": %s", strings.ReplaceAll(string(s.State), "_", " "))
	if s.Queued > 0 {
		out.printf(plain, ", %s queued", count(s.Queued, "input"))
	}
	drawDescription(out, s)
	if s.Model.Model != "" {
		out.printf(plain, "\n%s/%s at %s", s.Model.Provider, s.Model.Model, s.BaseURL)
		out.printf(plain, "\n%s; %d tokens in (%d from the cache), %d out", count(s.Steps, "step"), s.Usage.Input, s.Usage.CacheRead, s.Usage.Output)
	}
	drawWaits(out, s)
	out.printf(plain, "\n")
}

func drawDescription(out *screen, s actors.Status) {
	if s.Title != "" {
		out.printf(plain, "\nTitle: %s", oneLine(s.Title, len(s.Title)))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		label := key + ":" + s.Labels[key]
		out.printf(plain, "\nLabel: %s", oneLine(label, len(label)))
	}
	if s.Parent != "" {
		out.printf(plain, "\nSubagent of %s", s.Parent)
	}
	if s.ForkOf != "" {
		out.printf(plain, "\nFork of %s", s.ForkOf)
	}
}

func drawWaits(out *screen, s actors.Status) {
	drawCalls := func(heading string, calls []messages.ToolCall) {
		for _, call := range calls {
			out.printf(yellow, "\n%s: %s", heading, describeCalls([]messages.ToolCall{call}))
			if deadline, hasDeadline := s.Deadlines[call.ID]; hasDeadline {
				out.printf(yellow, " by %s", localTime(deadline))
			}
		}
	}
	drawCalls("To approve or deny", s.Approvals)
	drawCalls("To resolve", s.Waiting)
	for _, child := range s.Subagents {
		out.printf(plain, "\nTo hear from: %s", child)
	}
	for _, timer := range s.Timers {
		out.printf(plain, "\nTimer %s at %s", oneLine(timer.Command, 200), localTime(timer.At))
		if timer.Cron != "" {
			out.printf(plain, ", then on %q in %s", timer.Cron, cmp.Or(timer.Zone, "UTC"))
		}
		out.printf(plain, ": %s", oneLine(timer.Preview, previewWidth))
	}
	if s.Held != nil {
		out.printf(yellow, "\nHeld: %s", s.Held.Message)
	}
	for _, input := range s.Queue {
		out.printf(plain, "\nQueued %s: %s", oneLine(input.Command, 200), oneLine(input.Preview, previewWidth))
	}
}

// Bounds on what is drawn of a long session.
const (
	rowsAtStart, rowsAtEnd = 3, 20
	largestSpans           = 20
	deepestBranch          = 16
	previewWidth, widestID = 56, 16
)

// tree draws rows. A line of descent stays in one column, and only the branches off it are indented.
type tree struct {
	out      *screen
	children map[string][]actors.TreeRow
	all      bool
	idWidth  int
}

func drawTree(out *screen, rows []actors.TreeRow, all bool) {
	t := tree{out: out, children: map[string][]actors.TreeRow{}, all: all}
	for _, row := range rows {
		t.children[row.Parent] = append(t.children[row.Parent], row)
		t.idWidth = max(t.idWidth, min(len(row.ID), widestID))
	}
	out.printf(bold, "\nRows")
	out.printf(dim, "  ● in the context  ○ only in the transcript  · on another branch\n")
	t.draw(t.children[""], 0, false)
}

// draw follows one line of descent from among some siblings: the selected one, or else the newest.
func (t tree) draw(siblings []actors.TreeRow, depth int, branch bool) {
	type step struct {
		row    actors.TreeRow
		others []actors.TreeRow
	}
	var line []step
	for len(siblings) > 0 {
		at := slices.IndexFunc(siblings, func(row actors.TreeRow) bool { return row.Selected })
		if at < 0 {
			at = len(siblings) - 1
		}
		line = append(line, step{siblings[at], slices.Concat(siblings[:at], siblings[at+1:])})
		siblings = t.children[siblings[at].ID]
	}
	indent := strings.Repeat("│ ", min(depth, deepestBranch))
	hidden := 0
	for i, s := range line {
		notable := len(s.others) > 0 || len(t.children[s.row.ID]) > 1 || s.row.Pinned || s.row.Kind == "compact" || s.row.Kind == "fold"
		if !t.all && !notable && i >= rowsAtStart && i < len(line)-rowsAtEnd {
			hidden++
			continue
		}
		if hidden > 0 {
			t.out.printf(dim, "%s⋮ %s (--all shows them)\n", indent, count(hidden, "row"))
			hidden = 0
		}
		for _, other := range s.others {
			t.draw([]actors.TreeRow{other}, depth+1, true)
		}
		if i == 0 && branch {
			t.drawRow(strings.TrimSuffix(indent, "│ ")+"├─", s.row)
		} else {
			t.drawRow(indent, s.row)
		}
	}
}

func (t tree) drawRow(indent string, row actors.TreeRow) {
	mark, look := "·", dim
	switch {
	case row.InContext:
		mark, look = "●", plain
	case row.Selected:
		mark = "○"
	}
	t.out.printf(look, "%s%s %-*s  %s\n", indent, mark, t.idWidth, oneLine(row.ID, 200), describeRow(row.Row))
}

func describeRow(row actors.Row) string {
	const kindWidth = len("assistant ")
	text := row.Preview
	if row.Pinned {
		text = "[pinned] " + text
	}
	return row.Kind + strings.Repeat(" ", max(kindWidth-len(row.Kind), 1)) + oneLine(text, previewWidth)
}

// drawSurvey charts the spans in their order, each against the largest.
func drawSurvey(out *screen, survey actors.Survey, all bool) {
	const width = 20
	type bar struct {
		tokens int
		label  string
	}
	var bars []bar
	if survey.PromptTokens > 0 {
		bars = append(bars, bar{survey.PromptTokens, "system prompt and tools"})
	}
	order := make([]int, len(survey.Spans))
	for i := range order {
		order[i] = i
	}
	var rest []int
	if !all && len(order) > largestSpans {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(survey.Spans[b].Tokens, survey.Spans[a].Tokens) })
		order, rest = order[:largestSpans], order[largestSpans:]
		slices.Sort(order)
	}
	for _, i := range order {
		bars = append(bars, bar{survey.Spans[i].Tokens, describeRow(survey.Spans[i].Row)})
	}
	if len(rest) > 0 {
		others := bar{label: count(len(rest), "smaller span") + " (--all shows them)"}
		for _, i := range rest {
			others.tokens += survey.Spans[i].Tokens
		}
		bars = append(bars, others)
	}

	out.printf(bold, "\nContext")
	out.printf(plain, "  about %d of %d tokens (%d%%)\n", survey.Tokens, survey.Window, 100*survey.Tokens/max(survey.Window, 1))
	largest := 0
	for _, b := range bars {
		largest = max(largest, b.tokens)
	}
	for _, b := range bars {
		out.printf(cyan, "%s", gauge(b.tokens, largest, width))
		out.printf(plain, " %7d  %s\n", b.tokens, b.label)
	}
}
