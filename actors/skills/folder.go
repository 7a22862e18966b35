package skills

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLinks bounds the symbolic links on the way to one file.
const maxLinks = 16

var (
	errOutside   = errors.New("it is outside the skill's folder")
	errIrregular = errors.New("it is a folder, or else no ordinary file")
)

// folder is one skill's part of a root. It reads nothing outside itself, even where the root would.
type folder struct {
	root fs.FS
	path string
}

// folderOf returns the folder that has the files of the skill in a directory, whose SKILL.md is named file.
func folderOf(root fs.FS, dir, file string) folder {
	// In a folder that Kubernetes mounts, every entry is a link through this one to the current version.
	const mounted = "..data"
	if target, _ := fs.ReadLink(root, path.Join(dir, file)); target == path.Join(mounted, file) {
		return folder{root, path.Join(dir, mounted)}
	}
	return folder{root, dir}
}

func (f folder) read(name string, limit int64) ([]byte, error) {
	name, err := f.resolve(name)
	if err != nil {
		return nil, withoutPath(err)
	}
	return readRegular(f.root, path.Join(f.path, name), limit)
}

// readSkillFile also follows a link to a SKILL.md elsewhere, which installers make. Only a file with a skill's front matter is then taken.
func (f folder) readSkillFile(name string) ([]byte, error) {
	link := path.Join(f.path, name)
	if target, err := fs.ReadLink(f.root, link); err == nil && isSkillFile(filepath.Base(target)) {
		return readRegular(f.root, link, maxSkillSize)
	}
	return f.read(name, maxSkillSize)
}

func readRegular(root fs.FS, name string, limit int64) ([]byte, error) {
	if info, err := fs.Stat(root, name); err == nil && !info.Mode().IsRegular() {
		return nil, errIrregular // to open a pipe would block
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("it is over the limit of %d bytes", limit)
	}
	return content, withoutPath(err)
}

// resolve returns the path, free of links, of a regular file in the folder.
func (f folder) resolve(name string) (string, error) {
	for range maxLinks + 1 {
		if !fs.ValidPath(name) {
			return "", errOutside
		}
		reached, rest, entry, err := f.descend(name)
		switch {
		case err != nil:
			return "", err
		case entry.Type().IsRegular():
			return reached, nil
		case !isLink(entry):
			return "", errIrregular
		}
		target, err := fs.ReadLink(f.root, path.Join(f.path, reached))
		if err != nil || path.IsAbs(target) {
			return "", errOutside
		}
		name = path.Join(path.Dir(reached), target, rest)
	}
	return "", fmt.Errorf("it is behind more than %d links", maxLinks)
}

// descend follows a path to its end or its first link. It goes by the folders' listings, since fs.Lstat follows links on some file systems.
func (f folder) descend(name string) (reached, rest string, entry fs.DirEntry, _ error) {
	for rest = name; rest != "" && (entry == nil || entry.IsDir()); {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		entries, err := f.entries(reached)
		if err != nil {
			return "", "", nil, err
		}
		at := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == step })
		if at < 0 { // a skill written where case does not count may say FORMS.md for forms.md
			at = slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), step) })
		}
		if at < 0 {
			return "", "", nil, fs.ErrNotExist
		}
		entry = entries[at]
		reached = path.Join(reached, entry.Name())
	}
	if rest != "" && !isLink(entry) {
		return "", "", nil, fs.ErrNotExist
	}
	return reached, rest, entry, nil
}

// entries lists a folder without its hidden files, such as .env, which are no part of a skill.
func (f folder) entries(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(f.root, path.Join(f.path, dir))
	isHidden := func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".") || isClutter(entry.Name()) }
	return slices.DeleteFunc(slices.Clone(entries), isHidden), err
}

// files lists up to limit files that can be read, those nearest the top first, and reports whether that is all.
func (f folder) files(limit int) (files []string, complete bool) {
	dirs := []string{"."}
	for i := 0; i < len(dirs) && i < maxFolders; i++ {
		entries, _ := f.entries(dirs[i]) // the files of a folder that cannot be listed cannot be read either
		for _, entry := range entries {
			switch name := path.Join(dirs[i], entry.Name()); {
			case entry.IsDir():
				dirs = append(dirs, name)
			case isSkillFile(name), !entry.Type().IsRegular() && !f.has(name):
			case len(files) == limit:
				return files, false
			default:
				files = append(files, name)
			}
		}
	}
	return files, len(dirs) <= maxFolders
}

func (f folder) has(name string) bool {
	_, err := f.resolve(name)
	return err == nil
}

func isLink(entry fs.DirEntry) bool { return entry.Type()&fs.ModeSymlink != 0 }

// withoutPath drops the path from an error. It can be the host's own, which is not for a model to see.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// asText returns a file in UTF-8 without its byte order mark, and reports whether it is text.
func asText(content []byte) (string, bool) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return string(text), err == nil && utf8.Valid(text) && bytes.IndexByte(text, 0) < 0
}
