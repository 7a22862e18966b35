package vertex_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"golang.org/x/oauth2"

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

func ExampleCredentials() {
	// As a rule this is a source that your program already has, such as a service account's.
	tokens := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "made-up"})
	model := door.Model{
		Provider:    door.Vertex,
		Name:        "gemini-3.5-flash",
		Project:     "my-project",
		Region:      "global",
		Credentials: vertex.Credentials(tokens),
	}
	fmt.Println(model)
	// Output: vertex/gemini-3.5-flash
}
