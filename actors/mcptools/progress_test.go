package mcptools_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/mcptools"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

func TestProgressReachesItsOwnCallAlone(t *testing.T) {
	type job struct {
		Name string `json:"name"`
	}
	var allRunning sync.WaitGroup
	allRunning.Add(4)
	server := mcp.NewServer(&mcp.Implementation{Name: "worker", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "work"}, func(ctx context.Context, call *mcp.CallToolRequest, in job) (*mcp.CallToolResult, any, error) {
		allRunning.Done()
		allRunning.Wait()
		for _, report := range []mcp.ProgressNotificationParams{
			{ProgressToken: "nobody's", Message: "stray"},
			{ProgressToken: 1, Message: "stray"},
			{ProgressToken: call.Params.GetProgressToken(), Message: in.Name + " with a-long-secret", Progress: 1, Total: 2},
			{ProgressToken: call.Params.GetProgressToken(), Progress: 2.5},
		} {
			_ = call.Session.NotifyProgress(ctx, &report)
		}
		return &mcp.CallToolResult{}, nil, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	set := connect(t, mcptools.Config{Servers: []mcptools.Server{{URL: web.URL, Headers: http.Header{"X-Key": {"a-long-secret"}}}}})
	node := actortest.Start(t, actors.Agent{Tools: set.Tools()}, func(r doortest.Request) doortest.Reply {
		if r.Last().Role != "user" {
			return doortest.Say("done")
		}
		work := func(id string) doortest.Call {
			return doortest.Call{ID: id, Name: "work", Arguments: `{"name":"` + r.Last().Text + id + `"}`}
		}
		return doortest.Reply{Calls: []doortest.Call{work("one"), work("two")}}
	})
	sessions := map[string]*actortest.Session{"a": node.Session("a"), "b": node.Session("b")}
	for name, session := range sessions {
		session.Do(messages.Send{Text: name})
	}
	for name, session := range sessions {
		got := map[string][]string{}
		for range 4 {
			event := session.Expect(messages.EventProgress)
			got[event.Call.ID] = append(got[event.Call.ID], fmt.Sprint(event.Text, event.Progress))
		}
		for _, id := range []string{"one", "two"} {
			if want := []string{name + id + " with [X-Key]{1 2}", "{2.5 0}"}; !slices.Equal(got[id], want) {
				t.Errorf("call %s of session %s had %q, want %q", id, name, got[id], want)
			}
		}
	}
	for _, request := range node.Requests() {
		if strings.Contains(string(request.Body), "X-Key") {
			t.Error("the model was sent a report")
		}
	}
}
