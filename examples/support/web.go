package main

import (
	"net/http"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/httpapi"
	"github.com/quire/quire/messages"
)

// customer is a shop's customer. Neither name holds a ".".
type customer struct{ shop, name string }

func (c customer) labels() map[string]string {
	return map[string]string{"shop": c.shop, "customer": c.name}
}

// prefix begins the id of each of the customer's sessions.
func (c customer) prefix() string { return c.shop + "." + c.name + "." }

// signedIn stands for the service's own sign-in.
var signedIn = map[string]customer{
	"Bearer token-1": {"teas", "first"},
	"Bearer token-2": {"teas", "second"},
	"Bearer token-3": {"bikes", "first"},
}

// customersAPI lets customers talk in their own sessions. They see no prompt and no cost, and approve nothing.
func customersAPI(node *actors.Node) (http.Handler, error) {
	return httpapi.New(node, httpapi.Config{Permit: func(r *http.Request, access httpapi.Access) (httpapi.Grant, error) {
		who, isKnown := signedIn[r.Header.Get("Authorization")]
		if !isKnown {
			return httpapi.Grant{}, messages.ErrAuth.Errorf("sign in first")
		}
		switch access.Action {
		case httpapi.List, httpapi.Find:
			return httpapi.Grant{Labels: who.labels()}, nil
		case httpapi.Read, httpapi.Send, httpapi.Cancel:
			if strings.HasPrefix(access.Session, who.prefix()) {
				return httpapi.Grant{Labels: who.labels()}, nil
			}
			return httpapi.Grant{}, messages.ErrNotFound.Errorf("there is no such session")
		}
		return httpapi.Grant{}, messages.ErrRefusal.Errorf("only staff may do that")
	}})
}
