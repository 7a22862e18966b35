package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/quire/quire/cmd/node/internal/yamlfile"
)

// configFile is the file of --config. Its agents and servers are read only by
// a command that runs them, so that the others need none of their secrets.
type configFile struct {
	agents, servers yamlfile.Value
	// subjects has the place of each thing that an error from elsewhere may start with, such as "--listen ".
	subjects map[string]yamlfile.Value
}

// readConfig sets the flags that the file has and that were not given.
func (f *flags) readConfig(parsed *kong.Context) error {
	if f.Config == "" {
		return nil
	}
	top, err := yamlfile.Read(f.Config)
	if err != nil {
		return usageError{err}
	}
	f.config.subjects = map[string]yamlfile.Value{}
	shared := slices.DeleteFunc(slices.Clone(parsed.Model.Flags), func(flag *kong.Flag) bool {
		return !slices.Contains([]string{"data", "store", "log-level"}, flag.Name)
	})
	keys := f.keysUnlessGiven(shared)
	if f.given["data"] != nil || f.given["store"] != nil {
		keys["data"], keys["store"] = passOver, passOver
	}
	keys["agents"], keys["mcp-servers"], keys["serve"] = yamlfile.Keep(&f.config.agents), yamlfile.Keep(&f.config.servers), passOver
	if command := parsed.Selected(); command.Name == "serve" {
		keys["serve"] = f.keysUnlessGiven(command.Flags).Read
	}
	return keys.Read(top)
}

func passOver(yamlfile.Value) error { return nil }

func (f *flags) keysUnlessGiven(flags []*kong.Flag) yamlfile.Keys {
	keys := keysOf(flags)
	for name, read := range keys {
		keys[name] = func(v yamlfile.Value) error {
			if f.given[name] != nil {
				return nil
			}
			f.config.subjects["--"+name+" "] = v
			return read(v)
		}
	}
	return keys
}

// keysOf makes a key of each flag. A flag for a FILE or a DIR gets a path from the file's folder.
func keysOf(flags []*kong.Flag) yamlfile.Keys {
	keys := yamlfile.Keys{}
	for _, flag := range flags {
		textOf := yamlfile.Value.Text
		if flag.PlaceHolder == "FILE" || flag.PlaceHolder == "DIR" {
			textOf = yamlfile.Value.Path
		}
		keys[flag.Name] = func(v yamlfile.Value) error {
			if err := v.Set(flag.Target, textOf); err != nil {
				return err
			}
			if flag.Enum != "" && !flag.EnumMap()[flag.Target.String()] {
				return v.Errorf("%s takes one of %s", v.Key, strings.ReplaceAll(strings.Trim(flag.Enum, ","), ",", ", "))
			}
			return nil
		}
	}
	return keys
}

// locate gives an error its line, if it is about something from the file.
func (c *configFile) locate(err error) error {
	if err == nil || errors.As(err, new(*yamlfile.Error)) {
		return err
	}
	var longest string
	for subject := range c.subjects {
		if strings.HasPrefix(err.Error(), subject) && len(subject) > len(longest) {
			longest = subject
		}
	}
	if longest == "" {
		return err
	}
	return inFile(c.subjects[longest], err)
}

// inFile rewords an error about flags, or from the library, as one about keys.
func inFile(place yamlfile.Value, err error) error {
	message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "actors: "), "--")
	return place.Errorf("%s", strings.ReplaceAll(message, " --", " "))
}

// existingPath reads the name of a file or a folder, and says at once if there is none.
func existingPath(v yamlfile.Value) (string, error) {
	name, err := v.Path()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(name); err != nil {
		return "", v.Errorf("%s: there is no %s: %v", v.Key, name, errors.Unwrap(err))
	}
	return name, nil
}

// oneOf reads the name of something that the file describes elsewhere.
func oneOf(kind string, names []string, v yamlfile.Value) (string, error) {
	name, err := v.Text()
	if err == nil && !slices.Contains(names, name) {
		err = v.Errorf("there is no %s %q: %s", kind, name, yamlfile.Suggest(name, names))
	}
	return name, err
}

// agentSubject and toolSubject are how the library starts an error about an agent, or about a tool of one.
func agentSubject(agent string) string { return fmt.Sprintf("actors: agent %q: ", agent) }

func toolSubject(agent, tool string) string {
	return agentSubject(agent) + fmt.Sprintf("tool %q: ", tool)
}
