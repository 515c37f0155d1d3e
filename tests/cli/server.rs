//! An HTTP server that answers as a test scripts it, and remembers what it was asked.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Default)]
pub struct Log {
    /// The body of each completion request.
    pub bodies: Vec<Value>,
    /// The request line and headers of every request.
    pub heads: Vec<String>,
    /// Those that carried a completion.
    pub connections: usize,
    pub in_flight: usize,
    pub peak: usize,
}

pub struct Server {
    pub url: String,
    pub log: Arc<Mutex<Log>>,
}

/// One completion request, and the means to answer it.
pub struct Exchange<'a> {
    /// In order of arrival.
    pub number: usize,
    pub head: String,
    pub body: Value,
    /// Set by a script that has answered in full and wants another request on the connection.
    pub keep_alive: bool,
    log: &'a Mutex<Log>,
    socket: &'a mut dyn Write,
}

impl Server {
    pub fn start(script: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        Self::with_pages(&[("/v1/models", r#"{"data": [{"id": "first"}, {"id": "second"}]}"#)], script)
    }

    pub fn with_pages(pages: &[(&str, &str)], script: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        Self::listen(pages, None, script)
    }

    pub fn with_tls(config: ServerConfig, script: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        Self::with_pages_and_tls(&[], config, script)
    }

    pub fn with_pages_and_tls(
        pages: &[(&str, &str)],
        config: ServerConfig,
        script: impl Fn(&mut Exchange) + Send + Sync + 'static,
    ) -> Self {
        let server = Self::listen(pages, Some(Arc::new(config)), script);
        Self { url: server.url.replace("http://127.0.0.1", "https://localhost"), ..server }
    }

    fn listen(
        pages: &[(&str, &str)],
        tls: Option<Arc<ServerConfig>>,
        script: impl Fn(&mut Exchange) + Send + Sync + 'static,
    ) -> Self {
        let pages: Vec<_> = pages.iter().map(|(path, page)| (format!("GET {path} "), page.to_string())).collect();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let shared = Arc::new((pages, script, Arc::clone(&server.log)));
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (shared, tls) = (Arc::clone(&shared), tls.clone());
                socket.set_nodelay(true).unwrap();
                thread::spawn(move || match tls.map(|config| ServerConnection::new(config).unwrap()) {
                    Some(session) => serve(StreamOwned::new(session, socket), &shared.0, &shared.1, &shared.2),
                    None => serve(socket, &shared.0, &shared.1, &shared.2),
                });
            }
        });
        server
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.log.lock().unwrap().bodies.clone()
    }

    /// The heads of the requests that start with `start`.
    pub fn heads(&self, start: &str) -> Vec<String> {
        self.log.lock().unwrap().heads.iter().filter(|head| head.starts_with(start)).cloned().collect()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.bodies().iter().map(|body| body["prompt"].as_str().unwrap().to_owned()).collect()
    }

    pub fn wait_for_requests(&self, count: usize) {
        wait_until(|| self.log.lock().unwrap().bodies.len() >= count);
    }
}

fn serve(socket: impl Read + Write, pages: &[(String, String)], script: &impl Fn(&mut Exchange), log: &Mutex<Log>) {
    let mut reader = BufReader::new(socket);
    for earlier_requests in 0.. {
        let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("content-length: ").or(line.strip_prefix("Content-Length: ")));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        if head.is_empty() || reader.read_exact(&mut body).is_err() {
            return;
        }
        log.lock().unwrap().heads.push(head.join("\n"));
        let body = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
        let mut exchange =
            Exchange { number: 0, head: head.join("\n"), body, keep_alive: false, log, socket: reader.get_mut() };
        if head[0].starts_with("GET") {
            return match pages.iter().find(|(start, _)| head[0].starts_with(start)) {
                Some((_, page)) => exchange.status(200, page),
                None => exchange.status(404, ""),
            };
        }
        {
            let mut log = log.lock().unwrap();
            exchange.number = log.bodies.len();
            log.bodies.push(exchange.body.clone());
            log.connections += usize::from(earlier_requests == 0);
            log.in_flight += 1;
            log.peak = log.peak.max(log.in_flight);
        }
        script(&mut exchange);
        if !exchange.keep_alive {
            return;
        }
    }
}

impl Exchange<'_> {
    pub fn write(&mut self, text: &str) -> bool {
        self.socket.write_all(text.as_bytes()).and_then(|()| self.socket.flush()).is_ok()
    }

    pub fn status(&mut self, status: u16, body: &str) {
        self.write(&format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        ));
    }

    pub fn open_stream(&mut self) {
        self.write("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n");
    }

    pub fn event(&mut self, data: Value) {
        self.write(&format!("data: {data}\n\n"));
    }

    pub fn text(&mut self, text: &str) {
        self.event(json!({"choices": [{"text": text}]}));
    }

    /// The request stops counting as in flight just before the client can know.
    pub fn done(&mut self) {
        self.log.lock().unwrap().in_flight -= 1;
        self.write("data: [DONE]\n\n");
    }

    /// A whole reply of two tokens, the first after `ttft_ms`.
    pub fn answer(&mut self, ttft_ms: u64) {
        self.open_stream();
        sleep_ms(ttft_ms);
        self.text(" one");
        // Tokens that come together give no TPOT.
        sleep_ms(2);
        self.text(" two");
        self.event(json!({"choices": [], "usage": {"prompt_tokens": 8, "completion_tokens": 2}}));
        self.done();
    }

    pub fn wait_for_peak(&self, peak: usize) {
        wait_until(|| self.log.lock().unwrap().peak >= peak);
    }
}

pub fn sleep_ms(millis: u64) {
    thread::sleep(Duration::from_millis(millis));
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "waited a minute in vain");
        sleep_ms(10);
    }
}
