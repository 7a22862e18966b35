package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Limits on one SKILL.md. The specification allows a description 1,024 characters, which published skills exceed.
const maxSkillSize, maxDescription = 256 << 10, 4096

type skill struct {
	name, description, body string
	// isManual says that its author keeps the model from choosing it.
	isManual bool
	folder   folder
}

// frontMatter has the fields that we read.
type frontMatter struct {
	Name        yaml.Node `yaml:"name"`
	Description yaml.Node `yaml:"description"`
	IsManual    yaml.Node `yaml:"disable-model-invocation"`
}

var (
	lineEnds  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	fenced    = regexp.MustCompile(`(?ms)\A\s*---[ \t]*\n(.*?)^---[ \t]*$`)
	legalName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN _.:-]{0,63}$`)
	// field matches the start of a field, and unindented that of any line at the margin.
	field       = regexp.MustCompile(`(?m)^([\w-]+)[ \t]*:`)
	unindented  = regexp.MustCompile(`\n\S`)
	commentLine = regexp.MustCompile(`(?m)^#.*$`)
)

func readSkill(root fs.FS, dir, file string) (*skill, error) {
	in := folderOf(root, dir, file)
	content, err := in.readSkillFile(file)
	if err != nil {
		return nil, err
	}
	text, ok := asText(content)
	if !ok {
		return nil, errors.New("it is not text in UTF-8, or in UTF-16 with a byte order mark: save it as UTF-8")
	}
	text = lineEnds.Replace(text)
	parts := fenced.FindStringSubmatch(text)
	if parts == nil {
		return nil, errors.New("it does not start with a name and a description between two lines of ---")
	}
	front, err := parseFrontMatter(parts[1])
	if err != nil {
		return nil, err
	}
	description := front.Description.Value
	if front.Description.Style == 0 {
		description += " " + front.Description.LineComment // YAML takes the end of "fixes issue #12" for a comment
	}
	s := &skill{
		name:        cmp.Or(strings.TrimSpace(front.Name.Value), path.Base(dir)),
		description: oneLine(description),
		body:        strings.TrimSpace(text[len(parts[0]):]),
		isManual:    strings.EqualFold(front.IsManual.Value, "true") || strings.EqualFold(front.IsManual.Value, "yes"),
		folder:      in,
	}
	return s, s.check()
}

func (s *skill) check() error {
	switch {
	case s.name == ".":
		return errors.New("it has no name")
	case !legalName.MatchString(s.name):
		return fmt.Errorf("its name %.80q is not one of up to 64 letters, digits and hyphens", s.name)
	case s.description == "":
		return errors.New("it has no description")
	case utf8.RuneCountInString(s.description) > maxDescription:
		return fmt.Errorf("its description is over the limit of %d characters", maxDescription)
	}
	return nil
}

// parseFrontMatter reads YAML. People also write "description: Use when: …", which is none,
// and which other clients take. So if the whole is not YAML, each field is read alone, or else as it is written.
func parseFrontMatter(text string) (front frontMatter, _ error) {
	if yaml.Unmarshal([]byte(text), &front) == nil && isPlain(front.Name) && isPlain(front.Description) {
		return front, nil
	}
	values := map[string]yaml.Node{}
	text = commentLine.ReplaceAllString(text, "")
	for _, start := range slices.Backward(field.FindAllStringSubmatchIndex(text, -1)) {
		key, value := text[start[2]:start[3]], text[start[1]:]
		text = text[:start[0]]
		if _, twice := values[key]; twice && (key == "name" || key == "description") {
			return front, fmt.Errorf("it has the field %q twice", key)
		}
		if key == "description" {
			value = strings.ReplaceAll(value, "\n", "\n ") // all its lines are its own, indented or not
		} else {
			value = unindented.Split(value, 2)[0]
		}
		values[key] = parseValue(key, value)
	}
	return frontMatter{values["name"], values["description"], values["disable-model-invocation"]}, nil
}

// parseValue reads all that follows a key's colon, up to the next field.
func parseValue(key, value string) yaml.Node {
	var alone map[string]yaml.Node
	if yaml.Unmarshal([]byte(key+":"+value), &alone) == nil && isPlain(alone[key]) {
		return alone[key]
	}
	return yaml.Node{Value: oneLine(value)}
}

// isPlain reports whether a value is absent, or is text of which YAML took no part for a tag or an anchor.
func isPlain(value yaml.Node) bool {
	return value.IsZero() || (value.Kind == yaml.ScalarNode && value.Anchor == "" && value.Style&yaml.TaggedStyle == 0)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
