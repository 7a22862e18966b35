package a2a

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	wire "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/quire/quire/actors"
)

// heading begins a result, ahead of anything that the agent wrote.
func heading(id wire.TaskID) string { return fmt.Sprintf("Task %q ", id) }

func hasHeading(result string, id wire.TaskID) bool {
	if strings.HasPrefix(result, "[") { // a line on the arguments that an approval edited
		_, result, _ = strings.Cut(result, "]\n")
	}
	return strings.HasPrefix(result, heading(id))
}

// markOf tells one request for input from the next. It is empty if the agent gives no way to.
func markOf(status wire.TaskStatus) string {
	if status.Timestamp == nil && status.Message == nil {
		return ""
	}
	sum := sha256.Sum256([]byte(jsonText(status)))
	return hex.EncodeToString(sum[:8])
}

// write gives the model the agent's parts. A file that is only named by its address is not fetched.
func (t remoteTool) write(out *actors.Output, title string, parts []*wire.Part) error {
	var text strings.Builder
	for _, part := range parts {
		switch content := cmp.Or(part, &wire.Part{}).Content.(type) {
		case wire.Text:
			text.WriteString(string(content))
		case wire.Data:
			text.WriteString("\n" + jsonText(content.Value) + "\n")
		case wire.URL:
			fmt.Fprintf(&text, "\n[The file %q is at %s]\n", part.Filename, content)
		case wire.Raw:
			name := t.agent.redact(cmp.Or(part.Filename, "file"))
			if err := out.Attach(name, bytes.NewBufferString(t.agent.redact(string(content)))); err != nil {
				fmt.Fprintf(&text, "\n[The file %q is left out: %v]\n", name, err)
			}
		}
	}
	_, err := out.WriteString(t.agent.redact(title + "\n" + strings.TrimSpace(text.String())))
	return err
}
