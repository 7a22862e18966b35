// Package vertex finds the project, the region and the credentials for a model on
// Google Cloud's Vertex AI, with Google's OAuth 2.0 library. A program that has an
// access token can do without it: [door.Vertex] takes that token in [door.Model.Key].
package vertex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/internal/regions"
	"github.com/quire/quire/door/internal/signin"
)

const scope = "https://www.googleapis.com/auth/cloud-platform"

// FromEnvironment fills in what the model leaves out, as Google's own tools would.
//
// The project is GOOGLE_CLOUD_PROJECT or that of the credentials, and the region is
// GOOGLE_CLOUD_LOCATION or GOOGLE_CLOUD_REGION. The credentials are the token in
// CLOUDSDK_AUTH_ACCESS_TOKEN, or else the Application Default Credentials.
func FromEnvironment(ctx context.Context, model door.Model) (door.Model, error) {
	model.Provider = door.Vertex
	project, region := regions.Vertex(model.BaseURL, model.Name)
	model.Project = cmp.Or(model.Project, project, signin.Variable("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"))
	model.Region = cmp.Or(model.Region, region, signin.Variable("GOOGLE_CLOUD_LOCATION", "GOOGLE_CLOUD_REGION", "CLOUD_ML_REGION"))
	if signin.TakeKey(&model) {
		return model, nil
	}
	if model.Project == "" {
		found, err := findDefault(ctx)
		if err != nil {
			return model, fmt.Errorf("no Google Cloud project (--project, or GOOGLE_CLOUD_PROJECT), and no credentials to take one from: %w", err)
		}
		model.Project = cmp.Or(found.ProjectID, quotaProject(found))
	}
	model.Credentials = renewedFrom(findDefault)
	return model, nil
}

func findDefault(ctx context.Context) (*google.Credentials, error) {
	// Not every kind of credential passes the context on to its requests.
	client := &http.Client{Timeout: signin.FetchTimeout}
	return google.FindDefaultCredentials(context.WithValue(ctx, oauth2.HTTPClient, client), scope)
}

// renewedFrom finds the credentials anew for each token, as their own source would give a refused token again.
func renewedFrom(find func(context.Context) (*google.Credentials, error)) door.Credentials {
	return signin.Cached(func(ctx context.Context, _ bool) (signin.Lease, error) {
		found, err := find(ctx)
		if err != nil {
			return signin.Lease{}, err
		}
		lease, err := leaseFrom(found.TokenSource)
		if project := quotaProject(found); project != "" {
			lease.Header = http.Header{"X-Goog-User-Project": {project}}
		}
		return lease, err
	})
}

// quotaProject returns the project that is charged for the calls of a user, who belongs to none.
func quotaProject(found *google.Credentials) string {
	var file struct {
		Project string `json:"quota_project_id"`
	}
	_ = json.Unmarshal(found.JSON, &file) // there is no file on Google's own machines
	return cmp.Or(signin.Variable("GOOGLE_CLOUD_QUOTA_PROJECT"), file.Project)
}

// Credentials sends the source's tokens, which need the scope cloud-platform. The
// source is asked again before a token expires, and when Vertex AI refuses one.
func Credentials(source oauth2.TokenSource) door.Credentials {
	return signin.Cached(func(context.Context, bool) (signin.Lease, error) { return leaseFrom(source) })
}

func leaseFrom(source oauth2.TokenSource) (signin.Lease, error) {
	token, err := source.Token()
	if err != nil {
		return signin.Lease{}, withoutOutput(err)
	}
	return signin.Lease{Credential: door.Credential{Token: token.AccessToken}, Expires: token.Expiry}, nil
}

// withoutOutput drops what a workload identity's executable printed, which the library quotes, token and all, if it cannot parse it.
func withoutOutput(err error) error {
	if strings.Contains(err.Error(), "externalaccount: unable to parse") {
		return errors.New("the executable in the credentials' configuration gave no valid JSON")
	}
	return err
}
