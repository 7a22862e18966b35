// Upstream is the mock provider. It listens on loopback, prints its base URL,
// and serves until its standard input ends.
package main

import (
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"

	"github.com/quire/quire/examples/bench/harness/mock"
)

func main() {
	fail := flag.Int("fail", 0, "answer 429 to the first `N` attempts of every step")
	cert := flag.String("cert", "", "speak HTTP/2 over TLS, and write the certificate to this `file`")
	flag.Parse()

	server := httptest.NewUnstartedServer(mock.NewServer(*fail))
	if *cert == "" {
		server.Start()
	} else {
		server.EnableHTTP2 = true
		server.StartTLS()
		if err := os.WriteFile(*cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(server.URL)
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		log.Fatal(err)
	}
}
