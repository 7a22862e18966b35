package messages

// Limits on what commands carry. A size is in bytes.
const (
	// MaxTextSize is the limit on each text in a command.
	MaxTextSize = 8 << 20
	// MaxImportSize is the limit on what [ReadRows] reads.
	MaxImportSize = 256 << 20
	// MaxStateSize is the limit on a session's state, as JSON.
	MaxStateSize = 256 << 10
	// MaxTitleSize is the limit on a session's title.
	MaxTitleSize = 1024
	// MaxLabels is the most labels that a session may have.
	MaxLabels = 32
	// MaxLabelKeySize is the limit on a label's key.
	MaxLabelKeySize = 64
	// MaxLabelValueSize is the limit on a label's value.
	MaxLabelValueSize = 256
)
