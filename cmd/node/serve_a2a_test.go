package main

import (
	"slices"
	"testing"
)

func TestA2AsClientHoldsAConversation(t *testing.T) {
	t.Parallel()
	if ordered := newShell(t).drive("a2a.mjs"); !slices.Equal(ordered, []string{"rpc", "rest"}) {
		t.Errorf("ordered %q, want only what was approved", ordered)
	}
}
