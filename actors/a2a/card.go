package a2a

import (
	"cmp"
	"net/http"
	"strings"

	wire "github.com/a2aproject/a2a-go/v2/a2a"
)

// Card is what the agent says of itself. Anyone who can reach the handler may read it.
type Card struct {
	// Name, Description and Version have plain defaults.
	Name, Description, Version string
	// URL is where callers reach the handler. By default it is where the card was asked for, which is wrong
	// behind a proxy that changes the host or the path, or that ends TLS and sets no X-Forwarded-Proto.
	URL string
	// Skills are what the agent is good at. By default it has one, with its own name and description.
	Skills []wire.AgentSkill
}

// Check returns the error that [New] would for this card, before there is a node to give it.
//
// It is exported for Quire's command line, and may change between releases.
func (c Card) Check() (err error) {
	if c.URL != "" {
		_, err = parseAddress(c.URL)
	}
	return err
}

// base returns the handler's address, without a final slash.
func (c Card) base(r *http.Request) string {
	if c.URL != "" {
		return strings.TrimSuffix(c.URL, "/")
	}
	scheme := "http://"
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https://"
	}
	asked, _, _ := strings.Cut(r.RequestURI, "?")
	prefix := strings.TrimSuffix(asked, r.URL.EscapedPath())
	return scheme + r.Host + strings.TrimSuffix(prefix, "/")
}

func (c Card) served(base string, needsToken bool) *wire.AgentCard {
	card := &wire.AgentCard{
		Name:        cmp.Or(c.Name, "Quire"),
		Description: cmp.Or(c.Description, "An agent whose tasks outlast restarts."),
		Version:     cmp.Or(c.Version, "1"),
		SupportedInterfaces: []*wire.AgentInterface{
			wire.NewAgentInterface(base+"/", wire.TransportProtocolJSONRPC),
			wire.NewAgentInterface(base, wire.TransportProtocolHTTPJSON),
		},
		Capabilities:       wire.AgentCapabilities{Streaming: true},
		DefaultInputModes:  []string{"text/plain", "application/json", "application/pdf", "image/png", "image/jpeg", "image/gif", "image/webp"},
		DefaultOutputModes: []string{"text/plain"},
		Skills:             c.Skills,
	}
	if len(card.Skills) == 0 {
		card.Skills = []wire.AgentSkill{{ID: "chat", Name: card.Name, Description: card.Description, Tags: []string{"chat"}}}
	}
	if needsToken {
		card.SecuritySchemes = wire.NamedSecuritySchemes{"token": wire.HTTPAuthSecurityScheme{Scheme: "Bearer"}}
		card.SecurityRequirements = wire.SecurityRequirementsOptions{{"token": {}}}
	}
	return card
}
