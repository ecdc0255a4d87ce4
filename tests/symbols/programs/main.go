package main

var sink int

func innermost(value int) {
	sink += value * value
}

func middle(value int) {
	innermost(value + 1)
	innermost(sink)
}

// Its name ends like the cold part of a C function.
//
//go:noinline
func cold(value int) {
	middle(value)
}

func main() {
	cold(sink)
}
