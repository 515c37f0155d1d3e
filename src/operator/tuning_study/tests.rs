use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ObjectMeta;
use serde_json::{Value, from_value, json};
use strum::IntoEnumIterator;

use super::{
    action::Action,
    blueprint::Blueprint,
    decide::decide,
    names::trial_name,
    seen::Seen,
    status::{Ending, Progress},
    *,
};
use crate::{
    advisor::{OUTCOME, Setting},
    api::{BenchmarkRun, Chooser},
    operator::{background::Work, conditions::kstatus},
    testing::released_specs,
};

fn study(changes: Value) -> TuningStudy {
    let mut spec = json!({
        "deployment": {"name": "llama"},
        "candidates": {"maxNumSeqs": [8, 16, 32], "maxNumBatchedTokens": [512]},
        "workload": {"random": {"inputTokens": {"mean": 10}, "outputTokens": {"mean": 5}}},
        "load": {"rate": 10, "duration": "1m"},
        "slo": {"ttft": "1s", "tpot": "1s"},
    });
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    TuningStudy::new("study", from_value(spec).unwrap())
}

fn server() -> Value {
    json!({"name": "vllm", "args": ["--max-num-seqs=8", "--max-num-batched-tokens=512"]})
}

fn blueprint(pod: Value, changes: Value) -> Result<Blueprint, String> {
    let metadata = json!({"labels": {"app": "llama"}, "annotations": {"prometheus.io/scrape": "true", "gke-gcsfuse/volumes": "true"}});
    let template = from_value(json!({"metadata": metadata, "spec": pod})).unwrap();
    Blueprint::of(template, &study(changes).spec).map_err(|error| format!("{error:#}"))
}

/// A cluster on which each setting has a fate, and which does at once what it is told.
struct World {
    study: TuningStudy,
    seen: Seen,
    now: Timestamp,
    copies: Vec<u32>,
    /// How many trials there were at each fit of the engine, and how many of them have kept their requests.
    fits: Vec<usize>,
    kept: usize,
}

#[derive(Clone, Copy)]
enum Fate {
    Good(f64),
    Crashes,
    Hangs,
    DownloadFails,
    Unscheduled,
    Evicted,
    Untrusted,
}

impl World {
    fn new(changes: Value) -> Self {
        let seen = Seen {
            is_enabled: true,
            blueprint: Some(blueprint(json!({"containers": [server()]}), json!({}))),
            history: Ok(Vec::new()),
            copy: None,
            run: None,
            blocker: None,
            selected_by: None,
            leftovers: BTreeSet::new(),
            spent_requests: Vec::new(),
            forecast: Work::NotBegun,
        };
        let mut study = study(changes);
        study.status = status::begin(&study, Timestamp::UNIX_EPOCH);
        Self { study, seen, now: Timestamp::UNIX_EPOCH, copies: Vec::new(), fits: Vec::new(), kept: 0 }
    }

    fn pass(&mut self, fate: &impl Fn(u32) -> Fate) -> TuningStudyStatus {
        self.now += SignedDuration::from_mins(1);
        let decision = decide(&self.study, &self.seen, self.now);
        self.seen.forecast = match self.seen.forecast {
            Work::Running => Work::Done(Err("it is no vLLM".into())),
            _ => Work::NotBegun,
        };
        for action in decision.actions {
            match action {
                Action::StartCopy(Setting { seqs, .. }) => {
                    assert!(self.seen.copy.is_none() && self.seen.leftovers.is_empty(), "two copies at once");
                    self.copies.push(seqs);
                    self.seen.copy = Some(copy(fate(seqs)));
                }
                Action::StartRun(url) => {
                    self.seen.run = Some(run(&self.study, &url, fate(self.copies[self.copies.len() - 1])))
                }
                Action::Remove(name) => _ = self.seen.leftovers.remove(&name),
                Action::KeepRequests => self.kept += usize::from(self.seen.run.is_some()),
                Action::Forecast(study, _) => {
                    self.fits.push(study.trials.len());
                    self.seen.forecast = Work::Running;
                }
                Action::DropRequests(_) | Action::Export(_) => {}
            }
        }
        if decision.status.trials.last().is_some_and(|it| !it.state.is_open()) && self.seen.copy.take().is_some() {
            (self.seen.run, self.seen.leftovers) = (None, ["copy".into()].into());
        }
        self.study.status.insert(decision.status).clone()
    }

    fn finish(&mut self, fate: impl Fn(u32) -> Fate) -> TuningStudyStatus {
        let ended = (0..200).map(|_| self.pass(&fate)).find(|status| status.completed_at.is_some()).unwrap();
        assert_eq!((self.pass(&fate), self.seen.leftovers.len()), (ended.clone(), 0), "at rest");
        ended
    }
}

fn copy(fate: Fate) -> Pod {
    let holds = |kinds: &[&str]| Vec::from_iter(kinds.iter().map(|kind| json!({"type": kind, "status": "True"})));
    let end =
        json!({"exitCode": 1, "reason": "Error", "message": "args: --api-key sk-1\nValueError: no memory\nbye\n"});
    let container = json!({"name": "vllm", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": {"terminated": end}});
    let status = match fate {
        Fate::Crashes => json!({"containerStatuses": [container]}),
        Fate::Hangs => json!({"conditions": holds(&["PodScheduled"])}),
        Fate::DownloadFails => json!({"phase": "Failed"}),
        Fate::Unscheduled => json!({}),
        Fate::Evicted => json!({"conditions": holds(&["DisruptionTarget"]), "containerStatuses": [container]}),
        Fate::Good(_) | Fate::Untrusted => json!({"podIP": "fd00::1", "conditions": holds(&["Ready"])}),
    };
    from_value(json!({"status": status})).unwrap()
}

fn run(study: &TuningStudy, url: &str, fate: Fate) -> BenchmarkRun {
    assert_eq!(url, "http://[fd00::1]:8000");
    let (outcome, good) = if let Fate::Good(good) = fate { ("SloMissed", good) } else { ("Inconclusive", 1.0) };
    let values = BTreeMap::from(OUTCOME.map(|name| (name, good)));
    let summary = json!({"requests": {"sent": 1, "succeeded": 1, "failed": 0, "good": 1}});
    let stage = json!({"summary": summary, "models": [], "outcomeValues": values});
    let status = from_value(json!({"run": 1, "outcome": outcome, "message": "late", "stages": [stage]})).unwrap();
    BenchmarkRun { status, ..BenchmarkRun::new("run", study.spec.trial(url, 1).unwrap()) }
}

fn reason(status: &TuningStudyStatus) -> &str {
    &find(&status.conditions, COMPLETE).unwrap().reason
}

#[test]
fn each_fate_of_the_settings_has_its_ending() {
    use Fate::*;

    for (fates, ending, recommended, says) in [
        (
            [Good(0.2), Good(0.7), Good(0.5)],
            "Recommended",
            Some((16, Some(0.5))),
            "70.0% of requests good, up from 20.0%",
        ),
        ([Good(0.5), Good(0.51), Good(0.1)], "KeepCurrent", Some((8, Some(0.0))), "still misses the SLO"),
        ([Good(0.2), Good(0.7), Crashes], "Recommended", Some((16, Some(0.5))), ""),
        ([Good(0.2), Hangs, Untrusted], "KeepCurrent", Some((8, Some(0.0))), "not measured may be better"),
        ([Untrusted, Good(0.2), Good(0.2)], "NothingMeasured", None, "late"),
        ([Good(0.2), Good(0.7), Unscheduled], "Recommended", Some((16, Some(0.5))), "not measured may be better"),
        ([Crashes, Good(0.7), Evicted], "Recommended", Some((16, None)), "failed with the current setting"),
        ([Hangs, Good(0.7), Good(0.7)], "NothingMeasured", None, "not Ready within startTimeout"),
        ([DownloadFails, Good(0.7), Good(0.7)], "NothingMeasured", None, "an init container failed"),
        ([Crashes; 3], "NothingMeasured", None, "did not start: Error, exit code 1 ValueError: no memory"),
        ([Good(0.0); 3], "NothingGood", None, "lower the rate"),
        ([Good(0.2), Unscheduled, Unscheduled], "NoRoom", None, "20m"),
    ] {
        let status = World::new(json!({})).finish(|seqs| fates[seqs.ilog2() as usize - 3]);
        let found = status.recommendation.as_ref().map(|it| (it.max_num_seqs, it.effect));
        assert_eq!((reason(&status), found), (ending, recommended), "{status:?}");
        assert!(
            status.message.as_ref().unwrap().contains(says) && !json!(status).to_string().contains("sk-1"),
            "{status:?}"
        );
        assert_eq!(status.recommendation.is_some_and(|it| it.patch.is_some()), ending == "Recommended");
        assert_eq!(kstatus(&status.conditions), if recommended.is_some() { "Current" } else { "Failed" });
    }
}

#[test]
fn the_engine_is_fitted_once_for_each_choice_and_the_status_says_why_the_advisor_chose_instead() {
    let own_limits = json!({"models": [{"name": "a"}, {"name": "b", "slo": {"ttft": "2s"}}]});
    for (changes, fits, cause) in [(json!({}), &[1, 2][..], "no vLLM"), (own_limits, &[], "limits of their own")] {
        let mut world = World::new(changes);
        let status = world.finish(|_| Fate::Good(0.5));
        let choosers = Vec::from_iter(status.trials.iter().map(|trial| trial.chosen_by));
        assert_eq!(choosers, [None, Some(Chooser::Advisor), Some(Chooser::Advisor)]);
        assert_eq!((&world.fits[..], world.kept), (fits, 3));
        assert!(status.engine.unwrap().contains(cause));
    }
}

#[test]
fn only_a_setting_that_was_not_at_fault_is_tried_again_and_only_once() {
    for (fate, copies) in [(Fate::Evicted, 2), (Fate::Untrusted, 2), (Fate::Crashes, 1), (Fate::Hangs, 2)] {
        let mut world = World::new(json!({}));
        world.finish(|seqs| if seqs == 16 { fate } else { Fate::Good(0.5) });
        assert_eq!(world.copies.iter().filter(|seqs| **seqs == 16).count(), copies);
    }
}

#[test]
fn a_first_start_that_goes_wrong_is_no_reason_to_change_the_setting() {
    use Fate::*;

    for (fates, max_trials, ending) in [
        (&[Hangs, Good(1.0)][..], 10, "KeepCurrent"),
        (&[DownloadFails, Good(1.0)], 10, "KeepCurrent"),
        (&[Crashes, Good(1.0), Good(1.0)], 10, "KeepCurrent"),
        (&[Hangs, Crashes, Good(1.0), Good(1.0)], 10, "KeepCurrent"),
        (&[Crashes, Good(1.0), Crashes], 10, "Recommended"),
        (&[Crashes, Good(0.5), Hangs], 10, "NothingMeasured"),
        (&[Crashes, Good(1.0)], 2, "NothingMeasured"),
    ] {
        let mut world = World::new(json!({"maxTrials": max_trials}));
        let mut passes = (0..200).map(|_| {
            let trial = world.study.status.as_ref().unwrap().trials.len();
            world.pass(&|_| fates[trial - 1])
        });
        let status = passes.find(|status| status.completed_at.is_some()).unwrap();
        assert_eq!((reason(&status), status.trials.len()), (ending, fates.len()), "{status:?}");
        assert_eq!(status.recommendation.is_some_and(|it| it.patch.is_some()), ending == "Recommended");
    }
}

#[test]
fn a_script_that_only_tests_for_a_shared_cache_can_be_copied() {
    let pod = |more: &str| {
        let script = r#"if [[ "$MORE" != *"--kv-transfer-config"* ]]; then KV=""; fi; exec vllm serve $KV $MORE "$@""#;
        let command = json!(["/bin/bash", "-c", script, "--"]);
        let env = json!([{"name": "MORE", "value": more}]);
        json!({"containers": [{"name": "main", "command": command, "args": server()["args"], "env": env}]})
    };
    let patch = blueprint(pod(""), json!({})).unwrap().patch(Setting { seqs: 16, tokens: 512 }).unwrap();
    assert!(patch.contains("--max-num-seqs=16"), "{patch}");
    assert!(blueprint(pod("--kv-transfer-config {}"), json!({})).unwrap_err().contains("would not work alone"));
}

#[test]
fn adding_the_rerun_annotation_starts_a_study_and_removing_it_does_not() {
    let mut study = study(json!({}));
    let steps = [(None, 1, 10), (Some("a"), 1, 10), (None, 1, 10), (Some("a"), 1, 10), (None, 2, 11)];
    let numbers = steps.map(|(rerun, generation, max_trials)| {
        study.metadata.annotations = rerun.map(|value| [(crate::api::RERUN_ANNOTATION.into(), value.into())].into());
        (study.metadata.generation, study.spec.max_trials) = (Some(generation), max_trials);
        study.status = status::begin(&study, Timestamp::UNIX_EPOCH).or(study.status.take());
        assert_eq!(status::begin(&study, Timestamp::UNIX_EPOCH), None);
        study.status.as_ref().unwrap().study.unwrap()
    });
    assert_eq!(numbers, [1, 2, 2, 3, 4]);
}

#[test]
fn an_obstacle_holds_a_study_before_its_first_trial_and_some_end_it_later() {
    type Obstacle = fn(&mut Seen);
    let obstacles: [(Obstacle, _, _); 5] = [
        (|seen| seen.is_enabled = false, "Disabled", "Disabled"),
        (|seen| seen.history = Err("line 1".into()), "Refused", "Running"),
        (|seen| seen.selected_by = Some("Service all".into()), "Refused", "CopySelected"),
        (|seen| seen.blueprint = None, "Pending", "DeploymentChanged"),
        (
            |seen| seen.blueprint = Some(blueprint(json!({"containers": [server()], "nodeName": "b"}), json!({}))),
            "Running",
            "DeploymentChanged",
        ),
    ];
    for (obstacle, before, later) in obstacles {
        for (passes, expected) in [(0, before), (2, later)] {
            let (mut world, fate) = (World::new(json!({})), |_| Fate::Good(0.5));
            (0..passes).for_each(|_| drop(world.pass(&fate)));
            obstacle(&mut world.seen);
            let status = world.pass(&fate);
            assert_eq!((reason(&status), world.copies.len()), (expected, passes / 2));
        }
    }
}

#[test]
fn a_copy_has_the_setting_and_a_probe_but_none_of_the_originals_names() {
    let mut server = server();
    server["args"] = json!(["--port", "9000"]);
    server["resources"] = json!({"limits": {"nvidia.com/gpu": "4", "memory": "8"}});
    let pod = json!({"containers": [{"name": "proxy"}, server], "subdomain": "llama", "readinessGates": [{"conditionType": "lb"}]});
    let changes = json!({"deployment": {"name": "llama", "container": "vllm"}, "current": {"maxNumSeqs": 1, "maxNumBatchedTokens": 2}});
    let blueprint = blueprint(pod, changes).unwrap();
    let copy = json!(blueprint.copy(Setting { seqs: 3, tokens: 4 }, ObjectMeta::default(), 60).unwrap());
    let server = &copy["spec"]["containers"][1];
    assert_eq!(copy["metadata"], json!({"annotations": {"gke-gcsfuse/volumes": "true"}}));
    assert_eq!(server["args"], json!(["--port", "9000", "--max-num-seqs=3", "--max-num-batched-tokens=4"]));
    assert_eq!((&server["readinessProbe"]["httpGet"]["port"], blueprint.accelerators()), (&json!(9000), 4.0));
    assert_eq!(
        Vec::from_iter(copy["spec"].as_object().unwrap().keys()),
        ["activeDeadlineSeconds", "containers", "restartPolicy"]
    );
}

#[test]
fn a_study_of_one_flag_leaves_the_other_as_it_is_written_whether_or_not_its_value_is_known() {
    for (other, tokens) in [
        ("--max-num-batched-tokens=1K", json!(1024)),
        ("--max-num-batched-tokens=$(N)", json!(null)),
        ("m", json!(null)),
    ] {
        let changes = json!({"candidates": {"maxNumSeqs": [16, 32, 64, 128]}});
        let pod = json!({"containers": [{"name": "vllm", "args": [other, "--max-num-seqs=8"]}]});
        let blueprint = blueprint(pod, changes.clone()).unwrap();
        let copy = blueprint.copy(Setting { seqs: 16, ..blueprint.current }, ObjectMeta::default(), 60).unwrap();
        assert_eq!(json!(copy)["spec"]["containers"][0]["args"], json!([other, "--max-num-seqs=16"]));

        let mut world = World::new(changes);
        world.seen.blueprint = Some(Ok(blueprint));
        let status = json!(world.finish(|seqs| Fate::Good(f64::from(seqs) / 160.0)));
        let (found, patch) = (&status["recommendation"], status["recommendation"]["patch"].as_str().unwrap());
        assert_eq!([&found["maxNumSeqs"], &found["maxNumBatchedTokens"]], [&json!(128), &tokens]);
        assert!(patch.contains("--max-num-seqs=128") && !patch.contains("tokens"), "{patch}");
        assert_eq!(status["message"].as_str().unwrap().contains("tokens"), !tokens.is_null());
        assert_eq!(found["effect"], 0.75);

        world.study = study(json!({"candidates": {"maxNumSeqs": [16]}, "output": {"configMap": "trials"}}));
        assert_eq!(world.pass(&|_| Fate::Crashes).message.unwrap().contains("a history holds both"), tokens.is_null());
    }
}

#[test]
fn a_study_needs_a_list_of_candidates_for_either_flag() {
    for (candidates, is_valid) in
        [(json!({"maxNumBatchedTokens": [64]}), true), (json!({"maxNumSeqs": []}), false), (json!({}), false)]
    {
        let mut manifest = json!(study(json!({})));
        manifest["spec"]["candidates"] = candidates;
        assert_eq!(crate::api::parse::<TuningStudy>(&manifest).is_ok(), is_valid, "{manifest}");
    }
}

#[test]
fn what_cannot_be_copied_safely_is_refused() {
    let with_args = |args: Value| json!({"containers": [{"name": "vllm", "args": args}]});
    let with_variable = |value| json!({"containers": [{"name": "vllm", "args": server()["args"], "env": [{"name": "MORE", "value": value}]}]});
    for (pod, changes, cause) in [
        (with_args(json!(["m"])), json!({}), "spec.current.maxNumSeqs"),
        (
            json!({"containers": [server()]}),
            json!({"current": {"maxNumSeqs": 9}}),
            "is 8, and spec.current.maxNumSeqs is 9",
        ),
        (json!({"containers": [server(), server()]}), json!({}), "spec.deployment.container"),
        (json!({"containers": []}), json!({}), "spec.deployment.container"),
        (json!({"containers": [server()], "hostNetwork": true}), json!({}), "port of its node"),
        (with_args(json!(["--kv_transfer_config={}"])), json!({}), "would not work alone"),
        (with_variable("--kv-transfer-config '{}'"), json!({}), "would not work alone"),
        (with_variable("--eager --max-num-seqs 4"), json!({}), "is in a variable"),
        (with_args(json!([])), json!({"current": {"maxNumSeqs": 1, "maxNumBatchedTokens": 1}}), "the image's own"),
    ] {
        let error = blueprint(pod, changes).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_hashes_of_a_study_never_change_so_an_upgrade_repeats_no_trial() {
    let begun = released_specs("TuningStudy").map(|spec| {
        let mut study = TuningStudy::new("study", spec);
        study.metadata.uid = Some("uid".into());
        study.status = status::begin(&study, Timestamp::UNIX_EPOCH);
        let status = study.status.as_ref().unwrap();
        format!("{} {} {}", status.spec_hash.as_ref().unwrap(), status.seed.unwrap(), trial_name(&study, 1))
    });
    assert_eq!(begun, ["ea73a60b 3 study-368e8844-1-1", "02a306e0 4019631683220982 study-368e8844-1-1"]);
}

#[test]
fn the_hash_of_a_deployment_never_changes_so_an_upgrade_ends_no_study() {
    let mut server = server();
    server["image"] = json!("vllm:1");
    server["env"] = json!([{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "hub"}}}]);
    server["resources"] = json!({"limits": {"nvidia.com/gpu": "4"}});
    server["readinessProbe"] = json!({"httpGet": {"path": "/health", "port": 8000}});
    let pod =
        json!({"containers": [server], "nodeSelector": {"gpu": "H100"}, "volumes": [{"name": "shm", "emptyDir": {}}]});
    assert_eq!(blueprint(pod, json!({})).unwrap().hash, "3d80a771");
}

#[test]
fn a_trial_has_the_load_of_its_study_and_the_defaults_of_any_run() {
    let key = json!({"secretKeyRef": {"name": "keys", "key": "api"}});
    let (stages, slo) = (json!([{"rate": 10, "duration": "1m"}]), json!({"ttft": "1s", "tpot": "1s"}));
    let options = json!({"arrival": "Constant", "warmup": "2s", "requestTimeout": "3s", "maxSendLag": "4s"});
    let with = |mut object: Value, more: Value| {
        object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        object
    };
    let shared = json!({"models": [{"name": "m"}], "tokenizer": {"huggingFace": {"repo": "org/m"}}, "pod": {"labels": {"a": "b"}}});
    let filled_study = json!({"chat": true, "apiKey": key, "load": with(stages[0].clone(), options.clone())});
    let filled_run = json!({
        "target": {"url": "http://server", "protocol": "OpenAIChat", "apiKey": key},
        "load": with(json!({"stages": stages}), options),
    });
    for (of_study, of_run) in [
        (json!({}), json!({"load": {"stages": stages}})),
        (with(filled_study, shared.clone()), with(filled_run, shared)),
    ] {
        let mut expected = crate::testing::spec(with(of_run, json!({"slo": slo})));
        expected.workload.seed = Some(7);
        assert_eq!(study(of_study).spec.trial("http://server", 7).unwrap(), expected);
    }
}

#[test]
fn every_reason_is_in_the_manual() {
    let reasons = Progress::iter().map(|it| it.to_string()).chain(Ending::iter().map(|it| it.to_string()));
    for reason in reasons {
        assert!(include_str!("../../../docs/reference/tuning-study.md").contains(&format!("`{reason}`")), "{reason}");
    }
}
