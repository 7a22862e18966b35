package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quire/quire/persistence"
)

// retryPause keeps a failing disk from being asked for one checkpoint after another.
const retryPause = time.Second

// Forget returns once no file holds a record of a log. If one does, that takes a checkpoint.
func (j *Journal) Forget(id string) error {
	if !j.holds(id) {
		return nil
	}
	return j.Checkpoint()
}

// Mend writes a log's records to it again, and reports whether there were any.
func (j *Journal) Mend(id string) (bool, error) {
	if !j.holds(id) {
		return false, nil
	}
	j.doubt(id)
	return true, j.Checkpoint()
}

func (j *Journal) holds(id string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	hasLog := func(seg *segment) bool { return seg != nil && seg.logs[id] }
	return hasLog(j.current) || slices.ContainsFunc(j.sealed, hasLog)
}

// Checkpoint makes the logs durable by themselves, and removes the journal's files.
// Appends go on meanwhile, to a new file.
func (j *Journal) Checkpoint() error {
	j.checkpointing <- struct{}{}
	defer func() { <-j.checkpointing }()
	j.writing <- struct{}{}
	j.seal()
	<-j.writing
	return j.retireSealed()
}

// Close empties the journal, which must not be in use. What an error leaves, the next Open takes up.
func (j *Journal) Close() error {
	j.background.Wait()
	return j.Checkpoint()
}

// tidy starts a checkpoint of the sealed files in the background. The caller holds j.mu.
func (j *Journal) tidy() {
	if j.settings.Manual || j.tidying || time.Now().Before(j.retryAt) {
		return
	}
	j.tidying = true
	j.background.Go(func() {
		j.checkpointing <- struct{}{}
		err := j.retireSealed()
		<-j.checkpointing

		j.mu.Lock()
		defer j.mu.Unlock()
		j.tidying = false
		if err != nil {
			// Nothing is lost: the files stay, and Forget or Close reports a failure that lasts.
			j.retryAt = time.Now().Add(retryPause)
		} else if len(j.sealed) > 0 {
			j.tidy()
		}
	})
}

// retireSealed is the work of a checkpoint. The caller holds j.checkpointing.
func (j *Journal) retireSealed() error {
	j.mu.Lock()
	sealed := slices.Clone(j.sealed)
	j.mu.Unlock()
	if len(sealed) == 0 {
		return nil
	}
	if err := j.apply(sealed); err != nil {
		return err
	}
	// A log that was passed over, since it is being deleted, must not come back without its records.
	if err := j.folder.SyncRemovals(); err != nil {
		return err
	}
	var paths []string
	for _, seg := range sealed {
		seg.applied = true
		paths = append(paths, seg.path)
	}
	if err := j.remove(paths); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sealed = slices.Delete(j.sealed, 0, len(sealed))
	return nil
}

// apply makes every log durable of which the files hold records.
func (j *Journal) apply(segments []*segment) error {
	segments = slices.DeleteFunc(slices.Clone(segments), func(seg *segment) bool { return seg.applied })
	logs := map[string]bool{}
	for _, seg := range segments {
		maps.Copy(logs, seg.logs)
	}
	readBack := sync.OnceValues(func() (recordsByLog, error) { return j.readBack(segments) })
	return j.forEachLog(slices.Sorted(maps.Keys(logs)), func(id string) error {
		if j.syncSuffices(id) {
			return nil
		}
		records, err := readBack()
		if err != nil {
			return err
		}
		return j.rewrite(id, records[id])
	})
}

// syncSuffices syncs a log, and reports whether that proves all of it to be durable.
func (j *Journal) syncSuffices(id string) bool {
	log, err := j.folder.Edit(j.folder.LogPath(id))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer log.Close()
	if j.sync(id, log) != nil {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	// A sync that is under way may have been handed the failure in place of this one.
	return !j.doubted[id] && !j.syncing[id]
}

// readBack returns the records that this process has written to some files.
func (j *Journal) readBack(segments []*segment) (recordsByLog, error) {
	records := recordsByLog{}
	for _, seg := range segments {
		if seg.size == 0 {
			continue
		}
		end, err := records.addFile(j.folder, seg.path)
		if err != nil {
			return nil, err
		}
		if end < seg.size {
			return nil, fmt.Errorf("%w: %s, offset %d: a synced group is missing", persistence.ErrDamaged, seg.path, end)
		}
	}
	return records, nil
}

// replay is the checkpoint of an earlier process's files. Nothing is known of
// its syncs, so even the records that can be read from their logs are written again.
func (j *Journal) replay() error {
	paths, records, err := readAll(j.folder, j.dir)
	if err != nil {
		return err
	}
	err = j.forEachLog(slices.Sorted(maps.Keys(records)), func(id string) error { return j.rewrite(id, records[id]) })
	if err != nil {
		return err
	}
	// This syncs even if there are no files, since a killed process may just have removed one.
	return j.remove(paths)
}

// rewrite durably writes records to their log.
func (j *Journal) rewrite(id string, records []Record) error {
	records, err := fitting(j.folder, id, records)
	if err != nil || len(records) == 0 {
		return err
	}
	log, err := j.folder.Edit(j.folder.LogPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer log.Close()
	for _, record := range records {
		if _, err := log.WriteAt(record.Data, record.Offset); err != nil {
			return err
		}
	}
	return j.sync(id, log)
}

func (j *Journal) forEachLog(ids []string, do func(id string) error) error {
	var syncers errgroup.Group
	syncers.SetLimit(j.settings.Syncers)
	for _, id := range ids {
		syncers.Go(func() error {
			if err := do(id); err != nil {
				return fmt.Errorf("bringing the log of session %q up to date with the journal: %w", id, err)
			}
			return nil
		})
	}
	return syncers.Wait()
}

func (j *Journal) remove(paths []string) error {
	for _, path := range paths {
		if err := j.folder.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return j.folder.SyncDir(j.dir)
}
