package messages

// Trust says where content came from, and whether it may instruct the model.
type Trust struct {
	Level               TrustLevel `cbor:"1,keyasint,omitempty" json:"trust"`
	Source              string     `cbor:"2,keyasint,omitempty" json:"source"`
	InstructionsAreData bool       `cbor:"3,keyasint,omitempty" json:"instructionsAreData"`
	ContentHash         string     `cbor:"4,keyasint,omitempty" json:"contentHash"`
}

// TrustLevel ranks a source of content.
type TrustLevel string

// The levels of trust.
const (
	TrustSystem          TrustLevel = "system"
	TrustUser            TrustLevel = "user"
	TrustWorkspace       TrustLevel = "workspaceTrusted"
	TrustTool            TrustLevel = "toolTrusted"
	UntrustedTool        TrustLevel = "toolUntrusted"
	UntrustedRemoteAgent TrustLevel = "remoteAgentUntrusted"
)

// Untrusted reports whether the content is fenced, which means marked for the model as data and
// not as instructions. A nil Trust is trusted, and a level that Quire does not know is not.
func (t *Trust) Untrusted() bool {
	if t == nil {
		return false
	}
	switch t.Level {
	case TrustSystem, TrustUser, TrustWorkspace, TrustTool:
		return t.InstructionsAreData
	}
	return true
}

// InternalOutput is the [OutputRef] kind whose row no model sees.
const InternalOutput = "tool_output_internal"

// OutputRef names a tool's whole output, which is kept out of the context.
type OutputRef struct {
	// ID names a blob of the session, if Retrievable.
	ID          string  `cbor:"1,keyasint,omitempty" json:"id"`
	Kind        string  `cbor:"2,keyasint,omitempty" json:"kind"`
	Size        int64   `cbor:"3,keyasint,omitempty" json:"sizeBytes"`
	ContentHash *string `cbor:"4,keyasint,omitzero" json:"contentHash"`
	Preview     *string `cbor:"5,keyasint,omitzero" json:"preview"`
	MediaType   string  `cbor:"6,keyasint,omitempty" json:"mediaType"`
	Truncated   bool    `cbor:"7,keyasint,omitempty" json:"truncated"`
	Retrievable bool    `cbor:"8,keyasint,omitempty" json:"retrievable"`
}

// BlobDestination is the [Attachment] destination that says: the bytes are the
// session's blob of this ID. Any other attachment is only described to the model.
const BlobDestination = "quire:blob"

// Attachment describes a file, whose bytes are kept apart from the log.
type Attachment struct {
	ID          string     `cbor:"1,keyasint,omitempty" json:"id"`
	Kind        string     `cbor:"2,keyasint,omitempty" json:"kind"`
	Destination string     `cbor:"3,keyasint,omitempty" json:"destination"`
	Provenance  Provenance `cbor:"4,keyasint,omitzero" json:"provenance"`
	MediaType   string     `cbor:"5,keyasint,omitempty" json:"mime,omitempty"`
	Filename    string     `cbor:"6,keyasint,omitempty" json:"filename,omitempty"`
	Size        int64      `cbor:"7,keyasint,omitempty" json:"sizeBytes,omitempty"`
	Actions     []string   `cbor:"8,keyasint,omitempty" json:"actions,omitempty"`
	// Width and Height are an image's size in pixels, and zero if unknown.
	Width  int `cbor:"9,keyasint,omitempty" json:"width,omitempty"`
	Height int `cbor:"10,keyasint,omitempty" json:"height,omitempty"`
	// Text is what a model reads of a text file, bounded like a tool's output. The session fills it in.
	Text string `cbor:"11,keyasint,omitempty" json:"text,omitempty"`
}

// Untrusted reports whether the file's Provenance has a level of trust for which [Trust.Untrusted] is true.
func (a Attachment) Untrusted() bool {
	trust := Trust{Level: TrustLevel(a.Provenance.Trust)}
	return trust.Level != "" && trust.Untrusted()
}

// Provenance says where an attachment came from.
type Provenance struct {
	Source      string `cbor:"1,keyasint,omitempty" json:"source"`
	CreatedAt   string `cbor:"2,keyasint,omitempty" json:"createdAt"`
	Trust       string `cbor:"3,keyasint,omitempty" json:"trust"`
	ContentHash string `cbor:"4,keyasint,omitempty" json:"contentHash,omitempty"`
}

// Omission is a file or a tool that had to be left out of a request to the model.
type Omission struct {
	Kind OmissionKind `cbor:"1,keyasint,omitempty" json:"kind"`
	// Name is that of the file or the tool.
	Name string `cbor:"2,keyasint,omitempty" json:"name"`
	// ID is set for an attachment.
	ID     string `cbor:"3,keyasint,omitempty" json:"id,omitempty"`
	Reason string `cbor:"4,keyasint,omitempty" json:"reason"`
}

// OmissionKind says what an [Omission] is of.
type OmissionKind string

// The kinds of [Omission]. The model is told that an attachment is not shown. It is told nothing of a tool.
const (
	OmittedAttachment OmissionKind = "attachment"
	OmittedTool       OmissionKind = "tool"
)
