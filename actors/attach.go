package actors

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/image/webp"

	"github.com/quire/quire/messages"
)

// MaxAttachmentSize is the limit on one attachment, in bytes.
const MaxAttachmentSize = 32 << 20

// Attach stores a file for a [messages.Send] to refer to. Its type is read from
// its bytes. A model is sent the images and PDFs that it can take, and for any
// other file a line that describes it.
func (s *Session) Attach(ctx context.Context, filename string, content io.Reader) (messages.Attachment, error) {
	return s.attach(ctx, filename, content, messages.Provenance{Source: "user", Trust: string(messages.TrustUser)})
}

func (s *Session) attach(ctx context.Context, filename string, content io.Reader, from messages.Provenance) (messages.Attachment, error) {
	const maxFilename, sniffed = 1024, 512
	if err := s.checkWritable(); err != nil {
		return messages.Attachment{}, err
	}
	if len(filename) > maxFilename {
		return messages.Attachment{}, messages.ErrTooLarge.Errorf("the file's name is over the limit of %d bytes", maxFilename)
	}
	source := &attachmentReader{Reader: content, name: filename}
	buffered := bufio.NewReader(source)
	start, _ := buffered.Peek(sniffed)
	if len(start) == 0 {
		return messages.Attachment{}, cmp.Or[error](source.err, messages.ErrInvalid.Errorf("attachment %q is empty", filename))
	}
	mediaType, _, _ := strings.Cut(http.DetectContentType(start), ";")
	blob, err := s.node.config.Store.PutBlob(ctx, s.id, buffered)
	if err = cmp.Or(source.err, storeError(err)); err != nil {
		return messages.Attachment{}, err
	}
	from.CreatedAt, from.ContentHash = s.node.config.Clock.Now().UTC().Format(time.RFC3339), blob.ID
	file := messages.Attachment{ID: blob.ID, Kind: "artifact", Destination: messages.BlobDestination, Provenance: from, MediaType: mediaType, Filename: filename, Size: blob.Size}
	return file, s.measure(ctx, &file)
}

// storeInlineFiles moves the files that imported rows hold as data URLs into blobs.
func (s *Session) storeInlineFiles(ctx context.Context, rows []messages.Message) ([]messages.Message, error) {
	rows = slices.Clone(rows)
	for i, row := range rows {
		files := slices.Clone(messages.Attachments(row))
		for j, file := range files {
			head, encoded, inline := strings.Cut(file.Destination, ";base64,")
			if !inline || !strings.HasPrefix(head, "data:") {
				continue
			}
			content, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil {
				return nil, messages.ErrInvalid.Errorf("row %d: a data URL is damaged: %v", i+1, err)
			}
			if files[j], err = s.attach(ctx, file.Filename, bytes.NewReader(content), file.Provenance); err != nil {
				if known, ok := errors.AsType[*messages.Error](err); ok {
					err = known.Kind.Errorf("row %d: %s", i+1, known.Message)
				}
				return nil, err
			}
		}
		switch row := row.(type) {
		case messages.User:
			row.Attachments = files
			rows[i] = row
		case messages.Tool:
			row.Attachments = files
			rows[i] = row
		}
	}
	return rows, nil
}

// measure reads an image's size, by which providers refuse one.
func (s *Session) measure(ctx context.Context, file *messages.Attachment) error {
	decode := map[string]func(io.Reader) (image.Config, error){
		"image/png": png.DecodeConfig, "image/jpeg": jpeg.DecodeConfig, "image/gif": gif.DecodeConfig, "image/webp": webp.DecodeConfig,
	}[file.MediaType]
	if decode == nil {
		return nil
	}
	blob, err := s.OpenBlob(ctx, file.ID)
	if err != nil {
		return err
	}
	defer blob.Close()
	size, err := decode(blob)
	if err != nil {
		return messages.ErrInvalid.Errorf("attachment %q is a damaged image: %v", file.Filename, err)
	}
	file.Kind, file.Width, file.Height = "image", size.Width, size.Height
	return nil
}

// attachmentReader enforces the size limit, and tells a fault of the source from one of the store.
type attachmentReader struct {
	io.Reader
	name string
	size int
	err  error
}

func (r *attachmentReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.Reader.Read(p)
	if r.size += n; r.size > MaxAttachmentSize {
		err = messages.ErrTooLarge.Errorf("attachment %q is over the limit of %d bytes", r.name, MaxAttachmentSize)
	}
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// OpenBlob opens a tool's whole output or an attachment, by the id that its row gives.
func (s *Session) OpenBlob(ctx context.Context, id string) (io.ReadSeekCloser, error) {
	if err := s.checkID(); err != nil {
		return nil, err
	}
	blob, err := s.node.config.Store.OpenBlob(ctx, s.id, id)
	return blob, storeError(err)
}
