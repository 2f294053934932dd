use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::wire::nullable;
use crate::{Handle, Result, Run};

/// One step of a work log. A string converts to one with that step.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct LogEntry {
    /// What the agent does.
    pub step: String,
    /// How the step stands.
    pub status: String,
    /// Its partial result.
    pub detail: String,
}

impl<T: Into<String>> From<T> for LogEntry {
    fn from(step: T) -> Self {
        Self { step: step.into(), ..Self::default() }
    }
}

/// Part of a work log.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct LogPage {
    /// The steps.
    #[serde(deserialize_with = "nullable")]
    pub entries: Vec<LogEntry>,
    /// The number of the first of them, from 0.
    pub first: u64,
    /// The offset of the following page.
    pub next: Option<u64>,
    /// The number of steps in the whole log.
    pub total: u64,
}

/// Part of an artifact.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Page {
    /// The text, cut between characters.
    pub text: String,
    /// The offset of the following page.
    pub next: Option<u64>,
    /// The size of the whole artifact.
    pub bytes: u64,
}

impl Run {
    /// Adds a step to the work log, which the parent sees only if it asks.
    pub fn log(&self, entry: impl Into<LogEntry>) {
        let LogEntry { step, status, detail } = entry.into();
        for detail in pieces(&detail) {
            let _ = self.request::<IgnoredAny>(json!({"op": "log", "text": step, "status": status, "detail": detail}));
        }
    }

    /// Returns a page of the work log of a child that has given a result.
    pub fn read_log(&self, child: Handle, offset: u64, max_bytes: Option<u64>) -> Result<LogPage> {
        self.request(json!({"op": "read_log", "handle": child, "offset": offset, "max_bytes": max_bytes.unwrap_or(0)}))
    }

    /// Keeps bulk as an artifact, in place of any of that name. The result lists it.
    pub fn save(&self, name: &str, text: &str) -> Result<()> {
        self.write(name, text, false)
    }

    /// Adds to an artifact, or starts it.
    pub fn append(&self, name: &str, text: &str) -> Result<()> {
        self.write(name, text, true)
    }

    fn write(&self, name: &str, text: &str, mut append: bool) -> Result<()> {
        for text in pieces(text) {
            self.request::<IgnoredAny>(json!({"op": "save", "name": name, "text": text, "append": append}))?;
            append = true;
        }
        Ok(())
    }

    /// Makes a child's artifact one of the agent's own, without reading it.
    pub fn adopt(&self, child: Handle, name: &str) -> Result<()> {
        self.request::<IgnoredAny>(json!({"op": "save", "handle": child, "name": name})).map(drop)
    }

    /// Returns a page of a child's artifact. [`Handle::OWN`] reads the agent's
    /// own, and those that its brief names.
    pub fn read(&self, owner: Handle, name: &str, offset: u64, max_bytes: Option<u64>) -> Result<Page> {
        let max_bytes = max_bytes.unwrap_or(0);
        self.request(json!({"op": "read", "handle": owner, "name": name, "offset": offset, "max_bytes": max_bytes}))
    }
}

/// Cuts text so that each piece, escaped, fits in a request. There is at least one.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    const MOST: usize = 256 << 10;
    let mut left = Some(text);
    std::iter::from_fn(move || {
        let text = left?;
        let end = (MOST..text.len()).find(|&at| text.is_char_boundary(at));
        left = end.map(|end| &text[end..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}
