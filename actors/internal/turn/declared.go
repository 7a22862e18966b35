package turn

import (
	"github.com/quire/quire/messages"
)

// Limits on a session's own tools.
const (
	maxDeclared      = 64
	maxDeclaredBytes = 256 << 10
)

func (m *Machine) checkDeclared(agentName string, tools []messages.ToolSpec) *messages.Error {
	if len(tools) == 0 {
		return nil
	}
	size := 0
	for _, tool := range tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	if len(tools) > maxDeclared || size > maxDeclaredBytes {
		return messages.ErrTooLarge.Errorf("a session may have %d tools of its own, of %d bytes in all", maxDeclared, maxDeclaredBytes)
	}
	agent, missing := m.catalog.Agent(agentName)
	if missing != nil {
		return missing
	}
	if err := m.catalog.CheckDeclared(agent, tools); err != nil {
		return messages.ErrInvalid.Errorf("%.1000s", err)
	}
	return m.checkRoom(size)
}
