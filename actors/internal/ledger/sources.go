package ledger

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file keeps what a request is made of beside the history, so that any request can be made again from the log.

// Source is one version of one such thing. The zero Source is nothing.
type Source struct {
	Digest  uint64
	Content []byte
	// Deflated, if it is set, returns the content compressed. Every session stores its sources, so long ones are worth that.
	Deflated func() []byte
}

// NewSource gives content its digest.
func NewSource(content []byte) Source {
	if len(content) == 0 {
		return Source{}
	}
	sum := sha256.Sum256(content)
	return Source{Digest: binary.BigEndian.Uint64(sum[:]), Content: content}
}

// Sources has a [Source] at each of the places below.
type Sources [4]Source

// The places.
const (
	SystemSource = iota // the agent's system prompt, as text
	SetupSource         // the CBOR of [Additions]
	ToolsSource         // the CBOR of all the tools' definitions, in the order of their names
	ModelSource         // the door's recipe of the model
)

// Additions are what the host has decided for a turn, but for code and keys.
type Additions struct {
	Instructions string `cbor:"1,keyasint,omitempty"`
	// Tools names those that are not the agent's own.
	Tools []string `cbor:"2,keyasint,omitempty"`
	Model string   `cbor:"3,keyasint,omitempty"`
}

// Digests returns what a Settings entry names the sources by.
func (s *Sources) Digests() (digests [len(Sources{})]uint64) {
	for i, source := range s {
		digests[i] = source.Digest
	}
	return digests
}

// storedSettings is the whole content of a Settings entry. It holds each source that no earlier entry does.
type storedSettings struct {
	settingsFacts
	Contents []storedSource `cbor:"6,keyasint,omitempty"`
}

type storedSource struct {
	Bytes []byte `cbor:"1,keyasint"`
	// Size is zero unless Bytes are deflated.
	Size uint32 `cbor:"2,keyasint,omitempty"`
}

func (s Source) stored() storedSource {
	if s.Deflated == nil {
		return storedSource{Bytes: s.Content}
	}
	return storedSource{Bytes: s.Deflated(), Size: uint32(len(s.Content))}
}

func (s storedSource) content() ([]byte, error) {
	if s.Size == 0 {
		return s.Bytes, nil
	}
	return io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(s.Bytes)), int64(s.Size)))
}

// settingsFacts is what a replay decodes of that. Holds has the digest of each of Contents.
type settingsFacts struct {
	Settings
	Holds []uint64 `cbor:"5,keyasint,omitempty"`
}

// UseSettings records what requests are made with from now on, and whether that changes how they start.
func (l *Ledger) UseSettings(settings Settings, sources Sources, rebinds bool) {
	stored := storedSettings{settingsFacts: settingsFacts{Settings: settings}}
	for _, source := range sources {
		if !l.state.holds(source.Digest) {
			stored.Holds, stored.Contents = append(stored.Holds, source.Digest), append(stored.Contents, source.stored())
		}
	}
	kind := arena.Kind{Type: arena.Settings, Flags: flagIf(arena.Rebinds, rebinds)}
	rewrite(l, kind, stored)
}

func (s *State) holds(digest uint64) bool { return digest == 0 || s.sources[digest] != 0 }

// HoldsSources reports whether the log has all that its latest settings name. A fork's does not, until its first step.
func (s *State) HoldsSources() bool {
	return !slices.ContainsFunc(s.Settings.Used.Sources[:], func(digest uint64) bool { return !s.holds(digest) })
}

// Source returns the source of a digest, which may be zero.
func (s *State) Source(log arena.View, digest uint64) (Source, error) {
	if digest == 0 {
		return Source{}, nil
	}
	if entry := s.sources[digest]; entry != 0 {
		stored, err := arena.Decode[storedSettings](log, entry)
		if at := slices.Index(stored.Holds, digest); err == nil && at < len(stored.Contents) {
			if content, err := stored.Contents[at].content(); err == nil {
				return Source{Digest: digest, Content: content}, nil
			}
		}
	}
	return Source{}, messages.ErrDamaged.Errorf("the log lacks a version of the prompt, the tools or the model that it names")
}

func keepSettings(s *State, log arena.View, r arena.Record) error {
	stored, err := arena.Decode[settingsFacts](log, r.ID)
	if s.Turn != nil && stored.Agent != s.Settings.Agent {
		s.Turn.FirstValue = s.Value
	}
	s.Settings, s.Choice = stored.Settings, stored.Choice
	for _, digest := range stored.Holds {
		if s.sources == nil {
			s.sources = map[uint64]arena.ID{}
		}
		s.sources[digest] = r.ID
	}
	return err
}
