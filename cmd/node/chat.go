package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/quire/quire/messages"
)

type chatCommand struct{}

// Run takes turns with the user until the input ends.
func (*chatCommand) Run(ctx context.Context, a *app) error {
	a.nameSession()
	status, err := a.peek(ctx, a.Session)
	if err != nil {
		return err
	}
	c, err := a.converse(ctx, status, !a.JSON)
	if err != nil {
		return err
	}
	defer c.stop()
	keys := newKeyboard(a.stdin)
	c.keyboard = keys
	interrupt := a.nextInterrupt()
	conclude := func(result messages.Result, err error) error {
		interrupt = a.nextInterrupt() // before the user hears that the turn is over
		return c.conclude(result, err)
	}
	c.view.note(dim, "Session %s. Ctrl-C cancels a turn; Ctrl-D or /quit leaves.", a.Session)
	err = c.configure(ctx, status)
	if err == nil && (needsAnswer(status) || hasWorkDue(status)) {
		err = conclude(c.follow(ctx, interrupt, ""))
	}
	for err == nil {
		var text string
		text, err = c.prompt(ctx, interrupt, keys)
		switch command := strings.TrimSpace(text); {
		case errors.Is(err, errNoMoreInput) || command == "/quit" || command == "/exit":
			return nil
		case errors.Is(err, errWorkDue):
			// A command that changes nothing loads the session, should it have been unloaded meanwhile.
			if _, err = c.session.Do(ctx, messages.Configure{}); err == nil {
				err = conclude(c.follow(ctx, interrupt, ""))
			}
		case errors.Is(err, errInterrupted):
			interrupt, err = a.nextInterrupt(), nil
			c.view.note(dim, "No turn is running. Ctrl-D or /quit leaves.")
		case errors.Is(err, errLineCut):
			c.view.note(red, "%v", err)
			err = nil
		case err != nil || command == "":
		case command == "/help":
			c.view.note(dim, "Ctrl-C cancels a turn. /compact summarises the older context. Ctrl-D or /quit leaves.")
		case command == "/compact":
			err = conclude(c.turn(ctx, interrupt, messages.CompactNow{}))
		default:
			err = conclude(c.turn(ctx, interrupt, messages.Send{Text: text}))
		}
	}
	return err
}

var errWorkDue = errors.New("the session has a turn to show")

// prompt returns the user's next message, or errWorkDue if a timer comes first.
func (c *conversation) prompt(ctx, interrupt context.Context, keys *keyboard) (string, error) {
	status, err := c.session.Status(ctx)
	if err != nil && !errors.Is(err, messages.ErrNotFound) {
		return "", err
	}
	if hasWorkDue(status) {
		return "", errWorkDue
	}
	if keys.terminal {
		c.app.stderr.printf(bold, "\n> ")
	}
	waiting, cancel := untilTimer(ctx, status)
	defer cancel()
	text, err := keys.read(waiting, interrupt)
	if err != nil && keys.terminal {
		c.app.stderr.printf(plain, "\n")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "", errWorkDue
	}
	return text, err
}

// conclude reports how a turn ended, and returns an error if the chat cannot go on.
// A person may try again after a failed turn; a script's next line would make no sense.
func (c *conversation) conclude(result messages.Result, err error) error {
	if err == nil && c.app.JSON {
		err = printJSON(c.app.stdout, result)
	}
	switch {
	case err != nil || result.Error == nil:
		return err
	case result.Stop == messages.StopCancelled:
		c.view.note(yellow, "cancelled")
	case result.Stop == stopAwaitingResult: // whoever gives it needs the session, which this process holds
		return result.Error
	case c.keyboard == nil || !c.keyboard.terminal:
		return result.Error
	default:
		c.view.note(red, "%v", result.Error)
	}
	return nil
}

// nextInterrupt returns a context that Ctrl-C ends, in place of the command's own.
func (a *app) nextInterrupt() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	a.onInterrupt.Store(new(func() { cancel() }))
	return ctx
}

// maxTerminalLine is where Linux cuts a line that is typed or pasted, without a sign.
const maxTerminalLine = 4095

var (
	errNoMoreInput = errors.New("the input has ended")
	errLineCut     = fmt.Errorf("not sent, as the terminal cuts a line at %d bytes: break it up, or pipe it to `quire run -`", maxTerminalLine)
)

// keyboard reads lines on a goroutine of its own, so that a wait for one can be given up.
type keyboard struct {
	file     *os.File
	terminal bool
	// lines is nil until the first read: a job in the background is stopped if it reads its terminal.
	lines chan string
	err   error // set before lines is closed
}

func newKeyboard(file *os.File) *keyboard {
	return &keyboard{file: file, terminal: isTerminal(file), err: errNoMoreInput}
}

func (k *keyboard) scan() {
	defer close(k.lines)
	scanner := bufio.NewScanner(k.file)
	scanner.Buffer(nil, messages.MaxTextSize)
	for scanner.Scan() {
		k.lines <- scanner.Text()
	}
	if err := scanner.Err(); err != nil {
		k.err = fmt.Errorf("read a line of at most %d bytes: %w", messages.MaxTextSize, err)
	}
}

// read returns a line, or on a terminal all the lines of one paste.
func (k *keyboard) read(ctx, interrupt context.Context) (string, error) {
	const pasteGap = 20 * time.Millisecond
	if k.lines == nil {
		k.lines = make(chan string, 64)
		go k.scan()
	}
	var lines []string
	var pasted <-chan time.Time
	for {
		select {
		case line, ok := <-k.lines:
			if !ok && lines == nil {
				return "", k.err
			}
			if ok {
				lines = append(lines, line)
			}
			if !ok || !k.terminal {
				return k.join(lines)
			}
			pasted = time.After(pasteGap)
		case <-pasted:
			return k.join(lines)
		case <-interrupt.Done():
			return "", errInterrupted
		case <-ctx.Done():
			if lines != nil { // a timer must not lose what was typed
				return k.join(lines)
			}
			return "", ctx.Err()
		}
	}
}

func (k *keyboard) join(lines []string) (string, error) {
	if k.terminal && slices.ContainsFunc(lines, func(line string) bool { return len(line) == maxTerminalLine }) {
		return "", errLineCut
	}
	return strings.Join(lines, "\n"), nil
}
