//! Write Airlock agents in Rust. An agent is one function:
//!
//! ```
//! use airlock::{Result, Run, json};
//!
//! airlock::agent!(summarise);
//!
//! fn summarise(run: &Run, path: String) -> Result<String> {
//!     let file = run.tool("Read", json!({"file_path": path}))?;
//!     run.prompt("Summarise this file in one sentence.", &file.text)
//! }
//! ```
//!
//! Build it with `airlock build`, and test it natively with [`testing`].
//!
//! The function's input is decoded from the brief's `input`. Without one, a
//! `String` gets the goal. [`IntoOutcome`] lists what it may return. An error or
//! a panic fails the run as `agent_failed`, and keeps the last checkpoint.
//!
//! The target is `wasm32-unknown-unknown`, where `std` has no clock, files or
//! threads, and `println!` prints nothing: use [`Run::log`].

mod brief;
mod chat;
mod children;
mod error;
mod limits;
mod outcome;
mod run;
mod serve;
mod shapes;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod wire;
mod work;

pub use brief::{AgentDef, Brief, Decision, Handoff, Recollection, Resource};
pub use chat::{Chat, ChatReply, FinishReason, Message, Role, ToolCall, ToolDef, ToolReply};
pub use children::{Handle, Task};
pub use error::{Code, Error, Refusal, Result};
pub use limits::Limits;
pub use outcome::{
    Artifact, Check, Denial, Evidence, Failure, Interruption, IntoOutcome, Json, Outcome, Status, Usage,
};
pub use run::Run;
pub use serde_json::{Value, json};
#[doc(hidden)]
pub use serve::{invoke as __invoke, serve_module as __serve_module};
pub use shapes::Options;
pub use work::{LogEntry, LogPage, Page};

/// Makes a function the module's main agent. Any further agents follow under
/// their names, which the manifest must list among its `entries`.
///
/// ```
/// # use airlock::{Result, Run};
/// # fn lead(_: &Run, goal: String) -> Result<String> { Ok(goal) }
/// # fn read(_: &Run, goal: String) -> Result<String> { Ok(goal) }
/// airlock::agent!(lead, "reader" => read);
/// ```
#[macro_export]
macro_rules! agent {
    ($main:expr $(, $name:literal => $entry:expr)* $(,)?) => {
        #[doc(hidden)]
        #[unsafe(no_mangle)]
        pub extern "C" fn airlock_run() {
            $crate::__serve_module(|run| match run.entry.as_str() {
                "" => Some($crate::__invoke(run, $main)),
                $($name => Some($crate::__invoke(run, $entry)),)*
                _ => None,
            })
        }
    };
}
