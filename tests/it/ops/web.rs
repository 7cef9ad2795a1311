//! A small web server on loopback, to stand where a token server or an alert receiver would.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use openssl::ssl::SslAcceptor;

pub struct Request {
    pub path: String,
    pub authorization: String,
    pub body: String,
}

/// Answers each request with a status and JSON until the tests end. Returns its address.
pub fn serve(
    tls: Option<SslAcceptor>,
    mut answer: impl FnMut(Request) -> (u16, String) + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            match &tls {
                Some(tls) => tls.accept(stream).ok().and_then(|s| exchange(s, &mut answer)),
                None => exchange(stream, &mut answer),
            };
        }
    });
    address
}

/// `None` if the client went away.
fn exchange(
    stream: impl Read + Write,
    answer: &mut impl FnMut(Request) -> (u16, String),
) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let lines = stream.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut pairs = head.iter().filter_map(|line| line.split_once(": "));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    };
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    stream.read_exact(&mut body).ok()?;
    let (status, json) = answer(Request {
        path: head.first()?.split(' ').nth(1)?.to_owned(),
        authorization: header("authorization").to_owned(),
        body: String::from_utf8(body).ok()?,
    });
    let response = format!(
        "HTTP/1.1 {status} -\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{json}",
        json.len()
    );
    stream.get_mut().write_all(response.as_bytes()).ok()
}
