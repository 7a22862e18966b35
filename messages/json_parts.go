package messages

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// chatPart is one part of a message, of any type.
type chatPart struct {
	Type      string `json:"type"`
	Text      string `json:"text"`
	Refusal   string `json:"refusal"`
	Reasoning string `json:"reasoning"`
	fileFields
	toolUse
	Invocation *toolUse `json:"toolInvocation"`

	// source is the part as the file has it, by which an error finds its line.
	source json.RawMessage
}

func decodeParts(list []json.RawMessage) ([]chatPart, error) {
	parts := make([]chatPart, len(list))
	for i, source := range list {
		if err := decodeJSON(source, &parts[i]); err != nil {
			return nil, err
		}
		parts[i].source = source
		if parts[i].lacksItsText() {
			return nil, errorIn(source, errors.New(`a part of type "text" needs "text"`))
		}
	}
	return parts, nil
}

// lacksItsText tells a blank text from one that another format keeps under another key.
func (p chatPart) lacksItsText() bool {
	var keys object
	return p.Type == "text" && p.Text == "" && json.Unmarshal(p.source, &keys) == nil && keys["text"] == nil
}

// isForDisplay reports whether the part is one of the AI SDK's that say nothing
// to a model: a citation, an application's data, sealed reasoning or an approval.
func (p chatPart) isForDisplay() bool {
	kinds := []string{"source", "source-url", "source-document", "redacted-reasoning", "tool-approval-request", "tool-approval-response"}
	return slices.Contains(kinds, p.Type) || strings.HasPrefix(p.Type, "data-")
}

// citation returns the source that the part names, if it is of that kind.
func (p chatPart) citation() Citation {
	if !strings.HasPrefix(p.Type, "source") {
		return Citation{}
	}
	var keys struct {
		Citation
		Source Citation `json:"source"` // version 4's
	}
	_ = json.Unmarshal(p.source, &keys) // what has another shape names no source
	return cmp.Or(keys.Source, keys.Citation)
}

// fileFields are the keys that describe a file.
type fileFields struct {
	// OpenAI's.
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
		ID   string `json:"file_id"`
	} `json:"file"`

	// The AI SDK's, which it has renamed from version to version.
	URL         string          `json:"url"`
	Data        json.RawMessage `json:"data"`
	Image       json.RawMessage `json:"image"`
	Filename    string          `json:"filename"`
	Name        string          `json:"name"`
	MediaType   string          `json:"mediaType"`
	MIMEType    string          `json:"mimeType"`
	ContentType string          `json:"contentType"`
}

func (p chatPart) isFile() bool {
	return slices.Contains([]string{"image_url", "file", "image", "media", "file-data", "file-url", "image-data", "image-url"}, p.Type)
}

func (p chatPart) attachment() (Attachment, error) {
	file := Attachment{
		ID: p.File.ID, Kind: "artifact", Filename: cmp.Or(p.File.Name, p.Filename, p.Name),
		MediaType:  cmp.Or(p.MediaType, p.MIMEType, p.ContentType),
		Provenance: Provenance{Source: "import", Trust: string(TrustUser)},
	}
	if strings.HasPrefix(p.Type, "image") || strings.HasPrefix(file.MediaType, "image") {
		file.Kind = "image"
	}
	content := cmp.Or(urlOrBase64(p.Data), urlOrBase64(p.Image))
	if content != "" && !strings.Contains(content, ":") {
		content = "data:" + file.MediaType + ";base64," + content
	}
	file.Destination = cmp.Or(p.ImageURL.URL, p.File.Data, p.File.ID, p.URL, content)
	if file.Destination == "" {
		return file, fmt.Errorf("a part of type %q cannot be imported without a URL or base64 data", p.Type)
	}
	return file, nil
}

// urlOrBase64 reads the AI SDK's value for a file's content, which is bare or in an object. Any other form gives "".
func urlOrBase64(value json.RawMessage) string {
	var bare string
	if json.Unmarshal(value, &bare) == nil {
		return bare
	}
	var wrapped struct {
		URL  string `json:"url"`
		Data string `json:"data"`
	}
	if json.Unmarshal(value, &wrapped) != nil {
		return ""
	}
	return cmp.Or(wrapped.URL, wrapped.Data)
}
