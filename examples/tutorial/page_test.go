//go:build unix

package main

// This file follows docs/tutorial.md as a reader would, in a module of its own:
//
//   - A Go block is saved under the name of the file that it quotes.
//   - Each line of an sh block is run, and must succeed.
//   - In a console block, a line that starts with "$ " is run, and the other lines are what it must print.

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/quire/quire/door/doortest"
)

const (
	quire       = "github.com/quire/quire"
	shownFolder = "../quire" // where the page has the checkout
	shownKey    = "your-key"
)

var codeBlock = regexp.MustCompile("(?ms)(?:^<!-- quote: (\\S+) -->\n)?^```(\\w*)\n(.*?)^```$")

func TestTheTutorialWorksAsWritten(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	must(t, err)
	checkout, err := filepath.Abs("../..")
	must(t, err)
	vendor, err := doortest.Start(doortest.Sequence(doortest.Say("Hello.")), doortest.Key(shownKey))
	must(t, err)
	defer vendor.Close()
	r := &reader{t: t, checkout: checkout, folder: t.TempDir(), env: environment(t, vendor.URL)}

	for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
		quoted, language, text := block[1], block[2], block[3]
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		switch language {
		case "go":
			r.save(path.Base(quoted), text)
		case "sh":
			for _, command := range lines {
				r.run(command)
			}
		case "console":
			for _, line := range lines {
				r.follow(line)
			}
		default:
			t.Fatalf("a block of kind %q would go unchecked", language)
		}
	}
	r.finish()

	if r.kills == 0 {
		t.Error("the page killed no process")
	}
	if requests := vendor.Requests(); len(requests) != 1 || !slices.Equal(requests[0].Tools, []string{"refund"}) {
		t.Errorf("the last step made %d requests to the real model's stand-in; want one, with the tool", len(requests))
	}
}

// environment keeps the reader's commands off the network, and lets them use what was compiled for this test.
func environment(t *testing.T, vendorURL string) []string {
	output, err := exec.Command("go", "env", "GOFLAGS").Output()
	must(t, err)
	flags := strings.TrimSpace(string(output))
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags += " -race"
	}
	return append(os.Environ(),
		"GOFLAGS="+flags, "GOPROXY=off", "GOWORK=off", "GORACE=atexit_sleep_ms=0",
		"ANTHROPIC_BASE_URL="+vendorURL, "HTTPS_PROXY="+vendorURL, "NO_PROXY=", "no_proxy=",
	)
}

// reader does what the page says.
type reader struct {
	t                *testing.T
	checkout, folder string
	env              []string
	running          *terminal // the command of a console block, until it has ended
	kills            int
}

func (r *reader) save(name, text string) {
	r.finish()
	must(r.t, os.WriteFile(filepath.Join(r.folder, name), []byte(text), 0o600))
}

// run runs a command whose output the page does not show.
func (r *reader) run(command string) {
	if strings.HasPrefix(command, "kill ") { // typed in a second terminal, while the first is busy
		r.shell(r.running.withRealPID(command))
		r.running.wasKilled = true
		r.kills++
		return
	}
	r.finish()
	switch folder, isCD := strings.CutPrefix(command, "cd "); {
	case isCD:
		r.folder = filepath.Join(r.folder, folder)
	case command == "go mod tidy":
		r.tidy()
	default:
		// A link to the checkout would do too, but the build cache knows packages by their real folder.
		r.shell(strings.ReplaceAll(command, shownFolder, `"$CHECKOUT"`))
	}
}

// tidy stands in for go mod tidy, which needs the network for the tests of dependencies.
// It gives the module all of Quire's requirements and sums.
func (r *reader) tidy() {
	r.shell(`cp "$CHECKOUT/go.sum" . && sed -n '/^require (/,/^)/p' "$CHECKOUT/go.mod" >>go.mod && go mod edit -require ` + quire + `@v0.0.0`)
}

// follow takes one line of a console block.
func (r *reader) follow(line string) {
	if command, ok := strings.CutPrefix(line, "$ "); ok {
		r.finish()
		r.running = startInTerminal(r.t, r.command(command))
		return
	}
	r.running.expect(line)
}

func (r *reader) finish() {
	if r.running != nil {
		r.running.expectEnd()
		r.running = nil
	}
}

func (r *reader) shell(command string) {
	if output, err := r.command(command).CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func (r *reader) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), "sh", "-c", line)
	cmd.Dir = r.folder
	cmd.Env = append(slices.Clone(r.env), "CHECKOUT="+r.checkout)
	return cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
