package actors_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/messages"
)

func TestOneCommandErasesAWorkingTreeWithItsForks(t *testing.T) {
	t.Parallel()
	store := openFiles(t, t.TempDir())
	node, _, _ := parkedSubagent(t, new(journal), actors.Agent{}, withStore(store))
	parent := node.Session("parent")
	parent.Do(messages.Send{Text: "later", At: time.Now().Add(day)})
	_, err := node.Actors().Session("parent").Attach(t.Context(), "passport.txt", strings.NewReader("private"))
	check(t, err)
	firstRow := parent.Transcript()[0].Head().ID
	node.Session("fork").Do(messages.Fork{From: "parent", At: firstRow})
	node.Session("fork of fork").Do(messages.Fork{From: "fork"})
	node.Session("fork of fork").Do(messages.Send{Text: "stall"})
	node.Session("fork").Do(messages.Delete{}) // the line is still known without it
	node.Session("stranger").Ask("hello")

	refused(t, node, "parent", messages.Delete{}, messages.ErrConflict)
	parent.Do(messages.Delete{Force: true, Descendants: true})
	equal(t, "what is left", found(t, node, actors.Query{}), "stranger")
	blobs, err := store.ListBlobs(t.Context(), "parent")
	check(t, err)
	equal(t, "blobs", len(blobs), 0)
}

func TestAnIDThatIsUsedAgainHasNoneOfTheOldDescendants(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, echoing)
	node.Session("s").Ask("first")
	node.Session("fork").Do(messages.Fork{From: "s"})
	node.Session("s").Do(messages.Delete{})
	node.Session("s").Ask("second")
	node.Session("s").Do(messages.Delete{Descendants: true})
	equal(t, "what is left", found(t, node, actors.Query{}), "fork")
}

func TestADeletedSessionLeavesNothingInTheFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	node := actortest.Start(t, actors.Agent{}, echoing, withStore(openFiles(t, dir)))
	node.Session("other").Ask("hello")
	s := node.Session("secret id")
	for i := range 3 {
		s.Do(messages.Configure{Title: new(fmt.Sprint("secret ", i)), Labels: map[string]string{"name": "secret"}})
		s.Ask(strings.Repeat("secret ", 3000))
		reload(node)
	}
	s.Do(messages.Delete{})
	equal(t, "the files that name it", fmt.Sprint(filesHolding(t, dir, "secret")), "[]")
}

func TestASweepSparesTheFileOfTheCommandThatSetsItOff(t *testing.T) {
	t.Parallel()
	onDemand := actortest.Configure(func(c *actors.Config) { c.ResumeOnDemand = true })
	node := actortest.Start(t, actors.Agent{}, echoing, actortest.FrozenClock(), onDemand)
	s := node.Session("s")
	s.Ask("hello")
	file, err := node.Actors().Session("s").Attach(t.Context(), "notes.txt", strings.NewReader("notes"))
	check(t, err)
	node.Stop()
	node.Advance(2 * day)
	node.Restart()
	s.Wait(s.Do(messages.Send{Text: "read it", Attachments: []messages.Attachment{file}}))
	node.Advance(day)
	s.Ask("again")
	blob, err := node.Actors().Session("s").OpenBlob(t.Context(), file.ID)
	check(t, err)
	check(t, blob.Close())
}

// awaitDeletion follows a session's events, which end when it is deleted, after it has moved the clock.
func awaitDeletion(t *testing.T, node *actortest.Node, session string, after time.Duration) {
	t.Helper()
	for _, err := range node.Actors().Session(session).Events(t.Context(), "") {
		node.Advance(after)
		after = 0
		if err != nil {
			equal(t, fmt.Sprint(err, " says that it is gone"), errors.Is(err, messages.ErrNotFound), true)
		}
	}
}

func TestAnUploadThatNoMessageTookIsFoundAndExpires(t *testing.T) {
	t.Parallel()
	store := openFiles(t, t.TempDir())
	node := actortest.Start(t, actors.Agent{}, echoing, actortest.FrozenClock(), withStore(store))
	attach := func(session, text string) messages.Attachment {
		file, err := node.Actors().Session(session).Attach(t.Context(), "notes.txt", strings.NewReader(text))
		check(t, err)
		return file
	}
	attach("never began", "lost")
	attach("s", "left")
	taken := attach("s", "taken")
	s := node.Session("s")
	s.Wait(s.Do(messages.Send{Text: "read it", Attachments: []messages.Attachment{taken}}))
	equal(t, "the sessions", found(t, node, actors.Query{}), "never began s")

	node.Advance(2 * day)
	s.Ask("still there?")
	s.Ask("and now?") // if the first turn began before the sweep, that ran at its end
	blobs, err := store.ListBlobs(t.Context(), "s")
	check(t, err)
	equal(t, "the blobs that are left", fmt.Sprint(len(blobs), blobs[0].ID), fmt.Sprint(1, taken.ID))
	refused(t, node, "never began", messages.Cancel{}, messages.ErrNotFound)
}

func TestRetentionDeletesOnlyWhatIsOldAndWaitsForNothing(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, guarded(new(journal)), usingOnce("pay", `{"text":"1"}`), actortest.FrozenClock(),
		actortest.Configure(func(c *actors.Config) { c.Retention = 30 * day }))
	node.Session("waiting").Do(messages.Send{Text: "go"})
	node.Session("waiting").Expect(messages.EventApproval)
	node.Session("timed").Do(messages.Send{Text: "a year on", Cron: "0 0 31 12 *"})
	node.Session("old").Ask("hello")
	node.Session("used").Ask("hello")
	node.Advance(20 * day)
	node.Session("used").Ask("again")
	awaitDeletion(t, node, "old", 11*day)
	equal(t, "what is left", found(t, node, actors.Query{}), "timed used waiting")
}

func TestRetentionDoesNotWaitForTheSweepOfUploads(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, ok, actortest.FrozenClock(), actortest.Configure(func(c *actors.Config) { c.Retention = time.Hour }))
	askAbout(t, node, "s", "private", nil)
	awaitDeletion(t, node, "s", 2*time.Hour)
	equal(t, "what is left", found(t, node, actors.Query{}), "")
}
