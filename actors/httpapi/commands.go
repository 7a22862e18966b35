package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// command serves a command that is complete once it is durable.
func command[C messages.Command](required ...string) func(*exchange) error {
	return func(x *exchange) error {
		body, err := decode[C](x, required...)
		if err != nil {
			return err
		}
		return x.acknowledge(body, http.StatusOK)
	}
}

// turn serves a command that starts a turn, which the caller may wait for.
func turn[C messages.Command](prepare func(*C)) func(*exchange) error {
	return func(x *exchange) error {
		wait, err := x.flag("wait")
		if err != nil {
			return err
		}
		body, err := decode[C](x)
		if err != nil {
			return err
		}
		if prepare != nil {
			prepare(&body)
		}
		if !wait {
			return x.acknowledge(body, http.StatusAccepted)
		}
		release, err := x.Hold() // first, so that a 429 means that nothing was stored
		if err != nil {
			return err
		}
		defer release()
		receipt, err := x.Do(body)
		if err != nil {
			return err
		}
		return x.await(receipt.ID)
	}
}

func asSteering(send *messages.Send) { send.Steer = true }

func (x *exchange) acknowledge(command messages.Command, status int) error {
	receipt, err := x.Do(command)
	if err != nil {
		return err
	}
	return web.Reply(x.Exchange, status, receipt)
}

// await answers with a turn's result. A turn that failed has one too.
func (x *exchange) await(command string) error {
	result, err := x.Wait(command)
	if err != nil {
		return err
	}
	return web.Reply(x.Exchange, http.StatusOK, result)
}

func (x *exchange) result() error {
	if x.query.Get("command") == "" {
		return web.Errorf(messages.ErrInvalid, `the query has no "command"`)
	}
	release, err := x.Hold()
	if err != nil {
		return err
	}
	defer release()
	return x.await(x.query.Get("command"))
}

// forkRequest is [messages.Fork] as seen from the parent.
type forkRequest struct {
	ID string `json:"id"`
	To string `json:"to"`
	At string `json:"at"`
}

func (x *exchange) fork() error {
	body, err := decode[forkRequest](x, "to")
	if err != nil {
		return err
	}
	receipt, err := x.Fork(body.ID, body.To, body.At)
	if err != nil {
		return err
	}
	return web.Reply(x.Exchange, http.StatusOK, receipt)
}

func (x *exchange) delete() (err error) {
	var deletion messages.Delete
	if deletion.Force, err = x.flag("force"); err != nil {
		return err
	}
	if deletion.Descendants, err = x.flag("descendants"); err != nil {
		return err
	}
	if _, err := x.Do(deletion); err != nil {
		return err
	}
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}

func (x *exchange) importRows() error {
	rows, err := web.ReadBody(x.Exchange, messages.ReadRows)
	if err != nil {
		return err
	}
	return x.acknowledge(messages.Import{ID: x.query.Get("command"), Rows: rows}, http.StatusOK)
}

func (x *exchange) attach() error {
	if strings.HasPrefix(x.r.Header.Get("Content-Type"), "multipart/") {
		return web.Errorf(messages.ErrInvalid, "the body is a multipart form: send the file's own bytes instead")
	}
	file, err := x.Attach(x.query.Get("filename"))
	if err != nil {
		return err
	}
	return web.Reply(x.Exchange, http.StatusCreated, file)
}

// decode reads a JSON object, or nothing as an empty one. A key that is
// unknown, or required and absent, is an error: either would change the command's meaning.
func decode[T any](x *exchange, required ...string) (body T, err error) {
	data, err := web.ReadBody(x.Exchange, web.ReadText)
	if err != nil {
		return body, err
	}
	if data = bytes.TrimSpace(data); len(data) == 0 {
		data = []byte("{}")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	badTime, isBadTime := errors.AsType[*time.ParseError](err)
	switch wrong, wrongType := errors.AsType[*json.UnmarshalTypeError](err); {
	case data[0] != '{':
		return body, web.Errorf(messages.ErrInvalid, "the body is not a JSON object")
	case wrongType:
		return body, web.Errorf(messages.ErrInvalid, "%q in the body cannot be a JSON %s", wrong.Field, wrong.Value)
	case isBadTime:
		return body, web.Errorf(messages.ErrInvalid, "the time %.40q is not in RFC 3339 with an offset, such as 2030-01-31T09:00:00Z", badTime.Value)
	case err != nil:
		return body, web.Errorf(messages.ErrInvalid, "the body cannot be read: %s", strings.TrimPrefix(err.Error(), "json: "))
	case decoder.InputOffset() < int64(len(data)):
		return body, web.Errorf(messages.ErrInvalid, "the body goes on after its JSON object")
	case len(required) == 0:
		return body, nil
	}
	var present map[string]*json.RawMessage
	err = json.Unmarshal(data, &present)
	for _, key := range required {
		if present[key] == nil {
			return body, web.Errorf(messages.ErrInvalid, "the body has no %q", key)
		}
	}
	return body, err
}
