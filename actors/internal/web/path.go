package web

import (
	"cmp"
	"net/url"
	"strings"
)

// MatchPath reports whether an address has the path of a pattern, and returns the decoded segments that stand for its {names}.
//
// It stands in for [http.ServeMux], which takes the id "%2F" for a trailing
// slash, and whose redirects lose the prefix that a handler is mounted under.
func MatchPath(pattern string, address *url.URL) (values []string, ok bool) {
	pattern = strings.TrimPrefix(pattern, "/")
	path := strings.TrimPrefix(cmp.Or(address.RawPath, address.EscapedPath()), "/")
	for {
		want, restOfPattern, wantMore := strings.Cut(pattern, "/")
		got, restOfPath, gotMore := strings.Cut(path, "/")
		switch {
		case wantMore != gotMore:
			return nil, false
		case strings.HasPrefix(want, "{"):
			value, err := url.PathUnescape(got)
			if err != nil {
				return nil, false
			}
			values = append(values, value)
		case want != got:
			return nil, false
		}
		if !wantMore {
			return values, true
		}
		pattern, path = restOfPattern, restOfPath
	}
}
