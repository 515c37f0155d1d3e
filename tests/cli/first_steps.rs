//! What a new user meets first.

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    common::{finish, inferslo},
    runner::Run,
    server::Server,
};

#[test]
fn the_starter_manifest_meets_its_slo_on_the_simulator() {
    // Tests share a small machine, and must not depend on its speed.
    let starter = finish(inferslo().arg("init"), "").succeeded().replace("  load:\n", "  load:\n    maxSendLag: 1m\n");
    let report = finish(inferslo().args(["run", "-f", "-", "--sim", "--format", "json"]), &starter).succeeded();
    let report: Value = serde_json::from_str(&report).unwrap();
    assert!(report["outcome"] == "SloMet" && report["warnings"].to_string().contains("the simulator's"), "{report}");
}

#[test]
fn an_error_points_at_its_line_and_at_the_nearest_field() {
    let starter = finish(inferslo().arg("init"), "").succeeded();
    for (from, to, line, says) in [
        (
            "outputTokens",
            "output_tokns",
            13,
            "spec.workload.random.output_tokns: unknown field; did you mean outputTokens?",
        ),
        ("rate: 15", "rate: 0", 17, "spec.load.stages[1].rate: must be at least"),
        ("requests: 30", "requests: 30, duration: 1s", 16, "spec.load.stages[0]"),
        ("  slo:", "  zzz:", 18, "spec.zzz: unknown field; known here: baseline, "),
    ] {
        for (before, lines) in [("", 0), ("---\n---\n# none\n---\nkind: Other\n---\n", 6)] {
            for command in ["validate", "run"] {
                let refused =
                    finish(inferslo().args([command, "-f", "-"]), &format!("{before}{}", starter.replace(from, to)));
                assert!(refused.stderr.contains(&format!("line {}: {says}", line + lines)), "{}", refused.stderr);
            }
        }
    }
}

#[test]
fn a_key_can_come_from_a_file() {
    let server = Server::start(|request| request.answer(0));
    let target = json!({"url": server.url, "apiKey": {"secretKeyRef": {"name": "keys", "key": "key"}}});
    let with_key =
        |key| Run::new(&server.url, json!({"target": target})).with_file("key", key).with_flags("--api-key-file key");
    with_key("\n").finish(inferslo()).refused(2, "--api-key-file: it is empty");
    with_key("sk-1\n").finish(inferslo()).with_outcome("Measured", 0);
    assert!(server.heads("POST")[0].to_lowercase().contains("authorization: bearer sk-1"));
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = finish(inferslo().args(["completions", "bash"]), "").succeeded();
    let ask =
        r#"COMP_WORDS=(inferslo report --for); COMP_CWORD=2; _inferslo inferslo --for report; echo "${COMPREPLY[@]}""#;
    assert_eq!(finish(&mut Command::new("bash"), &format!("{script}\n{ask}")).succeeded(), "--format\n");
}

#[test]
fn every_field_has_a_description_and_the_manual_has_the_current_ones() {
    fn undescribed(schema: &Value, path: &str) -> Vec<String> {
        let fields = schema["properties"].as_object().into_iter().flatten();
        let lacking = |(name, field): (&String, &Value)| {
            let (path, inner) =
                (format!("{path}.{name}"), ["items", "additionalProperties"].iter().find_map(|key| field.get(key)));
            [undescribed(inner.unwrap_or(field), &path), Vec::from_iter(field["description"].is_null().then_some(path))]
                .concat()
        };
        fields.flat_map(lacking).collect()
    }
    for crd in inferslo::api::crds() {
        assert_eq!(undescribed(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], ""), [""; 0]);
    }
    let reference = finish(inferslo().args(["crds", "--markdown"]), "").succeeded();
    assert!(reference == include_str!("../../docs/reference/fields.md"), "run `make crds`");
}
