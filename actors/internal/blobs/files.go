// Package blobs moves large bytes between a session and its store: attached
// files, and the part of a tool's output that is too long for the model.
package blobs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/image/webp"

	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// Limits on one attachment, in bytes.
const (
	MaxFileSize = 32 << 20
	maxFilename = 1024
)

// Files is one session's blobs.
type Files struct {
	Store   persistence.Store
	Session string
	// Clock gives each file its time.
	Clock interface{ Now() time.Time }
	// Guard, if it is set, sees each file that is attached before it is stored.
	Guard Guard
}

// Open opens a blob.
func (f Files) Open(ctx context.Context, id string) (io.ReadSeekCloser, error) {
	blob, err := f.Store.OpenBlob(ctx, f.Session, id)
	return blob, link.StoreError(err)
}

// Attach stores a file, and describes it by its bytes.
func (f Files) Attach(ctx context.Context, filename string, content io.Reader, from messages.Provenance) (file messages.Attachment, err error) {
	if f.Guard != nil {
		if filename, content, err = guardFile(f.Guard, filename, content); err != nil {
			return file, err
		}
	}
	from.CreatedAt = timestamp(f.Clock.Now())
	return attach(filename, content, from, func(content io.Reader) (persistence.Blob, error) {
		return f.Store.PutBlob(ctx, f.Session, content)
	})
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func attach(filename string, content io.Reader, from messages.Provenance, put func(io.Reader) (persistence.Blob, error)) (messages.Attachment, error) {
	if len(filename) > maxFilename {
		return messages.Attachment{}, messages.ErrTooLarge.Errorf("the file's name is over the limit of %d bytes", maxFilename)
	}
	file := messages.Attachment{Kind: "artifact", Destination: messages.BlobDestination, Provenance: from, Filename: filename}
	source := &limitedSource{Reader: content, name: filename}
	whole, err := identify(&file, source)
	if err != nil {
		return messages.Attachment{}, cmp.Or(source.err, err)
	}
	blob, err := put(whole)
	if err := cmp.Or(source.err, link.StoreError(err)); err != nil {
		return messages.Attachment{}, err
	}
	file.ID, file.Size, file.Provenance.ContentHash = blob.ID, blob.Size, blob.ID
	return file, nil
}

var imageDecoders = map[string]func(io.Reader) (image.Config, error){
	"image/png": png.DecodeConfig, "image/jpeg": jpeg.DecodeConfig, "image/gif": gif.DecodeConfig, "image/webp": webp.DecodeConfig,
}

// identify sets a file's type, and an image's size, by which providers refuse one. It returns the content from its start.
func identify(file *messages.Attachment, content io.Reader) (io.Reader, error) {
	const sniffed = 512
	buffered := bufio.NewReader(content)
	start, _ := buffered.Peek(sniffed) // the source keeps its own error
	if len(start) == 0 {
		return nil, messages.ErrInvalid.Errorf("attachment %q is empty", file.Filename)
	}
	file.MediaType = mediaTypeOf(start)
	decode := imageDecoders[file.MediaType]
	if decode == nil {
		return buffered, nil
	}
	var header bytes.Buffer
	size, err := decode(io.TeeReader(buffered, &header))
	if err != nil {
		return nil, messages.ErrInvalid.Errorf("attachment %q is a damaged image: %v", file.Filename, err)
	}
	file.Kind, file.Width, file.Height = "image", size.Width, size.Height
	return io.MultiReader(&header, buffered), nil
}

// mediaTypeOf does not take text for a format whose signature is a few letters, as a table that begins with "BMI" would be a bitmap.
func mediaTypeOf(start []byte) string {
	mediaType, _, _ := strings.Cut(http.DetectContentType(start), ";")
	if mediaType == "application/pdf" || strings.HasPrefix(mediaType, "text/") {
		return mediaType
	}
	if strings.HasPrefix(http.DetectContentType(append([]byte("."), start...)), "text/") {
		return "text/plain"
	}
	return mediaType
}

// limitedSource enforces the size limit, and keeps its error, to tell a fault of the source from one of the store.
type limitedSource struct {
	io.Reader
	name string
	size int
	err  error
}

func (r *limitedSource) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.Reader.Read(p)
	r.size += n
	if r.size > MaxFileSize {
		err = messages.ErrTooLarge.Errorf("attachment %q is over the limit of %d bytes", r.name, MaxFileSize)
	}
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// Check refuses an attachment that names a blob which the session does not have.
func (f Files) Check(ctx context.Context, file messages.Attachment) error {
	if file.Destination != messages.BlobDestination {
		return nil
	}
	blob, err := f.Open(ctx, file.ID)
	if err != nil {
		return err
	}
	defer blob.Close()
	size, err := blob.Seek(0, io.SeekEnd)
	if err == nil && size != file.Size {
		return messages.ErrInvalid.Errorf("attachment %q has %d bytes, not %d", file.Filename, size, file.Size)
	}
	return link.StoreError(err)
}
