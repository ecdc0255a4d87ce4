// Spends much of its time in the collector, which runs on the threads' own stacks, and in the vDSO.
package main

import "time"

type node struct{ left, right *node }

//go:noinline
func grow(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func tellTime() {
	for i := 0; i < 50000; i++ {
		time.Now()
	}
}

func main() {
	kept := grow(17)
	for i := 0; i < 30; i++ {
		kept.left = grow(16)
		tellTime()
	}
}
