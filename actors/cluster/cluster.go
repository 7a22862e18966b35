// Package cluster makes a node one of many that share a PostgreSQL store. Any
// session can then be used from any node, and is taken over when its node fails.
//
// The store alone decides which node has a session. Proto.Actor's cluster
// package tracks the members and finds a session's node, through a provider and
// an identity lookup that read the store, and its remote package carries the
// requests. docs/cluster.md is the manual.
//
// Proto.Actor replaces gRPC's logger, without a lock, when a node starts. So
// start the node before anything else uses gRPC, and run one in a process.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/quire/quire/actors"
)

// Config says how nodes reach this one. It needs Listen, and either the three files or Insecure.
type Config struct {
	// Listen is the HOST:PORT to listen on. Port 0 takes a free one.
	Listen string
	// Advertise is the HOST or HOST:PORT at which other nodes reach this one.
	// It defaults to Listen, unless that is every interface.
	Advertise string

	// CertFile and KeyFile are this node's certificate and key, in PEM. The
	// certificate names the advertised host, and is valid for both servers and
	// clients. CAFile holds the authorities that sign the nodes' certificates:
	// whoever has one of those can use every session. All three are read again
	// for each connection, so they can be replaced while the node runs.
	CertFile, KeyFile, CAFile string
	// Insecure does without encryption and authentication. It works only on loopback.
	Insecure bool
}

// New checks the configuration, and returns the Cluster for one node's
// [actors.Config], whose Store must come from package pgstore. The node joins
// when it starts, and leaves when it shuts down.
func New(config Config) (actors.Cluster, error) {
	network, err := config.network()
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	return &engine{network: network}, nil
}

// network is a checked Config.
type network struct {
	host string
	port int
	// advertised is empty if it is the listener's address, whose port is yet to be chosen.
	advertised   string
	credentials  credentials.TransportCredentials
	loopbackOnly bool
}

func (c Config) network() (n network, err error) {
	if n.host, n.port, err = splitAddress(c.Listen); err != nil {
		return n, fmt.Errorf("the address to listen on: %w", err)
	}
	host, port, err := splitAddress(c.Advertise)
	if err != nil {
		host, port = cmp.Or(strings.Trim(c.Advertise, "[]"), n.host), n.port
	}
	_, notIP := netip.ParseAddr(host)
	files := certificates{cert: c.CertFile, key: c.KeyFile, authorities: c.CAFile}
	switch {
	case notIP != nil && strings.ContainsAny(host, ":/ "):
		return n, fmt.Errorf("the address to advertise is HOST or HOST:PORT, not %q", host)
	case c.Insecure && files != certificates{}:
		return n, errors.New("give certificates or ask for an insecure cluster, not both")
	case c.Insecure && (!isLoopback(n.host) || !isLoopback(host)):
		return n, errors.New("an insecure cluster works only on loopback, such as 127.0.0.1: between hosts, give certificates")
	case host == "" || net.ParseIP(host).IsUnspecified():
		return n, fmt.Errorf("%s is every interface: give the address to advertise to other nodes too", c.Listen)
	case c.Advertise != "" && (port == 0 || n.port == 0):
		return n, errors.New("port 0 cannot be used with an address to advertise")
	case !c.Insecure && (c.CertFile == "" || c.KeyFile == "" || c.CAFile == ""):
		return n, errors.New("nodes need a certificate, its key and the authority's certificate; on loopback, an insecure cluster does without")
	case port != 0:
		n.advertised = net.JoinHostPort(host, strconv.Itoa(port))
	}
	if n.loopbackOnly = c.Insecure; c.Insecure {
		n.credentials = insecure.NewCredentials()
		return n, nil
	}
	if n.advertised == "" && notIP != nil {
		return n, errors.New("with port 0, listen on an IP address")
	}
	n.credentials, err = files.mutualTLS(host)
	return n, err
}

func splitAddress(address string) (string, int, error) {
	host, digits, err := net.SplitHostPort(address)
	port, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil {
		return "", 0, fmt.Errorf("%q is not HOST:PORT", address)
	}
	return host, int(port), nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
