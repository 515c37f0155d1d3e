//! OpenTelemetry's GenAI spans: in a list of `spans`, in OTLP's JSON, or one to a row.

use std::collections::{HashMap, HashSet};

use anyhow::Context;
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::requests::{Place, Requests, Wait};
use crate::{
    api::TimeUnit,
    input::{Row, Times},
    workload::{
        Message,
        transcript::{Transcript, any_of, listed, parsed},
    },
};

/// These may repeat the messages and the usage of the calls that they enclose.
const NOT_CALLS: [&str; 5] = ["invoke_agent", "create_agent", "invoke_workflow", "execute_tool", "retrieval"];
/// The usual name of a log's field, and the attributes that hold it.
const FIELDS: [(&str, &[&str]); 6] = [
    ("messages", &["gen_ai.input.messages", "gen_ai.prompt"]),
    ("system", &["gen_ai.system_instructions"]),
    ("tools", &["gen_ai.tool.definitions"]),
    ("prompt_tokens", &["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"]),
    ("completion_tokens", &["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"]),
    ("max_tokens", &["gen_ai.request.max_tokens"]),
];
/// Of the calls that ran side by side before one.
const MOST_AWAITED: usize = 256;

pub struct Spans {
    starts: Times,
    ends: Times,
    /// Each trace's rows. A trace is a conversation.
    traces: HashMap<String, Vec<u32>>,
    /// The rows of the file so far.
    objects: u64,
    /// An exporter that retries may write a span twice.
    seen: HashSet<u128>,
}

pub fn has_spans(row: &Row) -> bool {
    row.has("spans")
        || row.has("resourceSpans")
        || (row.has("attributes") && (row.has("span_id") || row.has("context")))
}

impl Spans {
    pub fn new(unit: Option<TimeUnit>) -> Self {
        let [starts, ends] = ["start_time", "end_time"].map(|column| Times::new(column, unit));
        Self { starts, ends, traces: HashMap::new(), objects: 0, seen: HashSet::new() }
    }

    pub fn read(&mut self, row: &Row, requests: &mut Requests) -> anyhow::Result<()> {
        let under = |value: &Value, names: &[&str]| listed(any_of(value, names));
        let scopes = row
            .list("resourceSpans")?
            .iter()
            .flat_map(|it| under(it, &["scopeSpans", "scope_spans"]))
            .collect::<Vec<_>>();
        let mut spans = Vec::from_iter(scopes.iter().flat_map(|scope| under(scope, &["spans"])));
        spans.extend(row.list("spans")?.iter().map(parsed));
        if row.has("attributes") && !row.has("spans") {
            let names = ["trace_id", "span_id", "context", "attributes", "status", "start_time", "end_time"];
            let names = names.into_iter().chain(["startTimeUnixNano", "endTimeUnixNano"]);
            spans.push(names.filter_map(|name| Some((name, parsed(&row.get(name)?.to_json())))).collect());
        }
        self.objects += 1;
        for (index, span) in spans.iter().enumerate() {
            self.push(row, span, requests).with_context(|| format!("spans[{index}]"))?;
        }
        Ok(())
    }

    fn push(&mut self, row: &Row, span: &Value, requests: &mut Requests) -> anyhow::Result<()> {
        let Some(call) = as_logged(span) else { return Ok(()) };
        let id_of = |names: &[&str]| any_of(span, names).as_str().or(span["context"][names[0]].as_str());
        let id = id_of(&["trace_id", "traceId"]);
        if let Some((trace, own)) = id.zip(id_of(&["span_id", "spanId"]))
            && !self.seen.insert(xxh3_128(format!("{trace} {own} {}", call["start_time"]).as_bytes()))
        {
            return Ok(());
        }
        let (call, index) = (row.child(&call, &[])?, requests.len() as u32);
        if requests.push_logged(&call)?.is_some() {
            self.starts.push(&call)?;
            self.ends.push(&call)?;
            self.traces.entry(id.map_or_else(|| self.objects.to_string(), String::from)).or_default().push(index);
        }
        Ok(())
    }

    /// A call waits for those of its trace that were over when it started, and then for as long as it did then.
    pub fn finish(self, requests: &mut Requests) -> anyhow::Result<()> {
        let (starts, ends) = (self.starts.finish()?, self.ends.finish()?);
        let (start, end) =
            (|row: u32| starts[row as usize], |row: u32| ends[row as usize].max(starts[row as usize] + 1));
        requests.places = vec![Place::default(); starts.len()];
        for mut rows in self.traces.into_values() {
            let conversation = rows[0];
            rows.sort_by_key(|row| end(*row));
            let mut latest = i64::MIN;
            let latest_starts = Vec::from_iter(rows.iter().map(|row| {
                latest = latest.max(start(*row));
                latest
            }));
            for &row in &rows {
                let over = &rows[..rows.partition_point(|other| end(*other) <= start(row))];
                // One that was over before another of them started is awaited through that one.
                let direct = over.iter().rev().take_while(|other| end(**other) > latest_starts[over.len() - 1]);
                let pause = over.last().map_or(0, |last| start(row).saturating_sub(end(*last)));
                let follows = direct.take(MOST_AWAITED).map(|other| (*other, Wait::Pause(pause))).collect();
                requests.places[row as usize] = Place { conversation, subagent: 0, follows };
            }
        }
        requests.times = starts;
        Ok(())
    }
}

/// The span as a row of a log, if it is a call of a model.
fn as_logged(span: &Value) -> Option<Value> {
    let attributes = plain(&parsed(&span["attributes"]));
    let operation = attributes["gen_ai.operation.name"].as_str();
    let mut call = Value::from_iter(FIELDS.map(|(field, names)| (field, parsed(any_of(&attributes, names)))));
    let is_call = operation.is_some() || !call["messages"].is_null() || !call["prompt_tokens"].is_null();
    if !is_call || operation.is_some_and(|operation| NOT_CALLS.contains(&operation)) {
        return None;
    }
    let mut output = Transcript::default();
    listed(&attributes["gen_ai.output.messages"]).iter().take(1).for_each(|message| _ = output.push(message));
    let said = output.written(0).or_else(|| output.messages.first().map(Message::text)).map(Value::from);
    call["completion"] =
        said.unwrap_or_else(|| any_of(&attributes, &["gen_ai.output.text", "gen_ai.completion"]).clone());
    let status = any_of(&span["status"], &["code", "status_code"]);
    if call["completion_tokens"].is_null() && (*status == 2 || status.as_str().is_some_and(|it| it.contains("ERROR"))) {
        call["completion_tokens"] = 0.into();
    }
    call["url"] = json!(operation.filter(|it| *it == "embeddings").map(|it| format!("/{it}")));
    call["start_time"] = any_of(span, &["start_time", "startTimeUnixNano", "start_time_unix_nano"]).clone();
    call["end_time"] = any_of(span, &["end_time", "endTimeUnixNano", "end_time_unix_nano"]).clone();
    Some(call)
}

/// OTLP lists attributes as keys and values, and wraps each value in its type.
fn plain(attributes: &Value) -> Value {
    let Some(pairs) = attributes.as_array() else { return attributes.clone() };
    let field = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), unwrapped(&pair["value"])));
    Map::from_iter(pairs.iter().filter_map(field)).into()
}

fn unwrapped(value: &Value) -> Value {
    match (&value["arrayValue"]["values"], &value["kvlistValue"]["values"]) {
        (Value::Array(items), _) => items.iter().map(unwrapped).collect(),
        (_, pairs @ Value::Array(_)) => plain(pairs),
        _ => any_of(value, &["stringValue", "intValue", "doubleValue", "boolValue"]).clone(),
    }
}
