//! What a model's engine is told, and what is said of it.

use super::*;
use crate::{api::EngineStatus, pod::FittedEngine, testing::engine};

fn traffic(rate: u32) -> Value {
    json!({"workload": spec(json!({})).workload, "load": {"stages": [{"rate": rate, "duration": "1m"}]}})
}

#[test]
fn new_traffic_or_limits_train_again_with_the_targets_pods_and_send_nothing() {
    let sources = json!({"calibration": {"budget": "200s"}});
    let mut world =
        World::with(json!({"target": {"inferencePool": {"name": "p"}, "contextTokens": 8192}, "sources": sources}));
    world.target("f");
    world.calibrate();
    world.publish();
    let calibration = world.status().calibration.clone();
    (world.model.spec.traffic, world.model.metadata.generation) = (from_value(traffic(7)).unwrap(), Some(2));
    world.model.spec.limits = from_value(json!({"maxNumSeqs": 9})).unwrap();

    world.seen.target = Some(Err("the pool is rolling out".into()));
    assert_eq!((&*world.settle().0, world.launches), ("WaitingForSamples", 1));
    world.target("f");
    assert_eq!((&*world.settle().0, world.launches, world.seen.rounds.len()), ("Training", 2, 3));
    let order = &world.seen.training.as_ref().unwrap().order;
    assert_eq!(order.traffic_target.as_ref().unwrap().context_tokens, Some(8192));
    let Some((traffic, limits)) = order.traffic.as_ref().zip(order.limits) else { panic!("{order:?}") };
    assert_eq!((traffic.load.stages[0].rate, traffic.pods, limits.max_num_seqs), (Some(7.0), Some(2), Some(9)));
    assert_eq!((&world.status().calibration, world.stale().0), (&calibration, "Current".into()));
}

#[test]
fn traffic_waits_for_the_number_of_pods_if_the_target_hides_them() {
    let target = json!({"inferencePool": {"name": "p"}});
    let mut world = World::with(json!({"target": target, "sources": {"runs": {}}, "traffic": traffic(7)}));
    world.target("f");
    world.runs(&["a"]);
    world.server().endpoints = 0;
    assert_eq!((&*world.settle().0, world.launches), ("WaitingForSamples", 0));
    world.model.spec.traffic.as_mut().unwrap().pods = Some(3);
    assert_eq!((&*world.settle().0, world.launches), ("Training", 1));
}

#[test]
fn the_status_has_the_published_models_engine_and_says_if_it_is_left_out() {
    let mut world = World::published();
    assert_eq!(world.status().engine, None);
    for (name, cause) in [("b", None), ("c", Some("it is far off"))] {
        world.runs(&[name]);
        world.settle();
        let status = EngineStatus { used: cause.is_none(), message: cause.map(Into::into), ..EngineStatus::default() };
        let plan = from_value::<Option<_>>(json!({"message": name})).unwrap();
        let fitted = FittedEngine { status: status.clone(), model: status.used.then(|| engine(json!({}))), plan };
        let TrainingResult::Trained { model, card, .. } = trained() else { unreachable!() };
        world.finish(TrainingResult::Trained { model, card, engine: Some(fitted.into()) });
        world.settle();
        let message = world.status().message.as_ref().unwrap();
        assert_eq!(message.starts_with("the engine is left out: it is far off"), cause.is_some(), "{message}");
        assert_eq!(world.status().engine, Some(status));
        assert_eq!(world.status().plan.as_ref().unwrap().message, name);
    }
}

#[test]
fn traffic_needs_a_known_load_and_a_file_that_a_trainer_can_mount() {
    let parse = |traffic: Value| {
        let model = json!({"apiVersion": "inferslo.dev/v1alpha1", "kind": "LatencyModel", "metadata": {"name": "m", "uid": "u"}, "spec": {"sources": {"runs": {}}, "traffic": traffic}});
        crate::api::parse::<LatencyModel>(&model).map_err(|error| error.to_string())
    };
    let mut search = traffic(1);
    search["load"] = json!({"search": {"minRate": 1, "maxRate": 2}});
    assert!(parse(search).unwrap_err().contains("no load.search"));
    let trace = |file| parse(json!({"workload": {"trace": {"file": file}}})).unwrap();
    assert!(trace(json!({"path": "t.csv"})).spec.check().unwrap_err().to_string().contains("spec.traffic"));

    let mut world = World::with(json!(trace(json!({"configMap": {"name": "traces", "key": "t.csv"}})).spec));
    world.runs(&["a"]);
    world.settle();
    let Training { order, names, .. } = world.seen.training.as_ref().unwrap();
    assert!(build::trainer(&world.model, order, names).pod.volumes.contains_key("/configmaps/traces"));
}
