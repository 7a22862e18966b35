package chat

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// File has a data URL, or in an edit the [Chat.FileURL] of a file of the earlier message.
type File struct{ Name, URL string }

func (f File) is(stored messages.Attachment) bool {
	if content, err := decodeDataURL(f.URL); err == nil {
		return digest(content) == stored.ID
	}
	return strings.HasSuffix(f.URL, filePath(stored))
}

// digest is also the id of a blob with that content.
func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// compose stores a message's files, but for those that it keeps of an earlier one.
func (c *Chat) compose(message Message, earlier []messages.Attachment) (messages.Send, error) {
	send := messages.Send{MessageID: message.ID, Text: message.Text}
	if _, err := c.Allow(web.Send); err != nil {
		return send, err
	}
	for _, file := range message.Files {
		if at := slices.IndexFunc(earlier, file.is); at >= 0 {
			send.Attachments = append(send.Attachments, earlier[at])
			continue
		}
		content, err := decodeDataURL(file.URL)
		if err != nil {
			return send, web.Errorf(messages.ErrInvalid, "the file %.200q cannot be read: %v", file.Name, err)
		}
		stored, err := c.AttachInline(file.Name, content)
		if err != nil {
			return send, err
		}
		send.Attachments = append(send.Attachments, stored)
	}
	return send, nil
}

func decodeDataURL(address string) ([]byte, error) {
	kind, data, hasData := strings.Cut(address, ",")
	switch {
	case !hasData || !strings.HasPrefix(kind, "data:"):
		return nil, errors.New("it needs a data URL, as the server fetches no address")
	case strings.HasSuffix(kind, ";base64"):
		return base64.StdEncoding.DecodeString(data)
	}
	text, err := url.PathUnescape(data)
	return []byte(text), err
}

// FileURL returns the path from which the caller can fetch a file, or nothing for one that the session does not hold.
func (c *Chat) FileURL(file messages.Attachment) string {
	if file.Destination != messages.BlobDestination {
		return ""
	}
	mount := ""
	if whole, err := url.ParseRequestURI(c.r.RequestURI); err == nil {
		mount = strings.TrimSuffix(whole.EscapedPath(), c.r.URL.EscapedPath())
	}
	return strings.TrimSuffix(mount, "/") + "/" + url.PathEscape(c.session) + filePath(file)
}

func filePath(file messages.Attachment) string { return "/files/" + url.PathEscape(file.ID) }
