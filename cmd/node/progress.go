package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// progress is one line of a terminal that is written over. Anywhere else it writes nothing.
type progress struct {
	screen *screen
	mu     sync.Mutex
	width  int
}

func (p *progress) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.screen.terminal && (text != "" || p.width > 0) {
		_, _ = io.WriteString(p.screen.file, "\r"+strings.Repeat(" ", p.width)+"\r"+text)
		p.width = len([]rune(text))
	}
}

func (p *progress) clear() { p.show("") }

// meter shows how much of a file has been read. A pipe's total is zero.
type meter struct {
	bar         *progress
	read, total int64
	shown       time.Time
}

func (m *meter) Write(p []byte) (int, error) {
	m.read += int64(len(p))
	if m.read == m.total || time.Since(m.shown) > 50*time.Millisecond {
		text := "reading " + byteSize(m.read)
		if m.read <= m.total {
			text = fmt.Sprintf("reading %s %3d%% of %s", gauge(m.read, m.total, 24), 100*m.read/m.total, byteSize(m.total))
		}
		m.bar.show(text)
		m.shown = time.Now()
	}
	return len(p), nil
}

// gauge draws part out of whole in a bar of that many characters. Any part above zero shows.
func gauge[N int | int64](part, whole, width N) string {
	filled := min((part*width+whole-1)/max(whole, 1), width)
	return strings.Repeat("█", int(max(filled, 0))) + strings.Repeat("·", int(width-max(filled, 0)))
}
