package mcptools

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

// Identity is who a session is to a server. Sessions share a connection, and its
// list of tools, only if their ID and Headers are equal. The zero Identity gets no tools.
type Identity struct {
	// ID is your own name for a tenant or a user. It is not sent. OAuth needs one.
	ID string
	// Headers are added to the server's, and replace those of the same name.
	Headers http.Header
	// OAuth is as in [Server]. A connection keeps the handler that it was opened with.
	OAuth auth.OAuthHandler
}

// String keeps the headers out of logs.
func (i Identity) String() string { return i.ID }

type identityKey [sha256.Size]byte

func (i Identity) key() identityKey {
	// Maps are printed in the order of their keys.
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %t", i.ID, map[string][]string(i.Headers), i.OAuth != nil))
}

// as returns the server as one identity reaches it.
func (s Server) as(identity Identity) Server {
	headers := http.Header{}
	for _, from := range []http.Header{s.Headers, identity.Headers} {
		for name, values := range from.Clone() {
			headers[http.CanonicalHeaderKey(name)] = values
		}
	}
	s.Headers, s.OAuth = headers, identity.OAuth
	return s
}

var (
	errNoIdentity = errors.New("the session has no identity there")
	errPoolFull   = errors.New("it has as many identities at work as are allowed")
)

// pool has a client for each identity that has lately used one server.
type pool struct {
	server   Server
	position int
	config   Config

	mu      sync.Mutex
	members map[identityKey]*member // nil once it is closed
	leaving sync.WaitGroup          // the members that are being closed
}

type member struct {
	*client
	key       identityKey
	users     int
	idleSince time.Time
	idle      *time.Timer
}

// take returns the client of the context's session, which stays open until release.
func (p *pool) take(ctx context.Context) (_ *client, release func(), _ error) {
	identity, err := p.server.Identify(ctx)
	switch {
	case err != nil:
		return nil, nil, withoutDetail("the session could not be identified", err)
	case identity.ID == "" && identity.OAuth != nil:
		return nil, nil, errors.New("an Identity with OAuth needs an ID")
	case identity.ID == "" && len(identity.Headers) == 0:
		return nil, nil, errNoIdentity
	}
	m, displaced, err := p.join(identity)
	if err != nil {
		return nil, nil, err
	}
	if displaced != nil {
		p.dismiss(displaced) // before the newcomer connects, so that the limit holds
	}
	return m.client, func() { p.release(m) }, nil
}

// join counts a user of an identity. The caller must dismiss any member that has made way for it.
func (p *pool) join(identity Identity) (m, displaced *member, _ error) {
	key := identity.key()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.members == nil {
		return nil, nil, errClosed
	}
	if m = p.members[key]; m == nil {
		if len(p.members) >= p.config.MaxIdentities {
			if displaced = p.longestIdle(); displaced == nil {
				return nil, nil, errPoolFull
			}
			p.remove(displaced)
		}
		m = &member{client: newClient(p.server.as(identity), p.position, p.config), key: key}
		m.pool = p
		m.idle = time.AfterFunc(p.config.IdleTime, func() { p.expire(m) })
		p.members[key] = m
	}
	m.users++
	return m, displaced, nil
}

func (p *pool) longestIdle() (found *member) {
	for _, m := range p.members {
		if m.users == 0 && (found == nil || m.idleSince.Before(found.idleSince)) {
			found = m
		}
	}
	return found
}

func (p *pool) release(m *member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m.users--
	m.idleSince = time.Now()
	if p.members[m.key] == m {
		m.idle.Reset(p.config.IdleTime)
	}
}

func (p *pool) expire(m *member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.members[m.key] == m && m.users == 0 && time.Since(m.idleSince) >= p.config.IdleTime {
		p.remove(m)
		go p.dismiss(m)
	}
}

// remove is called with the lock, and is followed by dismiss, which is not.
func (p *pool) remove(m *member) {
	delete(p.members, m.key)
	m.idle.Stop()
	p.leaving.Add(1)
}

func (p *pool) dismiss(m *member) {
	defer p.leaving.Done()
	m.close()
}

func (p *pool) close() {
	p.mu.Lock()
	for _, m := range p.members {
		p.remove(m)
		go p.dismiss(m)
	}
	p.members = nil
	p.mu.Unlock()
	p.leaving.Wait()
}
