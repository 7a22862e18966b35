package doortest

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"sync"
	"sync/atomic"
)

// An issuer makes a server's ids and remembers what it signed, as digests.
type issuer struct {
	tag    string // sets this server's ids apart from another's in the same history
	serial atomic.Int64
	facts  sync.Map // of [sha256.Size]byte
}

func newIssuer() *issuer { return &issuer{tag: rand.Text()[:8]} }

// id returns a fresh word of 16 letters and digits, which is also valid base64.
func (i *issuer) id() string { return fmt.Sprintf("%s%08x", i.tag, i.serial.Add(1)) }

func (r *reading) fact(words ...string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", r.Format, r.Model, words))
}

func (r *reading) remember(words ...string) { r.issuer.facts.Store(r.fact(words...), true) }

func (r *reading) remembers(words ...string) bool {
	_, ok := r.issuer.facts.Load(r.fact(words...))
	return ok
}

// sign records that this model put signature on content.
func (r *reading) sign(signature, content string) {
	r.remember("issued", signature)
	r.remember("covers", signature, content)
}

// verify adds signature to m, and refuses it unless this model put it on content.
func (r *reading) verify(m *Message, signature, content string) {
	m.Signatures = append(m.Signatures, signature)
	switch {
	case r.anySignature:
	case !r.remembers("issued", signature):
		r.refuse("invalid signature: %.40q was not issued for model %s", signature, r.Model)
	case !r.remembers("covers", signature, content):
		r.refuse("invalid signature: what %.40q was issued for has been altered", signature)
	}
}
