//! Real servers on the cluster's node, which pods can reach.

use std::{
    fs,
    path::PathBuf,
    process::{Child, Stdio},
};

use crate::{
    common::finish,
    namespace::{Namespace, eventually, in_cluster},
};

pub const NODE_IP: &str = "10.200.0.1";

pub struct Daemon {
    child: Child,
    directory: tempfile::TempDir,
}

impl Daemon {
    /// Runs `command` in a folder that has `files`, and returns once it listens on `port`.
    pub fn start(command: &str, files: &[(&str, &str)], port: u16) -> Self {
        let daemon = Self::spawn(command, files);
        let probe = format!("exec 3</dev/tcp/{NODE_IP}/{port}");
        eventually(command, || (finish(in_cluster("bash").args(["-c", &probe]), "").code == Some(0)).then_some(()));
        daemon
    }

    pub fn spawn(command: &str, files: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, content)| fs::write(directory.path().join(name), content).unwrap());
        let script = format!("cd {} && exec {command} 2>daemon.log", directory.path().display());
        let child = in_cluster("sh").args(["-c", &script]).stdout(Stdio::null()).spawn().unwrap();
        Self { child, directory }
    }

    /// nginx with these `servers`, whose upstream `pool` is the namespace's simulators.
    pub fn nginx(namespace: &Namespace, servers: &str, files: &[(&str, &str)], port: u16) -> Self {
        let pods: String = namespace.pods("app=llama").iter().map(|(_, ip)| format!("server {ip}:8000;")).collect();
        let paths =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;")).concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
            http {{ {paths} access_log access.log; proxy_http_version 1.1; proxy_buffering off; upstream pool {{ {pods} }} {servers} }}"
        );
        Self::start("nginx -e stderr -c nginx.conf -p $PWD", &[files, &[("nginx.conf", &config)]].concat(), port)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        if std::thread::panicking() {
            self.read("daemon.log").lines().rev().take(20).for_each(|line| eprintln!("{line}"));
        }
    }
}
