package messages

import "time"

// Queued is input that waits for its turn, or for the next step of the running one.
type Queued struct {
	// Command is the id by which a [Cancel] withdraws it.
	Command string `cbor:"1,keyasint,omitempty" json:"command"`
	// Steer says that it will join the running turn, and Compact that it is a [CompactNow].
	Steer   bool `cbor:"2,keyasint,omitempty" json:"steer,omitempty"`
	Compact bool `cbor:"3,keyasint,omitempty" json:"compact,omitempty"`
	// Preview is its text, which is cut after 1,000 characters and then ends in "…".
	Preview string `cbor:"4,keyasint,omitempty" json:"preview,omitempty"`
	// Attachments is the number of its files.
	Attachments int `cbor:"5,keyasint,omitempty" json:"attachments,omitempty"`
}

// Timer is input that waits for its time. Firings that an outage has missed become one.
type Timer struct {
	// Command is the id of the [Send].
	Command string `cbor:"1,keyasint,omitempty" json:"command"`
	// At is when it next fires.
	At   time.Time `cbor:"2,keyasint,omitzero" json:"at"`
	Cron string    `cbor:"3,keyasint,omitempty" json:"cron,omitempty"`
	Zone string    `cbor:"4,keyasint,omitempty" json:"zone,omitempty"`
	// Preview is the start of its text.
	Preview string `cbor:"5,keyasint,omitempty" json:"preview,omitempty"`
}
