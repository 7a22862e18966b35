package httpapi

import (
	"net/http"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// intervention is what a person did in mid-turn, of which the row itself says nothing.
type intervention struct {
	Row string `json:"row"`
	// Steered is for a user row. Denied and Arguments are for the result of a call.
	Steered   bool   `json:"steered,omitempty"`
	Denied    bool   `json:"denied,omitempty"`
	Arguments string `json:"argumentsJson,omitempty"`
}

type interventionsBody struct {
	Rows []intervention `json:"rows"`
}

func (x *exchange) interventions() error {
	found := []intervention{}
	for last, err := range x.Transcript(actors.TranscriptQuery{RecentFirst: true, Limit: 1}) {
		if err == nil {
			found, err = x.interventionsUpTo(last.Head().ID)
		}
		if err != nil {
			return err
		}
	}
	return web.Reply(x.Exchange, http.StatusOK, interventionsBody{found})
}

// interventionsUpTo reads the session's events, from the first to that of a row.
func (x *exchange) interventionsUpTo(lastRow string) ([]intervention, error) {
	found := []intervention{}
	proposed := map[string]string{}      // the model's arguments, by call
	decided := map[string]intervention{} // by call, until its result comes
	var previous messages.EventKind
	for event, err := range x.Events(x.Context(), "") {
		if err != nil {
			return nil, err
		}
		switch event.Kind {
		case messages.EventApproval:
			proposed[event.Call.ID] = event.Call.Arguments
		case messages.EventDecided:
			if event.Error != nil {
				decided[event.Call.ID] = intervention{Denied: true}
			} else if event.Call.Arguments != proposed[event.Call.ID] {
				decided[event.Call.ID] = intervention{Arguments: event.Call.Arguments}
			}
		case messages.EventMessage:
			var done intervention
			switch row := event.Message.(type) {
			case messages.User:
				done.Steered = previous == messages.EventSteered
			case messages.Tool:
				done = decided[row.CallID]
			}
			id := event.Message.Head().ID
			if done != (intervention{}) {
				done.Row = id
				found = append(found, done)
			}
			if id == lastRow {
				return found, nil
			}
		}
		previous = event.Kind
	}
	return nil, x.Context().Err()
}
