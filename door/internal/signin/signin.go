// Package signin has what the clouds' packages share: which credentials a model gets, and when they are renewed.
package signin

import (
	"os"
	"slices"
	"strings"

	"github.com/quire/quire/door"
)

// authHeaders are those in which one of the clouds takes a credential.
var authHeaders = []string{"Authorization", "Api-Key", "X-Api-Key", "X-Goog-Api-Key"}

// TakeKey gives a model that has no credentials the key in its provider's
// variable. It reports whether the model now has some, of whatever kind.
func TakeKey(model *door.Model) bool {
	if model.Key != nil || model.Credentials != nil {
		return true
	}
	for name := range model.Headers {
		if slices.ContainsFunc(authHeaders, func(auth string) bool { return strings.EqualFold(auth, name) }) {
			return true
		}
	}
	if key := Variable(model.Provider.KeyVariable()); key != "" {
		model.Key = door.StaticKey(key)
	}
	return model.Key != nil
}

// Variable returns the first of these environment variables that is not blank.
func Variable(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}
