package turn

import "github.com/quire/quire/door"

// calibration turns our estimates, about four bytes a token, into the counts that a provider reports.
// It is the content of an Asked entry, and a part of an End.
type calibration struct {
	// Percent scales an estimate. Zero means 100.
	Percent int `cbor:"1,keyasint,omitempty"`
	// Offset is what the scale leaves unexplained, such as a provider's own preamble.
	Offset int `cbor:"2,keyasint,omitempty"`
}

// Tokenisers give from one token in seven bytes to one a byte. A report outside
// that is of something else, such as a prompt that the server truncated.
const (
	minPercent = 60
	maxPercent = 450
	// minSample is the smallest estimate that is not mostly a provider's overhead.
	minSample = 256
	// minWindow is the smallest window that a refusal can teach.
	minWindow = 512
)

func (c calibration) percent() int {
	if c.Percent == 0 {
		return 100
	}
	return c.Percent
}

// scale converts the estimate for a part of a request, and size that for a whole one.
func (c calibration) scale(estimate int) int { return estimate * c.percent() / 100 }
func (c calibration) size(estimate int) int  { return c.scale(estimate) + c.Offset }

// estimate is the inverse of scale.
func (c calibration) estimate(tokens int) int { return tokens * 100 / c.percent() }

func (c *calibration) observe(estimate int, reported int64) {
	if reported <= 0 {
		return
	}
	if estimate >= minSample {
		c.Percent = int(min(max(reported*100/int64(estimate), minPercent), maxPercent))
	}
	c.Offset = max(int(reported)-c.scale(estimate), 0)
}

// window returns the size of request that the model takes, in its own tokens.
func (m *Machine) window() int {
	if m.learned.window > 0 {
		return m.learned.window
	}
	return m.settings.Used.Window
}

// learnWindow takes in that a request was too large: the window is smaller than we were told, or our estimate too low.
func (m *Machine) learnWindow(work *modelWork, err error) {
	size := m.calibration.size(work.tokens)
	stated := door.WindowOf(err)
	if stated > 0 && stated < m.window() {
		m.learned.window = stated
	}
	switch window := m.window(); {
	case stated == 0 && size <= window:
		m.learned.window = max(size*3/4, minWindow)
	case size <= window && work.tokens > 0:
		m.calibration.Percent = min(window*125/work.tokens, maxPercent)
	}
}
