//go:build unix

package cluster_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/quire/quire/actors/cluster"
)

// authority signs certificates for a test's nodes.
type authority struct {
	t    testing.TB
	cert *x509.Certificate
	key  ed25519.PrivateKey
	file string
}

func newAuthority(t testing.TB) *authority {
	a := &authority{t: t, cert: &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}}
	a.file, _ = a.sign(a.cert)
	return a
}

// sign writes a certificate and its key. The first that it signs is the authority's own.
func (a *authority) sign(template *x509.Certificate) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	check(a.t, err)
	if a.key == nil {
		a.key = private
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	cert, err := x509.CreateCertificate(rand.Reader, template, a.cert, public, a.key)
	check(a.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(a.t, err)
	dir := a.t.TempDir()
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	check(a.t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	check(a.t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return certFile, keyFile
}

func (a *authority) issue(ip, listen string, usages ...x509.ExtKeyUsage) cluster.Config {
	config := cluster.Config{Listen: listen, CAFile: a.file}
	config.CertFile, config.KeyFile = a.sign(&x509.Certificate{IPAddresses: []net.IP{net.ParseIP(ip)}, ExtKeyUsage: usages})
	return config
}
