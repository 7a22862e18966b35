package rawjson

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The short escapes, and the bytes that they stand for.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

const unicodeEscape = len(`\u0000`)

// AppendString appends text, which must be valid UTF-8, as a JSON string.
// It escapes only what JSON requires.
func AppendString(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		n := plainPrefix(text)
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return append(dst, '"')
		}
		switch c := text[n]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, '\\', 'n')
		case '\r':
			dst = append(dst, '\\', 'r')
		case '\t':
			dst = append(dst, '\\', 't')
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[n+1:]
	}
}

// Quote returns any text as a JSON string, with invalid UTF-8 replaced.
func Quote(text string) string {
	return string(AppendString(nil, strings.ToValidUTF8(text, "\uFFFD")))
}

// plainPrefix counts the leading bytes that need no escape, eight at a time.
func plainPrefix(text string) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 {
		b := text[n : n+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// A subtraction sets a top bit that was clear only if some byte is below the subtrahend.
		if ((w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&^w&tops != 0 {
			break
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}

// Text decodes the inside of a JSON string.
func Text(escaped []byte) string {
	if bytes.IndexByte(escaped, '\\') < 0 && utf8.Valid(escaped) {
		return string(escaped)
	}
	text, _ := AppendText(make([]byte, 0, len(escaped)), escaped, false)
	return string(text)
}

// AppendText decodes the inside of a JSON string and appends it as valid UTF-8,
// with U+FFFD for whatever is broken. If more may follow, a character that is
// cut short at the end is returned instead, to go in front of the next piece.
func AppendText(dst, escaped []byte, more bool) (text, rest []byte) {
	for len(escaped) > 0 {
		plain := escaped
		if n := bytes.IndexByte(escaped, '\\'); n >= 0 {
			plain = escaped[:n]
		}
		escaped = escaped[len(plain):]
		if utf8.Valid(plain) {
			dst, plain = append(dst, plain...), nil
		}
		for len(plain) > 0 {
			if more && len(escaped) == 0 && !utf8.FullRune(plain) {
				return dst, plain
			}
			r, size := utf8.DecodeRune(plain)
			dst, plain = utf8.AppendRune(dst, r), plain[size:]
		}
		if len(escaped) == 0 {
			break
		}
		r, size := unescape(escaped)
		if utf16.IsSurrogate(r) {
			if more && r < 0xdc00 && size == len(escaped) {
				return dst, escaped
			}
			low, lowSize := unescape(escaped[size:])
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				size += lowSize
			}
		}
		dst, escaped = utf8.AppendRune(dst, r), escaped[size:]
	}
	return dst, nil
}

// unescape reads the escape at the start of text.
func unescape(text []byte) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return utf8.RuneError, 1
	}
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return rune(escapedBytes[i]), 2
	}
	if text[1] == 'u' && len(text) >= unicodeEscape {
		if n, err := strconv.ParseUint(string(text[2:unicodeEscape]), 16, 16); err == nil {
			return rune(n), unicodeEscape
		}
	}
	return utf8.RuneError, 1
}
