//! The `inferslo.dev/v1alpha1` resources.
//!
//! Every default and every rule is declared once, on these types. It reaches the API server through
//! [`crds`], and [`parse`] applies the same schema without a cluster.

mod baseline;
mod benchmark_run;
mod crd;
mod file;
mod latency_model;
mod length;
mod lifecycle;
mod load;
mod model_status;
mod output;
mod pod;
mod recorded;
mod report;
mod span;
mod study_status;
mod summary;
mod target;
mod tuning_study;
mod validate;
mod workload;

pub use baseline::*;
pub use benchmark_run::*;
pub use crd::crds;
pub use file::*;
pub use latency_model::*;
pub use length::*;
pub use lifecycle::*;
pub use load::*;
pub use model_status::*;
pub use output::*;
pub use pod::*;
pub use recorded::*;
pub use report::*;
pub use span::{Span, TimeUnit};
pub use study_status::*;
pub use summary::*;
pub use target::*;
pub use tuning_study::*;
pub use validate::{Invalid, parse};
pub(crate) use validate::{check_name, normalized};
pub use workload::*;

/// A DNS subdomain, which is what names most Kubernetes objects.
const OBJECT_NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
/// A key of a ConfigMap or a Secret.
const DATA_KEY: &str = r"^[-._a-zA-Z0-9]+$";
/// An HTTP address with no query and no credentials, which would show in `status`.
const BASE_URL: &str = r"^https?://[^\s/?#@]+(/[^\s?#]*)?$";
/// The name of an HTTP header.
const HEADER_NAME: &str = r"^[-!#$%&'*+.^_`|~0-9a-zA-Z]+$";

fn rule(expression: &str, message: &str) -> kube::core::Rule {
    kube::core::Rule::new(expression).message(message)
}

fn exactly_one_of(fields: &[&str]) -> kube::core::Rule {
    let present: Vec<_> = fields.iter().map(|field| format!("has(self.{field})")).collect();
    rule(
        &format!("[{}].exists_one(present, present)", present.join(", ")),
        &format!("set exactly one of {}", fields.join(", ")),
    )
}

fn longer_than_zero() -> kube::core::Rule {
    rule("duration(self) > duration('0s')", "must be longer than zero")
}

fn yes() -> bool {
    true
}

/// Defaults of later fields are left out when written, so that the hash of an older spec stays as it was.
fn is_yes(value: &bool) -> bool {
    *value
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn never_observed() -> i64 {
    -1
}

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
