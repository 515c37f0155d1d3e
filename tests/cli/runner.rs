//! Runs `inferslo run`, and reads what it leaves.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{Finished, inferslo, manifest, with};

pub struct Run {
    directory: TempDir,
    flags: String,
}

pub struct Ended {
    pub finished: Finished,
    pub report: Value,
    pub records: Vec<Value>,
    pub run: Run,
}

/// Runs a small spec against `url`, with the top-level fields of `changes` in place of its own.
pub fn run(url: &str, changes: Value) -> Ended {
    Run::new(url, changes).finish(inferslo())
}

impl Run {
    pub fn new(url: &str, changes: Value) -> Self {
        Self { directory: tempfile::tempdir().unwrap(), flags: String::new() }.changed(url, changes)
    }

    /// Another spec, in the same folder.
    pub fn changed(self, url: &str, changes: Value) -> Self {
        let base = json!({
            "target": {"url": url},
            "workload": {"random": {"inputTokens": {"mean": 8}, "outputTokens": {"mean": 2}}},
            "load": {"stages": [{"concurrency": 1, "requests": 1}]},
        });
        let mut spec = with(base, &changes);
        // Tests share a small machine, and must not depend on its speed.
        spec["load"] = with(json!({"maxSendLag": "1m"}), &spec["load"]);
        fs::write(self.path("run.json"), manifest("BenchmarkRun", "test", spec).to_string()).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Puts a file beside the manifest.
    pub fn with_file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn with_flags(mut self, flags: &str) -> Self {
        self.flags = flags.into();
        self
    }

    pub fn finish(self, inferslo: Command) -> Ended {
        let child = self.spawn(inferslo);
        self.wait(child)
    }

    pub fn spawn(&self, mut inferslo: Command) -> Child {
        inferslo.args(["run", "-f"]).arg(self.path("run.json")).arg("--output").arg(self.path("out"));
        inferslo.args(self.flags.split_whitespace()).current_dir(&self.directory);
        inferslo.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn wait(self, child: Child) -> Ended {
        let finished = Finished::of(child.wait_with_output().unwrap());
        let read = |name| fs::read_to_string(self.path(name)).unwrap_or_default();
        let records = read("out/records.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Ended {
            finished,
            report: serde_json::from_str(&read("out/report.json")).unwrap_or_default(),
            records,
            run: self,
        }
    }
}

impl Ended {
    #[track_caller]
    pub fn with_outcome(self, outcome: &str, code: i32) -> Self {
        let Finished { stdout, stderr, .. } = &self.finished;
        assert_eq!(
            (self.report["outcome"].as_str(), self.finished.code),
            (Some(outcome), Some(code)),
            "{stdout}{stderr}"
        );
        assert!(stdout.contains(&format!("{outcome}: ")), "{stdout}");
        self
    }

    #[track_caller]
    pub fn refused(&self, code: i32, cause: &str) {
        let Finished { stderr, .. } = &self.finished;
        assert!(self.finished.code == Some(code) && stderr.contains(cause), "{cause}: {stderr}");
    }

    #[track_caller]
    pub fn figure(&self, pointer: &str) -> f64 {
        self.report
            .pointer(pointer)
            .and_then(Value::as_f64)
            .unwrap_or_else(|| panic!("no {pointer} in {}", self.report))
    }

    pub fn message(&self) -> &str {
        self.report["message"].as_str().unwrap()
    }
}

pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// inferslo, after a shell command that sets its limits.
pub fn inferslo_under(limits: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"{limits} && exec "$0" "$@""#)]).arg(inferslo().get_program());
    shell
}

/// One of our servers, on a free port.
pub struct Listening {
    pub url: String,
    pub process: Child,
}

impl Listening {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.args(["--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { url, process }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
