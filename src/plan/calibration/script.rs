//! What each round sends, on a server that has the time and the context for it.

pub(super) struct Shape {
    pub purpose: &'static str,
    /// The longest prompt and reply.
    pub prompt: f64,
    pub reply: f64,
    /// The part of a prompt that is shared with others.
    pub shared: f64,
    /// Of one pod's concurrency. Prompts are shortened until the least is affordable.
    pub least: f64,
    pub most: f64,
    /// Whether requests come at a rate, as real traffic's do.
    pub is_paced: bool,
}

const ANY: Shape = Shape {
    purpose: "",
    prompt: f64::INFINITY,
    reply: f64::INFINITY,
    shared: 0.0,
    least: 2.0,
    most: 1024.0,
    is_paced: false,
};

/// Nothing is known yet of the server's speed or context, so this is cheap.
pub(super) const PROBE: Shape = Shape { purpose: "a light load", prompt: 128.0, reply: 16.0, most: 8.0, ..ANY };

/// A short budget ends it early, so what a fit can least do without comes first. Each quarter of the prefix score has
/// a round.
pub(super) const SCRIPT: [Shape; 8] = [
    PROBE,
    Shape { purpose: "cold prompts under load", prompt: 4096.0, reply: 64.0, least: 3.0, ..ANY },
    Shape { purpose: "short contexts in a large batch", prompt: 64.0, reply: 64.0, ..ANY },
    Shape { purpose: "long contexts in a large batch", prompt: 4096.0, shared: 0.9, ..ANY },
    Shape { purpose: "the longest cold prompts", reply: 16.0, least: 1.0, most: 8.0, ..ANY },
    Shape { purpose: "chat at a steady rate", prompt: 1024.0, shared: 0.65, is_paced: true, ..ANY },
    Shape { purpose: "cold prompts with long replies", prompt: 4096.0, least: 4.0, ..ANY },
    // A closed loop hides how late a large batch's tokens are seen, since it then also sends as much later.
    Shape { purpose: "long replies at a steady rate", prompt: 256.0, shared: 0.4, least: 8.0, is_paced: true, ..ANY },
];
