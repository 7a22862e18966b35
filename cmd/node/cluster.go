package main

import (
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/cluster"
)

// clusterFlags are those of serve that make the node one of many.
type clusterFlags struct {
	ClusterListen    string        `group:"Cluster" placeholder:"HOST:PORT" help:"Join the cluster on --store, and listen here for its other nodes."`
	ClusterAdvertise string        `group:"Cluster" placeholder:"HOST[:PORT]" help:"Where they reach this node (default: --cluster-listen)."`
	ClusterCert      string        `group:"Cluster" placeholder:"FILE" help:"This node's certificate, in PEM."`
	ClusterKey       string        `group:"Cluster" placeholder:"FILE" help:"The certificate's key."`
	ClusterCA        string        `group:"Cluster" name:"cluster-ca" placeholder:"FILE" help:"The authority that signs the nodes' certificates."`
	ClusterInsecure  bool          `group:"Cluster" help:"Do without certificates. Only on loopback."`
	ClusterLease     time.Duration `group:"Cluster" placeholder:"TIME" help:"How long a silent node keeps its sessions (default: 3s)."`
}

// apply gives the node its cluster, if the flags ask for one.
func (f clusterFlags) apply(a *app, config *actors.Config) (err error) {
	switch {
	case f == clusterFlags{}:
		return nil
	case f.ClusterListen == "":
		return usagef("the --cluster flags need --cluster-listen HOST:PORT")
	case a.Store == "":
		return usagef("--cluster-listen needs --store postgres://…: nodes cannot share a data folder")
	case f.ClusterLease != 0 && f.ClusterLease < time.Second:
		return usagef("--cluster-lease must be at least 1s")
	case !f.ClusterInsecure && (f.ClusterCert == "" || f.ClusterKey == "" || f.ClusterCA == ""):
		return usagef("give --cluster-cert, --cluster-key and --cluster-ca, or on loopback --cluster-insecure")
	}
	config.LeaseTime = f.ClusterLease
	config.Cluster, err = cluster.New(cluster.Config{
		Listen: f.ClusterListen, Advertise: f.ClusterAdvertise, Insecure: f.ClusterInsecure,
		CertFile: f.ClusterCert, KeyFile: f.ClusterKey, CAFile: f.ClusterCA,
	})
	if err != nil {
		return usageError{err}
	}
	return nil
}
