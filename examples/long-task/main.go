// Long-task runs a task of 300 steps in a small context. The model folds each
// file that it has read into a line, and each package's lines into one. What
// was folded stays in the log.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync/atomic"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/examples/internal/scripted"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	var peak atomic.Int64 // the most text that the provider got in one request
	next := doortest.Sequence(review()...)
	model, stop := scripted.Model(func(r doortest.Request) doortest.Reply {
		peak.Store(max(peak.Load(), textSize(r)))
		return next(r)
	})
	defer stop()

	node, err := actors.Start(ctx, actors.Config{Store: memstore.New(), Agents: []actors.Agent{{
		Model:      model,
		Tools:      append(actors.SubtaskTools(), actors.NewTool("read", "Read a page of a file.", read)),
		TurnBudget: actors.Budget{Steps: 500},
	}}})
	if err != nil {
		return err
	}
	session := node.Session("review")
	result, err := session.Ask(ctx, "Review every package.")
	if err != nil {
		return err
	}

	var trajectory, folds int
	for row, err := range session.Transcript(ctx) {
		if err != nil {
			return err
		}
		trajectory += len(messages.Text(row))
		switch row := row.(type) {
		case messages.Assistant:
			for _, call := range row.ToolCalls {
				trajectory += len(call.Arguments)
			}
		case messages.Fold:
			folds++
		}
	}
	fmt.Fprintf(out, "%d steps, %d folds\n", result.Steps, folds)
	fmt.Fprintf(out, "total trajectory: %d bytes of text\n", trajectory)
	fmt.Fprintf(out, "peak context: %d bytes of text (%.1f%%)\n", peak.Load(), 100*float64(peak.Load())/float64(trajectory))
	return node.Shutdown(ctx)
}

type page struct {
	File string `json:"file"`
	Page int    `json:"page"`
}

func read(_ context.Context, in page) (string, error) {
	return strings.Repeat(fmt.Sprintf("A line on page %d of %s.\n", in.Page, in.File), 60), nil
}

// review is the model's part: 13 packages of 3 files of 5 pages.
func review() (steps []doortest.Reply) {
	call := func(tool, arguments string, values ...any) {
		steps = append(steps, doortest.Use(tool, fmt.Sprintf(arguments, values...)))
	}
	for pkg := range 13 {
		call("open_subtask", `{"name":"pkg%d"}`, pkg)
		for file := range 3 {
			call("open_subtask", `{"name":"pkg%d/file%d"}`, pkg, file)
			for page := range 5 {
				call("read", `{"file":"pkg%d/file%d","page":%d}`, pkg, file, page)
			}
			call("close_subtask", `{"summary":"pkg%d/file%d has no faults."}`, pkg, file)
		}
		call("close_subtask", `{"summary":"The 3 files of pkg%d have no faults."}`, pkg)
	}
	return append(steps, doortest.Say("No package has a fault."))
}

func textSize(r doortest.Request) (size int64) {
	for _, message := range r.Messages {
		size += int64(len(message.Text))
		for _, call := range message.Calls {
			size += int64(len(call.Arguments))
		}
	}
	return size
}
