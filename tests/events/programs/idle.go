// Waits for its input, while the runtime's other threads sleep in its scheduler.
package main

import "os"

func main() {
	println("ready")
	os.Stdin.Read(make([]byte, 1))
}
