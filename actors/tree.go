package actors

import (
	"context"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Row is the outline of a transcript row. For the row itself, see [messages.Message].
type Row struct {
	ID string `json:"id"`
	// Kind is as in the row's JSON: "user", "assistant" and so on.
	Kind string `json:"kind"`
	// Preview is the start of its text on one line, and the tools that it calls.
	Preview string `json:"preview"`
	Pinned  bool   `json:"pinned,omitempty"`
}

func outline(log arena.View, branch fold.Branch, row arena.ID) (Row, error) {
	const previewLength = 80
	m, err := branch.Message(row)
	if err != nil {
		return Row{}, err
	}
	text := messages.Text(m)
	preview := []rune(strings.Join(strings.Fields(text[:min(len(text), 8*previewLength)]), " "))
	if len(preview) > previewLength {
		preview = append(preview[:previewLength-1], '…')
	}
	text = string(preview)
	if reply, ok := m.(messages.Assistant); ok {
		for _, call := range reply.ToolCalls[:min(len(reply.ToolCalls), 8)] {
			text += " → " + call.Name
		}
	}
	return Row{ID: m.Head().ID, Kind: ledger.Name(log.At(row).Type), Preview: strings.TrimSpace(text), Pinned: m.Head().Pinned}, nil
}

// TreeRow is a row's place among a session's branches.
type TreeRow struct {
	Row
	// Parent is the id of the row before it on its branch, and is empty for a first row.
	Parent string `json:"parent,omitempty"`
	// Selected says that the row is in the transcript, and InContext that the model sees it.
	Selected  bool `json:"selected"`
	InContext bool `json:"inContext"`
}

// Tree returns an outline of the rows of all branches, in the order that they were made.
// A session has several branches once a [messages.Select] has rewound it.
func (s *Session) Tree(ctx context.Context) ([]TreeRow, error) { return view(ctx, s, treeOf) }

func treeOf(log arena.View) (tree []TreeRow, err error) {
	branch := fold.Read(log)
	index := make([]int, log.Len()+1)
	for r := range log.After(0) {
		if !r.Type.IsRow() {
			continue
		}
		row := TreeRow{}
		if row.Row, err = outline(log, branch, r.ID); err != nil {
			return nil, err
		}
		if r.Parent != 0 {
			row.Parent = tree[index[r.Parent]].ID
		}
		index[r.ID] = len(tree)
		tree = append(tree, row)
	}
	for _, row := range branch.Rows() {
		tree[index[row]].Selected = true
	}
	for _, row := range branch.Context() {
		tree[index[row]].InContext = true
	}
	return tree, nil
}
