// Rust's strings end at their length, not at a null byte.
#[inline(never)]
fn order(part: &str, owned: String, borrowed: &String, count: u8) {
    println!("ready");
    std::thread::sleep(std::time::Duration::from_secs(1000));
    println!("{} {} {} {}", part, owned, borrowed, count);
}

fn main() {
    let whole = String::from("one two three");
    order(&whole[4..7], String::from("owned"), &whole, 200);
}
