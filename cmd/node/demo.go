package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/filestore"
)

type demoCommand struct{}

// demo is a real node and file store, with a script in place of a model.
type demo struct {
	view     *view
	dir      string
	provider *doortest.Server
	cursor   messages.Cursor
	// The script spoils one reply in each of these ways.
	overloaded, stalled atomic.Bool
	lookups             atomic.Int32
}

const (
	demoSession = "demo"
	// stalledText is how far the second answer gets before the node is stopped.
	stalledText = "Of course. I "
)

type order struct {
	Number int    `json:"number" jsonschema:"the order's number"`
	Status string `json:"status,omitempty"`
}

// Run plays the demo in a temporary folder.
func (*demoCommand) Run(ctx context.Context, a *app) (err error) {
	d := &demo{view: &view{reply: a.stdout, notes: a.stdout}}
	if d.dir, err = os.MkdirTemp("", "quire-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	if d.provider, err = doortest.Start(d.script); err != nil {
		return err
	}
	defer d.provider.Close()

	d.view.note(bold, "Quire demo")
	d.view.note(plain, "The model is scripted, and served on loopback: no key, no network.\nThe runtime, the HTTP streaming and the file store are real.")
	if err := d.firstNode(ctx); err != nil {
		return err
	}
	if err := d.secondNode(ctx); err != nil {
		return err
	}
	d.view.note(bold, "\nNext, with a real model")
	d.view.note(plain, "  go build -o bin/quire ./cmd/node\n  ANTHROPIC_API_KEY=… bin/quire chat --provider anthropic --model NAME\n  bin/quire chat --provider ollama --model NAME")
	return nil
}

func (d *demo) firstNode(ctx context.Context) error {
	node, err := d.start(ctx)
	if err != nil {
		return err
	}
	defer func() {
		// With no time to drain, running work is left as a crash would leave it.
		expired, cancel := context.WithCancel(ctx)
		cancel()
		_ = node.close(expired)
	}()
	d.view.note(bold, "\n1. A tool call, and a retry when the provider fails in mid-answer")
	if err := d.say(ctx, node, "Where is order 1042?", turnEnded); err != nil {
		return err
	}
	d.view.note(bold, "\n2. A restart in mid-turn")
	var shown string
	return d.say(ctx, node, "Can you tell me that again?", func(event messages.Event) bool {
		if event.Kind == messages.EventText {
			shown += event.Text
		}
		return shown == stalledText
	})
}

func (d *demo) secondNode(ctx context.Context) error {
	d.view.note(red, "the node is stopped without warning; a new one starts on the same folder")
	node, err := d.start(ctx)
	if err != nil {
		return err
	}
	defer node.stop()
	if err := d.watch(ctx, node, turnEnded); err != nil {
		return err
	}
	session := node.Session(demoSession)
	rows, err := session.Tree(ctx)
	if err != nil {
		return err
	}
	d.view.note(bold, "\n3. What the log holds")
	for _, row := range rows {
		d.view.note(plain, "  %s", describeRow(row.Row))
	}
	d.view.note(green, "%s, %s of the tool, and no half answer in the log.", count(len(d.provider.Requests()), "request"), count(int(d.lookups.Load()), "run"))
	return errors.Join(d.provider.Refusals()...)
}

func (d *demo) start(ctx context.Context) (*host, error) {
	store, err := filestore.Open(d.dir)
	if err != nil {
		return nil, err
	}
	lookup := actors.NewTool("find_order", "Looks an order up.", func(_ context.Context, o order) (order, error) {
		d.lookups.Add(1)
		o.Status = "on its way, due on Friday"
		return o, nil
	})
	return startOn(ctx, actors.Config{Store: store, Agents: []actors.Agent{{
		Model: door.Model{Provider: door.Anthropic, Name: "scripted", BaseURL: d.provider.URL},
		Tools: []actors.Tool{lookup},
	}}})
}

func turnEnded(event messages.Event) bool { return event.Kind == messages.EventTurnEnded }

func (d *demo) say(ctx context.Context, node *host, text string, until func(messages.Event) bool) error {
	d.view.note(plain, "> %s", text)
	if _, err := node.Session(demoSession).Do(ctx, messages.Send{Text: text}); err != nil {
		return err
	}
	return d.watch(ctx, node, until)
}

// watch goes on from the last event shown, on whichever node.
func (d *demo) watch(ctx context.Context, node *host, until func(messages.Event) bool) error {
	for event, err := range node.Session(demoSession).Events(ctx, d.cursor) {
		switch {
		case err != nil:
			return err
		case event.Kind == messages.EventInterrupted:
			return event.Error
		case turnEnded(event) && event.Result.Error != nil:
			return event.Result.Error
		}
		d.cursor = event.Cursor
		if d.view.show(event); until(event) {
			return nil
		}
	}
	return ctx.Err()
}

// script knows only what a request tells it, so its last answer shows that the history survived.
func (d *demo) script(request doortest.Request) doortest.Reply {
	var found order
	for _, message := range request.Messages {
		if message.Role == "tool" {
			_ = json.Unmarshal([]byte(message.Text), &found)
		}
	}
	reply := doortest.Reply{Chunk: 1, Pace: func(int) { time.Sleep(10 * time.Millisecond) }} // slow enough to watch
	switch {
	case found.Status == "":
		return doortest.Use("find_order", `{"number":1042}`)
	case request.Last().Role == "tool":
		reply.Text = fmt.Sprintf("Order %d is %s.", found.Number, found.Status)
		if !d.overloaded.Swap(true) {
			reply.Fault = doortest.StreamError(doortest.Overloaded, strings.Index(reply.Text, "way"))
		}
	default:
		reply.Text = fmt.Sprintf("%sfound that order %d is %s.", stalledText, found.Number, found.Status)
		if !d.stalled.Swap(true) {
			reply.Fault = doortest.Stall(len(stalledText), 0)
		}
	}
	return reply
}
