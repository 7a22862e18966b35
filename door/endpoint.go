package door

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quire/quire/door/internal/rawjson"
)

const eventStream = "text/event-stream"

// endpoint is where requests go, and what they all have.
type endpoint struct {
	route
	url      *url.URL
	shown    string // the URL without its credentials and query
	needsKey bool
	secrets  []string // what the configuration holds that no message may repeat
}

// route is the part of a request that a cloud has in its own way.
type route struct {
	root, path           string // the base URL's path and what follows it, both escaped
	query                url.Values
	header               http.Header
	keyHeader, keyPrefix string
	// fields are merged into the body, as [Model.Extra] is.
	fields fields
}

// moveVersionToBody is for a cloud that has Claude's name in the path. A version that the user gave stands.
func (r *route) moveVersionToBody(version string) {
	if given := r.header.Get("Anthropic-Version"); given != anthropicVersion {
		version = given
	}
	r.header.Del("Anthropic-Version")
	r.fields.set("anthropic_version", "%s", rawjson.Quote(version))
	r.fields.remove("model")
}

// remove makes f take a field out of what it is merged into.
func (f fields) remove(name string) { f[name] = json.RawMessage("null") }

func newEndpoint(m Model, d dialect) (endpoint, error) {
	base, err := url.Parse(m.BaseURL)
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The parser's own error would quote the URL, with any password in it.
		return endpoint{}, errors.New("the base URL must be an http or https URL, such as " + d.baseURL)
	}
	layout := d.format.layout()
	e := endpoint{secrets: secretsOf(base, m.Headers)}
	e.route = route{
		root: strings.TrimRight(base.EscapedPath(), "/"), path: escapePath(d.format.path(m.Name)), query: base.Query(),
		header:    http.Header{"Content-Type": {"application/json"}, "Accept": {eventStream}, "User-Agent": {"quire"}},
		keyHeader: layout.keyHeader, keyPrefix: layout.keyPrefix, fields: fields{},
	}
	if d.local && e.root == "" {
		e.root = "/v1"
	}
	if layout.version != "" {
		e.header.Set("Anthropic-Version", layout.version)
	}
	if base.User != nil {
		e.header.Set("Authorization", "Basic "+basicAuth(base.User))
	}
	for name, values := range m.Headers {
		e.header[http.CanonicalHeaderKey(name)] = values
	}

	query := base.RawQuery
	if d.cloud != nil {
		d.cloud.route(&e.route, &m, &d)
		query = e.query.Encode()
		e.needsKey = strings.HasSuffix(base.Hostname(), "."+d.cloud.domain) && len(m.Headers) == 0
	} else {
		e.needsKey = !d.local && len(m.Headers.Values(e.keyHeader)) == 0 && strings.TrimRight(m.BaseURL, "/") == d.baseURL
	}

	e.url = &url.URL{Scheme: base.Scheme, Host: base.Host, RawPath: e.root + e.path}
	e.url.Path, _ = url.PathUnescape(e.url.RawPath) // it has just been escaped
	e.shown, e.url.RawQuery = e.url.String(), query
	if layout.query != "" {
		e.url.RawQuery = strings.TrimPrefix(query+"&"+layout.query, "&")
	}
	return e, nil
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

// secretsOf returns what may be a credential in a base URL and in headers.
func secretsOf(base *url.URL, headers http.Header) (secrets []string) {
	if user := base.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, basicAuth(user), password, user.Username())
	}
	query := base.Query()
	query.Del(azureVersionKey)
	// Short values are settings, such as a version, and hiding them would garble messages.
	const shortestToken = 12
	for _, values := range slices.Concat(slices.Collect(maps.Values(headers)), slices.Collect(maps.Values(query))) {
		for _, value := range values {
			if token := value[strings.LastIndexByte(value, ' ')+1:]; len(token) >= shortestToken {
				secrets = append(secrets, token)
			}
		}
	}
	return secrets
}

// newTransport returns a transport for many long streams to one host.
func newTransport() *http.Transport {
	const idleConnections = 4096
	dialer := &net.Dialer{Timeout: 15 * time.Second, KeepAlive: 30 * time.Second}
	buffers := &sync.Pool{New: func() any { return new(copyBuffer) }}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return pooledConn{conn, buffers}, nil
		},
		ForceAttemptHTTP2: true,
		// Without pings, every stream on a dead connection would wait out its idle timeout.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		TLSHandshakeTimeout: 15 * time.Second,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true, // a compressor holds tokens back
	}
}

type copyBuffer [128 << 10]byte

// pooledConn spares net/http the 32 KB that it allocates to copy each body to a plain connection.
type pooledConn struct {
	net.Conn
	buffers *sync.Pool
}

func (c pooledConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := c.buffers.Get().(*copyBuffer)
	defer c.buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}
