package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// target is how many times less than the best peer Quire is to spend, or else how many times the floor at most.
type target struct {
	title string
	column
	times       float64
	ofFloor     bool
	withRetries bool
	onDisk      bool
}

var targets = []target{
	{title: "Allocated per step, 1 MB", column: step(1024, kilobytesPerStep), times: 50, withRetries: true},
	{title: "Allocated per step, 10 MB", column: step(10240, kilobytesPerStep), times: 400, withRetries: true},
	{title: "CPU per step, 1 MB", column: step(1024, millisPerStep), times: 5},
	{title: "CPU per step, 10 MB", column: step(10240, millisPerStep), times: 10},
	{title: "CPU per step, 10 MB", column: step(10240, millisPerStep), times: 1.3, ofFloor: true, withRetries: true},
	{title: "36 sessions: allocated", column: fleet(kilobytesPerStep), times: 10, withRetries: true},
	{title: "36 sessions: CPU", column: fleet(millisPerStep), times: 4},
	{title: "36 sessions: peak RSS", column: fleet(peakMegabytes), times: 1.4, withRetries: true},
	{title: "36 sessions on filestore: CPU", column: fleet(millisPerStep), times: 2, onDisk: true},
}

func (t target) goal() string {
	if t.ofFloor {
		return fmt.Sprintf("at most %v× the floor", t.times)
	}
	return fmt.Sprintf("%v× below the best peer", t.times)
}

func (all results) verdict(t target, s setting, wire string) string {
	name := "quire"
	if t.onDisk {
		name += " on filestore"
	}
	ours := all.median(name+" ("+wire+")", s, t.column)
	ratio := all.bestPeer(s, t.column) / ours
	missed := ratio < t.times
	if t.ofFloor {
		ratio = ours / all.median(floor, s, t.column)
		missed = ratio > t.times
	}
	if s == retried && !t.withRetries {
		return "–"
	}
	return judged(ratio, missed)
}

// page is Markdown.
type page struct{ strings.Builder }

func (p *page) row(cells ...string) { p.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

func (p *page) table(title string, heads ...string) {
	p.WriteString("\n### " + title + "\n\n")
	p.row(heads...)
	p.WriteString(strings.Repeat("|---", len(heads)) + "|\n")
}

func (all results) cell(name string, s setting, columns ...column) string {
	var values []string
	for _, c := range columns {
		values = append(values, number(all.median(name, s, c)))
	}
	return strings.Join(values, " / ")
}

func (all results) tables() string {
	page := new(page)
	all.durableTables(page)
	page.table("In memory, against the targets", "Work", "Target", "OpenAI", "Anthropic", "OpenAI, retries", "Anthropic, retries")
	for _, t := range targets {
		page.row(t.title, t.goal(), all.verdict(t, plain, "openai"), all.verdict(t, plain, "anthropic"),
			all.verdict(t, retried, "openai"), all.verdict(t, retried, "anthropic"))
	}
	for _, s := range []setting{plain, retried, secure} {
		page.table(s.title, "Driver (format)", "KB a step at 100 KB / 1 MB / 10 MB", "CPU ms a step", "36 sessions: KB a step / CPU ms a step / peak RSS MB")
		for _, name := range all.drivers() {
			if !math.IsNaN(all.median(name, s, step(100, millisPerStep))) {
				page.row(name, all.cell(name, s, steps(kilobytesPerStep)...), all.cell(name, s, steps(millisPerStep)...),
					all.cell(name, s, fleet(kilobytesPerStep), fleet(millisPerStep), fleet(peakMegabytes)))
			}
		}
	}
	page.table("More sessions, each growing to 64 KB", "Sessions", "Quire: KB a step / CPU ms a step / peak RSS MB", "Floor")
	for _, sessions := range []int{36, 360, 3600} {
		columns := []column{{sessions, 64, kilobytesPerStep}, {sessions, 64, millisPerStep}, {sessions, 64, peakMegabytes}}
		page.row(number(float64(sessions)), all.cell(inMemory, plain, columns...), all.cell(floor, plain, columns...))
	}
	return page.String()
}

func steps(m metric) []column { return []column{step(100, m), step(1024, m), step(10240, m)} }

// number keeps about three digits, and every digit before the point.
func number(value float64) string {
	switch {
	case math.IsNaN(value):
		return "–"
	case value < 10:
		return strconv.FormatFloat(value, 'f', 2, 64)
	case value < 30:
		return strconv.FormatFloat(value, 'f', 1, 64)
	case math.Round(value) < 1000:
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	whole := int(math.Round(value))
	return fmt.Sprintf("%d,%03d", whole/1000, whole%1000)
}
