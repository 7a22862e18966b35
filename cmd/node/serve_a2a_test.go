package main

import (
	"slices"
	"strings"
	"testing"
)

func TestA2AsClientHoldsAConversation(t *testing.T) {
	t.Parallel()
	if ordered := newShell(t).drive("a2a.mjs"); !slices.Equal(ordered, []string{"rpc", "rest"}) {
		t.Errorf("ordered %q, want only what was approved", ordered)
	}
}

func TestARemoteAgentOfTheConfigFileIsATool(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.provider(obedient)
	sh.env = append(sh.env, "QUIRE_TOKEN=the-token")
	carrier := sh.serve("--data", "carrier")
	sh.env = append(sh.env, "CARRIER="+carrier.url, "CARRIER_TOKEN=the-token")
	sh.write("quire.yaml", "agents: {shop: {remote-agents: {carrier: {url: '${CARRIER}/v1/a2a', token: '${CARRIER_TOKEN}', description: Ask.}}}}")
	if got := sh.result(0, "run", "--config", "quire.yaml", `call carrier {"message":"Where is it?"}`); !strings.Contains(got.Text, "heard: Where is it?") {
		t.Errorf("%+v", got)
	}
}
