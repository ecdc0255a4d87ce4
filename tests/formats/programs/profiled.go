// Writes Go's own CPU and heap profiles to the two paths that it is given.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
	"time"
)

var kept [][]int

func fill(values []int, seed int) {
	for i := range values {
		values[i] = (i*7919 + seed) % 10007
	}
}

func work(seed int) {
	values := make([]int, 100000)
	fill(values, seed)
	sort.Ints(values)
	kept = append(kept, values)
}

func create(path string) *os.File {
	file, err := os.Create(path)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	pprof.StartCPUProfile(create(os.Args[1]))
	for start := time.Now(); len(kept) < 20 || time.Since(start) < 300*time.Millisecond; {
		work(len(kept))
	}
	pprof.StopCPUProfile()
	runtime.GC()
	pprof.WriteHeapProfile(create(os.Args[2]))
}
