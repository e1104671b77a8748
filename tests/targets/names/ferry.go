package main

import (
	"runtime"
	"syscall"
)

func init() { runtime.LockOSThread() }

//go:noinline
func moor() {
	syscall.Write(1, []byte("ready\n"))
	for {
		syscall.Nanosleep(&syscall.Timespec{Sec: 600}, nil) // in main.moor
	}
}

func cross() {
	moor() // in main.cross
}

func main() {
	cross() // in main.main
}
