package main

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/quire/quire/actors/skills"
)

// loadSkills reads an agent's folders of skills, if any, and logs each skill that is left out.
func (a *app) loadSkills(folders []string) (*skills.Set, error) {
	var roots []fs.FS
	for _, dir := range folders {
		// The error of a DirFS would not name the folder.
		if _, err := os.ReadDir(dir); err != nil {
			return nil, fmt.Errorf("--skills: %w", err)
		}
		roots = append(roots, os.DirFS(dir))
	}
	set, err := skills.Load(roots...)
	if err != nil {
		return nil, err
	}
	for _, problem := range set.Problems() {
		a.log.Warn("a skill is left out", "error", problem)
	}
	if len(roots) > 0 && len(set.Names()) == 0 {
		a.log.Warn("--skills gives the model no skill: each is a folder with a SKILL.md")
	}
	return set, nil
}
