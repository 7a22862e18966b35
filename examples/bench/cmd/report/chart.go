package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

type panel struct {
	title, unit string
	column
}

var panels = []panel{
	{"Wall time, 36 sessions", "s", fleet(wallSeconds)},
	{"Wall time, 360 sessions", "s", largeFleet(wallSeconds)},
	{"Allocated per step, 10 MB of history", "KB", step(10240, kilobytesPerStep)},
	{"CPU per step, 10 MB of history", "ms", step(10240, millisPerStep)},
	{"CPU per step, 36 sessions", "ms", fleet(millisPerStep)},
	{"Peak RSS, 36 sessions", "MB", fleet(peakMegabytes)},
}

// The chart's measures, in pixels.
const (
	panelWidth = 480
	labelWidth = 215
	barWidth   = 175
	rowHeight  = 21
	margin     = 16
)

// chart draws the panels two abreast, with bars from zero on linear scales.
func (all results) chart() string {
	rows := len(panels) / 2
	tops := []int{margin}
	for row := range rows {
		tops = append(tops, tops[row]+(len(all.driversIn(panels[2*row]))+2)*rowHeight)
	}
	width, height := 2*panelWidth+margin, tops[rows]+margin+rowHeight/2
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222">
<title>Quire, its peers and the floor: memory and CPU</title>
<rect width="100%%" height="100%%" fill="#fff"/>
`, width, height)
	for i, p := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n", margin+i%2*panelWidth, tops[i/2])
		all.draw(&svg, p, all.driversIn(panels[i/2*2]))
		svg.WriteString("</g>\n")
	}
	fmt.Fprintf(&svg, `<text x="%d" y="%d" fill="#555">Less is better. The floor posts ready-made bytes, and parses and stores nothing.</text>`+"\n</svg>\n", margin, height-margin)
	return svg.String()
}

// driversIn returns those that a row of panels shows: the durable ones beside wall time, and else those that store nothing.
func (all results) driversIn(first panel) []string {
	if first.unit == "s" {
		return []string{floor, inMemory, onFiles, onPostgres, durablePeer}
	}
	return slices.DeleteFunc(all.drivers(), func(name string) bool { return math.IsNaN(all.median(name, plain, step(10240, millisPerStep))) })
}

func (all results) draw(svg *strings.Builder, p panel, names []string) {
	var largest float64
	for _, name := range names {
		largest = max(largest, all.median(name, plain, p.column))
	}
	fmt.Fprintf(svg, `<text y="12" font-size="14" font-weight="bold">%s</text>`+"\n", p.title)
	for i, name := range names {
		colour, weight := "#a9b0ba", "normal"
		if isOurs(name) {
			colour, weight = "#1a66d2", "bold"
		} else if name == floor {
			colour = "#444"
		}
		value, y := all.median(name, plain, p.column), (i+1)*rowHeight+3
		length := max(value/largest*barWidth, 1)
		fmt.Fprintf(svg, `<g font-weight="%s"><text x="%d" y="%d" text-anchor="end">%s</text>`, weight, labelWidth-8, y+12, html.EscapeString(name))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="15" fill="%s"/>`, labelWidth, y, length, colour)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s %s</text></g>`+"\n", labelWidth+length+6, y+12, number(value), p.unit)
	}
}
