// Package scripted gives the examples a model that needs no key and no network.
package scripted

import (
	"fmt"
	"log"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
)

// Model serves script on loopback until stop is called, and says so. To run an
// example for real, use a door.Model with your own provider and key instead.
func Model(script doortest.Script, options ...doortest.Option) (model door.Model, stop func()) {
	server, err := doortest.Start(script, options...)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("(The model is scripted.)")
	return door.Model{Provider: door.Anthropic, Name: "scripted", BaseURL: server.URL}, server.Close
}
