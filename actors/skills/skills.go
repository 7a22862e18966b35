// Package skills gives an agent Agent Skills: folders with a SKILL.md, from any [fs.FS].
// [Load] reads them, and [Set.Prepare] is the hook that gives them to a node's sessions.
//
// The prompt lists each skill's name and description. The model loads a skill's instructions
// when it needs them, and reads the files of its folder one by one. docs/skills.md is the manual.
package skills

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/quire/quire/actors"
)

// Limits on what [Load] takes.
const (
	maxSkills = 1000
	// maxListing bounds the names and descriptions together, in bytes, as they are in every request.
	maxListing = 512 << 10
	// maxDepth is how far below its root a skill's folder may be, and maxFolders how many are searched in one root.
	maxDepth, maxFolders = 6, 10_000
)

// Set is the skills that [Load] found. It does not change, and is safe for concurrent use.
type Set struct {
	skills   map[string]*skill
	listed   int // the size of their names and descriptions
	problems []error

	// renamed is for a turn in which another tool has the name of one of ours.
	usual, renamed offer
}

// offer is what a set adds to a turn.
type offer struct {
	instructions string
	tools        []actors.Tool
}

// Load reads the skills in some folders, each of which is a skill or has skills below it. If two have
// one name, the first is taken. A bad skill is left out: see [Set.Problems]. Load itself fails only if it cannot read a root.
//
// Each SKILL.md is read now. A skill's other files are read when the model asks for them.
func Load(roots ...fs.FS) (*Set, error) {
	s := &Set{skills: map[string]*skill{}}
	for _, root := range roots {
		if _, err := fs.ReadDir(root, "."); err != nil {
			return nil, fmt.Errorf("skills: %w", err)
		}
		(&search{set: s, root: root}).run()
	}
	if len(s.skills) > 0 {
		s.usual, s.renamed = s.offer(""), s.offer("quire_")
	}
	return s, nil
}

// Names returns the names of the skills, sorted.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.skills)) }

// Problems has an error for each skill or folder that was left out, which starts with its path in its root.
func (s *Set) Problems() []error { return slices.Clone(s.problems) }

// AddTo returns a turn's setup with the list of skills, and the tools load_skill and read_skill_file. An empty set adds nothing.
// If the setup has a tool of either name, as some MCP servers do, both of ours start with "quire_".
func (s *Set) AddTo(setup actors.Setup) actors.Setup {
	added := s.usual
	if slices.ContainsFunc(setup.Tools, func(tool actors.Tool) bool { return tool.Name == loadName || tool.Name == readName }) {
		added = s.renamed
	}
	if setup.Instructions != "" && added.instructions != "" {
		setup.Instructions += "\n\n"
	}
	setup.Instructions += added.instructions
	setup.Tools = slices.Concat(setup.Tools, added.tools)
	return setup
}

// Prepare is a hook for [actors.Config.Prepare] that gives these skills to every session.
func (s *Set) Prepare(context.Context) (actors.Setup, error) { return s.AddTo(actors.Setup{}), nil }

// offer puts a prefix before the names of the tools.
func (s *Set) offer(prefix string) offer {
	var text strings.Builder
	fmt.Fprintf(&text, "You have the skills below. When a task fits one, call %s with its name before you begin, and follow what it says.\n", prefix+loadName)
	for _, name := range s.Names() {
		fmt.Fprintf(&text, "\n- %s: %s", name, s.skills[name].description)
	}
	return offer{text.String(), []actors.Tool{s.loadTool(prefix), s.readTool(prefix)}}
}

func (s *Set) add(found *skill) error {
	size := len(found.name) + len(found.description)
	switch other := s.skills[found.name]; {
	case found.isManual:
		return nil
	case other != nil && other.description == found.description && other.body == found.body:
		return nil // a link or a copy for another client
	case other != nil:
		return fmt.Errorf("the skill in %q already has the name %q", other.folder.path, found.name)
	case len(s.skills) >= maxSkills:
		return fmt.Errorf("it is over the limit of %d skills", maxSkills)
	case s.listed+size > maxListing:
		return fmt.Errorf("the descriptions together are over the limit of %d bytes", maxListing)
	}
	s.skills[found.name] = found
	s.listed += size
	return nil
}
