package bedrock_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/bedrock"
)

func ExampleFromEnvironment() {
	for name, value := range map[string]string{"AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": "made-up"} {
		os.Setenv(name, value) // as your shell would have done
		defer os.Unsetenv(name)
	}

	ctx := context.Background()
	model, err := bedrock.FromEnvironment(ctx, door.Model{Name: "global.anthropic.claude-sonnet-5"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model, "in", model.Region)
	// Output: bedrock/global.anthropic.claude-sonnet-5 in eu-west-1
}

func ExampleCredentials() {
	// As a rule this is the Credentials of an aws.Config that your program already has.
	keys := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "made-up", SecretAccessKey: "made-up"}, nil
	})
	model := door.Model{
		Provider:    door.Bedrock,
		Name:        "global.anthropic.claude-sonnet-5",
		Region:      "eu-west-1",
		Credentials: bedrock.Credentials(keys),
	}
	fmt.Println(model)
	// Output: bedrock/global.anthropic.claude-sonnet-5
}
