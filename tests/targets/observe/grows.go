// Goroutines outgrow their stacks inside a function, and change threads. The runtime would end the program if a return
// address were changed.
package main

import (
	"sync"
	"time"
)

//go:noinline
func climb(levels int) int {
	var room [512]byte
	room[levels] = 1
	if levels == 1 {
		time.Sleep(2 * time.Millisecond)
		return 0
	}
	return climb(levels-1) + int(room[levels-1])
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 10; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			climb(50)
		}()
	}
	group.Wait()
}
