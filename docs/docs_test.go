// Package docs_test holds the manual to the code.
package docs_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var repository = os.DirFS("..")

func TestGoBlocksAreQuotedFromCompiledFiles(t *testing.T) { report(t, misquotes) }
func TestLinksResolve(t *testing.T)                       { report(t, brokenLinks) }
func TestNamedTestsExist(t *testing.T)                    { report(t, missingTests) }

// A check returns the faults of some pages, each as "file:line: what".
type check func(t *testing.T, root fs.FS, pages []page) []string

func report(t *testing.T, faults check) {
	for _, fault := range faults(t, repository, manual(t, repository)) {
		t.Error(fault)
	}
}

func TestTheChecksFindEachFault(t *testing.T) {
	const fence = "```"
	root := fstest.MapFS{
		"a/a_test.go": {Data: []byte("func TestReal(t *testing.T) {\n\tone()\n\n\ttwo()\n}\n")},
		"docs/b.md":   {Data: []byte("# The `Do` call, again\n## Twice\n## Twice\n[up](../README.md) [self](#twice-1)\n")},
		"README.md": {Data: []byte(strings.Join([]string{
			"[a](docs/b.md#the-do-call-again) [b](a) [c](https://example.com) `f[T](x)` `TestReal/sub`",
			"<!-- quote: a/a_test.go -->", fence + "go", "one()", "two()", fence,
			"<!-- quote: a/a_test.go -->", fence + "go", "ne()", fence,
			fence + "go", "one()", fence,
			"[d](docs/c.md) [e](docs/b.md#thrice) `go test -run TestGone`",
		}, "\n"))},
	}
	pages := manual(t, root)
	got := slices.Concat(misquotes(t, root, pages), brokenLinks(t, root, pages), missingTests(t, root, pages))
	want := []string{
		"README.md:8: the block is not in a/a_test.go",
		"README.md:11: the block needs <!-- quote: path/from/root.go --> on the line before it",
		"README.md:14: there is no docs/c.md",
		"README.md:14: docs/b.md has no heading #thrice",
		"README.md:14: there is no TestGone",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

var quoteMark = regexp.MustCompile(`^<!-- quote: (\S+\.go) -->$`)

func misquotes(_ *testing.T, root fs.FS, pages []page) (faults []string) {
	for _, p := range pages {
		for _, b := range p.goBlocks {
			mark := quoteMark.FindStringSubmatch(b.before)
			if mark == nil {
				faults = append(faults, p.fault(b.line, "the block needs <!-- quote: path/from/root.go --> on the line before it"))
			} else if source, err := fs.ReadFile(root, mark[1]); err != nil {
				faults = append(faults, p.fault(b.line, "%v", err))
			} else if !strings.Contains(bareLines(string(source)), bareLines(b.code)) {
				faults = append(faults, p.fault(b.line, "the block is not in %s", mark[1]))
			}
		}
	}
	return faults
}

// bareLines drops indentation and blank lines. It starts and ends with a newline, so only whole lines match.
func bareLines(text string) string {
	var bare strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			bare.WriteString("\n" + line)
		}
	}
	return bare.String() + "\n"
}

var (
	codeSpan = regexp.MustCompile("`[^`]+`")
	link     = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
)

func brokenLinks(t *testing.T, root fs.FS, pages []page) (faults []string) {
	for _, p := range pages {
		for i, line := range p.prose {
			for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				target, err := url.Parse(match[1])
				if err != nil {
					faults = append(faults, p.fault(i+1, "%v", err))
					continue
				}
				if target.IsAbs() {
					continue
				}
				file := p.name
				if target.Path != "" {
					file = path.Join(path.Dir(p.name), target.Path)
				}
				if _, err := fs.Stat(root, file); err != nil {
					faults = append(faults, p.fault(i+1, "there is no %s", file))
				} else if target.Fragment != "" && path.Ext(file) == ".md" && !slices.Contains(readPage(t, root, file).anchors(), target.Fragment) {
					faults = append(faults, p.fault(i+1, "%s has no heading #%s", file, target.Fragment))
				}
			}
		}
	}
	return faults
}

var (
	testName        = regexp.MustCompile(`\b(?:Test|Fuzz|Benchmark)[A-Z_]\w*`)
	testDeclaration = regexp.MustCompile(`(?m)^func (` + testName.String() + `)\(`)
)

func missingTests(t *testing.T, root fs.FS, pages []page) (faults []string) {
	declared := map[string]bool{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && entry.Name()[0] == '.':
			return fs.SkipDir
		case !strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		for _, match := range testDeclaration.FindAllSubmatch(source, -1) {
			declared[string(match[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range pages {
		for i, line := range p.prose {
			for _, name := range testName.FindAllString(strings.Join(codeSpan.FindAllString(line, -1), ""), -1) {
				if !declared[name] {
					faults = append(faults, p.fault(i+1, "there is no %s", name))
				}
			}
		}
	}
	return faults
}

// page is a Markdown file. Its prose has a line for each of the file's, empty where that is fenced.
type page struct {
	name     string
	prose    []string
	goBlocks []block
}

type block struct {
	line         int
	before, code string
}

func manual(t *testing.T, root fs.FS) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md"} {
		names, _ := fs.Glob(root, pattern) // it fails only on a bad pattern
		for _, name := range names {
			pages = append(pages, readPage(t, root, name))
		}
	}
	if len(pages) == 0 {
		t.Fatal("the manual has no pages")
	}
	return pages
}

func readPage(t *testing.T, root fs.FS, name string) page {
	text, err := fs.ReadFile(root, name)
	if err != nil {
		t.Fatal(err)
	}
	p := page{name: name}
	var fence, previous string // fence is the line that opened the block in progress
	for line := range strings.Lines(string(text)) {
		line, prose := strings.TrimSpace(line), ""
		switch {
		case fence != "" && line == "```":
			fence = ""
		case fence == "```go":
			p.goBlocks[len(p.goBlocks)-1].code += line + "\n"
		case fence != "":
		case strings.HasPrefix(line, "```"):
			if fence = line; fence == "```go" {
				p.goBlocks = append(p.goBlocks, block{line: len(p.prose) + 1, before: previous})
			}
		default:
			prose = line
		}
		p.prose, previous = append(p.prose, prose), line
	}
	if fence != "" {
		t.Errorf("%s: a code block is not closed", name)
	}
	return p
}

func (p page) fault(line int, format string, args ...any) string {
	return fmt.Sprintf("%s:%d: %s", p.name, line, fmt.Sprintf(format, args...))
}

var (
	heading     = regexp.MustCompile(`^#+ +(.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors names the page's headings as GitHub does.
func (p page) anchors() (anchors []string) {
	seen := map[string]int{}
	for _, line := range p.prose {
		if match := heading.FindStringSubmatch(line); match != nil {
			anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
			if seen[anchor]++; seen[anchor] > 1 {
				anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
			}
			anchors = append(anchors, anchor)
		}
	}
	return anchors
}
