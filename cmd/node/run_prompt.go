package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/quire/quire/messages"
)

// text returns the prompt, followed by any input that is piped or redirected to the command.
func (r *runCommand) text(ctx context.Context, a *app) (string, error) {
	text := r.Prompt
	switch {
	case text == "-":
		input, err := readInput(ctx, a.stdin)
		if err != nil {
			return "", err
		}
		text = input
	case !r.NoStdin && carriesInput(a.stdin, append([]string{a.Config, r.Schema, a.MCPConfig, a.DeferredTools}, r.Attach...)):
		input, err := a.readPiped(ctx)
		if err != nil {
			return "", err
		}
		if strings.TrimSpace(input) != "" {
			text += "\n\n" + input
		}
	}
	if len(text) > messages.MaxTextSize {
		return "", messages.ErrTooLarge.Errorf("the prompt is over the limit of %d bytes", messages.MaxTextSize)
	}
	if strings.TrimSpace(text) == "" && len(r.Attach) == 0 {
		return "", usagef("the prompt is empty")
	}
	return text, nil
}

// carriesInput is false for a terminal or another device, and for input that
// the command reads as one of its files, by a name such as /dev/stdin.
func carriesInput(stdin *os.File, files []string) bool {
	input, err := stdin.Stat()
	if err != nil || input.Mode()&os.ModeDevice != 0 {
		return false
	}
	return !slices.ContainsFunc(files, func(name string) bool {
		file, err := os.Stat(name)
		return err == nil && os.SameFile(file, input)
	})
}

// readPiped waits for all the input, however slow the command before ours is. A
// pipe that was only left open looks the same, so it says what it is waiting for.
func (a *app) readPiped(ctx context.Context) (string, error) {
	const patience = 2 * time.Second
	hint := time.AfterFunc(patience, func() {
		a.stderr.printf(dim, "waiting for standard input to end; --no-stdin sends the prompt alone\n")
	})
	defer hint.Stop()
	input, err := readInput(ctx, a.stdin)
	if err == nil && strings.Contains(input, "\x00") {
		return "", messages.ErrInvalid.Errorf("standard input is not text: send an image or a PDF with --attach")
	}
	return input, err
}

// readInput stops one byte past the limit on a prompt.
func readInput(ctx context.Context, stdin io.Reader) (string, error) {
	input, err := unlessDone(ctx, func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), messages.MaxTextSize+1))
	})
	if err != nil {
		return "", fmt.Errorf("read standard input: %w", err)
	}
	return string(input), nil
}

// unlessDone lets a signal end a command that waits for input.
func unlessDone[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	failure := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		failure <- err
	}()
	select {
	case err := <-failure:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
