package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/grpc/credentials"
)

// certificates names a node's PEM files.
type certificates struct{ cert, key, authorities string }

func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}

// load returns a configuration that serves for both ends of a connection.
func (c certificates) load() (*tls.Config, error) {
	cert, noCert := readPEM(c.cert)
	key, noKey := readPEM(c.key)
	authorities, noAuthorities := readPEM(c.authorities)
	if err := errors.Join(noCert, noKey, noAuthorities); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("certificate %s with key %s: %w", c.cert, c.key, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", c.authorities)
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{pair},
		RootCAs: pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}

// mutualTLS checks the node's certificate as its peers will, since a node
// that they refuse would still be given sessions.
func (c certificates) mutualTLS(host string) (credentials.TransportCredentials, error) {
	config, err := c.load()
	if err != nil {
		return nil, err
	}
	var leaf *x509.Certificate
	intermediates := x509.NewCertPool()
	for i, der := range config.Certificates[0].Certificate {
		parsed, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, fmt.Errorf("certificate %s: %w", c.cert, err)
		}
		if intermediates.AddCert(parsed); i == 0 {
			leaf = parsed
		}
	}
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		options := x509.VerifyOptions{DNSName: host, Roots: config.RootCAs, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{usage}}
		if _, err := leaf.Verify(options); err != nil {
			return nil, fmt.Errorf("other nodes would refuse %s, which must name %s, be signed under %s and allow both serverAuth and clientAuth: %w", c.cert, host, c.authorities, err)
		}
	}
	return reloading{credentials.NewTLS(config), c}, nil
}

// reloading reads the files again for each handshake.
type reloading struct {
	credentials.TransportCredentials
	files certificates
}

func (r reloading) Clone() credentials.TransportCredentials { return r }

func (r reloading) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	config, err := r.files.load()
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(config).ClientHandshake(ctx, authority, conn)
}

func (r reloading) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	config, err := r.files.load()
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(config).ServerHandshake(conn)
}
