package mcptools_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/quire/quire/actors/mcptools"
)

// The test binary plays other processes too. These variables say which, and where it reports to.
const roleVariable, witnessVariable = "MCP_TEST_ROLE", "MCP_TEST_WITNESS"

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	witness, err := net.Dial("tcp", os.Getenv(witnessVariable))
	if err != nil {
		panic(err)
	}
	f := fake{role: role, held: new(json.RawMessage), learnt: new(bool), orders: bufio.NewReader(witness), report: func(line string) { fmt.Fprintln(witness, line) }}
	f.report("started " + role)
	f.play()
	_ = witness.Close()
	os.Exit(0)
}

// fake is a server that shares no code with the SDK, and can misbehave as that would not.
type fake struct {
	role   string
	report func(line string)
	// held is the id of the call of "hold", which "release" answers.
	held *json.RawMessage
	// learnt says that "learn" was called, which adds a tool.
	learnt *bool
	// orders has what the test tells a process.
	orders *bufio.Reader
}

func (f fake) play() {
	switch f.role {
	case "stubborn": // neither the end of its input nor SIGTERM ends it
		signal.Ignore(syscall.SIGTERM)
		f.report("ignoring")
		time.Sleep(time.Hour)
	case "broken":
		fmt.Fprintln(os.Stderr, "no access with token", os.Getenv("TOKEN"))
		os.Exit(3)
	case "host":
		server := mcptools.Server{Command: os.Args[0], Env: map[string]string{roleVariable: "parent", witnessVariable: os.Getenv(witnessVariable)}}
		if _, err := mcptools.Connect(context.Background(), mcptools.Config{Servers: []mcptools.Server{server}}); err != nil {
			panic(err)
		}
		f.report("connected")
		time.Sleep(time.Hour)
	case "parent": // as a launcher does, it has a child that holds its output
		child := exec.Command(os.Args[0])
		child.Env, child.Stdout, child.Stderr = append(os.Environ(), roleVariable+"=stubborn"), os.Stdout, os.Stderr
		if err := child.Start(); err != nil {
			panic(err)
		}
	}
	fmt.Println("a banner, which is no message")
	for lines := bufio.NewReader(os.Stdin); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		f.answer(line, os.Stdout)
	}
}

// ServeHTTP answers as an event stream, or as plain JSON if the role says so.
func (f fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch {
	case !bytes.Contains(body, []byte(`"id":`)):
		w.WriteHeader(http.StatusAccepted)
	case f.role == "json":
		w.Header().Set("Content-Type", "application/json")
		f.answer(body, w)
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "id: 1\ndata: ")
		f.answer(body, w)
		fmt.Fprintln(w)
	}
}

func (f fake) answer(line []byte, out io.Writer) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Meta      json.RawMessage `json:"_meta"`
			Name      string
			Arguments struct {
				Text string
				Size int
			}
		}
	}
	if err := json.Unmarshal(line, &request); err != nil {
		panic(err)
	}
	reply := func(result string) {
		fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, result)
	}
	text := func(text string) { reply(`{"content":[{"type":"text","text":` + quote(text) + `}]}`) }
	f.report("asked " + request.Method)
	if f.role == "modern" && request.ID != nil && request.Params.Meta == nil {
		fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no _meta"}}`+"\n", request.ID)
		return
	}
	switch request.Method {
	case "server/discover":
		reply(`{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
	case "initialize":
		reply(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"fake","version":"1"}}`)
	case "ping":
		reply(`{}`)
	case "tools/list":
		reply(`{"tools":[` + shuffled(f.tools()) + `]}`)
	case "tools/call":
		f.report("called " + request.Params.Name)
		switch arguments := request.Params.Arguments; request.Params.Name {
		case "silent":
		case "learn":
			*f.learnt = true
			fmt.Fprintln(out, `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
			text("")
		case "freeze":
			time.Sleep(time.Hour)
		case "exit":
			os.Exit(7)
		case "env":
			text(strings.Join(os.Environ(), "\n"))
		case "long":
			text(strings.Repeat("x", arguments.Size))
		case "endless":
			for _, err := io.WriteString(out, `{"jsonrpc":"2.0","result":"`); err == nil; {
				_, err = out.Write(bytes.Repeat([]byte("x"), 1<<16))
			}
		case "hold":
			*f.held = request.ID
		case "release":
			text("released")
			request.ID = *f.held
			text("held")
		case "busy": // it reads nothing until it is told to go on
			_, _ = f.orders.ReadString('\n')
			text("held")
		case "raw": // the whole line, with $ID and $FILL replaced
			fill := strings.Repeat(`0123456789 \"id\":1, }] \\`, arguments.Size/24)
			fmt.Fprintln(out, strings.NewReplacer("$ID", string(request.ID), "$FILL", fill).Replace(arguments.Text))
		case "result":
			reply(arguments.Text)
		default:
			if arguments.Size < 0 {
				os.Exit(8)
			}
			text(request.Params.Name + ":" + arguments.Text)
		}
	}
}

func (f fake) tools() (tools []string) {
	add := func(name, schema string) {
		tools = append(tools, `{"name":`+quote(name)+`,"description":"Does <it>.","inputSchema":`+schema+`}`)
	}
	switch f.role {
	case "wide":
		for i := range 6 {
			var properties, required []string
			for p := range 8 {
				properties = append(properties, fmt.Sprintf(`"p%d":{%s}`, p, shuffled([]string{`"type":"string"`, `"description":"A word."`})))
				required = append(required, fmt.Sprintf(`"p%d"`, p))
			}
			add(fmt.Sprint("tool", i), "{"+shuffled([]string{`"type":"object"`, `"properties":{` + shuffled(properties) + `}`, `"required":[` + shuffled(required) + `]`})+"}")
		}
	case "odd":
		for _, name := range []string{"echo", "files.read", "files/read", "3d", "größe", "read_output", "open_subtask", "twice", "twice", strings.Repeat("n", 80) + "a", strings.Repeat("n", 80) + "b"} {
			add(name, `{"$schema":"http://json-schema.org/draft-04/schema#","type":"object"}`)
		}
		add("not_an_object", `{"type":"string"}`)
	default:
		for _, name := range []string{"echo", "silent", "freeze", "exit", "env", "long", "endless", "result", "hold", "release", "busy", "raw", "learn"} {
			add(name, `{"type":"object"}`)
		}
		if f.learnt != nil && *f.learnt {
			add("learnt", `{"type":"object"}`)
		}
	}
	return tools
}

func shuffled(items []string) string {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return strings.Join(items, ",")
}

func quote[T string | []byte](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func pixel() []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 2, 3)))
	return file.Bytes()
}
