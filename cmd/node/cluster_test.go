package main

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

// clusterNode is a running `quire serve`.
type clusterNode struct {
	*process
	url string
}

func (n clusterNode) open(method, path, body string) io.ReadCloser {
	n.t.Helper()
	request, err := http.NewRequestWithContext(n.t.Context(), method, n.url+path, strings.NewReader(body))
	if err != nil {
		n.t.Fatal(err)
	}
	request.Header = http.Header{"Authorization": {"Bearer a-token-for-the-cluster"}, "Content-Type": {"application/json"}}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		n.t.Fatal(err)
	}
	return response.Body
}

func (n clusterNode) call(method, path, body string) string {
	n.t.Helper()
	response := n.open(method, path, body)
	defer response.Close()
	text, err := io.ReadAll(response)
	if err != nil {
		n.t.Fatal(err)
	}
	return string(text)
}

func TestClusterServesTheSameRoutesFromAnyNode(t *testing.T) {
	t.Parallel()
	database, sh := pgtest.New(t).URL(), newShell(t)
	var stalled atomic.Bool
	sh.provider(func(r doortest.Request) doortest.Reply {
		reply := doortest.Say("You said " + r.Last().Text + ", and I heard it.")
		if r.Last().Text == "first" && !stalled.Swap(true) {
			reply.Fault = doortest.Stall(1, 0)
		}
		return reply
	})
	sh.env = append(sh.env, "QUIRE_TOKEN=a-token-for-the-cluster")
	serve := func() clusterNode {
		p := sh.start("serve", "--listen", "127.0.0.1:0", "--store", database, "--cluster-listen", "127.0.0.1:0", "--cluster-insecure")
		p.awaitStderr("listening on ")
		return clusterNode{p, regexp.MustCompile(`listening on (\S+)`).FindStringSubmatch(p.awaitStderr("\n"))[1]}
	}
	const session = "/v1/sessions/s"

	// The first node is alone, so the session is its own.
	first := serve()
	wantText(t, first.call("POST", session+"/messages", `{"id":"m1","text":"first"}`), `"duplicate":false`)
	second, third := serve(), serve()
	stream := second.open("GET", session+"/events", "")
	defer stream.Close()
	lines := bufio.NewScanner(stream)
	expect := func(text string) {
		t.Helper()
		for !strings.Contains(lines.Text(), text) {
			if !lines.Scan() {
				t.Fatalf("the events ended without %s: %v", text, lines.Err())
			}
		}
	}
	expect(`"text":"You said first, "`)
	wantText(t, third.call("POST", session+"/messages", `{"id":"m1","text":"first"}`), `"duplicate":true`)

	first.signal(syscall.SIGKILL)
	expect(`"kind":"discard"`)
	expect(`"kind":"turn_ended"`)
	wantText(t, third.call("POST", session+"/messages?wait=true", `{"id":"m2","text":"second"}`), "You said second")
	second.signal(syscall.SIGTERM)
	if got := second.wait(); got.code != 0 {
		t.Fatalf("the node left with %+v", got)
	}
	wantText(t, third.call("POST", session+"/messages?wait=true", `{"id":"m3","text":"third"}`), "You said third")
	if transcript := third.call("GET", session+"/transcript", ""); strings.Count(transcript, "\n") != 6 {
		t.Fatalf("the transcript is:\n%s", transcript)
	}
}

func TestClusterFlagsAreChecked(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.provider(doortest.Sequence())
	sh.env = append(sh.env, "QUIRE_LISTEN=127.0.0.1:0")
	sh.fails(2, "need --cluster-listen", "serve", "--cluster-insecure")
	sh.fails(2, "needs --store", "serve", "--cluster-listen", "127.0.0.1:0", "--cluster-insecure")
	sh.env = append(sh.env, "QUIRE_STORE="+pgtest.New(t).URL())
	sh.fails(2, "--cluster-cert", "serve", "--cluster-listen", "127.0.0.1:0")
	sh.fails(2, "only on loopback", "serve", "--cluster-listen", "0.0.0.0:0", "--cluster-insecure")
	sh.fails(2, "at least 1s", "serve", "--cluster-listen", "127.0.0.1:0", "--cluster-insecure", "--cluster-lease", "5ms")
}
