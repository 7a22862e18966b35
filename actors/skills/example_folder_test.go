package skills_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/skills"
)

// Skills can come from any file system, such as one that is embedded in the program.
func Example() {
	set, err := skills.Load(fstest.MapFS{
		"refunds/SKILL.md": {Data: []byte("---\nname: refunds\ndescription: How to refund an order.\n---\nCheck the order first.\n")},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("skills:", set.Names())
	for _, tool := range set.AddTo(actors.Setup{}).Tools {
		fmt.Println("tool:", tool.Name)
	}
	// Output:
	// skills: [refunds]
	// tool: load_skill
	// tool: read_skill_file
}
