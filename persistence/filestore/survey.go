package filestore

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/quire/quire/persistence/filestore/internal/index"
	"github.com/quire/quire/persistence/filestore/internal/journal"
)

// These methods show a folder to its index and its journal.
var (
	_ index.Folder   = folder{}
	_ journal.Folder = folder{}
)

// Logs implements [index.Folder], passing over files that are not ours.
func (f folder) Logs() (map[string]int64, error) {
	files, err := f.names(f.path(logsDir))
	if err != nil {
		return nil, err
	}
	sizes := make(map[string]int64, len(files))
	for _, file := range files {
		name, isLog := strings.CutSuffix(file, logSuffix)
		if !isLog {
			continue
		}
		id, err := f.idOf(name)
		if err != nil {
			return nil, err
		} else if id == "" {
			continue
		}
		size, err := f.LogSize(id)
		if err != nil {
			return nil, err
		} else if size != index.Gone {
			sizes[id] = size
		}
	}
	return sizes, nil
}

// LogSize implements [index.Folder].
func (f folder) LogSize(id string) (int64, error) {
	file, err := f.Stat(f.LogPath(id))
	if isMissing(err) {
		return index.Gone, nil
	}
	return file.Size, err
}

// Marked implements [index.Folder].
func (f folder) Marked() ([]string, error) {
	marks, err := f.readMarks()
	return slices.Collect(maps.Keys(marks)), err
}

// Stage implements [index.Folder].
func (f folder) Stage(fill func(*io.OffsetWriter) error) (string, error) { return f.stage(fill) }

// LogPath implements [journal.Folder].
func (f folder) LogPath(id string) string { return f.logPath(fileName(id)) }

// HasSalt implements [journal.Folder].
func (f folder) HasSalt(id string, salt uint32) (bool, error) {
	data, err := f.read(f.LogPath(id), 0, int64(maxFileHeaderSize))
	if isMissing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	header, bad := parseFileHeader(data)
	return bad == nil && header.salt == salt, nil
}

// SyncRemovals implements [journal.Folder].
func (f folder) SyncRemovals() error { return f.SyncDir(f.path(logsDir)) }
