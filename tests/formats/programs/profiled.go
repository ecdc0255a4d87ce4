// Writes Go's own profiles, also as text, to the folder that it is given.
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

func create(name string) *os.File {
	file, err := os.Create(os.Args[1] + "/" + name)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.SetBlockProfileRate(1)
	pprof.StartCPUProfile(create("cpu"))
	for start := time.Now(); len(kept) < 20 || time.Since(start) < 300*time.Millisecond; {
		work(len(kept))
	}
	pprof.StopCPUProfile()
	<-time.After(time.Millisecond)
	// With nothing freed, pprof reads a text profile as having no columns for allocations.
	for i := range kept[:10] {
		kept[i] = nil
	}
	runtime.GC()
	pprof.WriteHeapProfile(create("heap"))
	for _, name := range []string{"heap", "block", "goroutine"} {
		pprof.Lookup(name).WriteTo(create(name+".txt"), 1)
	}
}
