package doortest_test

import (
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/quire/quire/door/doortest"
)

func Example() {
	server, err := doortest.Start(func(r doortest.Request) doortest.Reply {
		return doortest.Say("You said " + r.Last().Text)
	})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	for _, message := range []string{
		`{"role":"user","content":"hello"}`,
		`{"role":"user","content":" "}`,
	} {
		body := `{"model":"any","stream":true,"messages":[` + message + `]}`
		response, err := http.Post(server.URL+"/v1/chat/completions", "application/json", strings.NewReader(body))
		if err != nil {
			log.Fatal(err)
		}
		response.Body.Close()
		fmt.Println(response.Status)
	}
	fmt.Println(server.Refusals())
	// Output:
	// 200 OK
	// 400 Bad Request
	// [doortest: /v1/chat/completions: messages.0: text is blank]
}
