package actors

import (
	"context"
	"io"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/messages"
)

// MaxAttachmentSize is the limit on one attachment, in bytes: 32 MiB.
const MaxAttachmentSize = blobs.MaxFileSize

// Attach stores a file, and returns the attachment to put in a [messages.Send]. The
// file's type is read from its bytes.
//
// A model is sent a text file as text, cut as a tool's output is, and an image or a PDF if it
// takes that kind. Any other file is only described to it, and is listed in [Status.LeftOut].
//
// Attach creates the session if need be. A file that no message refers to after a day is deleted.
func (s *Session) Attach(ctx context.Context, filename string, content io.Reader) (messages.Attachment, error) {
	if err := s.announce(ctx, ledger.Upload{}); err != nil {
		return messages.Attachment{}, err
	}
	files, err := s.node.host.FilesToAttach(context.WithValue(ctx, nodeKey{}, s.node), s.id)
	if err != nil {
		return messages.Attachment{}, err
	}
	file, err := files.Attach(ctx, filename, content, messages.Provenance{Source: "user", Trust: string(messages.TrustUser)})
	if err != nil {
		return messages.Attachment{}, err
	}
	return file, s.announce(ctx, ledger.Upload{IsStored: true})
}

func (s *Session) announce(ctx context.Context, upload ledger.Upload) error {
	_, err := s.deliver(ctx, ledger.Command{Body: upload, FromOutside: link.IsFromOutside(ctx)})
	return err
}

// OpenBlob opens a blob, which is a tool's whole output or the bytes of an attachment.
// Its id is that of a [messages.OutputRef] or a [messages.Attachment] in the transcript.
func (s *Session) OpenBlob(ctx context.Context, id string) (io.ReadSeekCloser, error) {
	if err := s.checkID(); err != nil {
		return nil, err
	}
	return s.node.host.Files(s.id).Open(ctx, id)
}
