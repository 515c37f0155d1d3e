//! `inferslo run` with no manifest.

use std::fs;

use serde_json::Value;

use crate::{
    common::{Finished, finish, inferslo},
    runner::Listening,
    server::{Server, sleep_ms},
};

fn first_run(url: &str, flags: &str) -> (Finished, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("run.yaml"), "edited").unwrap();
    let mut command = inferslo();
    command.args(["run", "--url", url, "--format=json", "-o"]).arg(folder.path()).args(flags.split_whitespace());
    (finish(&mut command, ""), folder)
}

#[test]
fn one_line_gives_a_curve_and_a_manifest_that_sends_the_same_again() {
    let simulator = Listening::start(inferslo().args([
        "sim",
        "--model=m",
        "--max-num-seqs=1",
        "--step-us=20000",
        "--kv-cache-tokens=200",
    ]));
    for (flags, outcome, says) in
        [("", "Measured", "output tokens a second"), ("--e2e=1m --output-tokens=2", "SloMet", "SLO was met with up to")]
    {
        let (finished, folder) = first_run(&simulator.url, &format!("--budget=20s --max-send-lag=1m {flags}"));
        let report: Value = serde_json::from_str(&finished.succeeded()).unwrap();
        let levels =
            Vec::from_iter(report["stages"].as_array().unwrap().iter().map(|it| it["concurrency"].as_u64().unwrap()));
        assert!(
            report["outcome"] == outcome && report["message"].as_str().unwrap().contains(says),
            "{}",
            report["message"]
        );
        assert!(levels[0] == 1 && levels.len() >= 4 && levels.is_sorted() && levels.last() < Some(&17), "{levels:?}");
        assert_eq!(
            (&report["summary"]["requests"]["failed"], &report["about"]["simulated"]),
            (&0.into(), &true.into())
        );

        assert_eq!(fs::read_to_string(folder.path().join("run.yaml")).unwrap(), "edited");
        let forecast = ["forecast", "--format=json", "--engine=tests/fixtures/engine-of-the-simulator.json", "-f"];
        let again: Value = serde_json::from_str(
            &finish(inferslo().args(forecast).arg(folder.path().join("run-2.yaml")), "").succeeded(),
        )
        .unwrap();
        assert_eq!(again["basis"], report["basis"]);
    }
}

#[test]
fn a_climb_of_embeddings_is_in_requests_and_whole_times_and_says_why_it_trains_nothing() {
    let one_at_a_time = std::sync::Mutex::new(());
    let server = Server::start(move |request| {
        let _turn = one_at_a_time.lock();
        sleep_ms(40);
        request.status(200, r#"{"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 9}}"#);
    });
    let (finished, folder) = first_run(&server.url, "--protocol=OpenAIEmbeddings --budget=20s --max-send-lag=1m");
    let message = serde_json::from_str::<Value>(&finished.succeeded()).unwrap()["message"].to_string();
    assert!(message.contains("requests a second") && message.contains("stopped rising"), "{message}");
    assert!(!fs::read_to_string(folder.path().join("run-2.yaml")).unwrap().contains("outputTokens"));

    let page = finish(inferslo().args(["report", "--price-per-hour=2"]).arg(folder.path()), "").succeeded();
    assert!(page.contains("p95 end to end ms") && page.contains("for a million good tokens"), "{page}");
    assert!(!page.contains("TTFT ms") && !page.contains("wrote up to"), "{page}");
    let overlay = finish(inferslo().args(["report", "--price-per-hour=2"]).args([folder.path(); 2]), "").succeeded();
    assert!(overlay.contains("p95 end to end ms") && !overlay.contains("TTFT ms"), "{overlay}");
    assert!(overlay.contains("in and out tok/s") && overlay.contains("good tokens in and out"), "{overlay}");
    let trained = finish(inferslo().arg("train").arg(folder.path()).arg("-o").arg(folder.path().join("model")), "");
    assert!(trained.stderr.contains("took no samples: embeddings"), "{}", trained.stderr);
}

#[test]
fn a_wrong_model_key_or_length_ends_at_once_with_that_cause() {
    let simulator = Listening::start(inferslo().args(["sim", "--model=m", "--kv-cache-tokens=1000"]));
    let locked = Server::start(|request| request.status(401, r#"{"error": "Unauthorized"}"#));
    let short = Server::start(|request| match request.body["prompt"].as_str().unwrap().len() {
        ..2000 => request.answer(0),
        _ => request.status(400, "the prompt is too long"),
    });
    for (url, flags, code, says) in [
        (&simulator.url, "--model=other", 3, "no model is named other; check --model"),
        (&simulator.url, "--input-tokens=990 --output-tokens=20", 3, "the server's context is 1000"),
        (&locked.url, "--model=m", 3, "401 Unauthorized: Unauthorized; give the key"),
        (&short.url, "--model=m --input-tokens=9000", 3, "the prompt is too long; check --input-tokens"),
        (&"http://127.0.0.1:1".into(), "", 3, "the models of http://127.0.0.1:1 could not be listed"),
        (&"localhost:8000".into(), "", 2, "--url must be like"),
        (&simulator.url, "--attainment-percent=90", 2, "--ttft"),
        (&simulator.url, "--ttft=1s -f config/samples/chat-slo.yaml", 2, "cannot be used with"),
    ] {
        let (Finished { code: exit, stdout, stderr }, folder) = first_run(url, flags);
        assert!(exit == Some(code) && stdout.is_empty() && stderr.contains(says), "{flags}: {exit:?} {stderr}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "{flags}");
    }
    assert_eq!((locked.bodies().len(), short.bodies().len()), (1, 2));
}
