//! Writes the parts of a request that the spec decides: its body, and the headers that the gateway reads.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use serde_json::{Map, Value};

use super::{
    go_json,
    protocols::{Protocol, Request, protocol},
};
use crate::{
    api::{Target, TimeUnit},
    http::{Headers, PostHead, Server},
    workload::RequestContent,
};

/// Each has the gateway's current name and its older one. A gateway that knows both takes the first.
const TTFT_HEADERS: [&str; 2] = ["x-llm-d-slo-ttft-ms", "x-slo-ttft-ms"];
const TPOT_HEADERS: [&str; 2] = ["x-llm-d-slo-tpot-ms", "x-slo-tpot-ms"];
const OBJECTIVE_HEADERS: [&str; 2] = ["x-llm-d-inference-objective", "x-gateway-inference-objective"];

/// A model as requests name it.
#[derive(Clone, Default)]
pub struct RequestModel {
    pub name: String,
    pub is_adapter: bool,
    pub objective: Option<String>,
    pub ttft: Option<Duration>,
    pub tpot: Option<Duration>,
}

pub struct Composer {
    pub protocol: &'static dyn Protocol,
    pub target: Target,
    /// The tools of a chat, as the gateway writes them before the messages.
    tools: String,
}

impl Composer {
    /// Refuses an `extraBody` that would change what is measured.
    pub fn new(target: &Target) -> anyhow::Result<Self> {
        let protocol = protocol(target.protocol);
        let tools = target.extra_body.get("tools").filter(|tools| !tools[0].is_null());
        let tools = tools.filter(|_| target.protocol.has_roles()).map(go_json::to_string).unwrap_or_default();
        let composer = Self { protocol, target: target.clone(), tools };
        let (max_tokens_field, ignore_eos, stream) = (target.max_tokens_field, target.ignore_eos, target.stream);
        let request = Request {
            model: "",
            is_adapter: true,
            messages: &[],
            options: &Map::new(),
            output_tokens: u32::MAX,
            max_tokens_field,
            ignore_eos,
            stream,
        };
        check_extras(&composer.protocol.body(&request), &target.extra_body, "spec.target.extraBody")?;
        composer.headers(&RequestModel {
            ttft: Some(Duration::MAX),
            tpot: Some(Duration::MAX),
            ..RequestModel::default()
        })?;
        Ok(composer)
    }

    pub fn head(&self, server: &Server, model: &RequestModel) -> anyhow::Result<PostHead> {
        match &self.target.path {
            Some(path) => server.bare().post_head(path, &self.headers(model)?),
            None => server.post_head(&self.protocol.path(&model.name, self.target.stream), &self.headers(model)?),
        }
    }

    pub fn body(&self, model: &RequestModel, content: &RequestContent) -> Vec<u8> {
        let body = self.protocol.body(&Request {
            model: &model.name,
            is_adapter: model.is_adapter,
            messages: &content.messages,
            options: &content.options,
            output_tokens: content.output.max(),
            max_tokens_field: self.target.max_tokens_field,
            ignore_eos: self.target.ignore_eos && content.output.exact().is_some(),
            stream: self.target.stream,
        });
        self.with_extras(body)
    }

    /// The length that the server was told to give a reply, whatever the model would have made of it.
    pub fn forced_length(&self, content: &RequestContent) -> Option<u32> {
        content.output.exact().filter(|_| self.target.ignore_eos && !self.protocol.capabilities().ends_at_will)
    }

    pub fn with_extras(&self, mut body: Value) -> Vec<u8> {
        merge(&mut body, &self.target.extra_body);
        body.to_string().into_bytes()
    }

    /// The prompt as the gateway measures and hashes it.
    pub fn routing_text(&self, content: &RequestContent) -> String {
        let own_tools = content.options.get("tools").filter(|_| self.tools.is_empty());
        let mut text = own_tools.map_or_else(|| self.tools.clone(), go_json::to_string);
        for message in &content.messages {
            text.extend([if self.target.protocol.has_roles() { message.role.into() } else { "" }, &message.content]);
            text.extend(message.tool_calls().iter().map(go_json::to_string));
        }
        text
    }

    pub fn headers(&self, model: &RequestModel) -> anyhow::Result<Headers> {
        let (target, mut headers) = (&self.target, Headers::default());
        let is_unset = |(name, _): &(&str, _)| !target.headers.keys().any(|set| set.eq_ignore_ascii_case(name));
        if let Some((name, value)) = self.protocol.capabilities().header.filter(is_unset) {
            headers.set(name, value)?;
        }
        if let Some(objective) = model.objective.as_ref().or(target.objective.as_ref()) {
            OBJECTIVE_HEADERS.iter().try_for_each(|name| headers.set(name, objective))?;
        }
        let (names, unit) = match &target.slo_headers {
            _ if !target.send_slo_headers => return Ok(headers),
            Some(own) => ([&own.ttft, &own.tpot].map(|name| Vec::from_iter(name.as_deref())), own.unit),
            None => ([TTFT_HEADERS.to_vec(), TPOT_HEADERS.to_vec()], None),
        };
        for (names, limit) in names.iter().zip([model.ttft, model.tpot]) {
            let Some(limit) = limit else { continue };
            // A whole number prints with no point, which one of the gateway's plugins needs.
            let value = (limit.as_nanos() as f64 / unit.unwrap_or(TimeUnit::Ms).nanos()).to_string();
            names.iter().try_for_each(|name| headers.set(name, &value)).context("spec.target.sloHeaders")?;
        }
        Ok(headers)
    }
}

fn check_extras(ours: &Value, extras: &Map<String, Value>, path: &str) -> anyhow::Result<()> {
    for (name, extra) in extras {
        let asks_for_several = ["n", "num_return_sequences"].contains(&&**name) && !extra.is_null() && *extra != 1;
        ensure!(!asks_for_several, "{path}.{name}: several replies to one request cannot be timed");
        match (&ours[name], extra) {
            (ours @ Value::Object(_), Value::Object(extras)) => check_extras(ours, extras, &format!("{path}.{name}"))?,
            (ours, extra) if ours.is_null() || extra.is_null() || ours == extra || name == "encoding_format" => {}
            _ => bail!("{path}.{name}: inferslo sets this field itself"),
        }
    }
    Ok(())
}

fn merge(body: &mut Value, extras: &Map<String, Value>) {
    // A manifest's nulls may not reach us, so none means anything.
    for (name, extra) in extras.iter().filter(|(_, extra)| !extra.is_null()) {
        match (&mut body[name], extra) {
            (ours @ Value::Object(_), Value::Object(extras)) => merge(ours, extras),
            (ours, _) => *ours = extra.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::workload::Message;

    fn composer(target: Value) -> anyhow::Result<Composer> {
        Composer::new(&serde_json::from_value(target).unwrap())
    }

    #[test]
    fn a_chats_tools_come_before_its_messages_in_the_gateways_text() {
        let tools = json!([{"type": "function", "function": {"name": "f"}}]);
        for (protocol, tools, expected) in [
            ("OpenAIChat", &tools, r#"[{"function":{"name":"f"},"type":"function"}]userHi"#),
            ("OpenAIChat", &json!([]), "userHi"),
            ("OpenAIChat", &json!("none"), "userHi"),
            ("OpenAICompletions", &tools, "Hi"),
        ] {
            let composer = composer(json!({"protocol": protocol, "extraBody": {"tools": tools}})).unwrap();
            assert_eq!(
                composer.routing_text(&RequestContent {
                    messages: vec![Message::user("Hi".into())],
                    ..RequestContent::default()
                }),
                expected
            );
        }
    }

    #[test]
    fn extra_body_may_not_set_the_field_that_limits_the_length() {
        let mut target = json!({"protocol": "OpenAIChat", "extraBody": {"max_tokens": 4}});
        assert!(composer(target.clone()).is_ok());
        target["maxTokensField"] = "max_tokens".into();
        let error = composer(target).err().unwrap();
        assert_eq!(error.to_string(), "spec.target.extraBody.max_tokens: inferslo sets this field itself");
    }
}
