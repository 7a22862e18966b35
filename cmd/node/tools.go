package main

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/mcptools"
)

var assignment = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)

// parseServer reads a URL, or [NAME=value…] COMMAND [ARG…] with the shell's quoting but none of its expansions.
func parseServer(line string) (mcptools.Server, error) {
	if strings.HasPrefix(line, "http://") || strings.HasPrefix(line, "https://") {
		return mcptools.Server{URL: line}, nil
	}
	words, err := shellquote.Split(line)
	if err != nil {
		return mcptools.Server{}, err
	}
	env := map[string]string{}
	for i, word := range words {
		parts := assignment.FindStringSubmatch(word)
		if parts == nil {
			return mcptools.Server{Command: word, Args: words[i+1:], Env: env}, nil
		}
		env[parts[1]] = parts[2]
	}
	return mcptools.Server{}, errors.New("it names no command")
}

func toolNames(tools []actors.Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

// byPosition is what goes before the name of an unnamed server's tool, once another wants that name too.
var byPosition = regexp.MustCompile(`^server\d+__`)

// matches also goes by a tool's own name, so that one which a server adds later does not escape its guard by being renamed.
func matches(pattern, tool string) bool {
	return slices.ContainsFunc([]string{tool, byPosition.ReplaceAllString(tool, "")}, func(name string) bool {
		matched, _ := path.Match(pattern, name) // settle has checked the pattern
		return matched
	})
}
