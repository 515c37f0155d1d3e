//! All that a decision about a model rests on.

use std::collections::{BTreeMap, BTreeSet};

use super::{publication::Publication, round::RoundRun};
use crate::{
    operator::{job::JobState, owned_objects::Leftover},
    pod::{Drift, JobNames, SampleSource, TrainingOrder, TrainingResult},
    predictor::Mismatch,
};

#[derive(Clone, Debug)]
pub struct Seen {
    pub sources: Result<Vec<SampleSource>, String>,
    /// There is one at a time.
    pub training: Option<Training>,
    /// What remains of other trainings.
    pub leftovers: Vec<Leftover>,
    pub destination: Destination,
    pub kept: BTreeMap<u32, Publication>,
    /// If the spec has one: the target, or what it is waiting for.
    pub target: Option<Result<Server, String>>,
    /// What is to be modelled: the target, or with none what the newest run measured.
    pub server: Option<String>,
    pub first_environment: Option<String>,
    /// The runs of the latest calibration in order, and the names of those of others.
    pub rounds: Vec<RoundRun>,
    pub old_rounds: Vec<String>,
    pub serving: Serving,
    /// Once the Service is the model's own.
    pub predictor_url: Option<String>,
    /// With no target: a selected run that is passed over for its pods' roles.
    pub run_of_mixed_roles: Option<String>,
    /// What the predictor has found in the picker's rows.
    pub mismatches: BTreeSet<Mismatch>,
}

#[derive(Clone, Debug)]
pub struct Server {
    pub id: Option<String>,
    pub environment: Option<String>,
    /// Empty unless they split requests.
    pub mixed_roles: Vec<String>,
    /// Those that can be called one by one. A Service with no selector has none.
    pub endpoints: usize,
}

#[derive(Clone, Debug)]
pub struct Training {
    pub names: JobNames,
    pub order: TrainingOrder,
    pub job: JobState,
    pub result: Option<TrainingResult>,
    pub drift: Option<Drift>,
    pub children: Vec<Leftover>,
}

/// The ConfigMap that the model is to be in.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a pass has only one")]
pub enum Destination {
    Empty,
    Foreign,
    Holds { publication: Publication, is_withheld: bool },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Serving {
    #[default]
    NotAsked,
    Available,
    Unavailable(String),
}
