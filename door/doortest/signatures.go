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
	facts  sync.Map // of [sha256.Size]byte, and of strings for whole blocks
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

// signThinking signs a reply's reasoning, and notes that its calls depend on it.
func (s *stream) signThinking() {
	s.request.sign(s.Signature, s.Reasoning)
	if len(s.Calls) > 0 {
		s.request.remember("thought before", s.Calls[0].ID)
	}
}

// requireLoopThinking refuses results whose calls have lost the thinking that led to them.
func (r *reading) requireLoopThinking() {
	i := len(r.Messages) - 1
	for i >= 0 && r.Messages[i].Role == roleTool {
		i--
	}
	if i < 0 {
		return
	}
	if m := r.Messages[i]; len(m.Calls) > 0 && len(m.Signatures) == 0 && r.remembers("thought before", m.Calls[0].ID) {
		r.refuse("the thinking before call %q must be sent back within its tool loop", m.Calls[0].ID)
	}
}
