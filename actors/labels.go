package actors

import (
	"strings"
	"unicode/utf8"

	"github.com/quire/quire/messages"
)

// ParseLabels reads the labels of a [Query] from texts of the form KEY:VALUE. A value may hold colons.
//
// It is exported for Quire's command line and HTTP API, and may change between releases.
func ParseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, ":")
		earlier, isRepeated := labels[key]
		switch {
		case key == "" || value == "":
			return nil, messages.ErrInvalid.Errorf("the label %.80q is not KEY:VALUE", pair)
		case !utf8.ValidString(pair) || strings.Contains(pair, "\x00"):
			return nil, messages.ErrInvalid.Errorf("the label %.80q is not UTF-8 text", pair)
		case isRepeated && earlier != value:
			return nil, messages.ErrInvalid.Errorf("the label %.80q is given two values, and a session has only one", key)
		}
		labels[key] = value
	}
	return labels, nil
}
