// Embed runs a node inside an ordinary net/http service, which streams each
// answer as JSON Lines. Ctrl-C lets the answers in progress finish.
//
//	go run ./examples/embed
//	curl -N -d 'Hello there' http://127.0.0.1:8080/chats/ada
//
// Who may use which chat is for the service to decide; this one checks nothing.
// Package httpapi is a whole API, with authentication, ready to mount.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/examples/internal/scripted"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence/filestore"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	data := flag.String("data", ".quire", "the folder that keeps the sessions")
	flag.Parse()
	model, stopModel := scripted.Model(func(r doortest.Request) doortest.Reply {
		return doortest.Reply{Text: "You said: " + r.Last().Text, Chunk: 4, Pace: func(int) { time.Sleep(100 * time.Millisecond) }}
	})
	defer stopModel()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Try: curl -N -d 'Hello there' http://%s/chats/ada\n", listener.Addr())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := serve(ctx, listener, *data, model); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, listener net.Listener, data string, model door.Model) error {
	store, err := filestore.Open(data)
	if err != nil {
		return err
	}
	defer store.Close()
	node, err := actors.Start(ctx, actors.Config{Store: store, Agents: []actors.Agent{{Model: model}}})
	if err != nil {
		return err
	}

	// A mux of our own: Proto.Actor puts /debug/vars on the default one.
	mux := http.NewServeMux()
	mux.HandleFunc("POST /chats/{id}", func(w http.ResponseWriter, r *http.Request) { chat(w, r, node.Session(r.PathValue("id"))) })
	server := &http.Server{Handler: http.NewCrossOriginProtection().Handler(mux), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	// The server goes first, since its requests need the node. A turn that
	// outlasts the deadline goes on at the next start.
	drain, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	return errors.Join(err, server.Shutdown(drain), node.Shutdown(drain))
}

// chat streams the turn that answers the request. If the client leaves, the turn
// goes on, and the same request with the same Idempotency-Key streams it again.
func chat(w http.ResponseWriter, r *http.Request, session *actors.Session) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, messages.MaxTextSize))
	if err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	receipt, err := session.Do(r.Context(), messages.Send{ID: r.Header.Get("Idempotency-Key"), Text: string(text)})
	if errors.Is(err, messages.ErrInvalid) {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}

	w.Header().Set("Content-Type", "application/jsonl")
	for event, err := range session.Turn(r.Context(), receipt) {
		if err != nil {
			panic(http.ErrAbortHandler) // so that the client cannot take the stream for whole
		}
		if json.NewEncoder(w).Encode(event) != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}
