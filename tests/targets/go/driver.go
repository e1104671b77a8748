// Adds to shop.go a scene in which goroutines are in C: one asleep there, and one called back from it.
package main

/*
void hang_in_c(void);
void call_back(void);
*/
import "C"

//export called_back
func called_back() { sleeper() }

func query()  { C.hang_in_c() }
func relay()  { C.call_back() }
func handle() { query() }

func init() {
	scenes["c"] = func(int) {
		go handle()
		go relay()
	}
}
