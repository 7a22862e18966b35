package bedrock_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/bedrock"
)

func ExampleFromEnvironment() {
	ctx := context.Background()
	model, err := bedrock.FromEnvironment(ctx, door.Model{Name: "global.anthropic.claude-sonnet-5"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model, "in", model.Region)
}
