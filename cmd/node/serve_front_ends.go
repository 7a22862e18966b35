package main

import (
	"net/http"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/a2a"
	"github.com/quire/quire/actors/agui"
	"github.com/quire/quire/actors/aisdk"
	"github.com/quire/quire/actors/httpapi"
)

// frontEndFlags widen what the users of /v1/aisdk and /v1/agui get.
type frontEndFlags struct {
	Reasoning   bool   `help:"Show the users of /v1/aisdk and /v1/agui the model's reasoning."`
	State       string `enum:"none,read,write" default:"none" placeholder:"ACCESS" help:"What those users may do with a session's state: none (the default), read, or write as well."`
	ClientTools bool   `help:"Offer the model the tools that an AG-UI client declares."`
}

func (f frontEndFlags) permit(*http.Request, httpapi.Access) (httpapi.Grant, error) {
	return httpapi.Grant{Reasoning: f.Reasoning, ReadState: f.State != "none", WriteState: f.State == "write", ClientTools: f.ClientTools}, nil
}

// cardFlags are what other agents read at /v1/a2a.
type cardFlags struct {
	Name        string `placeholder:"TEXT" help:"The agent's name on its A2A card, which needs no token to read."`
	Description string `placeholder:"TEXT" help:"What the card says that the agent does."`
	URL         string `placeholder:"URL" help:"Where other agents reach /v1/a2a, if a proxy changes its host or path."`
}

func (f cardFlags) card() a2a.Card {
	return a2a.Card{Name: f.Name, Description: f.Description, URL: f.URL}
}

// handler serves the front ends at their addresses, and Quire's own API at all others.
func (c *serveCommand) handler(node *actors.Node, config httpapi.Config) (http.Handler, error) {
	handler, err := httpapi.New(node, config)
	if err != nil {
		return nil, err
	}
	config.ShareStreamsWith = handler
	forAgents, err := a2a.New(node, config, c.A2A.card())
	if err != nil {
		return nil, err
	}
	handler = mount("/v1/a2a", http.StripPrefix("/v1/a2a", forAgents), handler)
	config.Permit = c.UI.permit
	for prefix, open := range map[string]func(*actors.Node, httpapi.Config) (http.Handler, error){"/v1/aisdk": aisdk.New, "/v1/agui": agui.New} {
		frontEnd, err := open(node, config)
		if err != nil {
			return nil, err
		}
		handler = mount(prefix, http.StripPrefix(prefix, frontEnd), handler)
	}
	return handler, nil
}

// mount stands in for [http.ServeMux], which would redirect the paths of sessions with ids such as "a/../b".
func mount(prefix string, handler, others http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path+"/", prefix+"/") {
			handler.ServeHTTP(w, r)
		} else {
			others.ServeHTTP(w, r)
		}
	})
}
