package main

import (
	"math"
	"slices"
	"strings"
)

// durableTarget bounds the ratio of two drivers' figures, in each fleet that it is set for.
type durableTarget struct {
	title, goal string
	metric
	of, against string
	isMet       func(ratio float64) bool
	sessions    []int
}

var durableTargets = []durableTarget{
	{"CPU on filestore against memstore", "at most 1.4×", cpuSeconds, onFiles, inMemory, atMost(1.4), []int{36, 360}},
	{"Wall time of DBOS against pgstore", "at least 5×", wallSeconds, durablePeer, onPostgres, func(r float64) bool { return r >= 5 }, []int{36, 360}},
	{"Peak RSS on pgstore against DBOS", "below 1×, with 360", peakMegabytes, onPostgres, durablePeer, func(r float64) bool { return r < 1 }, []int{360}},
	{"CPU on memstore against the floor", "at most 2×, with 36", cpuSeconds, inMemory, floor, atMost(2), []int{36}},
	{"Allocated against the floor", "at most 1.8×, with 36", kilobytesPerStep, inMemory, floor, atMost(1.8), []int{36}},
}

func atMost(bound float64) func(float64) bool {
	return func(ratio float64) bool { return ratio <= bound }
}

var fleets = []func(metric) column{fleet, largeFleet}

func (all results) durableTables(page *page) {
	page.table("Durable, against the targets", "Work", "Target", "36 sessions", "360 sessions")
	for _, t := range durableTargets {
		cells := []string{t.title, t.goal}
		for _, workload := range fleets {
			c := workload(t.metric)
			ratio := all.median(t.of, plain, c) / all.median(t.against, plain, c)
			cells = append(cells, judged(ratio, slices.Contains(t.sessions, c.sessions) && !t.isMet(ratio)))
		}
		page.row(cells...)
	}
	page.table("Durable fleets", "Driver", "36 sessions of 333 KB: wall s / CPU s / peak RSS MB", "360 sessions of 64 KB")
	for _, name := range []string{floor, inMemory, onFiles, onPostgres, durablePeer} {
		cells := []string{strings.TrimSuffix(name, " (openai)")}
		for _, workload := range fleets {
			cells = append(cells, all.cell(name, plain, workload(wallSeconds), workload(cpuSeconds), workload(peakMegabytes)))
		}
		page.row(cells...)
	}
}

func judged(ratio float64, isMissed bool) string {
	switch {
	case math.IsNaN(ratio):
		return "–"
	case isMissed:
		return "**" + number(ratio) + "×, missed**"
	}
	return number(ratio) + "×"
}
