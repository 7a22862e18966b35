package door

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/quire/quire/messages"
)

// Credentials returns the credential for one attempt. The packages bedrock, vertex and azure make them.
// It is called from many goroutines, and its errors are treated as those of [Model.Key] are.
type Credentials func(context.Context) (Credential, error)

// Credential proves who makes a request. It has a Token, or a way to Sign.
type Credential struct {
	// Token is sent as a bearer token.
	Token string
	// Header is added to the request, but replaces none of [Model.Headers].
	Header http.Header
	// Sign adds a signature to a request's headers. The request has no body yet: bodyHash is its SHA-256, in hexadecimal.
	Sign func(request *http.Request, region, bodyHash string) error
	// Secrets are hidden in errors, as Token is. Without a Token, the first tells this credential from others.
	Secrets []string
	// Refused is called if the provider refuses the credential, so that the next one can be fresh. It may be nil.
	Refused func()

	// isKey says that the Token goes in the provider's own header for keys.
	isKey bool
}

// String keeps the secrets out of what is printed.
func (Credential) String() string { return "[redacted]" }

// GoString keeps them out of %#v.
func (c Credential) GoString() string { return c.String() }

// identity is empty for no credential.
func (c Credential) identity() string {
	if c.Token == "" && len(c.Secrets) > 0 {
		return c.Secrets[0]
	}
	return c.Token
}

const bearer = "Bearer "

// usesCredentials reports whether the model has Credentials, and no Key that would come first.
func (m *Model) usesCredentials() bool { return m.Key == nil && m.Credentials != nil }

// fetchCredential asks for the model's key or credential. A key comes as a Token.
func (x *exchange) fetchCredential() (credential Credential, failed *callError) {
	model := &x.adapter.model
	if x.Key == "" && model.Key == nil && model.Credentials == nil {
		return Credential{}, nil
	}
	ctx, cancel := context.WithTimeout(x.ctx, model.IdleTimeout)
	defer cancel()
	var err error
	wanted := "key"
	switch {
	case x.Key != "":
		credential.Token = x.Key
	case model.usesCredentials():
		wanted = "credentials"
		credential, err = model.Credentials(ctx)
	default:
		credential.Token, err = model.Key(ctx)
	}
	credential.isKey = wanted == "key"
	credential.Token = strings.Trim(credential.Token, " \t\r\n\uFEFF")
	switch {
	case err != nil:
		cause := messages.ErrAuth.Errorf("no %s for %s: %v", wanted, model.Provider, err)
		return credential, &callError{cause: cause, retry: !errors.Is(err, messages.ErrAuth)}
	case !httpguts.ValidHeaderFieldValue(credential.Token):
		return credential, &callError{cause: messages.ErrAuth.Errorf("the key for %s holds a line break or another control character", model.Provider)}
	}
	return credential, nil
}

// authorize gets the attempt its credential.
func (t *attempt) authorize() (failed *callError) {
	if t.renewed != nil {
		t.credential, t.isRenewal, t.renewed = *t.renewed, true, nil
		return nil
	}
	t.credential, failed = t.fetchCredential()
	if failed == nil && t.credential.Token == "" && t.credential.Sign == nil && t.adapter.endpoint.needsKey {
		return &callError{cause: messages.ErrAuth.Errorf("no key for %s", t.adapter.model.Provider)}
	}
	return failed
}

// headerWith returns the headers of a request, but for any signature.
func (a *Adapter) headerWith(credential Credential) http.Header {
	header := maps.Clone(a.endpoint.header)
	name, prefix := a.endpoint.keyHeader, a.endpoint.keyPrefix
	if !credential.isKey {
		name, prefix = "Authorization", bearer
	}
	if credential.Token != "" && header[name] == nil {
		header[name] = []string{prefix + credential.Token}
	}
	for name, values := range credential.Header {
		if name = http.CanonicalHeaderKey(name); header[name] == nil {
			header[name] = values
		}
	}
	return header
}

// sign signs a request that is to carry the sealed body. The signer may change its host and its query too.
func (t *attempt) sign(request *http.Request, sealed *Sealed) *callError {
	bodyHash, err := sealed.body.hash()
	if err != nil {
		return unreadableFile(err)
	}
	request.Header = request.Header.Clone() // a signer may write to the values, which attempts share
	if err := t.credential.Sign(request, t.adapter.model.Region, bodyHash); err != nil {
		return &callError{cause: messages.ErrAuth.Errorf("cannot sign the request: %v", err)}
	}
	return nil
}

// renew follows the provider's refusal of a credential, and marks the failure
// for another attempt if that may have a better one.
func (t *attempt) renew(failed *callError) {
	if t.credential.Refused != nil {
		t.credential.Refused()
	}
	// A cloud's source of tokens may itself need a moment to catch up.
	failed.retry = failed.retry || !t.credential.isKey && expiredText.MatchString(failed.cause.Message)
	if t.isRenewal {
		return
	}
	fresh, unavailable := t.fetchCredential()
	switch {
	case unavailable != nil:
		failed.retry = unavailable.retry
	case fresh.identity() != "" && fresh.identity() != t.credential.identity():
		t.renewed = &fresh
	}
}

// secrets returns what no message of the attempt may repeat.
func (t *attempt) secrets() []string {
	return slices.Concat([]string{t.credential.Token}, t.credential.Secrets, t.adapter.endpoint.secrets)
}
