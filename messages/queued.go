package messages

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
