mod rows;

use std::collections::HashSet;

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::*;

fn constraints(seed: u64) -> Constraints {
    let (words, shares) = (Words::common(), vec![1.0]);
    Constraints {
        seed: Seed(seed),
        words,
        tokenizer: None,
        shares,
        protocol: Protocol::OpenAIChat,
        context: ContextLimit::default(),
        most_requests: 0,
    }
}

fn workload(spec: Value, words: Words, seed: u64) -> Arc<Workload> {
    Arc::new(
        Workload::new(&serde_json::from_value(spec).unwrap(), None, Constraints { words, ..constraints(seed) })
            .unwrap(),
    )
}

/// A `dataset` or a `trace` with these options.
fn recorded(
    kind: &str,
    mut options: Value,
    file: impl AsRef<[u8]>,
    constraints: Constraints,
) -> Result<Arc<Workload>, String> {
    options["file"] = json!({"path": "unused"});
    let spec = json!({"target": {"protocol": constraints.protocol}, "workload": {kind: options}});
    let spec = serde_json::from_value(spec).unwrap();
    let workload = WorkloadFile::read(file.as_ref(), &spec)
        .and_then(|file| Workload::new(&spec.workload, Some(file), constraints));
    workload.map(Arc::new).map_err(|error| format!("{error:#}"))
}

fn prompt(contents: &mut RequestStream, position: u64) -> String {
    Message::joined(&contents.at(position).unwrap().messages)
}

fn two_groups() -> Value {
    json!({"sharedPrefix": {
        "groups": 2, "prefixTokens": {"mean": 64}, "questionTokens": {"mean": 64}, "outputTokens": {"mean": 8},
    }})
}

/// Keeps the words of `vocabulary` whole, spells the others out, and starts each text with a marker.
fn tokenizer(vocabulary: &[&str]) -> Tokenizer {
    let letters = ('a'..='z').flat_map(|letter| [format!("{letter}"), format!("##{letter}")]);
    let pieces = ["<s>", "?"].iter().chain(vocabulary).map(ToString::to_string).chain(letters);
    let vocab: serde_json::Map<_, _> = pieces.zip(0..).map(|(piece, id)| (piece, json!(id))).collect();
    let text = json!({"Sequence": {"id": "A", "type_id": 0}});
    let file = json!({
        "truncation": {"max_length": 16, "strategy": "LongestFirst", "stride": 0},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {
            "type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, text], "pair": [text],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}},
        },
        "model": {
            "type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocab,
        },
    });
    Tokenizer::parse(file.to_string().as_bytes()).unwrap()
}

fn three_letter_tokenizer() -> Tokenizer {
    tokenizer(&include_str!("../words.txt").split_whitespace().filter(|word| word.len() == 3).collect::<Vec<_>>())
}

#[test]
fn only_the_intended_prefixes_repeat_across_stages_and_runs() {
    let (mut prefixes, mut questions) = (HashSet::new(), HashSet::new());
    for run in 0..2 {
        for stage in 0..3 {
            let mut contents = workload(two_groups(), Words::common(), run).stream(Seed(run).nth(stage), 0);
            for position in 0..50 {
                let prompt = prompt(&mut contents, position);
                let words: Vec<_> = prompt.split_whitespace().collect();
                assert_eq!(words.len(), 128);
                prefixes.insert(words[..64].join(" "));
                questions.insert(words[64..72].join(" "));
            }
        }
    }
    assert_eq!((prefixes.len(), questions.len()), (4, 300));
}

#[test]
fn a_request_depends_only_on_the_seed_and_its_position() {
    let stream = || workload(two_groups(), Words::common(), 7).stream(Seed(1), 0);
    let mut in_order = stream();
    let thirtieth = (0..=30).map(|position| in_order.at(position).unwrap()).last();
    assert_eq!(thirtieth, Some(stream().at(30).unwrap()));
}

#[test]
fn with_a_tokenizer_prompts_have_the_asked_length_with_or_without_a_start_marker() {
    let tokenizer = three_letter_tokenizer();
    for marker in [true, false] {
        let mut contents = workload(two_groups(), Words::exact(&tokenizer, !marker).unwrap(), 1).stream(Seed(1), 0);
        for content in (0..20).map(|position| contents.at(position).unwrap()) {
            assert_eq!(
                (tokenizer.count(&Message::joined(&content.messages), marker).unwrap(), content.input_tokens),
                (128, Some(128))
            );
        }
    }
}

#[test]
fn a_template_that_is_longer_than_the_prefix_comes_out_of_the_question() {
    let mut words = Words::common();
    words.overhead = 100;
    let content = workload(two_groups(), words, 1).stream(Seed(1), 0).at(0).unwrap();
    assert_eq!((content.input_tokens, Message::joined(&content.messages).split_whitespace().count()), (Some(128), 28));
}

#[test]
fn an_open_reply_is_capped_to_fit_even_if_its_prompt_has_twice_the_estimated_tokens() {
    let constraints = Constraints { context: ContextLimit { total: Some(1024), input: None }, ..constraints(1) };
    let workload = recorded("dataset", json!({}), format!("prompt\n{}", "1 ".repeat(200)), constraints).unwrap();
    assert!((800..=1024 - 205).contains(&workload.stream(Seed(1), 0).at(0).unwrap().output.max()));
}

#[test]
fn a_tokenizer_that_spells_words_out_is_refused() {
    assert!(Words::exact(&tokenizer(&["the"]), false).is_err_and(|error| error.to_string().contains("one token each")));
}

#[test]
fn every_format_of_dataset_gives_its_messages_and_its_reply_length() {
    use OutputLength::{AtMost, Exactly};
    let turns = |roles: &str, [role, content]: [&str; 2]| -> Vec<Value> {
        roles
            .split(' ')
            .zip(1..)
            .map(|(name, number)| json!({role: name, content: format!("{number}").repeat(4 * number)}))
            .collect()
    };
    let share_gpt = |roles| json!([{"id": 1, "conversations": turns(roles, ["from", "value"])}]).to_string();
    let messages = |roles| json!({"messages": turns(roles, ["role", "content"])}).to_string();
    for (file, said, output) in [
        (share_gpt("human gpt human gpt"), "user:1111", Exactly(2)),
        (share_gpt("system gpt human bard"), "system:1111 user:333333333333", Exactly(4)),
        (messages("user assistant user assistant"), "user:1111 assistant:22222222 user:333333333333", Exactly(4)),
        (share_gpt("human gpt function_call"), "user:1111", Exactly(2)),
        (messages("user assistant").replacen('{', r#"{"answer": "42","#, 1), "user:1111", Exactly(2)),
        (r#"{"messages": null, "system_prompt": "s", "question": "q"}"#.into(), "system:s user:q", AtMost(1024)),
        (messages("user"), "user:1111", AtMost(1024)),
        (
            r#"{"messages": [{"role": "user", "content": [{"text": "a"}, {"text": "b"}]}], "max_tokens": 7}"#.into(),
            "user:ab",
            Exactly(7),
        ),
        ("Messages\n\"[{\"\"role\"\": \"\"user\"\", \"\"content\"\": \"\"a\"\"}]\"".into(), "user:a", AtMost(1024)),
        ("id;Prompt;Output tokens\r\n1;\" a;\r\nb \";9\r\n".into(), "user: a;\nb ", Exactly(9)),
        (r#"{"instruction": "Sum", "input": "1 2", "output": "three"}"#.into(), "user:Sum\n\n1 2", Exactly(2)),
    ] {
        let mut content =
            recorded("dataset", json!({}), &file, constraints(1)).unwrap().stream(Seed(1), 0).at(0).unwrap();
        content.messages[0].content = content.messages[0].content.split_once('\n').unwrap().1.into();
        let lines: Vec<_> = content
            .messages
            .iter()
            .map(|message| format!("{}:{}", <&str>::from(message.role), message.content))
            .collect();
        assert_eq!((&*lines.join(" "), content.output, content.input_tokens), (said, output, None), "{file}");
    }
}

#[test]
fn each_pass_sends_every_row_once_and_no_two_passes_start_alike() {
    let file: String = (0..10).map(|row| format!("{{\"prompt\": \"{row}\"}}\n")).collect();
    let mut tags = HashSet::new();
    for (run, stage, pass) in [(0, 0, 0), (0, 0, 1), (0, 0, 2), (0, 1, 0), (1, 0, 0)] {
        let mut contents =
            recorded("dataset", json!({}), &file, constraints(run)).unwrap().stream(Seed(run).nth(stage), 0);
        let prompts: Vec<_> = (0..10).map(|row| prompt(&mut contents, pass * 10 + row)).collect();
        let (pass_tags, mut rows): (HashSet<_>, Vec<_>) =
            prompts.iter().map(|prompt| prompt.split_once('\n').unwrap()).unzip();
        assert!(!rows.is_sorted() && pass_tags.len() == 1);
        rows.sort();
        assert_eq!(rows.concat(), "0123456789");
        tags.extend(pass_tags.into_iter().map(str::to_owned));
    }
    assert_eq!(tags.len(), 5);
}

#[test]
fn a_datasets_rows_are_measured_as_they_are_sent_and_each_is_accounted_for() {
    let row = |(input, output)| {
        json!({"prompt": " the".repeat(input), "response": " the".repeat(output), "max_tokens": (output == 0).then_some(0)}).to_string()
    };
    let file = [(0, 5), (5, 0), (1, 5), (5, 1), (16, 5), (5, 13), (15, 11), (2, 12), (15, 10)].map(row).concat();
    let options = json!({"shuffle": false, "minInputTokens": 2, "maxInputTokens": 20, "minOutputTokens": 2, "maxOutputTokens": 12});
    let tokenizer = Arc::new(three_letter_tokenizer());
    let words = Words::exact(&tokenizer, false).unwrap();
    let constraints = Constraints {
        words,
        tokenizer: Some(tokenizer.clone()),
        protocol: Protocol::OpenAICompletions,
        context: ContextLimit { total: Some(30), input: None },
        ..constraints(1)
    };
    let workload = recorded("dataset", options, &file, constraints).unwrap();
    let left_out = json!({"noPrompt": 1, "noReply": 1, "tooShort": 2, "tooLong": 2, "pastContext": 1});
    assert_eq!(
        json!(workload.rows()),
        json!({"digest": "a73369c28efccdac", "read": 9, "used": 2, "leftOut": left_out})
    );
    for (position, input) in [(0, 7), (1, 20), (2, 7)] {
        let content = workload.stream(Seed(position), 0).at(position).unwrap();
        assert_eq!(
            (content.input_tokens, tokenizer.count(&Message::joined(&content.messages), true).unwrap()),
            (Some(input), input)
        );
    }
}

#[test]
fn every_format_of_trace_gives_the_same_times_and_lengths_in_order() {
    for file in [
        r#"{"timestamp": 3500, "input_length": 20, "output_length": 2, "hash_ids": [1.0]}
           {"timestamp": 500, "input_length": 10, "output_length": 1}"#,
        "timestamp,input_length,output_length\n1700157906,10,1\n1700157909,20,2",
        "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-11-17 00:00:01.0000000,20,2\r\n2023-11-16 23:59:58.0000000,10,1\r\n",
        "Trace\nGenerated Tokens;Context Tokens;Timestamp\n1;10;16.11.2023 23:59:58,5\n;;\n2;20;17.11.2023 00:00:01,5",
        "Timestamp,Session ID,Model,Request tokens,Response tokens,Log Type\n5,,GPT-4,10,1,API log\n6,,GPT-4,9,0,API log\n8,a,GPT-4,20,2,API log",
    ] {
        let workload = recorded("trace", json!({"speed": 2}), file, constraints(1)).unwrap();
        let request = |position| {
            let due = workload.arrival_times().unwrap().due(position)?;
            let content = workload.stream(Seed(1), 0).at(position).unwrap();
            Some((due.as_millis(), Message::joined(&content.messages).split_whitespace().count(), content.output.max()))
        };
        assert_eq!([0, 1, 2].map(request), [Some((0, 10, 1)), Some((1500, 20, 2)), None], "{file}");
    }
}

#[test]
fn a_traces_window_counts_from_its_earliest_row_and_rows_past_the_context_are_counted() {
    let file = "Timestamp,Request tokens,Response tokens\n130,1,1\n100,1,1\n112,90,11\n115,90,10\n109,1,1\n116,91,1";
    let options = json!({"window": {"start": "10s", "end": "30s"}});
    let workload = recorded(
        "trace",
        options,
        file,
        Constraints { context: ContextLimit { total: Some(100), input: Some(90) }, ..constraints(1) },
    )
    .unwrap();
    assert_eq!(
        json!(workload.rows()),
        json!({"digest": "274f635ac713dcf3", "read": 6, "used": 1, "leftOut": {"outsideWindow": 3, "pastContext": 2}})
    );
    assert_eq!(workload.rows().unwrap().warnings().next().unwrap(), "rows were left out: 2 as pastContext of 6");
    assert_eq!(workload.arrival_times().unwrap().due(0).unwrap().as_secs(), 5);
}

#[test]
fn equal_block_ids_give_equal_text_on_the_servers_own_boundaries_within_a_stage() {
    let row = |(input, ids): (u32, &[i64])| {
        json!({"timestamp": 0, "input_length": input, "output_length": 1, "hash_ids": ids}).to_string()
    };
    let file = [(40, &[7, 8, 9][..]), (35, &[7, 8, 1]), (20, &[7, 8]), (16, &[8])].map(row).concat();
    let mut words = Words::common();
    words.overhead = 1;
    let workload =
        recorded("trace", json!({"blockTokens": 16}), &file, Constraints { words, ..constraints(1) }).unwrap();
    let words = |stage, row| {
        prompt(&mut workload.stream(Seed(stage), 0), row).split_whitespace().map(String::from).collect::<Vec<_>>()
    };
    let shared =
        |other: Vec<String>| words(1, 0).iter().zip(&other).take_while(|(ours, theirs)| ours == theirs).count();
    assert_eq!([0, 1, 2, 3].map(|row| words(1, row).len()), [39, 34, 19, 15]);
    assert_eq!([words(1, 1), words(1, 2), words(1, 3), words(2, 0)].map(shared), [31, 19, 0, 0]);
}

#[test]
fn a_file_that_is_wrong_is_refused_with_its_line_and_cause() {
    let azure = "TIMESTAMP,ContextTokens,GeneratedTokens\n";
    let mooncake = |ids| format!(r#"{{"timestamp": 0, "input_length": 600, "output_length": 1, "hash_ids": {ids}}}"#);
    for (kind, file, error) in [
        ("dataset", "[]".into(), "no row is left to send: the file has none"),
        ("dataset", "prompt,n\n,1".into(), "no row is left to send: 1 as noPrompt of 1"),
        ("dataset", r#"{"body": "b"}"#.into(), "line 1: it has none of conversations, messages, prompt"),
        ("dataset", r#"{"prompt": [1, 2]}"#.into(), "line 1: prompt is a list of neither messages nor texts"),
        ("dataset", r#"{"prompt": "a", "max_tokens": -1}"#.into(), "line 1: max_tokens is -1, outside 0 to"),
        ("dataset", r#"{"messages": "hello"}"#.into(), "line 1: messages is not a JSON list"),
        ("trace", "timestamp,input_length,ContextTokens\n1,2,2".into(), "line 2: it needs exactly one of input_length"),
        ("trace", "timestamp,tokens\n1,2".into(), "line 2: it has none of messages, prompt and prompt_tokens"),
        ("trace", format!("{azure}2023-11-16 10:00,5,"), "line 2: GeneratedTokens is missing"),
        ("trace", format!("{azure}2023-11-16 10:00,5.5,1"), "line 2: ContextTokens is 5.5, not a whole number"),
        ("trace", format!("{azure}12.5,5,1"), "set timeUnit"),
        ("trace", mooncake("[1, 2, 3]"), "line 1: 600 tokens are 2 blocks of 512, and hash_ids has 3"),
        ("trace", mooncake("[1.5]"), "line 1: hash_ids is not a list of whole numbers"),
    ] as [(_, String, _); _]
    {
        let refusal = recorded(kind, json!({}), &file, constraints(1)).err().unwrap_or_default();
        assert!(refusal.contains(error), "{file}: {refusal}");
    }
}

#[test]
fn every_reason_for_leaving_a_row_out_is_in_the_manual() {
    let manual = std::fs::read_to_string("docs/guides/prompts-and-traces.md").unwrap();
    assert_eq!(crate::measure::LeftOut::iter().find(|reason| !manual.contains(&format!("`{reason}`"))), None);
}

#[test]
fn a_traces_unit_is_known_by_its_publisher_or_asked_for() {
    let file = |times: &str, more: &str| -> String {
        times
            .split(' ')
            .map(|time| format!(r#"{{"timestamp": {time}, "input_length": 16, "output_length": 2{more}}}"#))
            .collect()
    };
    let (hashes, bailian) = (r#", "hash_ids": [1]"#, r#", "hash_ids": [1], "chat_id": 7, "type": "text""#);
    // The last row's time in milliseconds, and whether there is a warning.
    for (file, unit, expected) in [
        (file("0.0 0.412 3.017", bailian), None, Some((3017, false))),
        (file("0 1 3", bailian), None, Some((3000, false))),
        (file("0 400 3000", hashes), None, Some((3000, false))),
        (file("0.0 400.0 3000.0", hashes), None, Some((3000, false))),
        (file("0 5 10", hashes), None, Some((10, true))),
        (file("0 400 3000", ""), None, Some((3000, true))),
        (file("1700000000.5 1700000001 1700000003.5", ""), None, Some((3000, false))),
        (file("0.0 10.0 20.0", ""), Some("s"), Some((20_000, false))),
        (file("0.0 10.0 20.0", ""), None, None),
        (file("0 0.412 30.17", hashes), None, None),
        (file("0 1 3", ""), None, None),
        ("timestamp;input_length;output_length\n0;16;2\n10,5;16;2\n".into(), None, None),
    ] {
        match recorded("trace", json!({"timeUnit": unit}), &file, constraints(1)) {
            Ok(workload) => {
                let (last, warns) =
                    (workload.arrival_times().unwrap().due(2), workload.rows().unwrap().warnings().count() > 0);
                assert_eq!(Some((last.unwrap().as_millis(), warns)), expected, "{file}");
            }
            Err(error) => {
                assert!(expected.is_none() && format!("{error:#}").contains("set timeUnit"), "{file}: {error:#}")
            }
        }
    }
}

#[test]
fn a_field_that_is_neither_used_nor_harmless_is_named() {
    let messages = r#""messages": [{"role": "user", "content": "Hi"}]"#;
    for (kind, file, unused) in [
        ("dataset", format!(r#"{{{messages}}} {{{messages}, "n": 2, "body": {{"audio": "a.wav"}}}}"#), "audio n"),
        (
            "dataset",
            format!(r#"{{{messages}, "id": 1, "Category": "a", "tools": [], "image": null, "max_tokens": 5}}"#),
            "",
        ),
        ("dataset", format!(r#"{{{messages}, "context": "Long"}}"#), "context"),
        ("dataset", "prompt,image,context,system\nHi there,cat.png,Long,Be kind\n".into(), "image"),
        ("trace", r#"{"timestamp": 0, "input_length": 1, "output_length": 1, "model": "a"}"#.into(), "model"),
        (
            "trace",
            "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,GPT-4,1,1,2,API\n".into(),
            "",
        ),
    ] {
        let workload = recorded(kind, json!({}), &file, constraints(1)).unwrap();
        assert_eq!(workload.rows().unwrap().unused_fields.join(" "), unused, "{file}");
    }
}

#[test]
fn a_row_or_a_title_that_could_be_the_header_is_refused_with_the_columns_found() {
    for (file, columns) in [
        ("id,type,query\n1,text,Tell me\n2,text,Name one\n3,code,Write it\n", Some("id, type, query")),
        ("id;type;query\n1;code;Write it\n2;text;Name one\n", Some("1, code, Write it")),
        ("Support tickets,Question\nid,prompt\n1,Tell me\n", Some("id, prompt")),
        ("Support tickets,Question\nticket,body\n1,Tell me\n", Some("ticket, body")),
        ("Support tickets,,\nid,type,prompt\n1,text,Tell me\n", None),
        ("Made by:,Support\nid,prompt\na,Tell me\n2,Hello\n", None),
        ("Exported,today\n\nid,prompt\n1,Hello\n", None),
    ] {
        let error = recorded("dataset", json!({}), file, constraints(1)).err().map(|error| format!("{error:#}"));
        assert!(
            error.is_some() == columns.is_some() && error.iter().zip(columns).all(|(it, columns)| it.contains(columns)),
            "{file}: {error:?}"
        );
    }
}
