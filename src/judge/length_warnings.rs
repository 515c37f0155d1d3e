//! Says where the server's token counts part from the workload's, and why. The load was then not the one described.

use crate::{
    api::TokenCounts,
    measure::{CountedBy, Lengths, Tally},
};

const DROPS_OR_MISCOUNTS: &str =
    "the server may drop what does not fit its context, or the tokenizer is not the model's";
const SHORT_HISTORY: &str =
    "in a session, earlier replies may read back as fewer tokens, or be dropped to fit the context";

/// `tokens` are those that the report shows, and `all` is of every stage and model.
pub(super) fn length_warnings(tokens: &TokenCounts, all: &Tally) -> Vec<String> {
    prompts(tokens, all).into_iter().chain(replies(tokens, all)).collect()
}

fn prompts(tokens: &TokenCounts, all: &Tally) -> Option<String> {
    let (cut, prompts) = (all.lengths.cut_prompts, all.slo_counts.succeeded.requests);
    let totals = totals("prompts", tokens.input, tokens.asked_input);
    let cause = match all.lengths.cut_to {
        Some([fewest, most]) if fewest == most => format!(
            "the server cut {cut} of {prompts} prompts to {most} tokens, as Ollama does to fit its context; \
             give it a longer context, or send shorter prompts"
        ),
        Some(_) => {
            format!("{cut} of {prompts} prompts were counted as shorter than they were sent; {DROPS_OR_MISCOUNTS}")
        }
        None if totals.is_none() => return None,
        None if tokens.input < tokens.asked_input => SHORT_HISTORY.into(),
        None => "a tokenizer makes them exact, but for a chat template".into(),
    };
    Some(Vec::from_iter(totals.into_iter().chain([cause])).join("; "))
}

fn replies(tokens: &TokenCounts, all: &Tally) -> Vec<String> {
    let (Lengths { long_replies, capped_replies, .. }, replies) = (all.lengths, all.slo_counts.succeeded.requests);
    let causes = [
        (
            long_replies,
            "went past the limit on their length; \
             if this server reads only max_tokens, as Ollama does, set target.maxTokensField: max_tokens",
        ),
        (
            capped_replies,
            "were shorter than was asked for, since the server came to a limit of its own, such as its context",
        ),
        (
            all.slo_counts.short.saturating_sub(capped_replies),
            "were shorter than was asked for; \
             if this server ignores ignore_eos, as Ollama and TGI do, set target.ignoreEos: false",
        ),
    ];
    let found = causes.iter().filter(|(count, _)| *count > 0);
    let mut warnings: Vec<_> = found.map(|(count, cause)| format!("{count} of {replies} replies {cause}")).collect();
    let Some(totals) = totals("replies", tokens.output, tokens.asked_output) else { return warnings };
    let cause = match all.counted_by.get(CountedBy::Usage) {
        _ if !warnings.is_empty() => warnings.remove(0),
        counted if counted < replies => {
            "the server gave no usage, so they were counted from their text or events".into()
        }
        _ if tokens.output < tokens.asked_output => "the server was free to end replies when the model did".into(),
        _ => "the server does not hold reasoning to the limit on their length".into(),
    };
    warnings.insert(0, format!("{totals}; {cause}"));
    warnings
}

fn totals(kind: &str, counted: Option<u64>, asked: Option<u64>) -> Option<String> {
    let (counted, asked) = (counted?, asked?);
    Lengths::differ(counted, asked).then(|| format!("the {kind} had {counted} tokens where {asked} were asked for"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        measure::{Record, StageTally, Window, summarize},
        testing::answered,
    };

    /// Each record is a worker's, so that the tallies are merged too.
    fn warnings(records: impl IntoIterator<Item = Record>) -> String {
        let tallies = records.into_iter().map(|record| {
            let mut tally = StageTally::new(1, &serde_json::from_str(r#"{"concurrency": 1}"#).unwrap());
            tally.add(0, &record);
            tally
        });
        let all = StageTally::merged(&tallies.collect::<Vec<_>>()).all_models();
        length_warnings(&summarize(&all, &Window::default()).tokens.unwrap(), &all).join("\n")
    }

    #[test]
    fn prompts_that_are_not_as_sent_get_their_own_cause() {
        let of = |lengths: &[(u32, u32)]| {
            let prompt = |&(asked, counted)| Record {
                asked_input_tokens: Some(asked),
                input_tokens: Some(counted),
                ..answered(1)
            };
            warnings(lengths.iter().map(prompt))
        };
        assert_eq!(of(&[(1500, 1510), (400, 399)]), "");
        let cut = of(&[(1500, 512), (900, 512), (100, 110)]);
        assert!(cut.contains("the server cut 2 of 3 prompts to 512 tokens") && !cut.contains("tokenizer"), "{cut}");
        let seldom = of(&[vec![(500, 500); 99], vec![(900, 512)]].concat());
        assert!(seldom.starts_with("the server cut 1 of 100 prompts to 512 tokens"), "{seldom}");
        assert!(of(&[(1500, 1200), (900, 700)]).ends_with(DROPS_OR_MISCOUNTS));
        let later_turn = Record { turn: Some(2), asked_input_tokens: Some(90), input_tokens: Some(50), ..answered(1) };
        assert!(warnings([later_turn]).ends_with(SHORT_HISTORY));
        assert!(of(&[(100, 130)]).ends_with("a tokenizer makes them exact, but for a chat template"));
    }

    #[test]
    fn replies_that_are_not_as_asked_get_their_own_cause() {
        let reply = |tokens| Record {
            asked_output_tokens: Some(40),
            output_tokens: Some(tokens),
            counted_by: Some(CountedBy::Usage),
            ..answered(1)
        };
        let causes = ["maxTokensField", "its context", "ignore_eos", "no usage", "free to end", "reasoning"];
        let replies = [
            Record { long: true, ..reply(500) },
            Record { short: true, capped: true, ..reply(8) },
            Record { short: true, ..reply(8) },
            Record { counted_by: Some(CountedBy::Events), ..reply(8) },
            reply(8),
            reply(500),
        ];
        for (record, cause) in replies.into_iter().zip(causes) {
            let warning = warnings([record]);
            assert_eq!(Vec::from_iter(causes.into_iter().filter(|it| warning.contains(it))), [cause], "{warning}");
        }
        let seldom = warnings([Record { long: true, ..reply(41) }, reply(40)]);
        assert!(seldom.starts_with("1 of 2 replies went past the limit"), "{seldom}");
    }
}
