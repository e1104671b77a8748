mod mill {
    pub trait Grind {
        fn grind(&self);
    }

    pub struct Stone;

    #[inline(always)]
    fn turn() {
        println!("ready");
        std::thread::sleep(std::time::Duration::from_secs(600));
    }

    impl Grind for Stone {
        #[inline(never)]
        fn grind(&self) {
            turn();
            println!("ground");
        }
    }
}

fn main() {
    mill::Grind::grind(&mill::Stone);
    println!("done");
}
