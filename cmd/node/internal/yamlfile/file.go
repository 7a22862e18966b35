// Package yamlfile reads settings from a YAML file. Every error names its file and line,
// and none shows a value that came from the environment.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a file. All but its size count an alias as what it stands for.
const (
	maxSize         = 1 << 20
	maxDepth        = 64
	maxValues       = 200_000
	maxExpandedSize = 16 << 20
)

// file is what the values of one file share.
type file struct {
	name string
	// variables are those that have been read, for errors to hide.
	variables map[string]string
}

// Error is a mistake in a file.
type Error struct {
	File    string
	Line    int
	Message string
}

// Error implements error.
func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

// ReadText returns a file of up to limit bytes, which is in UTF-8, or in UTF-16 with a byte-order mark.
func ReadText(name string, limit int) ([]byte, error) {
	source, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(text) > limit {
		return nil, fmt.Errorf("%s: the file is over the limit of %d bytes", name, limit)
	}
	return text, nil
}

// Read returns the top value of a file.
func Read(name string) (Value, error) {
	text, err := ReadText(name, maxSize)
	if err != nil {
		return Value{}, err
	}
	lines := bytes.Split(text, []byte("\n"))
	for i, line := range lines {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return Value{}, &Error{name, i + 1, "the file is not in UTF-8: save it as UTF-8"}
		}
	}
	top := Value{Key: "the file", file: &file{name: name, variables: map[string]string{}}, node: &yaml.Node{Tag: nullTag}, line: 1}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && top.isEmpty():
			return Value{}, &Error{name, 1, "the file is empty"}
		case errors.Is(err, io.EOF):
			return top, new(extent).measure(name, top.node, 0)
		case err != nil:
			return Value{}, syntaxError(name, lines, err)
		case document.Content[0].Tag == nullTag:
		case top.node.Tag != nullTag:
			return Value{}, &Error{name, document.Line, "a second document starts here: remove the ---"}
		default:
			top.node = document.Content[0]
		}
	}
}

var (
	complaint     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// syntaxError gives the parser's complaint the form of our own, and a hint for the usual causes.
func syntaxError(name string, lines [][]byte, err error) error {
	parts := complaint.FindStringSubmatch(err.Error())
	number, _ := strconv.Atoi(parts[1]) // the parser does not name the first line
	found := &Error{name, max(number, 1), "this is not YAML: " + parts[2]}
	anchor := unknownAnchor.FindStringSubmatch(parts[2])
	// The parser may name the line before or after the one at fault.
	for i := max(found.Line-2, 0); i < len(lines); i++ {
		switch line, isNear := string(lines[i]), i <= found.Line; {
		case anchor != nil && strings.Contains(line, "*"+anchor[1]):
			return &Error{name, i + 1, "this alias has no anchor: put text that starts with * in quotes"}
		case anchor == nil && isNear && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return &Error{name, i + 1, "YAML is indented with spaces, and this line has a tab"}
		case anchor == nil && isNear && strings.Contains(line, "\u00a0"):
			return &Error{name, i + 1, found.Message + "; this line has a no-break space, where YAML needs a plain one"}
		case anchor == nil && isNear && strings.Contains(line, "${") && strings.Contains(parts[2], "','"):
			return &Error{name, i + 1, found.Message + "; within [ ] or { }, put ${NAME} in quotes"}
		}
	}
	return found
}

// extent is how much a file holds, with its aliases followed.
type extent struct{ values, bytes int }

// measure bounds all later walks, and so also refuses an anchor that holds itself.
func (e *extent) measure(name string, node *yaml.Node, depth int) error {
	e.values++
	e.bytes += len(resolved(node).Value)
	switch {
	case depth > maxDepth:
		return &Error{name, node.Line, fmt.Sprintf("values are nested more than %d deep", maxDepth)}
	case e.values > maxValues || e.bytes > maxExpandedSize:
		return &Error{name, node.Line, fmt.Sprintf("with its aliases followed, the file is over the limit of %d values or %d bytes", maxValues, maxExpandedSize)}
	}
	for _, inner := range resolved(node).Content {
		if err := e.measure(name, inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
