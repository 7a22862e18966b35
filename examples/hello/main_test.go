package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/quire/quire/door/doortest"
)

func TestASecondRunGoesOnWithTheConversation(t *testing.T) {
	provider, err := doortest.Start(func(r doortest.Request) doortest.Reply {
		switch last := r.Last(); {
		case last.Role == "tool":
			return doortest.Say("It is " + last.Text)
		case len(r.Messages) > 1:
			return doortest.Say("You asked: " + r.Messages[0].Text)
		}
		return doortest.Use("local_time", `{"zone":"Asia/Tokyo"}`)
	}, doortest.Key("test-key"))
	if err != nil {
		t.Fatal(err)
	}
	defer provider.Close()
	t.Setenv("ANTHROPIC_BASE_URL", provider.URL)
	t.Setenv("ANTHROPIC_API_KEY", "test-key")
	t.Chdir(t.TempDir())
	defer func(args []string, stdout *os.File) { os.Args, os.Stdout = args, stdout }(os.Args, os.Stdout)
	if os.Stdout, err = os.Create("output"); err != nil {
		t.Fatal(err)
	}
	defer os.Stdout.Close()

	os.Args = []string{"hello", "Time", "in", "Tokyo?"}
	main()
	os.Args = []string{"hello", "What did I ask?"}
	main()

	output, err := os.ReadFile("output")
	if want := regexp.MustCompile(`^It is .* JST\nYou asked: Time in Tokyo\?\n$`); err != nil || !want.Match(output) {
		t.Errorf("printed %q (%v), want %v", output, err, want)
	}
}
