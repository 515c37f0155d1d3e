//! The parts of a server's URL.

use k8s_openapi::api::core::v1::Pod;

use crate::api::BenchmarkRunSpec;

pub fn url(scheme: &str, host: &str, port: u16) -> String {
    if host.contains(':') { format!("{scheme}://[{host}]:{port}") } else { format!("{scheme}://{host}:{port}") }
}

pub fn scheme(spec: &BenchmarkRunSpec) -> &'static str {
    if spec.target.tls.is_some() { "https" } else { "http" }
}

pub fn ip(pod: &Pod) -> Option<&str> {
    pod.status.as_ref()?.pod_ip.as_deref()
}
