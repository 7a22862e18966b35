package chat

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"strings"
	"testing"

	"github.com/quire/quire/messages"
)

func FuzzDataURL(f *testing.F) {
	for _, seed := range []string{"data:image/png;base64,iVBORw==", "data:,a%20b+c,d", "data:;base64,YQ", "data:,%zz", "/chat/s/files/a,b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if content, err := decodeDataURL(text); err == nil && (!strings.HasPrefix(text, "data:") || len(content) >= len(text)) {
			t.Fatalf("it was read as %q", content)
		}
		content := []byte(text)
		for _, address := range []string{"data:;base64," + base64.StdEncoding.EncodeToString(content), "data:text/plain," + url.PathEscape(text)} {
			if got, err := decodeDataURL(address); err != nil || !bytes.Equal(got, content) {
				t.Fatalf("%q was read as %q, %v", address, got, err)
			}
			if !(File{URL: address}).is(messages.Attachment{ID: digest(content)}) {
				t.Fatalf("%q is not known as the stored file", address)
			}
		}
	})
}
