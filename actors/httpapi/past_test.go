package httpapi_test

import (
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/actortest"
	"github.com/quire/quire/actors/httpapi"
)

func TestOnlyAnOperatorReadsWhatTheModelWasSent(t *testing.T) {
	t.Parallel()
	node := actortest.Start(t, actors.Agent{System: "Be brief."}, echoing)
	user, operator := serve(t, node.Actors(), granting(httpapi.Grant{})), serve(t, node.Actors(), granting(httpapi.Grant{Operator: true}))
	operator.ask("s", "one")
	operator.ask("s", "two")

	steps := as[httpapi.StepsBody](operator.call("GET /v1/sessions/s/steps", "").is(200)).Steps
	if len(steps) != 2 || steps[0].Extends || !steps[1].Extends {
		t.Fatalf("the steps are %+v", steps)
	}
	for i, step := range steps {
		equal(t, "the request", operator.call("GET /v1/sessions/s/request?row="+step.Row, "").is(200).body, string(node.Requests()[i].Body))
	}
	equal(t, "the prompt", as[actors.Prompt](operator.call("GET /v1/sessions/s/prompt", "").is(200)).System, "Be brief.")
	operator.call("GET /v1/sessions/s/request", "").fails(400, "row")
	operator.call("GET /v1/sessions/s/request?row=none", "").fails(404, "none")
	for _, path := range []string{"steps", "prompt", "request?row=" + steps[0].Row} {
		user.call("GET /v1/sessions/s/"+path, "").is(403)
	}
}
