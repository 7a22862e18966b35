package main

import (
	"log"
	"regexp"
	"time"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
)

func newModel() door.Model {
	server, err := doortest.Start(script) // it runs until the program ends
	if err != nil {
		log.Fatal(err)
	}
	return door.Model{Provider: door.Anthropic, Name: "scripted", BaseURL: server.URL}
}

// script plays the model. It looks only at the latest message.
func script(request doortest.Request) doortest.Reply {
	last := request.Last()
	number := regexp.MustCompile(`[1-9][0-9]*`).FindString(last.Text)
	switch {
	case last.Role == "tool" && last.IsError:
		return slowly("Sorry, I cannot confirm a refund.")
	case last.Role == "tool":
		return slowly("Your money is on its way.")
	case number == "":
		return slowly("Which order is it?")
	}
	return doortest.Use("refund", `{"order":`+number+`}`)
}

// slowly sends a text four bytes at a time.
func slowly(text string) doortest.Reply {
	return doortest.Reply{Text: text, Chunk: 4, Pace: func(int) { time.Sleep(80 * time.Millisecond) }}
}
