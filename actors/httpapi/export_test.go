package httpapi

import "github.com/quire/quire/actors/internal/web"

// Routes returns the action of each route, by "METHOD path".
func Routes() map[string]Action {
	actions := map[string]Action{}
	for _, route := range routes() {
		actions[route.name()] = route.action
	}
	return actions
}

// The bodies that are not public types.
type (
	ForkRequest = forkRequest
	HealthBody  = healthBody
	Page        = page
	Problem     = web.Problem
	StepsBody   = stepsBody
	TreeBody    = treeBody

	InterventionsBody = interventionsBody
	Intervention      = intervention
)
