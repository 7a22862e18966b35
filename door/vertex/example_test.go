package vertex_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/vertex"
)

func ExampleFromEnvironment() {
	for name, value := range map[string]string{"GOOGLE_CLOUD_PROJECT": "my-project", "GOOGLE_CLOUD_LOCATION": "global", "CLOUDSDK_AUTH_ACCESS_TOKEN": "made-up"} {
		os.Setenv(name, value) // as your shell would have done
		defer os.Unsetenv(name)
	}

	ctx := context.Background()
	model, err := vertex.FromEnvironment(ctx, door.Model{Name: "gemini-3.5-flash"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model, "in", model.Project, model.Region)
	// Output: vertex/gemini-3.5-flash in my-project global
}
