package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// search looks for skills in one root.
type search struct {
	set     *Set
	root    fs.FS
	visited int
	// linked has the links to folders. They come last, so that one to a vast tree costs no other skill its place.
	linked []place
}

// place is a folder to search.
type place struct {
	path string
	// depth counts the folders on the way from the root, and links those of them that are links.
	depth, links int
}

func (s *search) run() {
	s.visit(place{path: "."})
	for i := 0; i < len(s.linked); i++ {
		s.visit(s.linked[i])
	}
}

func (s *search) complain(where string, err error) {
	s.set.problems = append(s.set.problems, fmt.Errorf("%s: %w", where, err))
}

func (s *search) visit(dir place) {
	s.visited++
	if s.visited == maxFolders+1 {
		s.complain(dir.path, fmt.Errorf("the search ends here, at the limit of %d folders", maxFolders))
	}
	if s.visited > maxFolders {
		return
	}
	if dir.depth > maxDepth {
		s.complain(dir.path, fmt.Errorf("it is not searched, being over the limit of %d folders deep", maxDepth))
		return
	}
	entries, err := fs.ReadDir(s.root, dir.path)
	if err != nil {
		s.complain(dir.path, withoutPath(err))
		return
	}
	if s.takeSkill(dir.path, entries) {
		return
	}
	if dir.links > 1 { // links may form a loop
		s.complain(dir.path, errors.New("it has no SKILL.md, and is not searched, being behind a second link"))
		return
	}
	for _, entry := range entries {
		switch below := (place{path.Join(dir.path, entry.Name()), dir.depth + 1, dir.links}); {
		case isClutter(entry.Name()):
		case entry.IsDir():
			s.visit(below)
		case isLink(entry):
			s.noteLink(below)
		}
	}
}

// noteLink keeps a link to a folder for later. Installers share skills between clients by such links.
func (s *search) noteLink(link place) {
	switch target, err := fs.Stat(s.root, link.path); {
	case err != nil:
		s.complain(link.path, withoutPath(err))
	case target.IsDir():
		link.links++
		s.linked = append(s.linked, link)
	}
}

// takeSkill reports whether a folder is that of a skill, good or bad.
func (s *search) takeSkill(dir string, entries []fs.DirEntry) bool {
	at := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return isSkillFile(entry.Name()) })
	if at < 0 {
		return false
	}
	file := entries[at].Name()
	found, err := readSkill(s.root, dir, file)
	if err == nil {
		err = s.set.add(found)
	}
	if err != nil {
		s.complain(path.Join(dir, file), err)
	}
	return true
}

func isSkillFile(name string) bool { return strings.EqualFold(name, "SKILL.md") }

// isClutter reports whether a name is that of something which tools leave in a folder.
// Two dots start those under which Kubernetes keeps the versions of a mounted folder.
func isClutter(name string) bool {
	return strings.HasPrefix(name, "..") || slices.Contains([]string{".git", ".venv", "node_modules", "__pycache__", "__MACOSX"}, name)
}
