//! Puts an object straight into the cluster's etcd, as the restore of a backup does.
//!
//! The API server would give it a new UID and generation, and the names of children and the stored hashes depend on those.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{common::finish, namespace::in_cluster};

pub fn restore(object: &Value) {
    let text = |pointer| object.pointer(pointer).unwrap().as_str().unwrap();
    let folder = match text("/kind") {
        "BenchmarkRun" => "inferslo.dev/benchmarkruns".into(),
        "LatencyModel" => "inferslo.dev/latencymodels".into(),
        "TuningStudy" => "inferslo.dev/tuningstudies".into(),
        "Service" => "services/specs".into(),
        kind => kind.to_lowercase() + "s",
    };
    let key = format!("/registry/{folder}/{}/{}", text("/metadata/namespace"), text("/metadata/name"));
    // The API server reads JSON there as well as its own protobuf.
    let put = json!({"key": BASE64_STANDARD.encode(key), "value": BASE64_STANDARD.encode(object.to_string())});
    let curl = ["-fsS", "--noproxy", "*", "--data-binary", "@-", "http://127.0.0.1:2379/v3/kv/put"];
    finish(in_cluster("curl").args(curl), &put.to_string()).succeeded();
}
