package blobs

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/quire/quire/messages"
)

// StoreInline returns imported rows with each file that they hold as a data URL moved into a blob.
// Finish is given each file that has no Text yet, whether it came inline or was uploaded.
func (f Files) StoreInline(ctx context.Context, rows []messages.Message, guardOf func(messages.Message) Guard, finish func(*messages.Attachment) error) ([]messages.Message, error) {
	rows = slices.Clone(rows)
	for i, row := range rows {
		files := slices.Clone(messages.Attachments(row))
		if len(files) == 0 {
			continue
		}
		f.Guard = guardOf(row)
		for j, file := range files {
			stored, err := f.storeInline(ctx, file)
			if err == nil && stored.Text == "" {
				err = finish(&stored)
			}
			// An export names the blobs of another session. A model is told that such a file is not shown.
			if errors.Is(err, messages.ErrNotFound) && file.Destination == messages.BlobDestination {
				err = nil
			}
			if err != nil {
				return nil, inRow(i+1, err)
			}
			files[j] = stored
		}
		rows[i] = withAttachments(row, files)
	}
	return rows, nil
}

func (f Files) storeInline(ctx context.Context, file messages.Attachment) (messages.Attachment, error) {
	encoded, isInline := inlineContent(file.Destination)
	if !isInline {
		return file, nil
	}
	content, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return file, messages.ErrInvalid.Errorf("a data URL is damaged: %v", err)
	}
	return f.Attach(ctx, file.Filename, bytes.NewReader(content), file.Provenance)
}

// inlineContent returns the base64 of a destination that holds its file.
func inlineContent(destination string) (encoded string, isInline bool) {
	head, encoded, isBase64 := strings.Cut(destination, ";base64,")
	return encoded, isBase64 && strings.HasPrefix(head, "data:")
}

// IsAddress reports whether an attachment's destination is a text of its sender's that is stored as it is.
func IsAddress(destination string) bool {
	_, isInline := inlineContent(destination)
	return !isInline && destination != messages.BlobDestination
}

func inRow(number int, err error) error {
	if known, ok := errors.AsType[*messages.Error](err); ok {
		return known.Kind.Errorf("row %d: %s", number, known.Message)
	}
	return err
}

func withAttachments(row messages.Message, files []messages.Attachment) messages.Message {
	switch row := row.(type) {
	case messages.User:
		row.Attachments = files
		return row
	case messages.Tool:
		row.Attachments = files
		return row
	}
	return row
}
