package main

func Example() {
	main()
	// Output:
	// (The model is scripted.)
	// planner: Take yen, sol and krone.
	// researcher: Japan -> yen
	// researcher: Norway -> krone
	// researcher: Peru -> sol
}
