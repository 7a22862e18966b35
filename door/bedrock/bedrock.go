// Package bedrock finds the region and the credentials for a model on Amazon
// Bedrock, and signs its requests, with the AWS SDK. A program that has a Bedrock
// API key can do without it: [door.Bedrock] takes that key in [door.Model.Key].
package bedrock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/internal/regions"
	"github.com/quire/quire/door/internal/signin"
)

// FromEnvironment fills in what the model leaves out, as AWS's own tools would.
//
// The address is AWS_ENDPOINT_URL_BEDROCK_RUNTIME, AWS_ENDPOINT_URL, the profile's or the region's.
// The region is AWS_REGION, AWS_DEFAULT_REGION or the profile's. The credentials
// are the API key in AWS_BEARER_TOKEN_BEDROCK, or else those of the SDK's default
// chain, which is not asked before the first call.
func FromEnvironment(ctx context.Context, model door.Model) (door.Model, error) {
	model.Provider = door.Bedrock
	if model.BaseURL == "" {
		var err error
		if model.BaseURL, err = configuredEndpoint(ctx); err != nil {
			return model, fmt.Errorf("read AWS's configuration: %w", err)
		}
	}
	model.Region = cmp.Or(model.Region, regions.Bedrock(model.BaseURL, model.Name), signin.Variable("AWS_REGION", "AWS_DEFAULT_REGION"))
	signedIn := signin.TakeKey(&model)
	if needsRegion := model.BaseURL == "" || !signedIn || model.Credentials != nil; needsRegion && model.Region == "" {
		settings, err := config.LoadDefaultConfig(ctx, quietly)
		if err != nil {
			return model, fmt.Errorf("read AWS's configuration: %w", err)
		}
		model.Region = settings.Region
	}
	if !signedIn {
		model.Credentials = Credentials(defaultProvider(model.Region))
	}
	return model, nil
}

// configuredEndpoint returns the address that the environment or the profile gives for Bedrock, if any.
// Within each, that of the service comes before that of all services.
func configuredEndpoint(ctx context.Context) (string, error) {
	settings, err := config.LoadDefaultConfig(ctx, quietly)
	if err != nil {
		return "", err
	}
	if ignored, _, err := config.GetIgnoreConfiguredEndpoints(ctx, settings.ConfigSources); ignored || err != nil {
		return "", err
	}
	if address := signin.Variable("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"); address != "" {
		return address, nil
	}
	for _, source := range settings.ConfigSources {
		if profile, ok := source.(config.SharedConfig); ok {
			address, _, err := profile.GetServiceBaseEndpoint(ctx, "Bedrock Runtime")
			return cmp.Or(address, profile.BaseEndpoint), err
		}
	}
	return "", nil
}

// quietly keeps the SDK from writing to standard error.
var quietly = config.WithLogger(logging.Nop{})

func defaultProvider(region string) aws.CredentialsProvider {
	// Keys in the environment come first in the chain, and need none of its files.
	if environment, err := config.NewEnvConfig(); err == nil && environment.Credentials.HasKeys() {
		return credentials.StaticCredentialsProvider{Value: environment.Credentials}
	}
	// The chain is loaded for each renewal, as the SDK reads its files only once and other tools rewrite them.
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		settings, err := config.LoadDefaultConfig(ctx, quietly, config.WithDefaultRegion(region))
		if err != nil {
			return aws.Credentials{}, err
		}
		return settings.Credentials.Retrieve(ctx)
	})
}

// Credentials signs requests with the provider's keys, such as those of an
// [aws.Config]. They are renewed before they expire, and when Bedrock refuses them.
func Credentials(provider aws.CredentialsProvider) door.Credentials {
	return signin.Cached(func(ctx context.Context, refused bool) (signin.Lease, error) {
		if cache, ok := provider.(*aws.CredentialsCache); ok && refused {
			cache.Invalidate()
		}
		keys, err := provider.Retrieve(ctx)
		if _, byProcess := errors.AsType[*processcreds.ProviderError](err); byProcess {
			// The SDK's error may quote what the process printed, keys and all.
			return signin.Lease{}, errors.New("the profile's credential_process failed, or printed no valid credentials")
		}
		if err != nil {
			return signin.Lease{}, err
		}
		return leaseOf(keys), nil
	})
}

func leaseOf(keys aws.Credentials) signin.Lease {
	signer := v4.NewSigner() // one for each set of keys, as it caches what it derives by their id alone
	lease := signin.Lease{Credential: door.Credential{
		Secrets: []string{cmp.Or(keys.SessionToken, keys.SecretAccessKey), keys.SecretAccessKey},
		Sign: func(request *http.Request, region, bodyHash string) error {
			return signer.SignHTTP(request.Context(), keys, request, bodyHash, "bedrock", region, time.Now())
		},
	}}
	if keys.CanExpire {
		lease.Expires = keys.Expires
	}
	return lease
}
