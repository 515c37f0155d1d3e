//! The names of a predictor's objects.

use super::{
    super::names::{Holder, Holder::*, PredictorNames, predictor_names},
    *,
};

fn model(name: &str) -> LatencyModel {
    let mut model = World::new().model;
    model.metadata.name = Some(name.into());
    model
}

#[test]
fn a_predictor_keeps_the_name_that_works_and_takes_the_spare_one_otherwise() {
    let (free, long) = ([Nobody; 2], "m".repeat(54));
    let valid = regex::Regex::new("^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$").unwrap();
    // Whether the Service and the Deployment have the usual name.
    for (name, services, deployments, is_usual) in [
        ("m", free, free, [true, true]),
        (&long[1..], free, free, [true, true]),
        (&long, free, free, [false, false]),
        ("7b", free, free, [false, false]),
        ("llama-3.1", free, [Model, Nobody], [false, true]),
        ("m", free, [Other, Nobody], [false, false]),
        ("m", [Other, Nobody], free, [false, false]),
        ("m", [Model, Nobody], [Other, Nobody], [true, false]),
        ("m", [Nobody, Model], free, [false, false]),
        ("m", free, [Nobody, Model], [false, false]),
    ] {
        let PredictorNames { service, deployment } = PredictorNames::choose(&model(name), services, deployments);
        let chosen = [&service, &deployment].map(|it| *it == format!("{name}-predictor"));
        assert_eq!(chosen, is_usual, "{name} {services:?} {deployments:?}");
        assert!(valid.is_match(&service), "{service}");
    }
}

#[test]
fn the_spare_names_of_a_predictor_never_change_and_those_of_like_models_differ() {
    let spare = ["llama-3.1", "llama-3-1"].map(|name| predictor_names(&model(name))[1].clone());
    assert_eq!(spare, ["predictor-llama-3-1-8bbbf9d0", "predictor-llama-3-1-63195594"]);
}

#[test]
fn what_an_earlier_model_of_the_same_name_leaves_behind_does_not_take_the_name() {
    let owned_by = |kind, uid| json!({"ownerReferences": [{"apiVersion": "v", "kind": kind, "name": "m", "uid": uid}]});
    for (metadata, holder) in [
        (owned_by("LatencyModel", "u"), Model),
        (owned_by("LatencyModel", "earlier"), Nobody),
        (owned_by("InferenceService", "other"), Other),
        (json!({}), Other),
        (json!({"deletionTimestamp": Timestamp::UNIX_EPOCH}), Nobody),
    ] {
        assert_eq!(Holder::of(Some(&from_value(metadata).unwrap()), &model("m")), holder);
    }
}
