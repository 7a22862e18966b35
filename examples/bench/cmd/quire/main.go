// Quire runs the workload through a node's public API, following each turn's events.
package main

import (
	"context"
	"flag"
	"math"
	"net/http"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/examples/bench/harness/bench"
	"github.com/quire/quire/examples/bench/harness/workload"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore"
	"github.com/quire/quire/persistence/memstore"
	"github.com/quire/quire/persistence/pgstore"
)

var (
	data     = flag.String("data", "", "keep sessions in a filestore in this `folder`, and not in memory")
	database = flag.String("store", "", "keep sessions in PostgreSQL at this `URL`")
)

func main() { bench.Main("quire", newDriver, "openai", "anthropic") }

// args is [workload.Args] with its descriptions in the form that [actors.NewTool] reads.
type args struct {
	Path    string `json:"path" jsonschema:"File to act on"`
	Content string `json:"content,omitempty" jsonschema:"Text to write or match"`
}

func newDriver(cfg bench.Config) (bench.Driver, error) {
	store, err := openStore()
	if err != nil {
		return nil, err
	}
	agent := actors.Agent{System: workload.System, Model: newModel(cfg)}
	for _, t := range workload.Tools {
		agent.Tools = append(agent.Tools, actors.NewTool(t.Name, t.Description,
			func(_ context.Context, a args) (string, error) { return bench.RunTool(workload.Args(a)) }))
	}
	node, err := actors.Start(context.Background(), actors.Config{Store: store, Agents: []actors.Agent{agent}})
	if err != nil {
		return nil, err
	}

	return func(id string, history []workload.Turn) (bench.Session, error) {
		session, held := node.Session(id), 4*len(history)
		if held > 0 {
			if _, err := session.Do(context.Background(), messages.Import{Rows: seed(history)}); err != nil {
				return nil, err
			}
		}
		return func(ctx context.Context, user string) (int, error) {
			receipt, err := session.Do(ctx, messages.Send{Text: user})
			if err != nil {
				return 0, err
			}
			for event, err := range session.Turn(ctx, receipt) {
				switch {
				case err != nil:
					return 0, err
				case event.Kind == messages.EventMessage:
					held++
				case event.Kind == messages.EventTurnEnded && event.Result.Error != nil:
					return 0, event.Result.Error
				}
			}
			return held, nil
		}, nil
	}, nil
}

func openStore() (persistence.Store, error) {
	switch {
	case *database != "":
		return pgstore.Open(context.Background(), *database)
	case *data != "":
		return filestore.Open(*data)
	}
	return memstore.New(), nil
}

func newModel(cfg bench.Config) door.Model {
	model := door.Model{
		Provider: door.OpenAI, BaseURL: cfg.BaseURL + "/v1", Name: workload.Model, Key: door.StaticKey(bench.APIKey),
		Transport:   tagSession{cfg.Client.Transport},
		MaxAttempts: 1 + bench.MaxRetries, MinBackoff: time.Millisecond,
		ContextWindow: math.MaxInt32, // the peers never compact
	}
	if cfg.Wire == "anthropic" {
		model.Provider, model.BaseURL, model.MaxOutputTokens = door.Anthropic, cfg.BaseURL, 4096
	}
	return model
}

// tagSession names the session to the mock, since a request does not run under its caller's context.
type tagSession struct{ next http.RoundTripper }

func (t tagSession) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	return t.next.RoundTrip(r.WithContext(bench.WithSession(ctx, actors.InvocationOf(ctx).Session.ID())))
}

func seed(history []workload.Turn) (rows []messages.Message) {
	for _, t := range history {
		call := messages.ToolCall{ID: t.CallID, Name: workload.Tools[0].Name, Arguments: t.CallArgs}
		rows = append(rows, messages.NewUser(t.User), messages.Assistant{Content: t.Preamble, ToolCalls: []messages.ToolCall{call}},
			messages.Tool{CallID: t.CallID, Summary: t.Result}, messages.Assistant{Content: t.Answer})
	}
	return rows
}
