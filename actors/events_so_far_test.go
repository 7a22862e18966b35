package actors_test

import (
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/messages"
)

func TestEventsSoFarEndByThemselves(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{}, echoing)
	textAfter := func(cursor messages.Cursor) (text string, end messages.Cursor) {
		for event, err := range node.Actors().Session("s").EventsSoFar(t.Context(), cursor) {
			check(t, err)
			text, cursor = text+event.Text, event.Cursor
		}
		return text, cursor
	}
	text, _ := textAfter("")
	equal(t, "the text of no session", text, "")
	node.Session("s").Ask("one")
	text, cursor := textAfter("")
	equal(t, "the text of a loaded session", text, "re: one")
	node.Session("s").Ask("two")
	node.Stop()
	node.Restart()
	text, _ = textAfter(cursor)
	equal(t, "the later text, from the store", text, "re: two")
}
