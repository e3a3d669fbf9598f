//! A TCP relay that holds back what the server sends, which lengthens each round trip.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::Result;

/// Prints its own address, and relays until it is killed.
pub fn run(server: &str, delay: Duration) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("{}", listener.local_addr()?);
    for client in listener.incoming() {
        let (client, server) = (client?, TcpStream::connect(server)?);
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        thread::spawn(move || relay(&client, &server, delay));
    }
    Ok(())
}

/// An error on either socket only means that its peer has gone.
fn relay(mut client: &TcpStream, mut server: &TcpStream, delay: Duration) {
    let (sender, held_back) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            let _ = io::copy(&mut client, &mut server);
            let _ = server.shutdown(Shutdown::Both);
        });
        scope.spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = server.read(&mut buffer) {
                let _ = sender.send((Instant::now() + delay, buffer[..length].to_vec()));
            }
        });
        let _ = held_back.into_iter().try_for_each(|(due, bytes)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            client.write_all(&bytes)
        });
        let _ = client.shutdown(Shutdown::Both);
    });
}
