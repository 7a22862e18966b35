package skills_test

import (
	"context"
	"log"
	"os"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/skills"
	"github.com/quire/quire/door"
	"github.com/quire/quire/persistence/memstore"
)

func ExampleLoad() {
	ctx, store := context.Background(), memstore.New()
	model := door.Model{Provider: door.Ollama, Name: "qwen3"}

	set, err := skills.Load(os.DirFS("skills"))
	if err != nil {
		log.Fatal(err)
	}
	for _, problem := range set.Problems() {
		log.Print("a skill is left out: ", problem)
	}
	node, err := actors.Start(ctx, actors.Config{
		Store:   store,
		Agents:  []actors.Agent{{Model: model, Tools: actors.HistoryTools()}},
		Prepare: set.Prepare,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = node.Shutdown(ctx) }()
}

func ExampleSet_AddTo() {
	var config actors.Config
	skillsOf := map[string]*skills.Set{}

	config.Prepare = func(ctx context.Context) (actors.Setup, error) {
		tenant := actors.InvocationOf(ctx).Label("tenant")
		setup := actors.Setup{Instructions: "Answer briefly."}
		if set, ok := skillsOf[tenant]; ok {
			setup = set.AddTo(setup)
		}
		return setup, nil
	}
}
