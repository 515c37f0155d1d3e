//! Where a tokenizer comes from, and the lengths that it makes exact.

use std::fs;

use serde_json::{Value, json};

use crate::{common::inferslo, runner::Run, server::Server};

pub const TOKENIZER: &str = include_str!("../fixtures/one-token-a-word.json");

pub fn beside_manifest() -> Value {
    json!({"file": {"path": "tokenizer.json"}})
}

#[test]
fn the_hub_is_reached_by_the_variables_of_its_own_tools() {
    let pages = [("/org/model/resolve/refs%2Fpr%2F1/tokenizer.json", TOKENIZER)];
    let home = tempfile::tempdir().unwrap();
    let cached = home.path().join("hub/models--org--model");
    for (file, content) in
        [("refs/refs/pr/1", "abc\n"), ("snapshots/abc/tokenizer.json", TOKENIZER), ("../../token", "login\n")]
    {
        fs::create_dir_all(cached.join(file).parent().unwrap()).unwrap();
        fs::write(cached.join(file), content).unwrap();
    }
    for (variable, value, names_mirror, authorization) in [
        ("HF_TOKEN", "given", true, Some(Some("Bearer given"))),
        ("HF_TOKEN", "", false, Some(Some("Bearer login"))),
        ("HF_TOKEN", "", true, Some(None)),
        ("HF_HUB_OFFLINE", "1", false, None),
    ] {
        let server = Server::with_pages(&pages, |request| request.answer(0));
        let repo =
            json!({"repo": "org/model", "revision": "refs/pr/1", "endpoint": names_mirror.then_some(&server.url)});
        let mut command = inferslo();
        command.env_clear().env("HF_HOME", home.path()).env("HF_ENDPOINT", &server.url).env(variable, value);
        let run = Run::new(&server.url, json!({"tokenizer": {"huggingFace": repo}, "models": [{"name": "m"}]}));
        run.finish(command).with_outcome("Measured", 0);
        let downloads = server.heads("GET /org");
        let sent = downloads.first().map(|head| head.lines().find_map(|line| line.strip_prefix("authorization: ")));
        assert_eq!(sent, authorization);
    }
}

#[test]
fn a_chat_prompt_leaves_room_for_the_template_that_the_server_measures() {
    const TEMPLATE: usize = 30;
    let server = Server::start(|request| {
        let tokens = request.body["messages"][0]["content"].as_str().unwrap().split_whitespace().count() + TEMPLATE;
        let reply =
            json!({"choices": [{"message": {"content": "a"}}], "usage": {"prompt_tokens": tokens}, "count": tokens});
        request.status(200, &reply.to_string());
    });
    let lengths =
        json!({"groups": 1, "prefixTokens": {"mean": 64}, "questionTokens": {"mean": 64}, "outputTokens": {"mean": 1}});
    let target = json!({"url": server.url, "protocol": "OpenAIChat", "stream": false});
    let run =
        Run::new("", json!({"target": target, "tokenizer": beside_manifest(), "workload": {"sharedPrefix": lengths}}));
    let ended = run.with_file("tokenizer.json", TOKENIZER).finish(inferslo()).with_outcome("Measured", 0);
    assert_eq!([ended.figure("/summary/tokens/input"), ended.figure("/summary/tokens/askedInput")], [128.0; 2]);
    assert_eq!(server.heads("POST /v1/").len(), 1);
}
