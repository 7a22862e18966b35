package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestFoldsKeepTheContextUnderATwentiethOfTheTrajectory(t *testing.T) {
	var output strings.Builder
	if err := run(t.Context(), &output); err != nil {
		t.Fatal(err)
	}
	var trajectory, peak int
	_, err := fmt.Sscanf(output.String(), "300 steps, 52 folds\ntotal trajectory: %d bytes of text\npeak context: %d", &trajectory, &peak)
	// A file is in the context whole before it is folded, and there are 39.
	if err != nil || peak < trajectory/39 || peak > trajectory/20 {
		t.Errorf("printed (%v):\n%s", err, &output)
	}
}
