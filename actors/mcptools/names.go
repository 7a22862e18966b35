package mcptools

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/quire/quire/actors"
)

var illegal = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// maxName is the longest name of a tool, and hashLength what [hashed] adds to one.
const maxName, hashLength = 64, 9

// legal returns a name that every provider takes.
func legal(server, tool string) string {
	name := tool
	if server != "" {
		name = server + "__" + tool
	}
	if name = illegal.ReplaceAllString(name, "_"); name == "" || strings.ContainsAny(name[:1], "-0123456789") {
		name = "_" + name
	}
	if len(name) > maxName {
		return hashed(name, server, tool)
	}
	return name
}

func hashed(name, server, tool string) string {
	sum := sha256.Sum256([]byte(server + "\x00" + tool))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxName-hashLength)] + suffix
}

// origin names a tool by its server, and the server's name for it.
type origin struct{ server, remote string }

func (o offer) origin() origin { return origin{o.client.name, o.remote} }

// namer gives each tool a name of its own. It does not change once [Connect] has returned.
type namer struct {
	// reserved has the names of Quire's tools and of the host's.
	reserved map[string]bool
	// settled has the names given at the start. A host's policy goes by them, so no later tool displaces one.
	settled map[origin]string
}

func newNamer(hostsTools []string) *namer {
	n := &namer{reserved: map[string]bool{}, settled: map[origin]string{}}
	for _, tool := range slices.Concat(actors.HistoryTools(), actors.SubtaskTools()) {
		n.reserved[tool.Name] = true
	}
	for _, name := range hostsTools {
		n.reserved[name] = true
	}
	return n
}

// settle names the first offers for good.
func (n *namer) settle(offers []offer) {
	for _, o := range n.named(offers) {
		n.settled[o.origin()] = o.Name
	}
}

// toolsOf returns the offers' tools in the order of their names.
func (n *namer) toolsOf(offers []offer) (tools []actors.Tool) {
	for _, o := range n.named(offers) {
		tools = append(tools, o.tool())
	}
	slices.SortFunc(tools, func(a, b actors.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return tools
}

// named returns the offers under their final names. All new ones that want one name give
// it up, so the order of listings cannot matter, and no server can stand in for another.
func (n *namer) named(offers []offer) (named []offer) {
	var fresh []offer
	for _, o := range offers {
		if name, ok := n.settled[o.origin()]; ok {
			o.Name = name
			named = append(named, o)
		} else {
			fresh = append(fresh, o)
		}
	}
	if len(fresh) == 0 {
		return named
	}
	renames := []func(offer) string{
		func(o offer) string { return legal(o.client.name, o.remote) },
		func(o offer) string { return hashed(o.Name, o.client.name, o.remote) },
	}
	for _, rename := range renames {
		claims := n.claims(fresh)
		for i, o := range fresh {
			if claims[o.Name] > 1 {
				fresh[i].Name = rename(o)
			}
		}
	}
	claims := n.claims(fresh)
	for _, o := range fresh {
		if claims[o.Name] > 1 {
			o.client.log.Warn("an MCP tool is left out", "tool", o.remote, "error", "another has its name")
			continue
		}
		named = append(named, o)
	}
	return named
}

// claims counts who has or wants each name.
func (n *namer) claims(fresh []offer) map[string]int {
	claims := map[string]int{}
	for name := range n.reserved {
		claims[name]++
	}
	for _, name := range n.settled {
		claims[name]++
	}
	for _, o := range fresh {
		claims[o.Name]++
	}
	return claims
}
