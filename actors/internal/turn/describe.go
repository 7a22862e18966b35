package turn

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// merged returns labels with changes, of which one with an empty value is a removal.
func merged(labels, changes map[string]string) map[string]string {
	if len(changes) == 0 {
		return labels
	}
	result := map[string]string{}
	maps.Copy(result, labels)
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		result[textOr(&key, "")] = textOr(new(changes[key]), "")
	}
	maps.DeleteFunc(result, func(_, value string) bool { return value == "" })
	return result
}

func checkDescription(d ledger.Description) *messages.Error {
	switch {
	case len(d.Title) > messages.MaxTitleSize:
		return messages.ErrTooLarge.Errorf("the title has %d bytes, over the limit of %d", len(d.Title), messages.MaxTitleSize)
	case strings.ContainsRune(d.Title, 0):
		return messages.ErrInvalid.Errorf("the title holds a NUL character")
	case len(d.Labels) > messages.MaxLabels:
		return messages.ErrTooLarge.Errorf("%d labels are over the limit of %d", len(d.Labels), messages.MaxLabels)
	}
	for _, key := range slices.Sorted(maps.Keys(d.Labels)) {
		switch value := d.Labels[key]; {
		case len(key) > messages.MaxLabelKeySize || len(value) > messages.MaxLabelValueSize:
			return messages.ErrTooLarge.Errorf("the label %.70q is over the limits of %d bytes for a key and %d for a value",
				key, messages.MaxLabelKeySize, messages.MaxLabelValueSize)
		case key == "" || strings.Contains(key, ":"):
			return messages.ErrInvalid.Errorf(`the label's key %q is empty or holds ":", which parts a key from its value in a query`, key)
		case strings.ContainsFunc(key+value, unicode.IsControl):
			return messages.ErrInvalid.Errorf("the label %q holds a control character", key)
		}
	}
	return nil
}

// describe records a title and labels, if they are new.
func (m *Machine) describe(d ledger.Description) {
	if was := m.state.Description; d.Title != was.Title || !maps.Equal(d.Labels, was.Labels) {
		m.ledger.Describe(d)
	}
}
