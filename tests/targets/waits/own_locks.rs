// Scenes with Rust's locks; with `--cfg parking`, those of parking_lot.
#[cfg(parking)]
use parking_lot::{Mutex, RwLock};
use std::sync::{mpsc, Arc};
#[cfg(not(parking))]
use std::sync::{Mutex, RwLock};
use std::{env, fs, io::Read, os::unix::net::UnixStream, thread, time::Duration};

// Starts a thread and returns once it is blocked.
fn block(name: &str, body: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(body).unwrap();
    let is_running = |task: fs::DirEntry| fs::read_to_string(task.path().join("stat")).unwrap().contains(") R ");
    while fs::read_dir("/proc/self/task").unwrap().map(Result::unwrap).map(is_running).filter(|&it| it).count() > 1 {
        thread::sleep(Duration::from_millis(1));
    }
}

fn holder_and_waiters<T: Send + Sync + 'static>(shared: T, act: fn(&T, usize)) {
    let shared = Arc::new(shared);
    block("bystander", fetch);
    for (number, name) in ["holder", "waiter", "waiter", "waiter"].iter().enumerate() {
        let shared = shared.clone();
        block(name, move || act(&shared, number));
    }
}

#[inline(never)]
fn fetch() {
    let (mut near, _far) = UnixStream::pair().unwrap();
    near.read_exact(&mut [0]).unwrap();
}

#[inline(never)]
fn update(lock: &Mutex<u8>, _: usize) {
    let _held = lock.lock();
    fetch();
}

#[inline(never)]
fn refresh(lock: &Mutex<u8>) {
    let _held = lock.lock();
    println!("refreshing");
    fetch();
}

#[inline(never)]
fn peek(lock: &Mutex<u8>) {
    let _held = lock.lock();
    println!("peeking");
}

#[inline(never)]
fn update_twice(lock: &Mutex<u8>, _: usize) {
    let _held = lock.lock();
    peek(lock);
}

#[inline(never)]
fn read_or_write(lock: &RwLock<u8>, number: usize) {
    let _held = if number % 2 == 0 { (Some(lock.write()), None) } else { (None, Some(lock.read())) };
    fetch();
}

#[inline(never)]
fn work(jobs: &std::sync::Mutex<mpsc::Receiver<u8>>, _: usize) {
    loop {
        let job = jobs.lock().unwrap().recv().unwrap();
        println!("{}", job);
    }
}

#[inline(never)]
fn await_job(pair: &(std::sync::Mutex<u8>, std::sync::Condvar), _: usize) {
    let _never = pair.1.wait_while(pair.0.lock().unwrap(), |jobs| *jobs == 0);
}

fn main() {
    let (_sender, receiver) = mpsc::channel();
    match env::args().nth(1).unwrap().as_str() {
        "mutex" => holder_and_waiters(Mutex::new(0), update),
        "elsewhere" => holder_and_waiters(Mutex::new(0), |lock, number| if number == 0 { refresh(lock) } else { peek(lock) }),
        "twice" => holder_and_waiters(Mutex::new(0), update_twice),
        "rwlock" => holder_and_waiters(RwLock::new(0), read_or_write),
        "pool" => holder_and_waiters(std::sync::Mutex::new(receiver), work),
        _ => {
            // After two notifications its word is that of a contended mutex.
            let condvar = std::sync::Condvar::new();
            condvar.notify_one();
            condvar.notify_one();
            holder_and_waiters((std::sync::Mutex::new(0), condvar), await_job)
        }
    }
    println!("ready");
    thread::sleep(Duration::from_secs(3600));
}
