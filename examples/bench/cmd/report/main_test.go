package main

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
)

func TestTargetsAreJudgedByMediansAgainstTheBestPeerOfEitherFormat(t *testing.T) {
	var input strings.Builder
	for _, run := range []struct {
		driver, wire string
		micros       int
	}{
		{"floor", "openai", 1000},
		{"quire", "openai", 9000}, {"quire", "openai", 1200}, {"quire", "openai", 1100}, {"quire", "anthropic", 2000},
		{"slow", "openai", 50_000}, {"quick", "anthropic", 18_000},
	} {
		fmt.Fprintf(&input, `{"driver":%q,"wire":%q,"cpu_us_per_step":%d,"alloc_bytes_per_step":1,"sessions":1,"history_kib":10240,"attempts_per_step":1}`+"\n", run.driver, run.wire, run.micros)
	}
	all, err := read(strings.NewReader(input.String()))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"| 10× below the best peer | 15.0× | **9.00×, missed** | – | – |",
		"| at most 1.3× the floor | 1.20× | **2.00×, missed** | – | – |",
	} {
		if !strings.Contains(all.tables(), want) {
			t.Errorf("%q is not in\n%s", want, all.tables())
		}
	}
	if chart := all.chart(); xml.Unmarshal([]byte(chart), new(struct{})) != nil || !strings.Contains(chart, ">18.0 ms<") {
		t.Errorf("the chart is\n%s", chart)
	}
}
