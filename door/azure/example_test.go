package azure_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/azure"
)

func ExampleFromEnvironment() {
	for name, value := range map[string]string{"AZURE_OPENAI_ENDPOINT": "http://127.0.0.1:8443", "AZURE_OPENAI_API_KEY": "made-up"} {
		os.Setenv(name, value) // as your shell would have done
		defer os.Unsetenv(name)
	}

	ctx := context.Background()
	model, err := azure.FromEnvironment(ctx, door.Model{Name: "my-deployment"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model, "at", model.BaseURL)
	// Output: azure/my-deployment at http://127.0.0.1:8443
}

func ExampleCredentials() {
	application, err := azidentity.NewClientSecretCredential("my-tenant", "my-client", "made-up", nil)
	if err != nil {
		log.Fatal(err)
	}
	model := door.Model{
		Provider:    door.Azure,
		Name:        "my-deployment",
		BaseURL:     "http://127.0.0.1:8443",
		Credentials: azure.Credentials(application), // it is first asked for a token when the model is called
	}
	fmt.Println(model)
	// Output: azure/my-deployment
}
