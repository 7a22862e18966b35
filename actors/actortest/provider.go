package actortest

import (
	"slices"
	"sync"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
)

// provider serves one script from a server for each provider in use, since each has its own rules.
type provider struct {
	script  doortest.Script
	options []doortest.Option
	servers map[door.Provider]*doortest.Server

	mu       sync.Mutex
	requests []doortest.Request
}

// withoutChatDialect has the providers whose rules the server knows by a request's path.
var withoutChatDialect = []door.Provider{door.Anthropic, door.OpenAIResponses, door.Gemini, door.Bedrock, door.Vertex, door.Azure, door.AzureResponses}

func (p *provider) url(name door.Provider) (string, error) {
	if server := p.servers[name]; server != nil {
		return server.URL, nil
	}
	options := []doortest.Option{doortest.ForgetRequests()}
	if !slices.Contains(withoutChatDialect, name) {
		options = append(options, doortest.ChatDialect(doortest.Dialect(name)))
	}
	server, err := doortest.Start(p.answer, append(options, p.options...)...)
	if err != nil {
		return "", err
	}
	if p.servers == nil {
		p.servers = map[door.Provider]*doortest.Server{}
	}
	p.servers[name] = server
	return server.URL, nil
}

func (p *provider) answer(request doortest.Request) doortest.Reply {
	p.mu.Lock()
	p.requests = append(p.requests, request)
	p.mu.Unlock()
	return p.script(request)
}

func (p *provider) seen() []doortest.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *provider) close() (refusals []error) {
	for _, server := range p.servers {
		server.Close()
		refusals = append(refusals, server.Refusals()...)
	}
	return refusals
}
