//! A run from its brief to its finish request.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::run::Line;
use crate::{Brief, Error, IntoOutcome, Outcome, Result, Run, Status};

/// Reads the brief. Without one, it ends the run as failed.
pub(crate) fn begin(line: Line) -> Option<Run> {
    let mut blank = Run::default();
    blank.line = Some(line);
    match blank.request::<Run>(json!({"op": "brief"})) {
        Ok(mut run) => {
            run.line = blank.line;
            Some(run)
        }
        Err(error) => {
            finish(&blank, blank.failed(error));
            None
        }
    }
}

pub(crate) fn finish(run: &Run, result: Outcome) {
    if let Err(error) = run.submit("finish", result) {
        let _ = run.submit("finish", run.failed(error));
    }
}

/// Calls an agent with its input, and turns what it returns into a result.
pub fn invoke<In, Out>(run: &Run, agent: impl FnOnce(&Run, In) -> Result<Out>) -> Outcome
where
    In: DeserializeOwned,
    Out: IntoOutcome,
{
    match input_of(&run.brief).and_then(|input| agent(run, input)?.into_outcome()) {
        Ok(result) => result,
        Err(Error::NothingFound(why)) => Outcome { status: Status::Empty, ..Outcome::new(why) },
        Err(error) => run.failed(error),
    }
}

/// With no input, a string is the goal, an option is `None`, and a struct has its defaults.
fn input_of<In: DeserializeOwned>(brief: &Brief) -> Result<In> {
    match &brief.input {
        Some(input) => In::deserialize(input),
        None => In::deserialize(&json!(brief.goal))
            .or_else(|_| In::deserialize(&Value::Null))
            .or_else(|_| In::deserialize(&json!({}))),
    }
    .map_err(|error| Error::Failed(format!("the brief's input: {error}")))
}

/// Serves the module's export. `dispatch` gives `None` for an entry that it lacks.
#[cfg(target_family = "wasm")]
pub fn serve_module(dispatch: fn(&Run) -> Option<Outcome>) {
    #[link(wasm_import_module = "airlock_v1")]
    unsafe extern "C" {
        fn call(request: *const u8, length: usize) -> usize;
        fn reply(target: *mut u8);
    }

    fn send(request: &[u8]) -> Vec<u8> {
        // SAFETY: the host reads the request, and then writes exactly as many bytes as it said.
        unsafe {
            let mut answer = vec![0; call(request.as_ptr(), request.len())];
            reply(answer.as_mut_ptr());
            answer
        }
    }

    thread_local!(static RUN: std::cell::OnceCell<Run> = const { std::cell::OnceCell::new() });

    let Some(run) = begin(Box::new(send)) else { return };
    // A panic cannot unwind here, and its trap would say no more than "unreachable".
    std::panic::set_hook(Box::new(|panic| {
        RUN.with(|run| run.get().map(|run| finish(run, run.failed(panic.to_string().replacen('\n', " ", 1)))));
    }));
    RUN.with(|cell| {
        let run = cell.get_or_init(|| run);
        let missing = || format!("the module handles no entry {:?}: name it in airlock::agent!", run.entry);
        finish(run, dispatch(run).unwrap_or_else(|| run.failed(missing())));
    });
}

/// Lets an agent's crate compile natively, for its tests.
#[cfg(not(target_family = "wasm"))]
pub fn serve_module(_: fn(&Run) -> Option<Outcome>) {
    panic!("outside WebAssembly there is no host: use airlock::testing");
}
