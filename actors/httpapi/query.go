package httpapi

import (
	"strconv"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// This file reads the values of a query. Names that it does not know are left for the host's hook.

// checkSingle refuses a repeated parameter, of which a hook and a route might each read another value.
func (x *exchange) checkSingle(names ...string) error {
	for _, name := range names {
		if len(x.query[name]) > 1 {
			return web.Errorf(messages.ErrInvalid, "%s is given more than once", name)
		}
	}
	return nil
}

// flag is false if the parameter is absent.
func (x *exchange) flag(name string) (bool, error) {
	if !x.query.Has(name) {
		return false, nil
	}
	value, err := strconv.ParseBool(x.query.Get(name))
	if err != nil {
		return false, web.Errorf(messages.ErrInvalid, "%s is %.40q, not true or false", name, x.query.Get(name))
	}
	return value, nil
}

// limit returns the size of a page, or zero if none is given.
func (x *exchange) limit(most int) (int, error) {
	text := x.query.Get("limit")
	if text == "" {
		return 0, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > most {
		return 0, web.Errorf(messages.ErrInvalid, "limit is %.40q, not a number from 1 to %d", text, most)
	}
	return limit, nil
}

// isRecentFirst reads the order, which is "recent" or else the route's usual one.
func (x *exchange) isRecentFirst(usual string) (bool, error) {
	order := x.query.Get("order")
	if order != "" && order != usual && order != "recent" {
		return false, web.Errorf(messages.ErrInvalid, "order is %.40q, not %s or recent", order, usual)
	}
	return order == "recent", nil
}
