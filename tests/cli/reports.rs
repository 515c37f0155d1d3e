//! Results in each format, side by side, and in a real browser.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish, inferslo},
    runner::{Ended, Listening, Run, run},
    server::Server,
};

const HOSTILE: &str = "=<script>parent.ran=1</script><img src=http://127.0.0.1:9/x>,\"|";

fn report(ended: &Ended, arguments: &str) -> Finished {
    finish(inferslo().args(["report", "out"]).args(arguments.split_whitespace()).current_dir(ended.run.path("")), "")
}

/// Two stages and two models, with a hostile name and a hostile error.
fn eventful() -> Ended {
    let server =
        Server::start(
            |request| if request.number % 10 == 0 { request.status(500, HOSTILE) } else { request.answer(20) },
        );
    let load = json!({"stages": [{"rate": 40, "requests": 40}, {"rate": 80, "requests": 80}]});
    let models = json!([{"name": HOSTILE}, {"name": "long".repeat(60)}]);
    run(&server.url, json!({"load": load, "models": models, "slo": {"ttft": "1m", "tpot": "1m"}}))
        .with_outcome("SloMissed", 1)
}

#[test]
fn a_stored_run_is_shown_in_every_format() {
    let ended = eventful();
    assert_eq!(report(&ended, "").succeeded(), ended.finished.stdout);
    assert_eq!(serde_json::from_str::<Value>(&report(&ended, "--format json").succeeded()).unwrap(), ended.report);
    assert!(report(&ended, "--format markdown").succeeded().starts_with("**SloMissed** (out): stage "));
    let csv = report(&ended, "--format csv").succeeded();
    assert!(csv.lines().count() == 6 && csv.lines().last().unwrap().starts_with("all,120,12,"), "{csv}");
    report(&ended, "--output again.html").succeeded();
    let [again, first] =
        ["again.html", "out/report.html"].map(|name| fs::read_to_string(ended.run.path(name)).unwrap());
    assert_eq!(again.split_once("</header>").unwrap().1, first.split_once("</header>").unwrap().1);
}

#[test]
fn what_earlier_releases_stored_is_shown_and_what_is_no_result_is_refused() {
    for (stored, code, says) in [
        ("tests/fixtures/v1", 0, "Samples: "),
        ("tests/fixtures/v1/benchmarkrun.json", 0, "p99 TTFT ms"),
        ("tests/fixtures/v1/latencymodel.json", 0, "MAPE %"),
        ("tests/fixtures/v2/tuningstudy.json", 0, "Recommended: "),
        ("config/samples/chat-slo.yaml", 2, "it is not a report"),
        ("config/samples", 2, "report.json"),
        ("./absent", 2, "cannot read"),
    ] {
        let Finished { code: exit, stdout, stderr } = finish(inferslo().args(["report", stored]), "");
        assert!(exit == Some(code) && format!("{stdout}{stderr}").contains(says), "{stored}: {stdout}{stderr}");
    }
}

#[test]
fn compare_fails_on_a_regression_and_will_not_judge_unlike_runs() {
    let measure = |ttft_ms, requests| {
        let server = Server::start(move |request| request.answer(ttft_ms));
        run(&server.url, json!({"load": {"stages": [{"concurrency": 20, "requests": requests}]}}))
    };
    let (fast, slow, other) = (measure(100, 20), measure(3000, 20), measure(100, 21));
    for (runs, allowed, code, says) in [
        ([&fast, &fast], "0", 0, "No regression"),
        ([&fast, &slow], "100", 1, "ttftP95 went from "),
        ([&fast, &slow], "1e9", 0, "No regression"),
        ([&fast, &other], "10", 3, "different workloads"),
    ] {
        let folders = runs.map(|ended| ended.run.path("out"));
        let compared = finish(inferslo().arg("compare").args(folders).args(["--max-regression", allowed]), "");
        assert!(
            compared.code == Some(code) && compared.stdout.contains(says),
            "{}{}",
            compared.stdout,
            compared.stderr
        );
    }
}

/// A stored result with the values at some JSON pointers replaced.
fn edited(mut result: Value, changes: &Value) -> tempfile::NamedTempFile {
    for (pointer, value) in changes.as_object().unwrap() {
        let (parent, field) = pointer.rsplit_once('/').unwrap();
        result.pointer_mut(parent).unwrap()[field] = value.clone();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, result.to_string()).unwrap();
    file
}

#[test]
fn compare_blames_the_server_only_for_what_is_its_doing() {
    let server = Server::start(|request| request.answer(0));
    let met =
        run(&server.url, json!({"load": {"stages": [{"concurrency": 1, "requests": 20}]}, "slo": {"ttft": "1m"}}))
            .with_outcome("SloMet", 0)
            .report;
    let search = |by, rate| json!({"/capacity": {"limitedBy": by}, "/summary/goodput/requestsPerSecond": rate, "/summary/intervals/goodput": {"low": rate, "high": rate}});
    let missed_with = |percent, high| json!({"/outcome": "SloMissed", "/stages/0/summary/attainmentPercent": percent, "/stages/0/summary/attainmentInterval/high": high});
    let missed = missed_with(10, 30);
    for (before, after, code, says) in [
        (json!({}), missed.clone(), 1, "misses the SLO"),
        (json!({}), missed_with(90, 97), 3, "within the noise"),
        (json!({"/outcome": "Regressed"}), missed.clone(), 1, "misses the SLO"),
        (json!({"/basis/limits": "looser"}), missed.clone(), 0, "SLOs differ"),
        (json!({"/objectives/0/attainmentPercent": 90}), missed, 0, "SLOs differ"),
        (search("Slo", 9), search("Slo", 5), 1, "goodput went"),
        (search("Slo", 9), search("Client", 5), 3, "limited the second"),
        (search("Slo", 9), search("Client", 9), 0, "No regression"),
        (search("Client", 5), search("Slo", 5), 3, "limited the first"),
        (search("Client", 9), search("Slo", 5), 1, "goodput went"),
    ] {
        let files = [&before, &after].map(|changes| edited(met.clone(), changes));
        let Finished { code: exit, stdout, stderr } =
            finish(inferslo().arg("compare").args(files.iter().map(|it| it.path())), "");
        assert!(exit == Some(code) && stdout.contains(says), "{before} {after}: {stdout}{stderr}");
    }
}

#[test]
fn a_page_hides_no_failure_and_shows_no_outdated_verdict() {
    let outdated = json!({"/metadata/generation": 99});
    for (stored, changes, code, says) in [
        ("v1/report.json", json!({"/stages/0/summary/failures": {"http429": 7}}), 0, "Failed as http429: 7"),
        ("v1/benchmarkrun.json", outdated.clone(), 2, "generation 99"),
        ("v1/latencymodel.json", outdated.clone(), 2, "generation 99"),
        ("v2/tuningstudy.json", outdated, 2, "generation 99"),
    ] {
        let file =
            edited(serde_json::from_slice(&fs::read(format!("tests/fixtures/{stored}")).unwrap()).unwrap(), &changes);
        let Finished { code: exit, stdout, stderr } = finish(inferslo().arg("report").arg(file.path()), "");
        assert!(exit == Some(code) && format!("{stdout}{stderr}").contains(says), "{stored}: {stdout}{stderr}");
    }
}

#[test]
fn a_page_opens_with_a_sentence_and_says_what_was_run_what_it_cost_and_that_it_was_simulated() {
    let simulator = Listening::start(inferslo().args(["sim", "--max-num-seqs=1", "--step-us=20000"]));
    let workload = json!({"random": {"inputTokens": {"mean": 8}, "outputTokens": {"mean": 10}}});
    let slo = json!({"ttft": "1s", "attainmentPercent": 90});
    let ended = run(
        &simulator.url,
        json!({"workload": workload, "load": {"stages": [{"rate": 20, "requests": 24}]}, "slo": slo}),
    );
    let page = report(&ended, "--price-per-hour 1.8 --replicas 2").succeeded();
    let opening =
        "On a simulator, and not a real server, the service missed its targets, most likely because a server is set";
    assert!(page.starts_with(opening), "{page}");
    let cost = format!("{:.2} for a million good", 1000.0 / ended.figure("/summary/goodput/outputTokensPerSecond"));
    let date = &ended.report["about"]["date"].as_str().unwrap()[..10];
    for text in [
        &simulator.url,
        date,
        "prompts of 8 tokens",
        "20 requests a second for 24",
        "p90 TTFT ms",
        "1. BatchLimit",
        &cost,
    ] {
        assert!(page.contains(text), "{text}: {page}");
    }
}

#[test]
fn a_resources_history_is_drawn_and_runs_are_overlaid_with_their_servers() {
    let past = |run, outcome| json!({"run": run, "completedAt": "2026-01-02T03:04:05Z", "outcome": outcome, "reason": outcome, "attainmentPercent": 70});
    let diagnosis = json!([{"cause": "SlowPod", "stage": 1, "evidence": "pod llama-2 took long", "try": "x"}]);
    let last_miss = json!({"run": 1, "completedAt": "2026-01-02T03:04:05Z", "diagnosis": diagnosis});
    let stored =
        |name| serde_json::from_slice::<Value>(&fs::read(format!("tests/fixtures/v1/{name}")).unwrap()).unwrap();
    let changes = json!({"/status/history": [past(2, "SloMet"), past(1, "SloMissed")], "/status/lastMiss": last_miss});
    let resource = edited(stored("benchmarkrun.json"), &changes);
    let page = finish(inferslo().args(["report", "--format=html"]).arg(resource.path()), "").succeeded();
    assert!(page.contains("Good requests, run by run") && page.contains("pod llama-2 took long"), "{page}");

    let mut queued = stored("run/report.json");
    queued["stages"].as_array_mut().unwrap().iter_mut().for_each(|stage| stage["server"]["waitingMean"] = 40.into());
    let queued = edited(queued, &json!({}));
    let both = |command| {
        finish(inferslo().args([command, "--format=html", "tests/fixtures/v1/run"]).arg(queued.path()), "").stdout
    };
    assert!(both("report").matches("<svg").count() == 5 && both("report").contains("40.00"));
    assert!(both("compare").contains("queue went from 0") && both("compare").contains(" to 40"), "{}", both("compare"));
}

#[test]
fn the_csv_of_several_runs_has_the_figures_of_each_ones_own() {
    let csv = |runs: &[&str]| finish(inferslo().args(["report", "--format=csv"]).args(runs), "").succeeded();
    let (one, several) = (csv(&["tests/fixtures/v1/run"]), csv(&["tests/fixtures/v1/run"; 2]));
    let last_row = |csv: &str| {
        let [header, row] = [csv.lines().next(), csv.lines().last()].map(|line| line.unwrap().rsplit(','));
        Vec::from_iter(header.zip(row).take(3).map(|(name, figure)| format!("{name}: {figure}")))
    };
    assert_eq!(last_row(&several), last_row(&one));
}

#[test]
fn on_a_terminal_there_is_a_bar_and_colour_unless_no_color_is_set() {
    let server = Listening::start(inferslo().arg("sim"));
    for (no_color, is_drawn) in [("", true), ("1", false)] {
        let run = Run::new(&server.url, json!({"load": {"stages": [{"rate": 20, "requests": 40}]}}));
        let command = format!(
            "stty cols 120 rows 40; {} run -f {}",
            env!("CARGO_BIN_EXE_inferslo"),
            run.path("run.json").display()
        );
        let mut terminal = Command::new("script");
        terminal.args(["-qec", &command, "/dev/null"]).env("TERM", "xterm").env_remove("NO_COLOR");
        let shown = finish(terminal.envs((!no_color.is_empty()).then_some(("NO_COLOR", no_color))), "").succeeded();
        assert_eq!(
            [shown.contains('\u{1b}'), shown.contains("100.0% good"), !shown.contains("starting stage 1")],
            [is_drawn; 3]
        );
    }
}

/// What the page comes to in frames of a phone's and a desktop's width.
fn in_browser(page: &str, folder: &Path) -> Option<Vec<Value>> {
    let harness = format!(
        r#"<body><script>
        const facts = [];
        for (const width of [340, 1280]) {{
          const frame = Object.assign(document.createElement("iframe"), {{width, srcdoc: {page}}});
          frame.onload = () => {{
            const page = frame.contentDocument, root = page.documentElement, all = it => [...page.querySelectorAll(it)];
            facts.push({{
              overflows: root.scrollWidth > root.clientWidth,
              verdict: page.body.firstElementChild.querySelector("h1").textContent,
              charts: all("svg").filter(svg => svg.getBoundingClientRect().width > 250).length,
              active: all("script, img, link, [href], [src]").length + (window.ran ?? 0),
              text: page.body.textContent,
            }});
            document.title = btoa(unescape(encodeURIComponent(JSON.stringify(facts))));
          }};
          document.body.append(frame);
        }}
        </script>"#,
        page = json!(page).to_string().replace('<', "\\u003c"),
    );
    fs::write(folder.join("harness.html"), harness).unwrap();
    let mut chromium = Command::new(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-sync",
    ]);
    chromium.args(["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", folder.join("profile").display())).arg(folder.join("harness.html"));
    let Ok(output) = chromium.output() else {
        assert!(std::env::var("CI").is_err(), "under CI, a missing browser is a failure");
        eprintln!("Skipped: the pages in a browser, since there is no chromium");
        return None;
    };
    let dom = Finished::of(output).succeeded();
    let title = dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    Some(serde_json::from_slice(&base64::Engine::decode(&base64::prelude::BASE64_STANDARD, title).unwrap()).unwrap())
}

#[test]
fn in_a_browser_a_page_fits_wide_and_narrow_and_names_stay_text() {
    let ended = eventful();
    let study =
        finish(inferslo().args(["report", "tests/fixtures/v2/tuningstudy.json", "--format=html"]), "").succeeded();
    let pages =
        [(report(&ended, "--format html").succeeded(), "SloMissed", 7, HOSTILE), (study, "Recommended", 2, "Patch: ")];
    for (page, verdict, charts, text) in pages {
        let Some(frames) = in_browser(&page, &ended.run.path("")) else { return };
        assert_eq!(frames.len(), 2);
        for mut frame in frames {
            assert!(frame["text"].take().as_str().unwrap().contains(text));
            assert_eq!(
                frame,
                json!({"overflows": false, "verdict": verdict, "charts": charts, "active": 0, "text": null})
            );
        }
    }
}
