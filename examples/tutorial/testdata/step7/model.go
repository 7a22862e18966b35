package main

import (
	"os"

	"github.com/quire/quire/door"
)

func newModel() door.Model {
	return door.Model{
		Provider: door.Anthropic,
		Name:     "claude-sonnet-5",
		Key:      door.StaticKey(os.Getenv("ANTHROPIC_API_KEY")),
		BaseURL:  os.Getenv("ANTHROPIC_BASE_URL"), // if empty, Anthropic's own
	}
}
