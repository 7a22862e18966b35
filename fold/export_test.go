package fold

// WithoutShortcuts returns a branch in which every row is a landmark.
func (b Branch) WithoutShortcuts() Branch {
	b.landmarks = b.Rows()
	return b
}
