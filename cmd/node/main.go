// Command node is Quire's command line. Build it as bin/quire:
//
//	go build -o bin/quire ./cmd/node
//
// docs/cli.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/quire/quire/cmd/node/internal/yamlfile"
)

// commandLine is the grammar. Each command has a method Run(context.Context, *app) error.
type commandLine struct {
	Flags   flags            `embed:""`
	Version kong.VersionFlag `env:"-" help:"Print the version of this build."`

	Demo      demoCommand      `cmd:"" help:"Watch a scripted session survive a retry and a restart. Needs no key or network."`
	Chat      chatCommand      `cmd:"" help:"Talk to a session. Ctrl-C cancels the turn, and Ctrl-D leaves."`
	Ask       runCommand       `cmd:"" name:"run" help:"Send one prompt, and print the answer."`
	Approve   approveCommand   `cmd:"" help:"Allow a tool call that waits, and go on with its turn."`
	Deny      denyCommand      `cmd:"" help:"Refuse a tool call that waits, and go on with its turn."`
	Resolve   resolveCommand   `cmd:"" help:"Give a deferred call its result, and go on with its turn."`
	Serve     serveCommand     `cmd:"" help:"Serve the HTTP API and the inspector."`
	Sessions  sessionsCommand  `cmd:"" help:"List the sessions, or those that match."`
	Inspect   inspectCommand   `cmd:"" help:"Show what a session waits for, its branches, and what fills its context."`
	Request   requestCommand   `cmd:"" help:"Print the request behind a reply, byte for byte."`
	Replay    replayCommand    `cmd:"" help:"Check that today's agents would send all sessions, or one, the same requests. Calls no model."`
	Export    exportCommand    `cmd:"" help:"Print a session's transcript as JSON Lines."`
	Import    importCommand    `cmd:"" help:"Add exported rows, or messages of OpenAI or the AI SDK, to a session."`
	Fork      forkCommand      `cmd:"" help:"Start a new session from a row of this one."`
	Compact   compactCommand   `cmd:"" help:"Summarise the older part of a session's context now."`
	Configure configureCommand `cmd:"" help:"Set a session's title and labels, or renew its budget."`
	Withdraw  withdrawCommand  `cmd:"" help:"Take back a timer, or a message that waits in a session's queue."`
	Verify    verifyCommand    `cmd:"" help:"Check the logs and blobs of all sessions, or of one. Changes nothing."`
	Delete    deleteCommand    `cmd:"" help:"Remove a session with its timers and blobs."`
	Copy      copyCommand      `cmd:"" help:"Copy all sessions, or one, to another store."`
}

// app is what every command is given.
type app struct {
	flags
	stdin          *os.File
	stdout, stderr *screen
	log            *slog.Logger
	// callsNoModel spares a command the search for keys.
	callsNoModel bool
	// schema is that of --schema, if it was given.
	schema *answerSchema
	// onInterrupt, while it is set, takes Ctrl-C, which otherwise ends the command's context.
	onInterrupt atomic.Pointer[func()]
}

var errInterrupted = errors.New("interrupted")

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// isWrongUsage is true of a mistake in --config too.
func isWrongUsage(err error) bool {
	return errors.As(err, &usageError{}) || errors.As(err, new(*yamlfile.Error))
}

func main() {
	a := &app{stdin: os.Stdin, stdout: newScreen(os.Stdout), stderr: newScreen(os.Stderr)}
	err := a.execute(os.Args[1:])
	if err == nil {
		return
	}
	if errors.Is(err, context.Canceled) {
		err = errInterrupted
	}
	a.stderr.printf(plain, "quire: %v\n", err)
	if isWrongUsage(err) {
		os.Exit(2)
	}
	os.Exit(1)
}

func (a *app) execute(args []string) error {
	unsetEmptyVariables()
	var line commandLine
	parser := kong.Must(&line,
		kong.Name("quire"),
		kong.Description("Durable LLM agent sessions. Try `quire demo`, which needs no key."),
		kong.DefaultEnvars("QUIRE"),
		kong.WithHyphenPrefixedParameters(true),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}),
		kong.Vars{"providers": providerNames(), "version": version()},
	)
	if len(args) > 0 && args[0] == "help" {
		args = slices.Concat(args[1:], []string{"--help"})
	}
	parsed, err := parser.Parse(commandFirst(parser.Model.Node, args))
	if err == nil {
		err = line.Flags.settle(parsed)
		err = line.Flags.config.locate(err)
	}
	if isWrongUsage(err) {
		return err
	}
	if err != nil {
		return usagef("%w (see quire --help)", err)
	}
	a.flags = line.Flags
	a.log = a.newLogger(parsed.Command() == "serve")
	if command, hasSchema := parsed.Selected().Target.Addr().Interface().(interface{ readSchema() (*answerSchema, error) }); hasSchema {
		if a.schema, err = command.readSchema(); err != nil {
			return err
		}
	}
	parsed.BindTo(a.watchSignals(), (*context.Context)(nil))
	return a.config.locate(parsed.Run(a))
}

func version() string {
	build, _ := debug.ReadBuildInfo()
	return fmt.Sprintf("quire %s %s", build.Main.Version, build.GoVersion)
}

// unsetEmptyVariables makes QUIRE_X= mean that X is not given, whatever its type.
func unsetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "QUIRE_") {
			_ = os.Unsetenv(name)
		}
	}
}

// commandFirst moves the command's name to the front, so that its own flags may come before it too.
func commandFirst(root *kong.Node, args []string) []string {
	takesValue := map[string]bool{}
	for _, node := range append([]*kong.Node{root}, root.Children...) {
		for _, flag := range node.Flags {
			takesValue["--"+flag.Name] = !flag.IsBool()
		}
	}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if takesValue[args[i]] {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return slices.Concat(args[i:i+1], args[:i], args[i+1:])
		}
	}
	return args
}

// watchSignals returns a context that ends at SIGTERM or Ctrl-C. A further signal ends the process at once.
func (a *app) watchSignals() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer cancel()
		defer signal.Stop(signals)
		for received := range signals {
			handle := a.onInterrupt.Load()
			if handle == nil || received != os.Interrupt {
				return
			}
			(*handle)()
		}
	}()
	return ctx
}
