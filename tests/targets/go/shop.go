// Goroutines in a scene: shop SCENE [COUNT]. Once they rest, it prints "ready" and the addresses that the scene noted,
// and leaves the runtime's own traceback in the file that $TRACEBACK names. SIGUSR1 plays the scene once more.
package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

type till struct {
	cash int
	sync.Mutex
}

var (
	scenes       = map[string]func(count int){}
	notes        []interface{}
	never        = make(chan int)
	north, south sync.Mutex
)

func note(pointer interface{}) { notes = append(notes, fmt.Sprintf("%p", pointer)) }

func inlined(orders chan int) int { return <-orders }

func receiver(orders chan int)    { inlined(orders) }
func sender(orders chan int)      { orders <- 1 }
func locker(lock *sync.Mutex)     { lock.Lock() }
func reader(lock *sync.RWMutex)   { lock.RLock() }
func writer(lock *sync.RWMutex)   { lock.Lock() }
func joiner(all *sync.WaitGroup)  { all.Wait() }
func starter(once *sync.Once)     { once.Do(sleeper) }
func acceptor(door net.Listener)  { door.Accept() }
func sleeper()                    { time.Sleep(time.Hour) }
func listener(changed *sync.Cond) { changed.L.Lock(); changed.Wait() }

func chooser(first, second chan int) {
	select {
	case <-first:
	case second <- 1:
	}
}

func inKernel() {
	ends := make([]int, 2)
	syscall.Pipe(ends)
	for {
		syscall.Read(ends[0], make([]byte, 1))
	}
}

func waits(int) {
	empty, full, lock, shared, all := make(chan int), make(chan int), new(sync.Mutex), new(sync.RWMutex), new(sync.WaitGroup)
	once, changed := new(sync.Once), sync.NewCond(new(sync.Mutex))
	door, _ := net.Listen("tcp", "127.0.0.1:0")
	for _, it := range []interface{}{empty, full, lock, shared, all, once, changed} {
		note(it)
	}
	notes = append(notes, door.Addr())
	lock.Lock()
	shared.RLock()
	all.Add(1)
	go receiver(empty)
	go receiver(nil)
	go sender(full)
	go chooser(make(chan int), make(chan int))
	go locker(lock)
	go writer(shared)
	go joiner(all)
	go starter(once)
	go listener(changed)
	go acceptor(door)
	go inKernel()
	rest()
	go reader(shared)
	go starter(once)
}

func leak(count int) {
	for i := 0; i < count; i++ {
		go receiver(make(chan int))
	}
}

func transfer(from, to *till, both *sync.WaitGroup) {
	from.Lock()
	defer from.Unlock()
	both.Done()
	both.Wait()
	to.Lock()
	defer to.Unlock()
	to.cash++
}

func cycle(int) {
	left, right, both := new(till), new(till), new(sync.WaitGroup)
	both.Add(2)
	go transfer(left, right, both)
	go transfer(right, left, both)
	both.Wait()
	go locker(&left.Mutex)
}

func northFirst(both *sync.WaitGroup) {
	north.Lock()
	both.Done()
	both.Wait()
	south.Lock()
}

func southFirst(both *sync.WaitGroup) {
	south.Lock()
	both.Done()
	both.Wait()
	north.Lock()
}

func globalCycle(int) {
	both := new(sync.WaitGroup)
	both.Add(2)
	go northFirst(both)
	go southFirst(both)
}

func (t *till) count() int {
	t.Lock()
	defer t.Unlock()
	return t.cash
}

func (t *till) recount() int {
	t.Lock()
	defer t.Unlock()
	return t.count()
}

func (t *till) hoard() {
	t.Lock()
	if t.cash < 0 {
		t.Unlock()
		return
	}
	t.cash++
	never <- t.cash
	t.cash--
	t.Unlock()
}

func (t *till) bystander() {
	t.Lock()
	t.cash++
	t.Unlock()
	sleeper()
	t.cash++
}

func pile(count int) {
	shared := new(till)
	go shared.bystander()
	rest()
	go shared.hoard()
	rest()
	for i := 0; i < count; i++ {
		go shared.count()
	}
}

func worker(turn *sync.Mutex, jobs chan func()) {
	for {
		turn.Lock()
		job := <-jobs
		turn.Unlock()
		job()
	}
}

func pool(count int) {
	turn, jobs := new(sync.Mutex), make(chan func())
	for i := 0; i < count; i++ {
		go worker(turn, jobs)
		go receiver(never)
	}
}

// Each has the addresses of both locks, and all take them in one order.
func orderly(first, second *till, both bool) {
	for {
		if both {
			first.Lock()
		}
		second.Lock()
		time.Sleep(100 * time.Microsecond)
		second.Unlock()
		if both {
			first.Unlock()
		}
	}
}

func contended(count int) {
	first, second := new(till), new(till)
	for i := 0; i < count; i++ {
		go orderly(first, second, i%2 == 0)
	}
}

//go:noinline
func grind(t *till) {
	for i := 0; i < 1000; i++ {
		t.cash += i
	}
}

func spinner(t *till) {
	for {
		grind(t)
	}
}

func traceback() []byte {
	text := make([]byte, 1<<16+1024*runtime.NumGoroutine())
	return text[:runtime.Stack(text, true)]
}

// rest returns once all others have parked.
func rest() {
	for bytes.Count(traceback(), []byte(" [runn")) > 1 {
		time.Sleep(10 * time.Millisecond)
	}
}

func main() {
	scenes["waits"], scenes["leak"], scenes["pile"], scenes["pool"] = waits, leak, pile, pool
	scenes["cycle"], scenes["global-cycle"], scenes["contended"] = cycle, globalCycle, contended
	scenes["recursion"] = func(int) { go new(till).recount() }
	scenes["busy"] = func(int) { go spinner(new(till)) }
	count, _ := strconv.Atoi(os.Args[len(os.Args)-1])
	again := make(chan os.Signal, 1)
	signal.Notify(again, syscall.SIGUSR1)
	for word := "ready"; ; word = "again" {
		scenes[os.Args[1]](count)
		if os.Args[1] != "busy" && os.Args[1] != "contended" {
			rest()
		}
		if path := os.Getenv("TRACEBACK"); path != "" {
			os.WriteFile(path, traceback(), 0o644)
		}
		fmt.Println(append([]interface{}{word}, notes...)...)
		<-again
	}
}
