//! Headless Chromium, driven through chromedriver.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::kafka::eventually;

const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,900",
];

/// Keys, as WebDriver spells them.
pub const ENTER: &str = "\u{e007}";
pub const LEFT: &str = "\u{e012}";

pub struct Browser {
    driver: Child,
    /// The session's address.
    url: String,
    dir: TempDir,
}

impl Browser {
    pub fn start() -> Browser {
        crate::support::tier::needs("Chromium");
        let mut driver = Command::new("chromedriver")
            .arg("--port=0")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("chromedriver is on the PATH; tools/setup installs it");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let started = lines.find(|line| line.contains("started successfully")).unwrap();
        let port = started.trim_end_matches('.').rsplit(' ').next().unwrap();
        let url = format!("http://127.0.0.1:{port}/session");
        let mut browser = Browser { driver, url, dir: TempDir::new().unwrap() };

        let mut flags = FLAGS.map(String::from).to_vec();
        flags.push(format!("--user-data-dir={}", browser.dir.path().join("profile").display()));
        // Chromium's sandbox refuses to start as root.
        if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
            flags.push("--no-sandbox".to_owned());
        }
        let wanted =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let request = ureq::post(format!("{}{path}", self.url));
        let request = request.config().proxy(None).http_status_as_error(false).build();
        let mut answer: Value = request.send_json(&body).unwrap().body_mut().read_json().unwrap();
        assert!(
            answer["value"]["error"].is_null(),
            "{path} {body}: {}",
            answer["value"]["message"]
        );
        answer["value"].take()
    }

    pub fn visit(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    /// Opens an address as a link from elsewhere does, even if only its part after `#` is new.
    pub fn arrive(&self, url: &str) {
        self.visit("about:blank");
        self.visit(url);
    }

    /// Opens a page from a file, as someone who was sent it would.
    pub fn open(&self, html: &str) {
        let file = self.dir.path().join("review.html");
        std::fs::write(&file, html).unwrap();
        self.visit(&format!("file://{}", file.display()));
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each element that matches and is on show.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts =
            self.eval(&format!("{all}.filter(e => e.checkVisibility()).map(e => e.textContent)"));
        serde_json::from_value(texts).unwrap()
    }

    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        let found = self.post("/element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        // At the very top it would be under the page's header.
        self.eval(&format!(
            "document.querySelector({}).scrollIntoView({{block: 'center'}})",
            json!(selector)
        ));
        self.post(&format!("/element/{id}/{action}"), body);
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    #[track_caller]
    pub fn press(&self, selector: &str, keys: &str) {
        self.act(selector, "value", json!({"text": keys}));
    }

    /// Opens the present address afresh, as someone who was sent it would.
    pub fn revisit(&self) {
        let address = self.eval("location.href");
        self.arrive(address.as_str().unwrap());
    }

    pub fn back(&self) {
        self.post("/back", json!({}));
    }

    /// Comes back to the page's tab, on which it looks for a later review.
    pub fn look_again(&self) {
        self.eval("document.dispatchEvent(new Event('visibilitychange'))");
    }

    /// Waits until exactly these texts match.
    #[track_caller]
    pub fn awaits(&self, selector: &str, expected: &[&str]) {
        let what = format!("{expected:?} in {selector}");
        eventually(&what, || (self.texts(selector) == expected).then_some(()));
    }

    /// Saves a picture of the window in the folder that `SCREENSHOTS` names, if it is set.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = std::env::var_os("SCREENSHOTS") else { return };
        let picture =
            self.post("/goog/cdp/execute", json!({"cmd": "Page.captureScreenshot", "params": {}}));
        let bytes = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
        std::fs::write(Path::new(&folder).join(format!("{name}.png")), bytes).unwrap();
    }

    /// Lays the page out for paper, as the print dialogue does.
    pub fn preview_print(&self) {
        self.eval("dispatchEvent(new Event('beforeprint'))");
        let media = json!({"cmd": "Emulation.setEmulatedMedia", "params": {"media": "print"}});
        self.post("/goog/cdp/execute", media);
    }

    pub fn emulate(&self, width: u32, scheme: &str) {
        let send = |command, params| {
            self.post("/goog/cdp/execute", json!({"cmd": command, "params": params}))
        };
        let screen =
            json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        send("Emulation.setDeviceMetricsOverride", screen);
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        send("Emulation.setEmulatedMedia", features);
    }

    /// What the console has shown since the last call: script errors and refused requests.
    pub fn complaints(&self) -> Value {
        self.post("/se/log", json!({"type": "browser"}))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = ureq::delete(&self.url).config().proxy(None).build().call();
        _ = self.driver.kill();
        _ = self.driver.wait();
    }
}
