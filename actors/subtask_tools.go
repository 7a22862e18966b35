package actors

import (
	"github.com/quire/quire/actors/internal/ledger"
)

// SubtaskTools returns open_subtask and close_subtask, with which a model
// folds its own work: when a subtask closes, its steps leave the context and
// its summary takes their place. Subtasks nest, up to 16 deep.
func SubtaskTools() []Tool {
	type opening struct {
		Name string `json:"name" jsonschema:"A short name for the subtask"`
	}
	type closing struct {
		Summary string `json:"summary" jsonschema:"All that you will still need to know of the subtask"`
	}
	tools := []Tool{
		{Name: ledger.OpenSubtask, isSubtask: true, AlwaysOffered: true, Description: "Start a subtask whose steps you will not need once it is done. Subtasks can nest."},
		{Name: ledger.CloseSubtask, isSubtask: true, AlwaysOffered: true, Description: "Finish the innermost open subtask. Its steps leave your context, and the summary takes their place."},
	}
	tools[0].Schema, tools[0].err = schemaOf[opening]()
	tools[1].Schema, tools[1].err = schemaOf[closing]()
	return tools
}
