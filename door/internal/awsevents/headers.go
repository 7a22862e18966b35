package awsevents

import "encoding/binary"

// headers are those of a frame that say what it holds. They point into the frame.
type headers struct {
	messageType, eventType, exceptionType []byte
	errorCode, errorMessage               []byte
}

// counted marks a type whose value has two bytes of length before it.
const counted = -1

// valueSizes has the size of a value of each type: true, false, four widths of integer, bytes, a string, a time and a UUID.
var valueSizes = [...]int{0, 0, 1, 2, 4, 8, counted, counted, 8, 16}

// readHeaders reads a run of: length of the name (1) | name | type (1) | value.
func readHeaders(data []byte) (h headers, ok bool) {
	for len(data) > 0 {
		nameEnd := 1 + int(data[0])
		if nameEnd >= len(data) || int(data[nameEnd]) >= len(valueSizes) {
			return h, false
		}
		name, size, rest := data[1:nameEnd], valueSizes[data[nameEnd]], data[nameEnd+1:]
		if size == counted && len(rest) >= 2 {
			size, rest = int(binary.BigEndian.Uint16(rest)), rest[2:]
		}
		if size == counted || size > len(rest) {
			return h, false
		}
		value := rest[:size]
		data = rest[size:]
		switch string(name) {
		case ":message-type":
			h.messageType = value
		case ":event-type":
			h.eventType = value
		case ":exception-type":
			h.exceptionType = value
		case ":error-code":
			h.errorCode = value
		case ":error-message":
			h.errorMessage = value
		}
	}
	return h, true
}
