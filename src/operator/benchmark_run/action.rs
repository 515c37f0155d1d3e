//! The changes to the cluster that a decision about a run may ask for.

use super::seen::Orders;
use crate::{
    judge::Ledger,
    operator::{owned_objects::Leftover, target::TargetSnapshot},
    pod::{Command, UploadRequest},
};

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
pub enum Action {
    Remove(Leftover),
    Launch(Box<Orders>),
    SaveLedger(Box<Ledger>),
    SaveTarget(Box<TargetSnapshot>),
    Order(Command),
    StopAndUpload(Box<UploadRequest>),
}
