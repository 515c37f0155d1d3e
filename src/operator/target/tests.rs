use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, from_value, json};

use super::{pod_set::PodSet, pods::ReadyPods, pool::Pool, *};
use crate::{
    client::{Access, Endpoint},
    judge::{Ledger, Reason},
    measure::{FailureClass, Step},
    testing::{answered, failed, spec, tally},
};

const GROUP: &str = "inference.networking.k8s.io";

fn pod(name: &str, ip: &str, changes: Value) -> Pod {
    let mut pod = json!({
        "metadata": {"name": name, "uid": name},
        "spec": {"containers": [{"name": "server", "image": "vllm:1"}]},
        "status": {"podIP": ip, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    for (pointer, value) in changes.as_object().unwrap() {
        let (parent, field) = pointer.rsplit_once('/').unwrap();
        pod.pointer_mut(parent).unwrap()[field] = value.clone();
    }
    from_value(pod).unwrap()
}

fn servers(pods: Vec<Pod>) -> Result<ReadyPods, Obstacle> {
    ReadyPods::among(pods, &[("app".into(), "llm".into())].into(), "Service llm", true)
}

fn pool(spec: Value) -> Option<Pool> {
    Pool::parse(GROUP, &from_value(json!({"metadata": {"name": "llm"}, "spec": spec})).unwrap())
}

#[test]
fn both_versions_of_a_pool_read_alike_and_an_empty_selector_is_none() {
    let newer = pool(json!({"selector": {"matchLabels": {"app": "llm"}}, "targetPorts": [{"number": 8000}]})).unwrap();
    assert_eq!((&*newer.selector["app"], &*newer.ports, newer.protocol_doubt()), ("llm", &[8000][..], None));
    assert_eq!(pool(json!({"selector": {"app": "llm"}, "targetPortNumber": 8000})), Some(newer));
    assert_eq!(pool(json!({"selector": {}, "targetPortNumber": 8000})), None);
}

#[test]
fn a_pool_that_speaks_h2c_may_refuse_our_calls() {
    let spec = json!({"selector": {"app": "llm"}, "targetPortNumber": 8000, "appProtocol": "kubernetes.io/h2c"});
    assert!(pool(spec).unwrap().protocol_doubt().unwrap().contains("HTTP/1.1"));
}

#[test]
fn each_active_port_of_each_pod_is_an_endpoint() {
    let ports = json!([{"number": 8000}, {"number": 8001}]);
    let pool = pool(json!({"selector": {"matchLabels": {"app": "llm"}}, "targetPorts": ports})).unwrap();
    let narrowed = pod("b", "fd00::2", json!({"/metadata/annotations": {"llm-d.ai/active-ports": "8001, 9000"}}));
    let urls: Vec<_> = pool
        .endpoints(&[pod("a", "10.0.0.1", json!({})), narrowed], "http")
        .into_iter()
        .map(|endpoint| endpoint.url)
        .collect();
    assert_eq!(urls, ["http://10.0.0.1:8000", "http://10.0.0.1:8001", "http://[fd00::2]:8001"]);
}

#[test]
fn a_target_waits_until_it_has_rolled_out() {
    let beside_a_ready_pod = |changes| vec![pod("a", "", json!({})), pod("b", "", changes)];
    for (pods, message) in [
        (vec![], "Service llm selects no pod with app=llm"),
        (beside_a_ready_pod(json!({"/status/conditions": []})), "Service llm is rolling out: pod b is not Ready"),
        (
            beside_a_ready_pod(json!({"/metadata/deletionTimestamp": "2026-01-01T00:00:00Z"})),
            "Service llm is rolling out: pod b is terminating",
        ),
    ] {
        assert_eq!(servers(pods).err(), Some(Obstacle::Wait(message.into())));
    }
}

#[test]
fn the_fingerprint_follows_what_makes_a_server_fast_and_not_its_replicas() {
    let fingerprint = |pods| servers(pods).unwrap().snapshot().status.fingerprint;
    let plain = fingerprint(vec![pod("a", "", json!({}))]);
    assert_eq!(fingerprint(vec![pod("b", "", json!({})), pod("c", "", json!({}))]), plain);
    for change in [
        json!({"/spec/containers/0/image": "vllm:2"}),
        json!({"/spec/containers/0/args": ["--max-num-seqs=8"]}),
        json!({"/spec/containers/0/resources": {"limits": {"nvidia.com/gpu": "2"}}}),
        json!({"/spec/nodeSelector": {"nvidia.com/gpu.product": "H100"}}),
    ] {
        assert_ne!(fingerprint(vec![pod("a", "", change.clone())]), plain, "{change}");
    }
}

#[test]
fn the_fingerprint_of_a_pod_never_changes_so_an_upgrade_looks_like_no_rollout() {
    let changes = json!({
        "/metadata/labels": {"pod-template-hash": "a", "controller-revision-hash": "b", "rollouts-pod-template-hash": "c"},
        "/spec/containers/0/command": ["vllm", "serve"],
        "/spec/containers/0/args": ["--max-num-seqs=8"],
        "/spec/containers/0/resources": {"limits": {"nvidia.com/gpu": "2", "memory": "8Gi"}},
        "/spec/nodeSelector": {"nvidia.com/gpu.product": "H100"},
    });
    let hashes = [changes, json!({})].map(|changes| {
        let status = servers(vec![pod("a", "", changes)]).unwrap().snapshot().status;
        format!("{} {}", status.fingerprint.unwrap(), status.templates[0])
    });
    assert_eq!(hashes, ["4f0e5e6f 83bdca32", "c75a42ec d5f6c7a8"]);
}

#[test]
fn workers_that_share_an_address_take_no_samples() {
    for (workers, watched) in [(1, true), (2, false)] {
        let spec = spec(json!({"load": {"workers": workers, "stages": []}}));
        let resolved = Resolved::at_one_address(Access::single(Endpoint::server("http://server")), None, &spec);
        assert_eq!(resolved.access.endpoints[0].metrics_url.is_some(), watched);
    }
}

#[test]
fn the_environment_follows_variables_and_init_containers_but_not_what_is_injected_for_each_pod() {
    let hashes = |changes| {
        let status = servers(vec![pod("a", "", changes)]).unwrap().snapshot().status;
        (status.fingerprint, status.environment.unwrap())
    };
    let variable = |name, value| json!({"/spec/containers/0/env": [{"name": name, "value": value}]});
    let download = |weights| json!({"/spec/initContainers": [{"name": "fetch", "args": [weights]}]});
    let all = [
        json!({}),
        variable("VLLM_ADDITIONAL_ARGS", "--max-num-seqs=8"),
        variable("VLLM_ADDITIONAL_ARGS", "--max-num-seqs=16"),
        json!({"/spec/containers/0/envFrom": [{"configMapRef": {"name": "flags"}}]}),
        download("hf://llama"),
        download("hf://qwen"),
    ];
    let (fingerprints, environments): (BTreeSet<_>, BTreeSet<_>) = all.iter().cloned().map(hashes).unzip();
    assert_eq!((fingerprints.len(), environments.len()), (1, all.len()));
    assert_eq!(hashes(variable("LWS_LEADER_ADDRESS", "llm-3.llm")), hashes(json!({})));
    assert_eq!(hashes(all[1].clone()).1, "4b5a259e", "it is stored, and so must never change");
}

#[test]
fn a_target_waits_for_the_image_and_the_labels_that_are_expected() {
    let canary = servers(vec![pod("a", "", json!({"/metadata/labels": {"hash": "new"}}))]).unwrap();
    for (field, value, wait) in [
        ("expectImage", json!("vllm:1"), None),
        ("expectImage", json!("vllm:2"), Some("pod a runs vllm:1, and not yet vllm:2")),
        ("expectLabels", json!({"hash": "new"}), None),
        ("expectLabels", json!({"hash": "newer"}), Some("pod a has hash=new, and not yet newer")),
        ("expectLabels", json!({"hash": "new", "track": "canary"}), Some("pod a lacks the label track=canary")),
    ] {
        let target = spec(json!({"target": {"service": {"name": "llm"}, field: value}})).target;
        assert_eq!(canary.expect(&target).err(), wait.map(|message| Obstacle::Wait(message.into())));
    }
}

#[test]
fn only_a_gate_waits_for_a_replica_that_cannot_start() {
    let unschedulable = json!([{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]);
    let among = |changes, needs_all| {
        let pods = vec![pod("a", "", json!({})), pod("b", "", changes)];
        ReadyPods::among(pods, &[].into(), "Service llm", needs_all).map(|pods| pods.snapshot())
    };
    for (changes, fault) in [
        (json!({"/status/conditions": unschedulable}), "Unschedulable"),
        (json!({"/status": container(3, json!({"waiting": {"reason": "CrashLoopBackOff"}}))}), "CrashLoopBackOff"),
    ] {
        let probe = among(changes.clone(), false).unwrap();
        assert!(probe.status.replicas == Some(1) && probe.warnings[0].ends_with(&format!("b ({fault})")), "{probe:?}");
        assert!(among(changes, true).unwrap_err().to_string().contains(fault));
    }
    let of_a_rollout = json!({"/status/conditions": unschedulable, "/spec/containers/0/image": "vllm:2"});
    assert!(among(of_a_rollout, false).is_err() && among(json!({"/status/conditions": []}), false).is_err());
}

#[test]
fn pods_of_several_templates_are_warned_of_unless_they_play_different_parts() {
    let warnings = |label: &str| {
        let labelled =
            |name: &str| pod(name, "", json!({"/metadata/labels": {"pod-template-hash": name, label: name}}));
        servers(vec![labelled("prefill"), labelled("decode")]).unwrap().snapshot().warnings
    };
    assert!(warnings("rollouts-pod-template-hash")[0].contains("2 templates") && warnings("llm-d.ai/role").is_empty());
    assert!(warnings("leaderworkerset.sigs.k8s.io/worker-index").is_empty());
}

fn container(restarts: u32, state: Value) -> Value {
    let status =
        json!({"name": "server", "image": "", "imageID": "", "ready": false, "restartCount": restarts, "state": state});
    json!({"containerStatuses": [status]})
}

#[test]
fn a_pod_that_is_made_anew_is_a_restart_only_after_a_crash_and_only_if_it_is_alike() {
    let owned_by = |kind| json!({"/metadata/ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": "llm", "uid": "1"}]});
    let (stateful, replica) = (owned_by("StatefulSet"), owned_by("ReplicaSet"));
    let in_group = json!({"/metadata/labels": {"leaderworkerset.sigs.k8s.io/name": "llm"}});
    let restarted = Some(json!({"/status": container(1, json!({}))}));
    let exited = Some(json!({"/status": container(0, json!({"terminated": {"exitCode": 137}}))}));
    let (anew, updated) =
        (json!({"/metadata/uid": "2"}), json!({"/metadata/uid": "2", "/spec/containers/0/image": "vllm:2"}));
    let deleted = json!({"/metadata/deletionTimestamp": "2026-01-01T00:00:00Z"});
    let mut evicted = deleted.clone();
    evicted["/status/conditions"] = json!([{"type": "DisruptionTarget", "status": "True"}]);
    for (kind, sightings, goes_on) in [
        (&replica, vec![restarted.clone()], true),
        (&replica, vec![restarted.clone(), None], false),
        (&stateful, vec![restarted.clone(), None, Some(anew.clone())], true),
        (&stateful, vec![exited, Some(anew.clone())], true),
        (&stateful, vec![restarted, Some(updated.clone())], false),
        (&stateful, vec![Some(anew.clone())], false),
        (&stateful, vec![Some(deleted.clone())], false),
        (&in_group, vec![Some(deleted), None, Some(anew)], true),
        (&in_group, vec![None, Some(updated)], false),
        (&in_group, vec![Some(evicted)], false),
    ] {
        let seen = |changes: &Value| {
            let both = kind.as_object().into_iter().chain(changes.as_object()).flatten();
            pod("llm-0", "", both.map(|(pointer, value)| (pointer.clone(), value.clone())).collect())
        };
        let start = PodSet::of(&[seen(&json!({}))], [].into());
        let end = sightings.iter().try_fold(start, |set, it| set.after(it.as_ref().map(seen).as_slice(), true));
        let restarted = "these pods restarted during the run: llm-0";
        let expected = if goes_on { Ok(Some(restarted.into())) } else { Err("pod llm-0 left".into()) };
        assert_eq!(end.map(|set| set.crashes_in_words()), expected, "{kind} {sightings:?}");
    }
}

#[test]
fn a_pod_that_joins_is_a_change_if_it_takes_load_or_begins_a_rollout() {
    let first = [pod("a", "", json!({}))];
    let (set, of_first_release) =
        (PodSet::of(&first, [].into()), from_value::<PodSet>(json!({"uids": ["a"]})).unwrap());
    for (changes, is_balanced, is_change) in [
        (json!({}), true, true),
        (json!({}), false, false),
        (json!({"/status/conditions": []}), true, false),
        (json!({"/status/conditions": [], "/spec/containers/0/image": "vllm:2"}), false, true),
    ] {
        let pods = [first[0].clone(), pod("b", "", changes.clone())];
        assert_eq!(set.after(&pods, is_balanced).is_err(), is_change, "{changes} {is_balanced}");
        assert!(of_first_release.after(&pods, is_balanced).is_err() && of_first_release.after(&first, true).is_ok());
    }
}

#[test]
fn servers_are_not_blamed_for_refusing_a_way_that_we_doubted() {
    let sidecar = json!({"/spec/initContainers": [{"name": "istio-proxy"}]});
    let snapshot = |changes| {
        Resolved::at_each_pod(Vec::new(), &servers(vec![pod("a", "", changes)]).unwrap(), &spec(json!({}))).snapshot
    };
    let (reset, timed_out) = (failed(FailureClass::Truncated), failed(FailureClass::Timeout));
    for (changes, records, reason) in [
        (&sidecar, vec![reset.clone()], Reason::TargetUnusable),
        (&sidecar, vec![reset.clone(), answered(1)], Reason::SloMissed),
        (&sidecar, vec![timed_out], Reason::SloMissed),
        (&sidecar, vec![failed(FailureClass::Http429)], Reason::SloMissed),
        (&json!({}), vec![reset], Reason::SloMissed),
    ] {
        let (spec, mut tally) = (spec(json!({})), tally(1));
        records.iter().for_each(|record| tally.add(0, record));
        let mut ledger = Ledger::new(&spec, vec!["m".into()], None, None);
        ledger.add(&spec.load, Step::Stage(0), &tally);
        let verdict = snapshot(changes.clone()).explain(Reason::SloMissed.because("0% good"), &ledger.report(0, None));
        assert_eq!(verdict.reason, reason);
        assert_eq!(verdict.message.contains("portLevelMtls"), reason == Reason::TargetUnusable);
    }
}
