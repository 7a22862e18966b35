// Package regions reads a cloud's region and project out of base URLs and names of models.
package regions

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	arnRegion = regexp.MustCompile(`^arn:[a-z-]+:bedrock:([a-z0-9-]+):`)
	// hostRegion also matches FIPS, dual-stack and PrivateLink endpoints.
	hostRegion = regexp.MustCompile(`[/.]bedrock-runtime(?:-fips)?\.([a-z0-9-]+)\.(?:vpce\.)?(?:amazonaws\.|api\.aws)`)

	resource     = regexp.MustCompile(`(?:^|/)projects/([^/?]+)/locations/([^/?]+)`)
	hostLocation = regexp.MustCompile(`//(?:([a-z0-9-]+)-aiplatform|aiplatform\.([a-z]+)\.rep)\.googleapis\.com`)
)

// Bedrock returns the region that a model's ARN names, or else the base URL, or else "".
func Bedrock(baseURL, model string) string {
	return cmp.Or(captured(arnRegion, model), captured(hostRegion, baseURL))
}

// Vertex returns the project and the region that a model's resource name gives, or else the base URL. Either may be "".
func Vertex(baseURL, model string) (project, region string) {
	for _, text := range []string{model, baseURL} {
		if match := resource.FindStringSubmatch(text); match != nil {
			return match[1], match[2]
		}
	}
	return "", captured(hostLocation, baseURL)
}

// captured returns the text of whichever group of the pattern matched.
func captured(pattern *regexp.Regexp, text string) string {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return strings.Join(match[1:], "")
}
