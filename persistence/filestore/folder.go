package filestore

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore/internal/disk"
	"github.com/quire/quire/persistence/internal/rules"
)

// The entries of a data folder.
const (
	formatFile = "quire-format" // the version of this layout
	lockFile   = "quire-lock"
	indexFile  = "quire-index" // see package index
	journalDir = "journal"     // see package journal
	statusDir  = "status"      // NAME, as it was given to Summarise
	logsDir    = "sessions"    // NAME.log
	marksDir   = "active"      // NAME, an empty file: see marks.go
	blobsDir   = "blobs"       // NAME/SHA-256
	tornDir    = "torn"        // NAME/OFFSET-CHECKSUM
	stagingDir = "staging"     // files that are not yet whole

	stagedPrefix = "quire-staged-"
)

// folderVersion is the format that a writer marks its folder with. Logs of
// format 2 hold entries that a Quire of format 1 would not understand.
const folderVersion = 2

// toEnd is a limit that no file reaches.
const toEnd = math.MaxInt64

// folder does the durable steps that a data folder is made of.
type folder struct {
	disk.FS
	root string
}

func (f folder) path(parts ...string) string {
	return filepath.Join(f.root, filepath.Join(parts...))
}

func (f folder) logPath(name string) string { return f.path(logsDir, name+logSuffix) }

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// checkFormat refuses a layout that is not ours, and returns its version, or zero if there is none.
func (f folder) checkFormat() (int, error) {
	path := f.path(formatFile)
	data, err := f.read(path, 0, 64)
	if isMissing(err) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	version, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")))
	switch {
	case err != nil || version < 1:
		return 0, fmt.Errorf("%w: %s does not hold a format version", persistence.ErrDamaged, path)
	case version > folderVersion:
		return 0, fmt.Errorf("%w: %s: format %d needs a newer Quire", persistence.ErrTooNew, path, version)
	}
	return version, nil
}

// prepare completes the layout, marks it with our version, and clears what an earlier process left half done.
func (f folder) prepare() error {
	version, err := f.checkFormat()
	if err != nil {
		return err
	}
	for _, dir := range []string{logsDir, journalDir, marksDir, blobsDir, tornDir, statusDir, stagingDir} {
		if err := f.Mkdir(f.path(dir)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if err := f.removeFiles(f.path(stagingDir), stagedPrefix); err != nil {
		return err
	}
	// A process that was killed may have left entries that are visible but not yet durable.
	for _, dir := range []string{".", logsDir, marksDir} {
		if err := f.SyncDir(f.path(dir)); err != nil {
			return err
		}
	}
	if version == folderVersion {
		return nil
	}
	return f.publish(f.path(formatFile), fmt.Appendln(nil, folderVersion))
}

// makeRoot makes a directory and its parents, durably, if they are missing.
func (f folder) makeRoot(dir string) error {
	_, err := f.Stat(dir)
	if !isMissing(err) || dir == filepath.Dir(dir) {
		return err
	}
	if err := f.makeRoot(filepath.Dir(dir)); err != nil {
		return err
	}
	return f.makeDir(dir)
}

// makeDir syncs even if dir exists, since whoever made it may have failed to.
func (f folder) makeDir(dir string) error {
	if err := f.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return f.SyncDir(filepath.Dir(dir))
}

// read returns a file's bytes from an offset up to a limit or its end, with spare capacity.
func (f folder) read(path string, from, limit int64) ([]byte, error) {
	file, err := f.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	size = max(min(size, limit)-from, 0)
	if size > min(math.MaxUint32+int64(maxFileHeaderSize+maxBatchHeaderSize), math.MaxInt/32*31) {
		return nil, fmt.Errorf("%w: %s is larger than a log can be", persistence.ErrDamaged, path)
	}
	data := rules.Buffer(int(size))[:size]
	n, err := file.ReadAt(data, from)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data[:n], nil
}

// stage makes a synced file that has no place yet. The caller moves or removes it.
func (f folder) stage(fill func(*io.OffsetWriter) error) (string, error) {
	path := f.path(stagingDir, stagedPrefix+rand.Text())
	file, err := f.Create(path)
	if err != nil {
		return "", err
	}
	if err = fill(io.NewOffsetWriter(file, 0)); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		f.discard(path)
		return "", err
	}
	return path, nil
}

// discard removes a staged file. If it cannot, the next Open does.
func (f folder) discard(staged string) { _ = f.Remove(staged) }

// place gives a staged file its name, durably.
func (f folder) place(staged, path string) error {
	if err := f.Rename(staged, path); err != nil {
		f.discard(staged)
		return err
	}
	return f.SyncDir(filepath.Dir(path))
}

// publish makes a file that is whole and durable, or absent.
func (f folder) publish(path string, pieces ...[]byte) error {
	staged, err := f.stage(func(w *io.OffsetWriter) (err error) {
		for _, piece := range pieces {
			if err == nil && len(piece) > 0 {
				_, err = w.Write(piece)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return f.place(staged, path)
}

// edit opens a file for writing, for as long as change runs.
func (f folder) edit(path string, change func(disk.File) error) error {
	file, err := f.Edit(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return change(file)
}

// truncate durably shortens a file.
func (f folder) truncate(path string, size int64) error {
	return f.edit(path, func(file disk.File) error {
		if err := file.Truncate(size); err != nil {
			return err
		}
		return file.Sync()
	})
}

// removeFile durably removes a file, if it exists.
func (f folder) removeFile(path string) error {
	if err := f.Remove(path); err != nil && !isMissing(err) {
		return err
	}
	return f.SyncDir(filepath.Dir(path))
}

// names returns a directory's entries; a missing one has none.
func (f folder) names(dir string) ([]string, error) {
	var names []string
	err := f.Names(dir, func(name string) { names = append(names, name) })
	if isMissing(err) {
		return nil, nil
	}
	return names, err
}

func (f folder) removeFiles(dir, prefix string) error {
	names, err := f.names(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if err := f.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// removeDir durably removes a directory of files, if it exists.
func (f folder) removeDir(dir string) error {
	if err := f.removeFiles(dir, ""); err != nil {
		return err
	}
	if err := f.Remove(dir); err != nil && !isMissing(err) {
		return err
	}
	return f.SyncDir(filepath.Dir(dir))
}
