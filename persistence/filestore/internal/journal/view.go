package journal

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/quire/quire/persistence/filestore/internal/disk"
)

// View returns the folder as a process that only reads must see it: with the
// records that a power loss has kept from their logs, until a writer puts them there.
//
// It looks at the journal once. A later append is in its log before it is in the
// journal, and only a power loss, which ends this process too, can change that.
func View(folder Folder, dir string) (disk.FS, error) {
	paths, records, err := readAll(folder, dir)
	if err != nil {
		return nil, err
	}
	behind := map[string][]Record{}
	for id, ofLog := range records {
		if !hasAll(folder, id, ofLog) {
			behind[folder.LogPath(id)] = ofLog
		}
	}
	return view{folder, paths, behind}, nil
}

// hasAll reports whether a log is known to hold some records. One that cannot be read is not.
func hasAll(folder Folder, id string, records []Record) bool {
	start := slices.MinFunc(records, byOffset).Offset
	tail, err := readFrom(folder, folder.LogPath(id), start)
	if err != nil {
		return false
	}
	for _, record := range records {
		if record.end()-start > int64(len(tail)) || !bytes.HasPrefix(tail[record.Offset-start:], record.Data) {
			return false
		}
	}
	return true
}

type view struct {
	Folder
	paths  []string            // of the journal's files
	behind map[string][]Record // by the path of their log
}

// isOutdated reports whether a writer has made a checkpoint. The logs then need
// no records, and may since have been cut. So ask after looking at a log, not before.
func (v view) isOutdated() (bool, error) {
	for _, path := range v.paths {
		if _, err := v.Folder.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (v view) Stat(path string) (disk.Info, error) {
	records := v.behind[path]
	if records == nil {
		return v.Folder.Stat(path)
	}
	info, err := v.Folder.Stat(path)
	if err != nil {
		return disk.Info{}, err
	}
	if records, err = fitting(v.Folder, records[0].ID, records); err != nil {
		return disk.Info{}, err
	}
	if outdated, err := v.isOutdated(); err != nil {
		return disk.Info{}, err
	} else if outdated {
		return v.Folder.Stat(path)
	}
	for _, record := range records {
		info.Size = max(info.Size, record.end())
	}
	return info, nil
}

func (v view) Open(path string) (disk.File, error) {
	records := v.behind[path]
	if records == nil {
		return v.Folder.Open(path)
	}
	data, err := readFrom(v.Folder, path, 0)
	if err != nil {
		return nil, err
	}
	if records, err = fitting(v.Folder, records[0].ID, records); err != nil {
		return nil, err
	}
	if outdated, err := v.isOutdated(); err != nil {
		return nil, err
	} else if outdated {
		return v.Folder.Open(path)
	}
	for _, record := range records {
		if missing := record.end() - int64(len(data)); missing > 0 {
			data = append(data, make([]byte, missing)...)
		}
		copy(data[record.Offset:], record.Data)
	}
	return mendedLog{bytes.NewReader(data), int64(len(data))}, nil
}

// mendedLog is a log with its records, in memory.
type mendedLog struct {
	io.ReaderAt
	size int64
}

func (m mendedLog) Size() (int64, error)             { return m.size, nil }
func (mendedLog) Close() error                       { return nil }
func (mendedLog) WriteAt([]byte, int64) (int, error) { return 0, errors.ErrUnsupported }
func (mendedLog) Truncate(int64) error               { return errors.ErrUnsupported }
func (mendedLog) Sync() error                        { return errors.ErrUnsupported }
