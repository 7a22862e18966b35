// Package azure finds the endpoint and the credentials for a model on Azure, with
// Azure's identity library. A program that has an API key can do without it:
// [door.Azure] takes that key in [door.Model.Key].
package azure

import (
	"cmp"
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/internal/signin"
)

const defaultScope = "https://cognitiveservices.azure.com/.default"

// FromEnvironment fills in what the model leaves out, as OpenAI's SDKs would for
// Azure. The provider becomes [door.Azure], unless it is [door.AzureResponses].
//
// The endpoint is AZURE_OPENAI_ENDPOINT, and the version OPENAI_API_VERSION. The
// credentials are the key in AZURE_OPENAI_API_KEY, the token in AZURE_OPENAI_AD_TOKEN,
// or else those of [azidentity.DefaultAzureCredential], which is not asked before the first call.
func FromEnvironment(_ context.Context, model door.Model) (door.Model, error) {
	if model.Provider != door.AzureResponses {
		model.Provider = door.Azure
	}
	model.BaseURL = cmp.Or(model.BaseURL, signin.Variable("AZURE_OPENAI_ENDPOINT"))
	model.APIVersion = cmp.Or(model.APIVersion, signin.Variable("OPENAI_API_VERSION"))
	if signin.TakeKey(&model) {
		return model, nil
	}
	if token := signin.Variable("AZURE_OPENAI_AD_TOKEN"); token != "" {
		model.Credentials = func(context.Context) (door.Credential, error) { return door.Credential{Token: token}, nil }
		return model, nil
	}
	model.Credentials = Credentials(defaultChain{})
	return model, nil
}

// defaultChain is made anew for each token, as one that is kept would give a refused token again.
type defaultChain struct{}

func (defaultChain) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	chain, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return azcore.AccessToken{}, err
	}
	return chain.GetToken(ctx, options)
}

// Credentials sends the source's tokens from Microsoft Entra ID. The source is asked again before
// a token expires, and when Azure refuses one. The default scope is that of Azure's public cloud.
func Credentials(source azcore.TokenCredential, scopes ...string) door.Credentials {
	if len(scopes) == 0 {
		scopes = []string{defaultScope}
	}
	return signin.Cached(func(ctx context.Context, _ bool) (signin.Lease, error) {
		token, err := source.GetToken(ctx, policy.TokenRequestOptions{Scopes: scopes})
		return signin.Lease{Credential: door.Credential{Token: token.Token}, Expires: token.ExpiresOn}, err
	})
}
