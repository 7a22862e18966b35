package cluster_test

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const sandboxVariable = "CLUSTER_TEST_SANDBOX"

// sandboxed runs the test again in new network, mount and process namespaces,
// and reports whether this is that run. Every interface, rule and process that
// it makes there ends with it, however it ends, and the machine's own are out of its sight.
func sandboxed(t *testing.T) bool {
	if os.Getenv(sandboxVariable) != "" {
		if os.Getpid() != 1 {
			t.Fatalf("%s is set outside the sandbox", sandboxVariable)
		}
		return true
	}
	lacking := t.Skipf
	if os.Getenv("CI") == "true" {
		lacking = t.Fatalf
	}
	if os.Geteuid() != 0 {
		lacking("network namespaces need root: run `go test -exec 'sudo -E' ./actors/cluster`")
	}
	for _, program := range []string{"ip", "nft"} {
		if _, err := exec.LookPath(program); err != nil {
			lacking("%s is not installed: run `sudo apt-get install iproute2 nftables`", program)
		}
	}
	binary, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), binary, "-test.v", "-test.run=^"+t.Name()+"$")
	for _, name := range []string{"test.timeout", "faults", "seed"} {
		cmd.Args = append(cmd.Args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	// Its files go where this test cleans up. PostgreSQL's user must be able to reach them.
	dir, err := os.MkdirTemp("", "quire-faults-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	check(t, os.Chmod(dir, 0o711))
	cmd.Env = append(os.Environ(), sandboxVariable+"=1", "TMPDIR="+dir)
	var output logBuffer
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	if err := cmd.Start(); err != nil {
		lacking("cannot make namespaces: %v", err)
	}
	err = cmd.Wait()
	if t.Log(output.String()); strings.Contains(output.String(), "--- SKIP") {
		t.SkipNow()
	}
	check(t, err)
	return false
}

// network joins each node's namespace to the sandbox's own, which routes between
// them and has the database and the provider. A cut drops packets in silence.
type network struct{ t *testing.T }

// hub is the sandbox's address, which leads to the servers on its loopback.
const hub = "10.77.0.1"

func hostOf(node int) string { return fmt.Sprintf("10.77.0.%d", 10+node) }

func namespaceOf(node int) string { return fmt.Sprint("node", node) }

func newNetwork(t *testing.T, nodes int) network {
	n := network{t}
	check(t, syscall.Mount("tmpfs", "/run", "tmpfs", 0, "")) // where ip keeps the names of namespaces
	n.run("ip link set lo up")
	for _, setting := range []string{"ip_forward", "conf/all/route_localnet"} {
		check(t, os.WriteFile("/proc/sys/net/ipv4/"+setting, []byte("1"), 0))
	}
	for i := range nodes {
		name := namespaceOf(i)
		n.run("ip netns add %s", name)
		n.run("ip link add %s up type veth peer name eth0 netns %[1]s", name)
		n.run("ip address add %s peer %s dev %s", hub, hostOf(i), name)
		n.run("ip -n %s address add %s peer %s dev eth0", name, hostOf(i), hub)
		n.run("ip -n %s link set eth0 up", name)
		n.run("ip -n %s route add default via %s", name, hub)
	}
	n.run(`nft add table quire;
		add chain quire servers { type nat hook prerouting priority dstnat; };
		add rule quire servers ip daddr %s dnat to 127.0.0.1;
		add chain quire between { type filter hook forward priority 0; };
		add chain quire in { type filter hook input priority 0; };
		add chain quire out { type filter hook output priority 0; }`, hub)
	return n
}

func (n network) run(format string, args ...any) {
	n.t.Helper()
	words := strings.Fields(fmt.Sprintf(format, args...))
	if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		n.t.Fatalf("%s: %v: %s", words, err, output)
	}
}

// cutNodes drops what one node sends to another.
func (n network) cutNodes(from, to int) {
	n.run("nft add rule quire between ip saddr %s ip daddr %s drop", hostOf(from), hostOf(to))
}

// cutDatabase parts a node from the database, and leaves it the provider.
func (n network) cutDatabase(node int, database string) {
	address, err := url.Parse(database)
	check(n.t, err)
	n.run("nft add rule quire in ip saddr %s tcp dport %s drop; add rule quire out ip daddr %[1]s tcp sport %[2]s drop", hostOf(node), address.Port())
}

func (n network) heal() {
	n.run("nft flush chain quire between; flush chain quire in; flush chain quire out")
}

// fromNode returns how a node reaches a URL on the sandbox's loopback.
func fromNode(url string) string { return strings.Replace(url, "127.0.0.1", hub, 1) }
