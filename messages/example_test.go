package messages_test

import (
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/quire/quire/messages"
)

func ExampleReadRows() {
	rows, err := messages.ReadRows(strings.NewReader(`[
		{"role": "user", "content": "Where is my order?"},
		{"role": "assistant", "content": "It ships today."}
	]`))
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range rows {
		fmt.Printf("%T: %s\n", row, messages.Text(row))
	}
	// Output:
	// messages.User: Where is my order?
	// messages.Assistant: It ships today.
}

func ExampleErrorKind() {
	err := fmt.Errorf("ask: %w", messages.ErrQuota.Errorf("the credit is spent"))
	fmt.Println(errors.Is(err, messages.ErrQuota), errors.Is(err, messages.ErrRateLimit), err)
	// Output: true false ask: quota: the credit is spent
}
