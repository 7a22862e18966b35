package skills

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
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
	// field matches one of our fields, with the indented or empty lines that follow it.
	field = regexp.MustCompile(`(?m)^(name|description|disable-model-invocation)[ \t]*:(.*(?:\n(?:[ \t].*)?$)*)`)
)

func readSkill(in folder, file string) (*skill, error) {
	content, err := in.read(file, maxSkillSize)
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
		name:        cmp.Or(strings.TrimSpace(front.Name.Value), path.Base(in.path)),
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
	for _, match := range field.FindAllStringSubmatch(text, -1) {
		key := match[1]
		if _, twice := values[key]; twice {
			return front, fmt.Errorf("it has the field %q twice", key)
		}
		var alone map[string]yaml.Node
		if yaml.Unmarshal([]byte(match[0]), &alone) == nil && isPlain(alone[key]) {
			values[key] = alone[key]
		} else {
			values[key] = yaml.Node{Value: oneLine(match[2])}
		}
	}
	return frontMatter{values["name"], values["description"], values["disable-model-invocation"]}, nil
}

// isPlain reports whether a value is absent, or is text of which YAML took no part for a tag or an anchor.
func isPlain(value yaml.Node) bool {
	return value.IsZero() || (value.Kind == yaml.ScalarNode && value.Anchor == "" && value.Style&yaml.TaggedStyle == 0)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
