package docs_test

// This file holds the code that models.md quotes, and runs it.

import (
	"math"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
)

func TestAGivenWindowAndPricesWinOverTheCatalogue(t *testing.T) {
	model := door.Model{
		Provider:      door.Anthropic,
		Name:          "claude-sonnet-5",
		ContextWindow: 100_000,                          // compact sooner than the model needs to
		Prices:        door.Prices{Input: 1, Output: 4}, // for a million tokens
	}
	kit := actortest.Start(t, actors.Agent{Model: model}, doortest.Sequence(doortest.Say("Hello to you too.")))

	usage := kit.Session("s").Ask("Hello.").Usage
	want := (float64(usage.Input)*1 + float64(usage.Output)*4) / 1e6
	if want == 0 || math.Abs(usage.Cost-want) > want/1000 {
		t.Errorf("the usage is %+v, and should cost %g", usage, want)
	}
	survey, err := kit.Actors().Session("s").Survey(t.Context())
	if err != nil || survey.Window != 100_000 {
		t.Errorf("got the window %d and %v", survey.Window, err)
	}
}
