package door

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// cloud is a host of several makers' models. A request is the maker's, sent to another address and under other credentials.
type cloud struct {
	// maker returns the provider whose format a model speaks, and the name that the model has there.
	maker func(name string) (Provider, string)
	// adjust changes a maker's row to what holds on the cloud. It may be nil.
	adjust func(*dialect)
	// locate fills in the model's BaseURL, Region and Project from one another.
	locate func(*Model) error
	// route changes the maker's route to the cloud's, for a model that has been located.
	route func(r *route, m *Model, d *dialect)
	// regional reports whether a model is served within one geography. It may be nil.
	regional func(*Model) bool

	// domain is that of the cloud's own hosts, which take no request without credentials.
	domain string
	// signIn says how to get credentials.
	signIn string
}

// hosting returns the rules for one of the cloud's models. The receiver is the cloud's row.
func (d dialect) hosting(name string) dialect {
	maker, _ := d.cloud.maker(name)
	// Clouds lag behind the makers' own hosts in what they take, as a gateway does.
	hosted := maker.dialect().elsewhere("")
	hosted.cloud, hosted.baseURL, hosted.keyVariable, hosted.notFound = d.cloud, d.baseURL, d.keyVariable, d.notFound
	hosted.truncatesFrom = 0
	if hosted.host == Anthropic {
		hosted.answers = promptOnly // the field depends on the model, the region and the organisation's policy
	}
	return hosted
}

// regionName is strict because a region becomes part of a host's name.
var regionName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

func checkRegion(region, example string) error {
	if !regionName.MatchString(region) {
		return fmt.Errorf("the region %q is not a name such as %s", region, example)
	}
	return nil
}

// escapePath escapes each segment of a path.
func escapePath(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/")
}

// leavesPath reports whether a name would lead to another address if it were put in a path.
func leavesPath(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(segment string) bool { return segment == "." || segment == ".." })
}
