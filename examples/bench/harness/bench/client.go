package bench

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"

	"github.com/quire/quire/examples/bench/harness/mock"
)

// APIKey is the dummy key every driver passes to its SDK.
const APIKey = "mock-key"

// isolate drops the inherited environment so no SDK finds an endpoint or a
// credential in it. The dummy key stops anthropic-sdk-go v1 from searching
// for profiles, which it does even when given a key as an option.
func isolate() error {
	os.Clearenv()
	return os.Setenv("ANTHROPIC_API_KEY", APIKey)
}

// newClient returns the HTTP client all drivers use. It dials only loopback.
// Given the file of the mock's certificate, it speaks HTTP/2 and nothing else.
func newClient(certFile string) (*http.Client, error) {
	transport := &http.Transport{
		MaxIdleConnsPerHost: 256,
		DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if ap, err := netip.ParseAddrPort(addr); err != nil || !ap.Addr().IsLoopback() {
				return nil, fmt.Errorf("bench: %s is not a loopback address", addr)
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		},
	}
	client := &http.Client{Transport: sessionTagger{transport}}
	if certFile == "" {
		return client, nil
	}
	cert, err := os.ReadFile(certFile)
	transport.TLSClientConfig, transport.Protocols = &tls.Config{RootCAs: x509.NewCertPool()}, new(http.Protocols)
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(cert)
	transport.Protocols.SetHTTP2(true)
	return client, err
}

type sessionKey struct{}

// WithSession makes requests sent under ctx carry the mock's session header.
func WithSession(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, sessionKey{}, id)
}

type sessionTagger struct{ next http.RoundTripper }

func (t sessionTagger) RoundTrip(r *http.Request) (*http.Response, error) {
	if id, ok := r.Context().Value(sessionKey{}).(string); ok {
		r = r.Clone(r.Context())
		r.Header.Set(mock.SessionHeader, id)
	}
	return t.next.RoundTrip(r)
}
