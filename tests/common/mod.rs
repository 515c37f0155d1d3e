//! What the tests of the commands and the tests on the cluster share.

pub mod weka;

use std::{
    fs,
    io::Write,
    process::{Command, Output, Stdio},
};

use serde_json::{Value, json};

pub fn inferslo() -> Command {
    Command::new(env!("CARGO_BIN_EXE_inferslo"))
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }

    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}

pub fn finish(command: &mut Command, stdin: &str) -> Finished {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command may end without reading it.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
    Finished::of(child.wait_with_output().unwrap())
}

/// A publisher's own trace, if `INFERSLO_TEST_DATA` has them.
pub fn published(name: &str) -> Option<String> {
    let Ok(data) = std::env::var("INFERSLO_TEST_DATA") else {
        eprintln!("skipped: INFERSLO_TEST_DATA is not set");
        return None;
    };
    Some(fs::read_to_string(format!("{data}/traces/{name}")).unwrap())
}

/// `base` with the top-level fields of `changes` in place of its own.
pub fn with(mut base: Value, changes: &Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

pub fn manifest(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "inferslo.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// Gives `refusal` each invalid BenchmarkRun, and checks the error that it returns.
pub fn check_refusals(refusal: impl Fn(&Value) -> String) {
    let fixture: Value = serde_saphyr::from_str(include_str!("../fixtures/invalid.yaml")).unwrap();
    for case in fixture["cases"].as_array().unwrap() {
        let error = refusal(&manifest("BenchmarkRun", "invalid", with(fixture["valid"].clone(), &case["spec"])));
        let expected = [&case["field"], &case["says"]].map(|text| text.as_str().unwrap_or_default());
        assert!(expected.iter().all(|text| error.contains(text)), "{case}: {error}");
    }
}

/// The TTFT that `model` predicts for a long prompt with nothing cached, and with most of it cached.
pub fn cold_and_warm_ttft(model: &std::path::Path) -> [f64; 2] {
    let lines = finish(inferslo().args(["predict", "config/samples/rows.csv", "--model"]).arg(model), "").succeeded();
    let ttft = |line| serde_json::from_str::<Value>(line).unwrap()["ttft_ms"].as_f64().unwrap();
    lines.lines().map(ttft).collect::<Vec<_>>().try_into().unwrap()
}

/// A private certificate authority.
pub struct Pki {
    pub authority: rcgen::CertifiedIssuer<'static, rcgen::KeyPair>,
}

impl Pki {
    pub fn new() -> Self {
        let mut params = rcgen::CertificateParams::default();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
        Self { authority: rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap() }
    }

    pub fn issue(&self, name: &str) -> (rcgen::Certificate, rcgen::KeyPair) {
        let key = rcgen::KeyPair::generate().unwrap();
        (rcgen::CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &self.authority).unwrap(), key)
    }
}
