//! The changes to the cluster that a decision about a run may ask for.

use super::seen::Orders;
use crate::{
    judge::Ledger,
    operator::owned_objects::Leftover,
    pod::{Command, UploadRequest},
};

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
pub enum Action {
    Remove(Leftover),
    Launch(Box<Orders>),
    SaveLedger(Box<Ledger>),
    Order(Command),
    StopAndUpload(Box<UploadRequest>),
}
