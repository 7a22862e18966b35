package main

func Example() {
	main()
	// Output:
	// (The model is scripted.)
	// node started
	// waiting for approval: refund {"number":42}
	// node stopped
	// node started
	// allowing refund {"number":42}
	// refunding order 42
	// answer: Your money is on its way.
	// node stopped
}
