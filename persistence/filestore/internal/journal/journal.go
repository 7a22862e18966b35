// Package journal makes appends to many logs durable with one sync.
//
// An append is always written to its log first. If it is alone, it syncs that
// log. Otherwise a copy goes into a shared file, which is synced once for all
// that wait. A checkpoint later syncs the logs and removes the file. So the
// copies matter only after a power loss or a failed sync.
//
// A log is cut only when no file holds a record of it (see [Journal.Forget]),
// so records never contradict each other, and writing one again does no harm.
package journal

import (
	"crypto/rand"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/quire/quire/persistence/filestore/internal/disk"
)

// An append that would pass one of these limits syncs its own log.
const (
	maxRecordSize = 256 << 10 // beyond this, a second copy costs more than a sync
	maxGroupSize  = 4 << 20
	maxSealed     = 2 // files that wait for a checkpoint
)

// maxLogs bounds the logs in one file, and so the time that its checkpoint takes.
const maxLogs = 2048

// Folder is the data folder, as its journal sees it.
type Folder interface {
	disk.FS
	// LogPath returns the path of a session's log.
	LogPath(id string) string
	// HasSalt reports whether a session has a log, and one with this salt.
	HasSalt(id string, salt uint32) (bool, error)
	// SyncRemovals makes it durable that a log which is missing is gone.
	SyncRemovals() error
}

// Settings tune a journal.
type Settings struct {
	FileSize int64 // at which a file is sealed and a checkpoint starts
	Syncers  int   // how many logs a checkpoint syncs at once
	Company  int   // how many other appends must be under way for one to join a group
	Manual   bool  // no checkpoint starts in the background, so that a test's operations have a fixed order
}

// Journal belongs to the process that writes to a folder. Calls that name the same session must not overlap.
type Journal struct {
	folder   Folder
	dir      string
	settings Settings

	writing       chan struct{} // held to write to the current file or to seal it
	checkpointing chan struct{} // held for a whole checkpoint; taken before writing
	background    sync.WaitGroup

	mu         sync.Mutex // never held during I/O
	committing int        // calls of Commit that are under way
	gathering  *group     // the group that an append would join, if there is one
	spares     [][]byte   // buffers of earlier groups: two at most, as one gathers while one is written
	current    *segment   // nil until a group needs it; changed only with writing held too
	sealed     []*segment
	tidying    bool            // a checkpoint runs in the background
	retryAt    time.Time       // before which none starts there, since the last one failed
	syncing    map[string]bool // logs that are in SyncLog
	doubted    map[string]bool // logs that have ever lost a write, or may have
}

// segment is one file of the journal.
type segment struct {
	path    string
	file    disk.File       // open from the first group until it is sealed
	size    int64           // of the groups that were synced
	logs    map[string]bool // of which it may hold records; under Journal.mu
	applied bool            // a checkpoint has made those logs durable
}

// group is the appends that share a sync.
type group struct {
	data    []byte // room for a header, and then the records
	logs    []string
	done    chan struct{}
	durable bool // set before done is closed
}

// Open writes what an earlier process left in dir to the logs, and returns an empty journal.
func Open(folder Folder, dir string, settings Settings) (*Journal, error) {
	j := &Journal{
		folder:        folder,
		dir:           dir,
		settings:      settings,
		writing:       make(chan struct{}, 1),
		checkpointing: make(chan struct{}, 1),
		syncing:       map[string]bool{},
		doubted:       map[string]bool{},
	}
	if err := j.replay(); err != nil {
		return nil, err
	}
	return j, nil
}

// Commit makes a record durable that has just been written to log, which is still open.
// After an error, call [Journal.Forget] before taking the record back.
func (j *Journal) Commit(log disk.File, record Record) error {
	g, leads := j.join(record)
	defer j.leave()
	if g == nil {
		return j.SyncLog(record.ID, log)
	}
	if leads {
		j.flush(g)
	}
	<-g.done
	if g.durable {
		return nil
	}
	// The journal's failure is nobody's: each append now stands or falls with its own log.
	return j.SyncLog(record.ID, log)
}

// join returns nil if the record is to do without a group. The first member of a group leads it.
func (j *Journal) join(record Record) (g *group, leads bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	others := j.committing
	j.committing++
	if len(j.sealed) >= maxSealed {
		j.tidy()
		return nil, false
	}
	if others < j.settings.Company || len(record.Data) > maxRecordSize {
		return nil, false
	}
	if j.gathering == nil {
		j.gathering, leads = j.newGroup(), true
	}
	g = j.gathering
	if len(g.data) > maxGroupSize {
		return nil, false
	}
	g.data = record.appendTo(g.data)
	g.logs = append(g.logs, record.ID)
	return g, leads
}

// newGroup returns a group without members. The caller holds j.mu.
func (j *Journal) newGroup() *group {
	var buf []byte
	if last := len(j.spares) - 1; last >= 0 {
		buf, j.spares = j.spares[last], j.spares[:last]
	}
	return &group{data: startGroup(buf), done: make(chan struct{})}
}

func (j *Journal) leave() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.committing--
}

// flush stores a group, which gathers members until the one before it is done.
func (j *Journal) flush(g *group) {
	defer close(g.done)
	j.writing <- struct{}{}
	defer func() { <-j.writing }()
	// Sessions that are ready to run may be about to append. With none, this takes no time.
	runtime.Gosched()

	seg := j.assign(g)
	g.durable = j.write(seg, g.data) == nil
	// After a failure the file may have a hole, which would hide whatever came after it.
	isLast := !g.durable || seg.size >= j.settings.FileSize || len(seg.logs) >= maxLogs
	if isLast {
		j.seal()
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.spares = append(j.spares, g.data)
	if isLast {
		j.tidy()
	}
}

// assign closes a group to new members, and returns the file that it goes to.
func (j *Journal) assign(g *group) *segment {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.gathering = nil
	if j.current == nil {
		j.current = &segment{path: filepath.Join(j.dir, filePrefix+rand.Text()), logs: map[string]bool{}}
	}
	for _, id := range g.logs {
		j.current.logs[id] = true
	}
	return j.current
}

func (j *Journal) write(seg *segment, data []byte) error {
	if seg.file == nil {
		file, err := j.folder.Create(seg.path)
		if err != nil {
			return err
		}
		seg.file = file
		if err := j.folder.SyncDir(j.dir); err != nil {
			return err
		}
	}
	finishGroup(data, seedOf(seg.path))
	if _, err := seg.file.WriteAt(data, seg.size); err != nil {
		return err
	}
	if err := seg.file.Sync(); err != nil {
		return err
	}
	seg.size += int64(len(data))
	return nil
}

// seal ends the current file, if there is one. The caller holds j.writing.
func (j *Journal) seal() {
	seg := j.current
	if seg == nil {
		return
	}
	if seg.file != nil {
		_ = seg.file.Close() // all that counts in it has been synced
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.current, j.sealed = nil, append(j.sealed, seg)
}

// SyncLog syncs a log of which the journal may hold records. The kernel reports a
// failure once and then counts the pages as written, so a checkpoint must hear of it.
func (j *Journal) SyncLog(id string, log disk.File) error {
	j.mu.Lock()
	j.syncing[id] = true
	j.mu.Unlock()

	err := j.sync(id, log)

	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.syncing, id)
	return err
}

func (j *Journal) sync(id string, log disk.File) error {
	err := log.Sync()
	if err != nil {
		j.doubt(id)
	}
	return err
}

// doubt has checkpoints write a log's records again, and not only sync it.
func (j *Journal) doubt(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.doubted[id] = true
}
