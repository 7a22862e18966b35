package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/quire/quire/messages"
)

// checkGuards refuses settings that no request could ever match.
func (c Config) checkGuards() error {
	if strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the token may hold only printable ASCII, without spaces or line ends")
	}
	for _, host := range c.Hosts {
		if _, err := netip.ParseAddr(host); err != nil && (host == "" || host != "*" && strings.ContainsAny(host, ":/*")) {
			return fmt.Errorf("the host %q is not a bare name, such as agents.example.com", host)
		}
	}
	for _, origin := range c.Origins {
		if u, err := url.Parse(origin); err != nil || u.Host == "" || !strings.EqualFold(origin, u.Scheme+"://"+u.Host) {
			return fmt.Errorf("the origin %q is not a scheme and a host, such as https://app.example.com", origin)
		}
	}
	return nil
}

// CheckHost defeats DNS rebinding, in which a site points its own name at this server.
func (x *Exchange) CheckHost() error {
	host := (&url.URL{Host: x.r.Host}).Hostname()
	if strings.EqualFold(host, "localhost") || slices.Contains(x.config.Hosts, "*") || containsFold(x.config.Hosts, host) {
		return nil
	}
	if ip := net.ParseIP(host); ip != nil {
		local, _ := x.ctx.Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if ip.IsLoopback() || local != nil && local.IP.Equal(ip) {
			return nil
		}
	}
	return Errorf(errForbidden, "%q is not one of this server's allowed hosts", host)
}

// CheckOrigin refuses the pages of other sites, and lets those that are listed read the answer.
func (x *Exchange) CheckOrigin() error {
	origin := x.r.Header.Get("Origin")
	if containsFold(x.config.Origins, origin) {
		x.w.Header().Set("Access-Control-Allow-Origin", origin)
		x.w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
		x.w.Header().Add("Vary", "Origin")
		return nil
	}
	// Behind a proxy that ends TLS, a plain request comes from an https page.
	if origin == "" || strings.EqualFold(origin, "https://"+x.r.Host) || x.r.TLS == nil && strings.EqualFold(origin, "http://"+x.r.Host) {
		return nil
	}
	return Errorf(errForbidden, "%q is not one of this server's allowed origins", origin)
}

// OfferMethods answers a request whose path takes only other methods. That may be a listed origin's preflight.
func (x *Exchange) OfferMethods(methods []string) error {
	header := x.w.Header()
	if x.r.Method != http.MethodOptions || header.Get("Access-Control-Allow-Origin") == "" {
		header.Set("Allow", strings.Join(methods, ", "))
		return Errorf(errMethod, "this path takes %s", strings.Join(methods, " or "))
	}
	header.Set("Access-Control-Allow-Methods", strings.Join(methods, ", "))
	header.Set("Access-Control-Allow-Headers", x.r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}

func containsFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}

// CheckToken is the first step of [Exchange.Admit], for a front end that must read the body before it knows the session.
func (x *Exchange) CheckToken() error {
	if x.config.Token == "" {
		return nil
	}
	scheme, token, _ := strings.Cut(x.r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return Errorf(messages.ErrAuth, "the request has no Authorization header with a bearer token")
	}
	// Comparing hashes hides the token's length as well.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(x.config.Token))
	if subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return Errorf(messages.ErrAuth, "the bearer token is wrong")
	}
	return nil
}
