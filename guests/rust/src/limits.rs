use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::wire::unset;

/// Bounds on an agent. `None` is not set, and zero allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// The tokens of one model call, prompt plus completion.
    #[serde(skip_serializing_if = "unset")]
    pub window: Option<u64>,
    /// The tokens of the agent and all its descendants.
    #[serde(skip_serializing_if = "unset")]
    pub tokens: Option<u64>,
    /// Their price in US dollars.
    #[serde(skip_serializing_if = "unset")]
    pub cost: Option<f64>,
    /// Their units of computing.
    #[serde(skip_serializing_if = "unset")]
    pub fuel: Option<u64>,
    /// Their calls of models.
    #[serde(skip_serializing_if = "unset")]
    pub model_calls: Option<u64>,
    /// Their calls of tools.
    #[serde(skip_serializing_if = "unset")]
    pub tool_calls: Option<u64>,
    /// The number of descendants.
    #[serde(skip_serializing_if = "unset")]
    pub children: Option<u64>,
    /// The generations that may exist below the agent.
    #[serde(skip_serializing_if = "unset")]
    pub depth: Option<u64>,
    /// The number of its own children that run at once.
    #[serde(skip_serializing_if = "unset")]
    pub parallel: Option<u64>,
    /// The bytes of one instance.
    #[serde(skip_serializing_if = "unset")]
    pub memory: Option<u64>,
    /// The time from the agent's start to its end.
    #[serde(skip_serializing_if = "unset", with = "timeout")]
    pub timeout: Option<Duration>,
}

/// A timeout is a string such as "1h2m3.5s".
mod timeout {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(timeout: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        let nanos = timeout.unwrap_or_default().as_nanos().min(i64::MAX as u128);
        to.collect_str(&format_args!("{nanos}ns"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
        let text = String::deserialize(from)?;
        parse(&text).map(Some).ok_or_else(|| D::Error::custom(format!("{text:?} is not a duration")))
    }

    fn parse(mut text: &str) -> Option<Duration> {
        let numeric = |c: char| c.is_ascii_digit() || c == '.';
        let mut total = Duration::ZERO;
        while !text.is_empty() {
            let (number, rest) = text.split_at(text.find(|c| !numeric(c))?);
            let (unit, rest) = rest.split_at(rest.find(numeric).unwrap_or(rest.len()));
            let nanos = match unit {
                "h" => 3600e9,
                "m" => 60e9,
                "s" => 1e9,
                "ms" => 1e6,
                "µs" | "us" => 1e3,
                "ns" => 1.0,
                _ => return None,
            };
            total += Duration::from_nanos((number.parse::<f64>().ok()? * nanos).round() as u64);
            text = rest;
        }
        Some(total)
    }
}
