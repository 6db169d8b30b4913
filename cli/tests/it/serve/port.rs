//! What a stranger gets from the public port.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use super::server::{Server, open};
use crate::world::{GOOD, World};

fn send(server: &Server, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

fn status(mut stream: TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

#[test]
fn only_the_webhook_and_the_health_check_are_served() {
    let world = World::new();
    let server = Server::start(&world);
    for (request, wanted) in [
        ("GET /health", "200"),
        ("HEAD /health", "200"),
        ("POST /webhook", "401"),
        ("GET /webhook", "404"),
        ("POST /health", "404"),
        ("GET /", "404"),
        ("GET /api/board", "404"),
        ("GET /apps.json", "404"),
    ] {
        assert_eq!(status(send(&server, &format!("{request} HTTP/1.1\r\n\r\n"))), wanted, "{request}");
    }
}

#[test]
fn many_bad_signatures_make_one_line_in_the_log() {
    let world = World::new();
    let server = Server::start(&world);
    let forged = "POST /webhook HTTP/1.1\r\nx-hub-signature-256: sha256=00\r\ncontent-length: 2\r\n\r\n{}";
    assert!((0..50).all(|_| status(send(&server, forged)) == "401"));
    assert_eq!(server.log().matches("bad signature").count(), 1);
}

#[test]
fn an_oversized_body_is_refused_before_it_is_sent_or_as_soon_as_it_passes_the_limit() {
    const LIMIT: usize = 25 << 20;
    let world = World::new();
    let server = Server::start(&world);
    let post = |header: &str, body: &str| send(&server, &format!("POST /webhook HTTP/1.1\r\n{header}\r\n\r\n{body}"));
    assert_eq!(status(post(&format!("content-length: {}", LIMIT + 1), "")), "413");
    let chunk = format!("{:x}\r\n{}", LIMIT + 1, "x".repeat(LIMIT + 1));
    assert_eq!(status(post("transfer-encoding: chunked", &chunk)), "413");
    // The room that these take is given back, or the third would not fit.
    for _ in 0..3 {
        assert_eq!(status(post(&format!("content-length: {LIMIT}"), &"x".repeat(LIMIT))), "401");
    }
}

#[test]
fn stalled_clients_keep_no_webhook_out_and_are_dropped() {
    let world = World::new();
    let server = Server::start(&world);
    let stalls = ["", "POST /webhook HT", "POST /webhook HTTP/1.1\r\ncontent-length: 20000000\r\n\r\n{"];
    let stalled: Vec<_> = stalls.iter().cycle().take(600).map(|text| send(&server, text)).collect();

    let (pull, started) = (open(&world, "widgets", GOOD), Instant::now());
    assert_eq!(server.deliver(), [202]);
    assert!(started.elapsed() < Duration::from_secs(5), "it waited for the stalled ones to end");
    server.expect(&pull, "success");
    for mut stream in stalled {
        let ended = stream.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(ended, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{ended:?}");
    }
}
