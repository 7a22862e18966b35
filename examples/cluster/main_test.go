package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/quire/quire/persistence/pgstore/pgtest"
)

// TestMain lets the test binary stand for the program, which runs itself.
func TestMain(m *testing.M) {
	if os.Getenv("EXAMPLE_MAIN") != "" {
		main()
		return
	}
	m.Run()
}

func TestAnotherNodeFinishesTheTurn(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "EXAMPLE_MAIN=1", "GORACE=atexit_sleep_ms=0")
	printed, err := cmd.CombinedOutput()
	output := string(printed)
	if strings.Contains(output, pgtest.ErrNotInstalled.Error()) && os.Getenv("CI") != "true" {
		t.Skip(pgtest.ErrNotInstalled)
	}
	story := regexp.MustCompile(`kill -9 (node-\d)\nThe turn was resumed .*\nYour order was refunded by (node-\d), says (node-\d)\.\n`).FindStringSubmatch(output)
	if err != nil || story == nil || story[2] != story[1] || story[3] == story[1] || strings.Count(output, "messages.Tool") != 1 || strings.Contains(output, "DATA RACE") {
		t.Fatalf("%v\n%s", err, output)
	}
}
