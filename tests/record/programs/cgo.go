// Works in C, called from Go.
package main

/*
__attribute__((noinline)) static void c_leaf(void)
{
	for (volatile long turn = 0; turn < 100000000; turn++)
		continue;
}
__attribute__((noinline)) static int c_outer(void)
{
	c_leaf();
	return 1;
}
*/
import "C"

//go:noinline
func callC() { C.c_outer() }

func main() {
	done := make(chan bool)
	go func() { callC(); done <- true }()
	callC()
	<-done
}
