package a2a

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	wire "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

const (
	defaultPageSize, maxPageSize = 50, 100
	// contextsPerPage is how many logs one request without a context may read.
	contextsPerPage = 20
)

// ListTasks implements [a2asrv.RequestHandler]. A page token says how many tasks to skip, and after which context.
func (c *call) ListTasks(_ context.Context, request *wire.ListTasksRequest) (*wire.ListTasksResponse, error) {
	return unary(c, func() (*wire.ListTasksResponse, error) {
		size := cmp.Or(request.PageSize, defaultPageSize)
		if size < 0 || size > maxPageSize {
			return nil, invalid("a page has 1 to %d tasks", maxPageSize)
		}
		number, after, _ := strings.Cut(cmp.Or(request.PageToken, "0"), ".")
		skip, err := strconv.Atoi(number)
		if err != nil || skip < 0 {
			return nil, invalid("the pageToken is not one of this server's")
		}
		tasks, nextContexts, err := c.matchingTasks(request, after)
		if err != nil {
			return nil, err
		}

		page := &wire.ListTasksResponse{Tasks: []*wire.Task{}, TotalSize: len(tasks), PageSize: size}
		tasks = tasks[min(skip, len(tasks)):]
		if len(tasks) > size {
			tasks, page.NextPageToken = tasks[:size], strconv.Itoa(skip+size)+"."+after
		} else if nextContexts != "" {
			page.NextPageToken = "0." + nextContexts
		}
		for _, t := range tasks {
			shown := t.snapshot(request.HistoryLength)
			if !request.IncludeArtifacts {
				shown.Artifacts = nil
			}
			page.Tasks = append(page.Tasks, shown)
		}
		return page, nil
	})
}

// matchingTasks returns the tasks of the request's context, or of the caller's next few, the latest first.
func (c *call) matchingTasks(request *wire.ListTasksRequest, after string) (tasks []*task, next string, err error) {
	sessions := []string{request.ContextID}
	if request.ContextID == "" {
		if sessions, next, err = c.contexts(after); err != nil {
			return nil, "", err
		}
	}
	for _, session := range sessions {
		err := c.x.Admit(session, web.Read)
		if err != nil && request.ContextID == "" {
			continue // the caller may list it, but not read it
		}
		if err == nil {
			tasks, err = c.appendTasks(tasks, session)
		}
		if err != nil && !errors.Is(err, messages.ErrNotFound) {
			return nil, "", err
		}
	}
	tasks = slices.DeleteFunc(tasks, func(t *task) bool {
		isTooOld := request.StatusTimestampAfter != nil && t.time.Before(*request.StatusTimestampAfter)
		return !t.exists() || isTooOld || (request.Status != wire.TaskStateUnspecified && t.status.State != request.Status)
	})
	slices.Reverse(tasks)
	slices.SortStableFunc(tasks, func(a, b *task) int { return b.time.Compare(a.time) })
	return tasks, next, nil
}

func (c *call) contexts(after string) (sessions []string, next string, err error) {
	if err := c.x.Admit("", web.List); err != nil {
		return nil, "", err
	}
	page, _, err := c.x.List(actors.Query{RecentFirst: true, Limit: contextsPerPage, After: after})
	for _, listing := range page.Sessions {
		if listing.Parent == "" && listing.State != actors.Unreadable {
			sessions = append(sessions, listing.ID)
		}
	}
	return sessions, page.Next, err
}

// appendTasks reads all the tasks of a session in one pass.
func (c *call) appendTasks(tasks []*task, session string) ([]*task, error) {
	status, err := c.x.Status()
	if err != nil {
		return tasks, err
	}
	byCommand := map[string]*task{}
	for event, err := range c.x.EventsSoFar("") {
		if err != nil {
			return tasks, err
		}
		command := cmp.Or(event.Command, event.Turn)
		if command == "" {
			continue
		}
		if byCommand[command] == nil {
			byCommand[command] = newTask(c.base, session, command)
			tasks = append(tasks, byCommand[command])
		}
		byCommand[command].take(event)
	}
	if running := byCommand[status.Command]; running != nil {
		running.takeStatus(status)
	}
	return tasks, nil
}
