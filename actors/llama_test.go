package actors_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest/llamatest"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/memstore"
)

func TestASessionOutlastsARealServersWindow(t *testing.T) {
	t.Parallel()
	url := llamatest.Start(t, 4096)
	for _, c := range []struct {
		model door.Model
		turns int
	}{
		{door.Model{Provider: door.LlamaCpp, BaseURL: url + "/v1", ContextWindow: 4096}, 100},
		{door.Model{Provider: door.LlamaCpp, BaseURL: url + "/v1", ContextWindow: 100_000}, 30},
		{door.Model{Provider: door.Anthropic, BaseURL: url, ContextWindow: 100_000}, 30},
	} {
		t.Run(fmt.Sprint(c.model.Provider, " told ", c.model.ContextWindow), func(t *testing.T) {
			c.model.Name, c.model.MaxOutputTokens = "tiny", 64
			node, err := actors.Start(t.Context(), actors.Config{Store: memstore.New(), Agents: []actors.Agent{{Model: c.model}}})
			check(t, err)
			defer func() { check(t, node.Shutdown(context.Background())) }()
			s := node.Session("s")
			for turn := range c.turns {
				result, err := s.Ask(t.Context(), fmt.Sprint("Turn ", turn, ": ", tokens(40)))
				if err != nil || result.Text == "" {
					t.Fatalf("turn %d: %q, %v", turn, result.Text, err)
				}
			}
			compactions := 0
			for row, err := range s.Transcript(t.Context()) {
				check(t, err)
				if _, ok := row.(messages.Compact); ok {
					compactions++
				}
			}
			if compactions == 0 || compactions > c.turns/4 {
				t.Errorf("%d turns took %d compactions", c.turns, compactions)
			}
		})
	}
}
