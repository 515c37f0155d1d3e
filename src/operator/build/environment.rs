//! A pod's variables, and the authorities that it trusts.

use anyhow::ensure;
use k8s_openapi::api::core::v1::{
    DownwardAPIVolumeFile, DownwardAPIVolumeSource, EnvVar, EnvVarSource, ObjectFieldSelector, SecretKeySelector,
    Volume,
};

use crate::{api::Variable, http::Tls};

/// The pod carries its authorities itself, so they need no object in each namespace.
pub const CA_ANNOTATION: &str = "inferslo.dev/ca";
const CA_FOLDER: &str = "/authorities";
const IMAGE_CA_FOLDER: &str = "/etc/ssl/certs";

/// The installer's variables, the resource's, and our own. Each replaces an earlier one of its name.
pub fn variables(defaults: &[EnvVar], asked: &[Variable], ours: Vec<EnvVar>) -> Vec<EnvVar> {
    let mut all = defaults.to_vec();
    for variable in asked.iter().map(as_in_a_pod).chain(ours) {
        // The proxy variables are read in either case.
        all.retain(|earlier| !earlier.name.eq_ignore_ascii_case(&variable.name));
        all.push(variable);
    }
    all
}

pub fn plain_variable(name: &str, value: &str) -> EnvVar {
    EnvVar { name: name.into(), value: Some(value.into()), value_from: None }
}

fn as_in_a_pod(Variable { name, value, value_from }: &Variable) -> EnvVar {
    let value_from = value_from.clone().map(|source| {
        let key =
            SecretKeySelector { name: source.secret_key_ref.name, key: source.secret_key_ref.key, optional: None };
        EnvVarSource { secret_key_ref: Some(key), ..EnvVarSource::default() }
    });
    EnvVar { name: name.to_string(), value: value.clone(), value_from }
}

/// The TLS library would pass over a file that it cannot read. Empty text means no authorities.
pub fn check_authorities(pem: &str) -> anyhow::Result<()> {
    ensure!(!pem.contains("PRIVATE KEY"), "the CA holds a private key, which every pod would show");
    if pem.is_empty() { Ok(()) } else { Tls::new(Some(pem.as_bytes()), None, None).map(drop) }
}

/// Makes a file of [`CA_ANNOTATION`], as an entry of `PodRequest::volumes`.
pub fn authorities_volume() -> (String, Volume) {
    let field_path = format!("metadata.annotations['{CA_ANNOTATION}']");
    let field_ref = Some(ObjectFieldSelector { field_path, api_version: None });
    let file = DownwardAPIVolumeFile { path: "ca.crt".into(), field_ref, ..DownwardAPIVolumeFile::default() };
    let source = DownwardAPIVolumeSource { items: Some(vec![file]), default_mode: None };
    (CA_FOLDER.into(), Volume { downward_api: Some(source), ..Volume::default() })
}

/// Has that file trusted beside the image's authorities.
pub fn authorities_variable() -> EnvVar {
    plain_variable("SSL_CERT_DIR", &format!("{IMAGE_CA_FOLDER}:{CA_FOLDER}"))
}
