package yamlfile

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Verbatim returns a value's text, and takes nothing from the environment.
func (v Value) Verbatim() (string, error) {
	switch {
	case v.node.Kind != yaml.ScalarNode:
		return "", v.Errorf("%s takes one value: put it in quotes if it has a colon or starts with a bracket", v.Key)
	case v.isEmpty():
		return "", v.Errorf("%s lacks a value", v.Key)
	case !strings.HasPrefix(v.node.Tag, "!!"):
		return "", v.Errorf("%s has a YAML tag, and none is known: put text that starts with ! in quotes", v.Key)
	}
	return v.node.Value, nil
}

// reference matches ${NAME} and ${NAME:-default}, and either with a second $ before it.
var reference = regexp.MustCompile(`\$?\$\{(\w+)(:-[^}]*)?\}`)

// Text returns a value's text, with the variables that it refers to filled in.
func (v Value) Text() (string, error) {
	text, err := v.Verbatim()
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		parts := reference.FindStringSubmatch(match)
		name, fallback := parts[1], parts[2]
		value := strings.TrimSpace(os.Getenv(name)) // a secret that was read from a file ends in a newline
		if value == "" && fallback == "" {
			err = cmp.Or(err, v.Errorf("%s needs the variable %s, which is not set", v.Key, name))
		}
		v.file.variables[name] = value
		return cmp.Or(value, strings.TrimPrefix(fallback, ":-"))
	})
	return text, err
}

// Folder returns the folder of the value's file.
func (v Value) Folder() string { return filepath.Dir(v.file.name) }

// Path returns a value as the name of a file. It starts from the [Value.Folder], or with "~/" from the user's home.
func (v Value) Path() (string, error) {
	name, err := v.Text()
	if err != nil || filepath.IsAbs(name) {
		return name, err
	}
	if name == "" || strings.Contains(name, "://") {
		return "", v.Errorf("%s takes a path", v.Key)
	}
	if rest, isInHome := strings.CutPrefix(name, "~/"); isInHome {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Join(v.Folder(), name), nil
}

// Secret reads a value that must come from the environment.
func Secret(target *string) Reader {
	return func(v Value) (err error) {
		if parts := reference.FindStringSubmatch(v.node.Value); parts == nil || parts[0] != "${"+parts[1]+"}" {
			return v.Errorf("%s is a secret: write ${NAME} here, and set that variable", v.Key)
		}
		*target, err = v.Text()
		return err
	}
}

// Prose reads text for a model, which must not be given the environment's secrets.
func Prose(target *string) Reader {
	return func(v Value) error {
		text, err := v.Verbatim()
		*target = strings.TrimSpace(text)
		return err
	}
}

// Into reads what [Value.Set] does.
func Into[T any](target *T) Reader {
	return func(v Value) error { return v.Set(reflect.ValueOf(target).Elem(), Value.Text) }
}

// Set stores the value as text, a truth value, a number or a duration from 0 up, or
// a pointer to or slice of those. It gets its text by [Value.Text] or [Value.Path].
func (v Value) Set(target reflect.Value, textOf func(Value) (string, error)) error {
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return v.Set(target.Elem(), textOf)
	case reflect.Slice:
		items := v.Items()
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			if err := item.Set(target.Index(i), textOf); err != nil {
				return err
			}
		}
		return nil
	}
	text, err := textOf(v)
	if err != nil {
		return err
	}
	if wanted := parse(text, target); wanted != "" {
		return v.Errorf("%s takes %s", v.Key, wanted)
	}
	return nil
}

var truth = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// parse stores a text, or says what was wanted in its place.
func parse(text string, target reflect.Value) (wanted string) {
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case target.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(text)
		if err != nil || duration < 0 {
			return "a time such as 30s, 15m or 48h"
		}
		target.SetInt(int64(duration))
	case target.Kind() == reflect.Bool:
		value, isKnown := truth[strings.ToLower(text)]
		if !isKnown {
			return "true or false"
		}
		target.SetBool(value)
	case target.CanFloat():
		number, err := strconv.ParseFloat(digits, 64)
		if err != nil || !(number >= 0) || math.IsInf(number, 1) {
			return "a number from 0 up, such as 0.5"
		}
		target.SetFloat(number)
	case target.CanInt() || target.CanUint():
		bits := target.Type().Bits()
		if target.CanInt() {
			bits-- // the sign's
		}
		number, err := strconv.ParseUint(digits, 10, bits)
		if err != nil {
			return "a whole number from 0 up, in digits, below 2^" + strconv.Itoa(bits)
		}
		target.Set(reflect.ValueOf(number).Convert(target.Type()))
	default:
		target.SetString(text)
	}
	return ""
}
