package skills

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/quire/quire/actors"
)

// maxFileSize bounds a file that the model reads, and maxListedFiles how many it is told of.
const maxFileSize, maxListedFiles = 10 << 20, 200

const loadName, readName = "load_skill", "read_skill_file"

type loadArguments struct {
	Name string `json:"name" jsonschema:"The skill's name, as it is listed."`
}

type readArguments struct {
	Name string `json:"name" jsonschema:"The skill's name, as it is listed."`
	Path string `json:"path" jsonschema:"The file's path within the skill, such as references/forms.md."`
}

func (s *Set) loadTool(prefix string) actors.Tool {
	load := func(_ context.Context, in loadArguments) (string, error) { return s.load(in.Name, prefix+readName) }
	tool := actors.NewTool(prefix+loadName, "Load a skill's instructions. They stay in the context, so once is enough.", load)
	tool.Idempotent, tool.Pinned, tool.AlwaysOffered = true, true, true
	return tool
}

func (s *Set) readTool(prefix string) actors.Tool {
	tool := actors.NewTool(prefix+readName, "Read one of a skill's files, when its instructions call for it.", s.read)
	tool.Idempotent, tool.AlwaysOffered = true, true
	return tool
}

func (s *Set) find(name string) (*skill, error) {
	found := s.skills[name]
	if found == nil {
		return nil, fmt.Errorf("there is no skill %.80q: use a name from the list of skills", name)
	}
	return found, nil
}

func (s *Set) load(name, readTool string) (string, error) {
	found, err := s.find(name)
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("The instructions of the skill %q:\n\n%s", found.name, found.body)
	files, complete := found.folder.files(maxListedFiles)
	if len(files) > 0 {
		text += "\n\nThe skill has these files, for " + readTool + ":\n" + strings.Join(files, "\n")
	}
	if !complete {
		text += "\n(It has more, which are not listed.)"
	}
	return text, nil
}

func (s *Set) read(ctx context.Context, in readArguments) (string, error) {
	found, err := s.find(in.Name)
	if err != nil {
		return "", err
	}
	name := path.Clean(strings.ReplaceAll(in.Path, `\`, "/")) // a skill written on Windows names its files so
	content, err := found.folder.read(name, maxFileSize)
	if err != nil {
		return "", fmt.Errorf("cannot read %.200q: %w", in.Path, err)
	}
	if text, ok := asText(content); ok && !strings.HasPrefix(text, "%PDF-") {
		return text, nil
	}
	if err := actors.InvocationOf(ctx).Output.Attach(path.Base(name), bytes.NewReader(content)); err != nil {
		return "", err
	}
	return fmt.Sprintf("[%s is attached]", name), nil
}
