package arena

// SetCeiling stands a small limit in for 4 GiB.
func (a *Arena) SetCeiling(size int) { a.ceiling = size }
