//! Buyers for the flash sale in `examples/flash-sale`.

use std::error::Error;
use std::time::Duration;
use std::{env, fs, io, process, thread};

use zklock::Options;
use zklock::blocking::Client;

fn buy(order: &str, stock: &str) -> Result<(), Box<dyn Error>> {
    let (name, lock_path) = order.split_once(' ').ok_or("an order is NAME LOCK_PATH")?;
    let client = Client::connect(Options::new())?; // The hosts come from ZKLOCK_HOSTS.
    let guard = client.mutex(lock_path)?.acquire()?;
    match fs::read_to_string(stock)?.trim().parse().unwrap_or(0u32).checked_sub(1) {
        Some(left) => {
            thread::sleep(Duration::from_millis(50));
            fs::write(stock, left.to_string())?;
            println!("sold {name} {} {left}", guard.token());
        }
        None => println!("missed {name}"),
    }
    guard.release()?;
    client.close();
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let stock = &env::args().nth(1).ok_or("usage: buyer STOCK_FILE")?;
    println!("ready");
    thread::scope(|buyers| {
        for order in io::stdin().lines() {
            let order = order?;
            buyers.spawn(move || {
                if let Err(error) = buy(&order, stock) {
                    eprintln!("{order}: {error}");
                    process::exit(1);
                }
            });
        }
        Ok(())
    })
}
