package door

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/quire/quire/door/internal/regions"
)

const (
	// vertexVersion is Vertex AI's name for [anthropicVersion].
	vertexVersion = "vertex-2023-10-16"
	vertexGlobal  = "global"
)

func vertexCloud() *cloud {
	return &cloud{
		maker: vertexMaker, adjust: adjustForVertex, locate: locateVertex, route: routeVertex,
		regional: func(m *Model) bool { return m.Region != vertexGlobal },
		domain:   "googleapis.com",
		signIn:   `run "gcloud auth application-default login", or set GOOGLE_APPLICATION_CREDENTIALS`,
	}
}

func adjustForVertex(d *dialect) {
	if d.host == Anthropic {
		d.providerTools.declarations = map[ProviderTool]string{WebSearch: anthropicTools.declarations[WebSearch]}
		return
	}
	d.noCallIDs, d.systemRole, d.providerTools.announced = true, true, false
}

var (
	// vertexScope is the start of a full resource name.
	vertexScope = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/`)
	// vertexPath is what a base URL may have after the root of the API.
	vertexPath = regexp.MustCompile(`(/v1(beta1)?(/projects/[^/]+/locations/[^/]+)?)?/*$`)
	// projectName takes ids, numbers, and ids within a domain.
	projectName = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)
)

// vertexResource returns a model's path within its project and region.
func vertexResource(name string) string {
	name = strings.TrimPrefix(vertexScope.ReplaceAllString(name, ""), "models/")
	switch first, rest, qualified := strings.Cut(name, "/"); {
	case first == "publishers" || first == "endpoints":
		return name
	case qualified:
		return "publishers/" + first + "/models/" + rest
	case strings.HasPrefix(name, "claude"):
		return "publishers/anthropic/models/" + name
	}
	return "publishers/google/models/" + name
}

func vertexMaker(name string) (Provider, string) {
	resource := vertexResource(name)
	if claude, ok := strings.CutPrefix(resource, "publishers/anthropic/models/"); ok {
		return Anthropic, claude
	}
	return Gemini, strings.TrimPrefix(resource, "publishers/google/models/")
}

// locateVertex puts the project and the region in the base URL. Quotas are theirs, and a session stores that URL.
func locateVertex(m *Model) error {
	project, region := regions.Vertex(m.BaseURL, m.Name)
	m.Project, m.Region = cmp.Or(m.Project, project), cmp.Or(m.Region, region)
	switch {
	case m.Project == "":
		return errors.New("no Google Cloud project: give its id (--project, or GOOGLE_CLOUD_PROJECT)")
	case !projectName.MatchString(m.Project):
		return fmt.Errorf("the project %q is not an id such as my-project-123", m.Project)
	case m.Region == "":
		return errors.New("no Google Cloud region: give global, or one such as us-east5 (--region, or GOOGLE_CLOUD_LOCATION)")
	}
	address, query, _ := strings.Cut(m.BaseURL, "?")
	root := vertexPath.ReplaceAllString(address, "")
	if _, was := regions.Vertex(root, ""); root == "" || root == vertexAddress(cmp.Or(was, vertexGlobal)) {
		root = vertexAddress(m.Region)
	}
	version := "v1beta1" // as Google's SDK has it
	if maker, _ := vertexMaker(m.Name); maker == Anthropic {
		version = "v1"
	}
	m.BaseURL = strings.TrimSuffix(fmt.Sprintf("%s/%s/projects/%s/locations/%s?%s", root, version, m.Project, m.Region, query), "?")
	return checkRegion(m.Region, "us-east5")
}

func vertexAddress(region string) string {
	switch region {
	case vertexGlobal:
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + region + ".rep.googleapis.com"
	}
	return "https://" + region + "-aiplatform.googleapis.com"
}

func routeVertex(r *route, m *Model, d *dialect) {
	r.keyHeader, r.keyPrefix = "Authorization", bearer
	method := ":streamGenerateContent"
	if d.host == Anthropic {
		method = ":streamRawPredict"
		r.moveVersionToBody(vertexVersion)
	}
	r.path = "/" + escapePath(vertexResource(m.Name)) + method
}
