package main

import (
	"cmp"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/a2a"
	"github.com/quire/quire/actors/mcptools"
	"github.com/quire/quire/cmd/node/internal/yamlfile"
)

// addTool leaves it to the library to check the tool, and notes its place for any complaint.
func (r agentReader) addTool(place yamlfile.Value, tool actors.Tool) {
	r.base.Tools = append(r.base.Tools, tool)
	r.file.subjects[toolSubject(r.base.Name, tool.Name)] = place
}

func (r agentReader) agentInto(target *string) yamlfile.Reader {
	return func(v yamlfile.Value) (err error) {
		*target, err = oneOf("agent", r.agentNames, v)
		return err
	}
}

func (r agentReader) readSubagent(v yamlfile.Value) error {
	subagent := actors.Subagent{Name: v.Key}
	var timeout time.Duration
	err := yamlfile.Keys{
		"agent": r.agentInto(&subagent.Agent), "description": yamlfile.Prose(&subagent.Description),
		"inherit": yamlfile.Into(&subagent.Inherit), "background": yamlfile.Into(&subagent.Background), "timeout": yamlfile.Into(&timeout),
	}.Read(v)
	if err == nil && subagent.Agent == "" {
		return v.Errorf("the subagent %s needs the key agent", v.Key)
	}
	tool := subagent.Tool()
	tool.WaitTimeout = timeout
	r.addTool(v, tool)
	return err
}

func (r agentReader) readHandoff(v yamlfile.Value) error {
	handoff := actors.Handoff{Name: v.Key}
	err := yamlfile.Keys{"agent": r.agentInto(&handoff.Agent), "description": yamlfile.Prose(&handoff.Description)}.Read(v)
	if err == nil && handoff.Agent == "" {
		return v.Errorf("the hand-off %s needs the key agent", v.Key)
	}
	r.addTool(v, handoff.Tool())
	return err
}

func (r agentReader) readRemoteAgent(v yamlfile.Value) error {
	remote := a2a.Remote{Name: v.Key}
	var timeout time.Duration
	err := yamlfile.Keys{
		"url": yamlfile.Into(&remote.URL), "token": yamlfile.Secret(&remote.Token), "description": yamlfile.Prose(&remote.Description),
		"sends-data": yamlfile.Into(&remote.SendsData), "timeout": yamlfile.Into(&timeout),
	}.Read(v)
	if err != nil {
		return err
	}
	tool, err := remote.Tool()
	if err != nil {
		return v.Errorf("%v", err)
	}
	tool.WaitTimeout = cmp.Or(timeout, tool.WaitTimeout)
	r.addTool(v, tool)
	return nil
}

// readDeferredTools takes the tools themselves, or the name of a file as for the flag.
func (r agentReader) readDeferredTools(v yamlfile.Value) error {
	if _, err := v.Verbatim(); err != nil {
		return yamlfile.EachEntry(r.readDeferredTool)(v)
	}
	name, err := existingPath(v)
	if err != nil {
		return err
	}
	tools, err := readDeferredTools(name)
	if err != nil {
		return inFile(v, err)
	}
	for _, tool := range tools {
		r.addTool(v, tool)
	}
	return nil
}

func (r agentReader) readDeferredTool(v yamlfile.Value) error {
	tool := actors.Tool{Name: v.Key, Deferred: true}
	err := yamlfile.Keys{
		"description": yamlfile.Prose(&tool.Description), "trusted": yamlfile.Into(&tool.TrustResult),
		"input-schema": func(schema yamlfile.Value) (err error) {
			tool.Schema, err = schema.JSON(yamlfile.Value.Verbatim)
			return err
		},
	}.Read(v)
	r.addTool(v, tool)
	return err
}

func (r agentReader) readServer(v yamlfile.Value) error {
	name, err := oneOf("entry of mcp-servers", slices.Collect(maps.Keys(r.serverGroups)), v)
	if group := r.serverGroups[name]; err == nil && !slices.Contains(r.servers, group) {
		r.servers = append(r.servers, group)
	}
	return err
}

// readServers returns the entries of mcp-servers, by name.
func (c *configFile) readServers() (map[string]*serverGroup, error) {
	groups := map[string]*serverGroup{}
	err := yamlfile.EachEntry(func(v yamlfile.Value) (err error) {
		groups[v.Key], err = readServerGroup(v)
		return err
	})(c.servers)
	return groups, err
}

// readServerGroup reads one server, or the name of another client's file of them.
func readServerGroup(v yamlfile.Value) (*serverGroup, error) {
	entries, err := v.Entries()
	if err != nil {
		return nil, err
	}
	group := &serverGroup{place: v}
	if slices.ContainsFunc(entries, func(entry yamlfile.Value) bool { return entry.Key == "file" }) {
		return group, yamlfile.Keys{"timeout": yamlfile.Into(&group.timeout), "file": group.readFile}.Read(v)
	}
	server := mcptools.Server{Name: v.Key, Dir: v.Folder(), Env: map[string]string{}, Headers: http.Header{}}
	err = yamlfile.Keys{
		"command": func(command yamlfile.Value) (err error) {
			server.Command, err = findProgram(command)
			return err
		},
		"args": yamlfile.Into(&server.Args),
		"cwd": func(folder yamlfile.Value) (err error) {
			server.Dir, err = existingPath(folder)
			return err
		},
		"env": yamlfile.EachEntry(func(variable yamlfile.Value) (err error) {
			server.Env[variable.Key], err = variable.Text()
			return err
		}),
		"url": yamlfile.Into(&server.URL),
		"header": yamlfile.EachEntry(func(header yamlfile.Value) error {
			value, err := header.Text()
			server.Headers.Set(header.Key, value)
			return err
		}),
		"trusted": yamlfile.Into(&server.Trusted), "timeout": yamlfile.Into(&group.timeout),
		"include-tools": yamlfile.Into(&server.IncludeTools), "exclude-tools": yamlfile.Into(&server.ExcludeTools),
	}.Read(v)
	if err == nil && (server.Command == "") == (server.URL == "") {
		return nil, v.Errorf("the server %s needs one of command, url and file", v.Key)
	}
	group.servers = []mcptools.Server{server}
	return group, err
}

func (g *serverGroup) readFile(v yamlfile.Value) error {
	name, err := existingPath(v)
	if err != nil {
		return err
	}
	if g.servers, err = mcptools.ReadServersFile(name); err != nil {
		return v.Errorf("%v", err)
	}
	return nil
}

// findProgram looks on the PATH, or for a name with a slash, from the file's folder.
func findProgram(v yamlfile.Value) (string, error) {
	name, err := v.Text()
	isPath := filepath.Base(name) != name
	if err == nil && isPath {
		name, err = v.Path()
	}
	if err == nil && isPath {
		name, err = filepath.Abs(name) // the server may run in another folder
	}
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath(name); err != nil {
		// What follows a space may be a secret.
		if program, _, hasSpace := strings.Cut(name, " "); hasSpace {
			return "", v.Errorf("there is no program %q: its arguments go under args", program+" …")
		}
		return "", v.Errorf("there is no program %q to run", name)
	}
	return name, nil
}
