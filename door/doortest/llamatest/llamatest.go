// Package llamatest starts a real llama.cpp server for a test. It is an
// independent implementation of the Anthropic, Chat and Responses formats.
package llamatest

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"
)

// Start runs the llama-server that QUIRE_TEST_LLAMA_SERVER names, with the
// model in QUIRE_TEST_LLAMA_MODEL, on a free loopback port until the test ends.
// It returns the root URL, which has no path. A reply has at most 200 tokens
// unless its request sets a limit.
//
// Without those variables the test is skipped, or fails if CI is "true".
func Start(t testing.TB, contextTokens int) (rootURL string) {
	t.Helper()
	program, model := os.Getenv("QUIRE_TEST_LLAMA_SERVER"), os.Getenv("QUIRE_TEST_LLAMA_MODEL")
	if program == "" || model == "" {
		const advice = "install llama.cpp (conda-forge has it), and set QUIRE_TEST_LLAMA_SERVER to its llama-server and QUIRE_TEST_LLAMA_MODEL to a .gguf file"
		if os.Getenv("CI") == "true" {
			t.Fatal(advice)
		}
		t.Skip(advice)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	rootURL, port := "http://"+listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
	listener.Close()

	var output bytes.Buffer
	server := exec.CommandContext(t.Context(), program, "-m", model, "--host", "127.0.0.1", "--port", strconv.Itoa(port),
		"--offline", "--no-ui", "-c", strconv.Itoa(contextTokens), "-np", "1", "-t", "1", "-n", "200")
	server.Stdout, server.Stderr = &output, &output
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = server.Wait() // it is killed when the test ends
	}()
	t.Cleanup(func() { <-exited })

	deadline := time.After(2 * time.Minute)
	for !healthy(rootURL) {
		select {
		case <-exited:
			t.Fatalf("llama-server exited:\n%s", &output)
		case <-deadline:
			t.Fatal("llama-server was not ready in two minutes")
		case <-time.After(20 * time.Millisecond):
		}
	}
	return rootURL
}

func healthy(rootURL string) bool {
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(rootURL + "/health")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
