//! Finding and changing a flag in a container's command line. What could be read two ways is refused.

use std::{iter::successors, ops::Range, sync::LazyLock};

use anyhow::{Context, bail, ensure};
use k8s_openapi::api::core::v1::Container;
use regex::{Captures, Regex};
use serde_json::{Value, json};

pub const SEQS: &str = "--max-num-seqs";
pub const TOKENS: &str = "--max-num-batched-tokens";
/// Python takes any start of a flag for the flag. Past this one, each has only one meaning that matters here.
const SHARED_START: &str = "--max-num-";

/// A flag, and perhaps its value, in a word or in a script.
static FLAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s"'])(--[\w-]+)(?:(?:=|(?:[ \t]|\\\n)+)["']?([^-\s"';&|][^\s"';&|\\]*))?"#)
        .expect("the pattern is valid")
});

/// A container's `command`, and then its `args`.
#[derive(Clone, Debug, PartialEq)]
pub struct CommandLine {
    words: Vec<String>,
    args_start: usize,
    /// The values of its variables, from which a script may take more flags.
    variables: Vec<String>,
}

/// Where a value is written: in which word, and where in that.
type Place = (usize, Range<usize>);

impl CommandLine {
    pub fn of(container: &Container) -> Self {
        let [command, args] = [&container.command, &container.args].map(|words| words.clone().unwrap_or_default());
        let variables = container.env.iter().flatten().filter_map(|variable| variable.value.clone()).collect();
        Self { args_start: command.len(), words: [command, args].concat(), variables }
    }

    pub fn apply_to(&self, container: &mut Container) {
        let (command, args) = self.words.split_at(self.args_start);
        [container.command, container.args] = [command, args].map(|words| (!words.is_empty()).then(|| words.to_vec()));
    }

    pub fn has(&self, flag: &str) -> bool {
        mentions(&self.words).chain(mentions(&self.variables)).any(|(name, _)| name == flag)
    }

    pub fn number(&self, flag: &str) -> anyhow::Result<Option<u32>> {
        let Some((word, range)) = self.place(flag)? else { return Ok(None) };
        let text = &self.words[word][range];
        // As vLLM reads them.
        let units = [("k", 1e3), ("K", 1024.0), ("m", 1e6), ("M", 1_048_576.0), ("", 1.0)];
        let scaled =
            units.iter().find_map(|(unit, factor)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * factor));
        let whole = scaled.filter(|number| *number >= 1.0 && *number == f64::from(*number as u32));
        whole.map(|number| Some(number as u32)).with_context(|| format!("{flag} is {text:?}, and not a plain number"))
    }

    pub fn set(&mut self, flag: &str, value: u32) -> anyhow::Result<()> {
        match self.place(flag)? {
            Some((word, range)) => self.words[word].replace_range(range, &value.to_string()),
            None => {
                let is_shell = |word: &String| {
                    ["sh", "bash", "dash", "ash", "zsh"].contains(&word.rsplit('/').next().unwrap_or_default())
                };
                let may_be_lost = self.words.iter().any(|word| is_shell(word) || word.ends_with(".sh") || word == "--");
                ensure!(!may_be_lost, "{flag} is absent, and a script might not pass it on; write it out");
                ensure!(!self.words.is_empty(), "{flag} is absent, and an argument would replace the image's own");
                self.words.push(format!("{flag}={value}"));
            }
        }
        Ok(())
    }

    /// The JSON patch to `changed`, for the container at `path`. `None` if it would have to repeat a script, which may hold a key.
    pub fn patch_to(&self, changed: &Self, path: &str) -> Option<Vec<Value>> {
        let mut patch = Vec::new();
        for (index, new) in changed.words.iter().enumerate().filter(|(index, new)| self.words.get(*index) != Some(new))
        {
            let at = match index.checked_sub(self.args_start) {
                Some(index) => format!("{path}/args/{index}"),
                None => format!("{path}/command/{index}"),
            };
            patch.extend(match self.words.get(index) {
                Some(old) if old.contains(char::is_whitespace) => return None,
                Some(old) => vec![
                    json!({"op": "test", "path": at, "value": old}),
                    json!({"op": "replace", "path": at, "value": new}),
                ],
                None if index == self.args_start => {
                    vec![json!({"op": "add", "path": format!("{path}/args"), "value": [new]})]
                }
                None => vec![json!({"op": "add", "path": format!("{path}/args/-"), "value": new})],
            });
        }
        Some(patch)
    }

    fn place(&self, flag: &str) -> anyhow::Result<Option<Place>> {
        let is_short_for = |name: &str| name.len() > SHARED_START.len() && flag.starts_with(name);
        let is_it = |(name, _): &(String, _)| name == flag || is_short_for(name);
        ensure!(!mentions(&self.variables).any(|it| is_it(&it)), "{flag} is in a variable; move it to the arguments");
        match &mentions(&self.words).filter(is_it).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [(name, _)] if name != flag => bail!("{name} is short for {flag}; write it out"),
            [(_, place)] => place.clone().map(Some).with_context(|| format!("{flag} has no value")),
            _ => bail!("{flag} is given more than once"),
        }
    }
}

/// Each flag outside a comment or a test, with hyphens for underscores, and its value's place.
fn mentions(words: &[String]) -> impl Iterator<Item = (String, Option<Place>)> {
    words.iter().enumerate().flat_map(move |(index, word)| {
        let after = |found: &Captures| FLAG.captures_at(word, found.get(1)?.end());
        successors(FLAG.captures(word), after).filter_map(move |found| {
            let name = found.get(1)?;
            let next_word = words.get(index + 1).filter(|_| name.len() == word.len());
            let place =
                found.get(2).map(|value| (index, value.range())).or(next_word.map(|it| (index + 1, 0..it.len())));
            let line = word[..name.start()].rsplit('\n').next().unwrap_or_default();
            let is_comment = line.split_whitespace().any(|word| word.starts_with('#'));
            (!is_comment && !is_tested_for(line, &word[name.end()..])).then(|| (name.as_str().replace('_', "-"), place))
        })
    })
}

/// Whether a script only looks for the flag that stands between these parts of its line, and does not pass it.
fn is_tested_for(before: &str, after: &str) -> bool {
    const QUOTES: [char; 2] = ['"', '\''];
    const KEYWORDS: [&str; 7] = ["if", "elif", "while", "until", "then", "do", "!"];
    let (before, after) = (before.trim_end_matches(QUOTES), after.trim_start_matches(QUOTES));
    let command = before.rsplit([';', '&', '|', '(', ')', '`']).next().unwrap_or_default();
    let words: Vec<_> = command.split_whitespace().skip_while(|word| KEYWORDS.contains(word)).collect();
    let is_case_label =
        words.is_empty() && !before.ends_with('(') && [")", "|", "=*"].iter().any(|end| after.starts_with(end));
    is_case_label
        || before.ends_with('*')
        || matches!(words[..], ["[" | "[[" | "test" | "grep", ..] | [.., "==" | "!=" | "=~"])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words are set apart by commas, and the arguments from the command by `::`.
    fn line(text: &str) -> CommandLine {
        let (command, args) = text.split_once("::").unwrap();
        let words = |text: &str| Some(text.split_terminator(',').map(String::from).collect());
        CommandLine::of(&Container { command: words(command), args: words(args), ..Container::default() })
    }

    #[test]
    fn a_flag_is_found_and_changed_however_it_is_written() {
        for (written, value, changed) in [
            ("::m,--max-num-seqs=8", Some(8), "::m,--max-num-seqs=64"),
            ("::--max-num-seqs,8,--port,8", Some(8), "::--max-num-seqs,64,--port,8"),
            ("vllm,--max_num_seqs::8", Some(8), "vllm,--max_num_seqs::64"),
            ("vllm,--max_num-seqs=1K::", Some(1024), "vllm,--max_num-seqs=64::"),
            ("::--max-num-seqs=1.5k", Some(1500), "::--max-num-seqs=64"),
            ("sh,-c::vllm --eager --max-num-seqs 8; x", Some(8), "sh,-c::vllm --eager --max-num-seqs 64; x"),
            (
                "sh,-c::# a\nvllm --max-num-seqs \\\n \"8\"\\\n -x",
                Some(8),
                "sh,-c::# a\nvllm --max-num-seqs \\\n \"64\"\\\n -x",
            ),
            ("::m,--max-num-seqs-other=8", None, "::m,--max-num-seqs-other=8,--max-num-seqs=64"),
            (
                "sh,-c::# --max-num-seqs 4\nvllm --max-num-seqs 8",
                Some(8),
                "sh,-c::# --max-num-seqs 4\nvllm --max-num-seqs 64",
            ),
            ("vllm,serve::", None, "vllm,serve::--max-num-seqs=64"),
        ] {
            let mut found = line(written);
            assert_eq!(found.number(SEQS).unwrap(), value, "{written}");
            found.set(SEQS, 64).unwrap();
            assert_eq!(found, line(changed));
        }
    }

    #[test]
    fn what_cannot_be_changed_safely_is_refused() {
        for (written, cause) in [
            ("::--max-num-seqs=8,--max_num_seqs,9", "more than once"),
            ("::--max-num-seqs,$(SEQS)", "not a plain number"),
            ("sh,-c::vllm --max-num-seqs ${SEQS:-8}", "not a plain number"),
            ("::--max-num-seqs=0", "not a plain number"),
            ("::--max-num-seqs", "no value"),
            ("::--max-num-seq=8", "write it out"),
            ("sh,-c::vllm serve # --max-num-seqs 8", "a script"),
            ("/bin/bash,-c::vllm serve", "a script"),
            ("/start.sh::", "a script"),
            ("::", "the image's own"),
        ] {
            let error = line(written).number(SEQS).and_then(|_| line(written).set(SEQS, 64)).unwrap_err();
            assert!(error.to_string().contains(cause), "{written}: {error}");
        }
    }

    #[test]
    fn a_flag_that_a_script_tests_for_is_not_one_that_it_passes() {
        for (script, is_passed) in [
            (r#"if [[ "${MORE:-}" != *"--nnodes"* ]] && [[ "$*" != *"--nnodes"* ]]; then A=""; fi"#, false),
            (r#"if ! [ "$1" = --nnodes ]; then exit; fi"#, false),
            (r#"[[ -z $A || $A =~ --nnodes ]]"#, false),
            (r#"echo "$@" | grep -q -- '--nnodes' && exit"#, false),
            ("case $1 in\n --nnodes) shift;;\n --nnodes=*) ;;\n *'--nnodes'*) ;;\nesac", false),
            (r#"if [[ "$*" != *"--nnodes"* ]]; then A="--nnodes 2"; fi"#, true),
            (r#"[ -n "$A" ] && vllm serve --nnodes 2"#, true),
            (r#"test -d /m; vllm serve $(grep x /m) --nnodes 2"#, true),
            (r#"vllm serve --sizes '{"a": [ 1 ]}' /m/* --nnodes 2"#, true),
            (r#"A+=("--nnodes") A+=(2)"#, true),
            ("vllm serve \\\n  --nnodes 2", true),
        ] {
            assert_eq!(line(&format!("sh,-c::{script}")).has("--nnodes"), is_passed, "{script}");
        }
    }

    #[test]
    fn a_patch_touches_only_the_two_values_and_repeats_no_key() {
        let patch = |written| {
            let mut changed = line(written);
            changed.set(SEQS, 64).and_then(|()| changed.set(TOKENS, 512)).unwrap();
            let step = |step: &Value| format!("{} {} {}", step["op"], step["path"], step["value"]).replace('"', "");
            line(written).patch_to(&changed, "").map(|patch| patch.iter().map(step).collect::<Vec<_>>().join("; "))
        };
        let one_of_each = "test /command/3 8; replace /command/3 64; add /args [--max-num-batched-tokens=512]";
        assert_eq!(patch("vllm,--api-key=k,--max-num-seqs,8::").unwrap(), one_of_each);
        assert_eq!(patch("::m").unwrap(), "add /args/- --max-num-seqs=64; add /args/- --max-num-batched-tokens=512");
        assert_eq!(patch("sh,-c::vllm --api-key sk-1 --max-num-seqs 8 --max-num-batched-tokens 8"), None);
    }
}
