package door

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/quire/quire/door/internal/rawjson"
)

// azureVersionKey is the query parameter that chooses a dated version of Azure's API.
const azureVersionKey = "api-version"

// azureCloud calls every deployment but Claude's in the format of the given provider.
func azureCloud(usual Provider) *cloud {
	return &cloud{
		maker: func(name string) (Provider, string) {
			if strings.HasPrefix(strings.ToLower(name), "claude") {
				return Anthropic, name
			}
			return usual, name
		},
		locate: locateAzure, route: routeAzure,
		domain: "azure.com",
		signIn: `run "az login", or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET`,
	}
}

func locateAzure(m *Model) error {
	if m.BaseURL == "" {
		return errors.New("no Azure endpoint: give the resource's, such as https://NAME.openai.azure.com (--base-url, or AZURE_OPENAI_ENDPOINT)")
	}
	return nil
}

// azurePath is what follows a resource's endpoint in the addresses that Azure's portal and SDKs show.
var azurePath = regexp.MustCompile(`/(?:openai|anthropic)(?:(/v1)|/deployments/([^/]+))?(?:/chat/completions|/responses|/messages)?$`)

func routeAzure(r *route, m *Model, d *dialect) {
	deployment, version := m.Name, cmp.Or(r.query.Get(azureVersionKey), m.APIVersion)
	if match := azurePath.FindStringSubmatch(r.root); match != nil {
		r.root = strings.TrimSuffix(r.root, match[0])
		if match[1] != "" {
			version = ""
		}
		if match[2] != "" {
			deployment, _ = url.PathUnescape(match[2]) // the URL has been parsed
			r.fields.set("model", "%s", rawjson.Quote(deployment))
		}
	}
	r.query.Del(azureVersionKey)
	if d.host == Anthropic {
		r.path = "/anthropic" + r.path
		return
	}

	r.keyHeader, r.keyPrefix = "Api-Key", ""
	if version == "" || version == "v1" || version == "preview" {
		r.path = "/openai/v1" + r.path
		return
	}
	if d.host != OpenAIResponses {
		r.path = "/deployments/" + url.PathEscape(deployment) + r.path
	}
	r.path = "/openai" + r.path
	r.query.Set(azureVersionKey, version)
}
