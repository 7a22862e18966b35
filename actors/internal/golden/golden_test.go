package golden

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/filestore"
	"github.com/quire/quire/persistence/pgstore"
	"github.com/quire/quire/persistence/pgstore/pgtest"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	must(0, err)(t)
}

func openFolder(t *testing.T, release string) persistence.Store {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(release, "folder"))))
	return closing(t, must(filestore.Open(dir))(t))
}

func openDump(t *testing.T, release string) persistence.Store {
	url := pgtest.New(t).URL()
	conn := must(pgx.Connect(t.Context(), url))(t)
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), string(must(os.ReadFile(filepath.Join(release, "postgres.sql")))(t))))(t)
	return closing(t, must(pgstore.Open(t.Context(), url))(t))
}

func closing(t *testing.T, store persistence.Store) persistence.Store {
	t.Cleanup(func() { check(t, store.Close()) })
	return store
}

func TestReleasedDataOpensWholeAndGoesOn(t *testing.T) {
	releases := must(filepath.Glob("testdata/*"))(t)
	if len(releases) == 0 {
		t.Fatal("there is no golden data")
	}
	for _, release := range releases {
		for name, open := range map[string]func(*testing.T, string) persistence.Store{"folder": openFolder, "dump": openDump} {
			t.Run(filepath.Base(release)+" "+name, func(t *testing.T) {
				store := open(t, release)
				var want, got any
				check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(release, "content.json")))(t), &want))
				check(t, json.Unmarshal(content(t, store), &got))
				holds(t, "", got, want)
				goOn(t, store)
			})
		}
	}
}

// holds compares JSON, allowing for keys that later releases add.
func holds(t *testing.T, path string, got, want any) {
	object, _ := got.(map[string]any)
	list, _ := got.([]any)
	switch want := want.(type) {
	case map[string]any:
		for key := range want {
			holds(t, path+"/"+key, object[key], want[key])
		}
	case []any:
		if len(list) != len(want) {
			t.Fatalf("%s has %d items, not %d", path, len(list), len(want))
		}
		for i := range want {
			holds(t, fmt.Sprint(path, "/", i), list[i], want[i])
		}
	default:
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %v, not %v", path, got, want)
		}
	}
}

// content returns all that a reader can learn of a store.
func content(t *testing.T, store persistence.Store) []byte {
	type session struct {
		Unfinished bool
		Status     actors.Status
		Transcript []messages.Message
		InContext  []string
		Events     []messages.Event
		Blobs      map[string]string
	}
	ctx := t.Context()
	node := must(actors.Start(ctx, actors.Config{Store: store, ReadOnly: true}))(t)
	defer func() { check(t, node.Shutdown(context.Background())) }()
	sessions := map[string]session{}
	for _, info := range must(node.Sessions(ctx, "", 0))(t) {
		handle := node.Session(info.ID)
		s := session{Unfinished: info.Unfinished, Status: must(handle.Status(ctx))(t), Blobs: map[string]string{}}
		for row, err := range handle.Transcript(ctx) {
			s.Transcript = append(s.Transcript, must(row, err)(t))
		}
		for _, row := range must(handle.Tree(ctx))(t) {
			if row.InContext {
				s.InContext = append(s.InContext, row.ID)
			}
		}
		count := countEvents(t, logOf(t, store, info.ID))
		for event, err := range handle.Events(ctx, "") {
			if must(event, err)(t).Kind != messages.EventPending { // a kind that is newer than the stored content
				s.Events = append(s.Events, event)
			}
			if isDelta := event.Kind == messages.EventText || event.Kind == messages.EventReasoning; !isDelta {
				count--
			}
			if count == 0 {
				break
			}
		}
		for _, blob := range must(store.ListBlobs(ctx, info.ID))(t) {
			reader := must(handle.OpenBlob(ctx, blob.ID))(t)
			s.Blobs[blob.ID] = fmt.Sprintf("%x", sha256.Sum256(must(io.ReadAll(reader))(t)))
			check(t, reader.Close())
		}
		sessions[info.ID] = s
	}
	return must(json.MarshalIndent(sessions, "", " "))(t)
}

func logOf(t *testing.T, store persistence.Store, session string) arena.View {
	return must(arena.Load(must(store.Read(t.Context(), session, 0))(t).Frames))(t).View()
}

// countEvents says when to stop reading a stream, which has no end of its own.
func countEvents(t *testing.T, log arena.View) (count int) {
	inherited := ledger.Inherited(log, 0)
	for record := range log.After(0) {
		isShown := record.ID > inherited || record.Type.IsRow()
		if isShown && must(ledger.EventOf("", log, record))(t).Kind != "" {
			count++
		}
	}
	return count
}

// goOn finishes what the stored sessions had begun, and asks each for more.
func goOn(t *testing.T, store persistence.Store) {
	node := start(t, store, "another") // a new provider knows none of the stored signatures
	parked := node.Session(parkedSession)
	parked.Do(messages.Decide{CallID: parked.Status().Approvals[0].ID, Allow: true})
	if waiting, err := node.Actors().Session(waitingSession).Status(t.Context()); !errors.Is(err, messages.ErrNotFound) {
		node.Session(waitingSession).Do(messages.Resolve{CallID: waiting.Waiting[0].ID, Result: "signed"})
	}
	if _, err := node.Actors().Session(handedSession).Do(t.Context(), messages.Select{}); !errors.Is(err, messages.ErrNotFound) {
		if agent := node.Session(handedSession).Status().Agent; agent != "front" {
			t.Errorf("a rewind past a stored hand-off gives the agent %q", agent)
		}
	}
	// Format 1 kept no digest, so there any command of a known id is a duplicate.
	repeat, err := node.Actors().Session(mainSession).Do(t.Context(), messages.Send{ID: firstCommand, Text: "again"})
	if !repeat.Duplicate && !errors.Is(err, messages.ErrConflict) {
		t.Errorf("a stored command is no longer known: %v", err)
	}
	for _, info := range must(node.Actors().Sessions(t.Context(), "", 0))(t) {
		if result := node.Session(info.ID).Ask("one more"); result.Text != "ok" {
			t.Errorf("%s answers %+v", info.ID, result)
		}
	}
}

func TestTheNewestDataHoldsEveryKindOfEntry(t *testing.T) {
	releases := must(filepath.Glob("testdata/*"))(t)
	store := openFolder(t, releases[len(releases)-1])
	stored := map[arena.Type]bool{}
	for _, info := range must(store.List(t.Context(), persistence.Query{}))(t) {
		for record := range logOf(t, store, info.ID).After(0) {
			stored[record.Type] = true
		}
	}
	for entryType := range arena.Type(128) {
		// Only format 1 has the first, and a session that has the second is soon gone.
		if entryType.Known() && entryType != arena.Asked && entryType != arena.Erasing && !stored[entryType] {
			t.Errorf("no entry has type %d", entryType)
		}
	}
}
