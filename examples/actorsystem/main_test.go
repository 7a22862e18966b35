package main

func Example() {
	main()
	// Output:
	// (The model is scripted.)
	// messages.User: Where is my order?
	// messages.Assistant: It ships today.
	// the turn ended: done
}
