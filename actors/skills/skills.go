// Package skills gives an agent Agent Skills: folders with a SKILL.md, from any [fs.FS].
//
// The prompt lists each skill's name and description. The model loads a skill's instructions
// when it needs them, and reads the files of its folder one by one. docs/skills.md is the manual.
package skills

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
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
		(&search{set: s, root: root}).visit(".", 0)
	}
	if len(s.skills) > 0 {
		s.instructions, s.tools = s.listing(), []actors.Tool{s.loadTool(), s.readTool()}
	}
	return s, nil
}

// Names returns the names of the skills, sorted.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.skills)) }

// Problems has an error for each skill or folder that was left out, which starts with its path in its root.
func (s *Set) Problems() []error { return slices.Clone(s.problems) }

// AddTo returns a turn's setup with the list of skills, and the tools load_skill and read_skill_file. An empty set adds nothing.
func (s *Set) AddTo(setup actors.Setup) actors.Setup {
	if setup.Instructions != "" && s.instructions != "" {
		setup.Instructions += "\n\n"
	}
	setup.Instructions += s.instructions
	setup.Tools = slices.Concat(setup.Tools, s.tools)
	return setup
}

// Prepare is an [actors.Config].Prepare that gives these skills to every session.
func (s *Set) Prepare(context.Context) (actors.Setup, error) { return s.AddTo(actors.Setup{}), nil }

func (s *Set) listing() string {
	var text strings.Builder
	text.WriteString("You have the skills below. When a task fits one, call load_skill with its name before you begin, and follow what it says.\n")
	for _, name := range s.Names() {
		fmt.Fprintf(&text, "\n- %s: %s", name, s.skills[name].description)
	}
	return text.String()
}

func (s *Set) add(found *skill) error {
	size := len(found.name) + len(found.description)
	switch other := s.skills[found.name]; {
	case found.isManual:
		return nil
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

// search looks for skills in one root.
type search struct {
	set     *Set
	root    fs.FS
	visited int
}

func (s *search) complain(where string, err error) {
	s.set.problems = append(s.set.problems, fmt.Errorf("%s: %w", where, err))
}

func (s *search) visit(dir string, depth int) {
	s.visited++
	if s.visited == maxFolders+1 {
		s.complain(dir, fmt.Errorf("the search ends here, at the limit of %d folders", maxFolders))
	}
	if s.visited > maxFolders {
		return
	}
	if depth > maxDepth {
		s.complain(dir, fmt.Errorf("it is not searched, being over the limit of %d folders deep", maxDepth))
		return
	}
	entries, err := fs.ReadDir(s.root, dir)
	if err != nil {
		s.complain(dir, withoutPath(err))
		return
	}
	if s.takeSkill(dir, entries) {
		return
	}
	for _, entry := range entries {
		switch below := path.Join(dir, entry.Name()); {
		case isClutter(entry.Name()):
		case entry.IsDir():
			s.visit(below, depth+1)
		case isLink(entry):
			s.visitLink(below)
		}
	}
}

// visitLink takes a link to a skill's folder, which is how installers share one between clients. It searches no further.
func (s *search) visitLink(link string) {
	target, err := fs.Stat(s.root, link)
	if err == nil && !target.IsDir() {
		return
	}
	var entries []fs.DirEntry
	if err == nil {
		entries, err = fs.ReadDir(s.root, link)
	}
	switch {
	case err != nil:
		s.complain(link, withoutPath(err))
	case !s.takeSkill(link, entries):
		s.complain(link, errors.New("it links to a folder without a SKILL.md, which is not searched"))
	}
}

// takeSkill reports whether a folder is that of a skill, good or bad.
func (s *search) takeSkill(dir string, entries []fs.DirEntry) bool {
	at := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), "SKILL.md") })
	if at < 0 {
		return false
	}
	file := entries[at].Name()
	found, err := readSkill(folder{s.root, dir}, file)
	if err == nil {
		err = s.set.add(found)
	}
	if err != nil {
		s.complain(path.Join(dir, file), err)
	}
	return true
}

// isClutter reports whether a name is that of something which tools leave in a folder.
func isClutter(name string) bool {
	return slices.Contains([]string{".git", ".venv", "node_modules", "__pycache__", "__MACOSX"}, name)
}
