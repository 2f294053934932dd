//! Children side by side, and one after another.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::wire::unset;
use crate::{Error, Handle, Outcome, Resource, Result, Run, Status, Task};

type Answerer<'a> = &'a dyn Fn(&Outcome) -> Result<Vec<String>>;

/// How several children are run. By default as many run at once as the host
/// allows, a failure stops no sibling, and questions go up.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// The most children that run at once.
    pub limit: Option<std::num::NonZeroUsize>,
    /// Cancels all the others when one fails.
    pub fail_fast: bool,
    /// Gives one answer for each of a child's questions, in place of [`Run::ask`].
    /// An error cancels that child.
    pub answer: Option<Answerer<'a>>,
}

/// What a step hears of the one before. The bill and the ids would differ in a resumed run.
#[derive(Serialize)]
struct Findings {
    status: Status,
    conclusion: String,
    #[serde(skip_serializing_if = "unset")]
    output: Option<Value>,
    #[serde(skip_serializing_if = "unset")]
    assumptions: Vec<String>,
    #[serde(skip_serializing_if = "unset")]
    uncertainties: Vec<String>,
    #[serde(skip_serializing_if = "unset")]
    truncated: bool,
    #[serde(skip_serializing_if = "unset")]
    artifacts: Vec<String>,
}

impl Run {
    /// Runs tasks side by side, and returns their results in order. A task that
    /// fails or is refused is a result, not an error.
    pub fn parallel(&self, options: Options, tasks: &[Task]) -> Result<Vec<Outcome>> {
        let mut results = vec![None; tasks.len()];
        let mut waiting = tasks.iter().enumerate();
        let mut running = BTreeMap::new();
        let mut failed = None;
        while failed.is_none() {
            let has_room = options.limit.is_none_or(|limit| running.len() < limit.get());
            let (at, result) = if let Some((at, task)) = has_room.then(|| waiting.next()).flatten() {
                match self.start(task) {
                    Ok(handle) => {
                        running.insert(handle, at);
                        continue;
                    }
                    Err(refused) => (at, *refused),
                }
            } else if running.is_empty() {
                break;
            } else {
                let (handle, result) = self.wait_for(&|handle| running.contains_key(&handle))?;
                let Some(result) = self.settle(options, handle, result)? else { continue };
                (running.remove(&handle).expect("it was waited for"), result)
            };
            failed = (options.fail_fast && !result.ok()).then_some(at);
            results[at] = Some(result);
        }
        let failed = failed.unwrap_or_default();
        for (handle, at) in running {
            self.cancel(handle)?;
            let (_, result) = self.wait_for(&|other| other == handle)?;
            // One that had ended by then keeps its result.
            let ended = result.ok() || result.failure.as_ref().is_some_and(|failure| failure.reason != "cancelled");
            results[at] = Some(if ended { result } else { given_up(result, failed) });
        }
        let results = results.into_iter().zip(tasks);
        Ok(results.map(|(result, task)| result.unwrap_or_else(|| given_up(unstarted(task), failed))).collect())
    }

    /// Runs tasks one after another. Each gets the artifacts of the one before, and
    /// its result as the resource "result of N", from 1. Those after a failure do
    /// not start, and fail as cancelled.
    pub fn chain(&self, options: Options, tasks: &[Task]) -> Result<Vec<Outcome>> {
        let mut tasks = tasks.to_vec();
        tasks.iter_mut().skip(1).for_each(|task| self.pin_for_later(task));
        let mut results: Vec<Outcome> = Vec::new();
        for task in &mut tasks {
            if let Some(before) = results.last() {
                if !before.ok() {
                    break;
                }
                feed(task, before, results.len())?;
            }
            results.extend(self.parallel(options, std::slice::from_ref(task))?);
        }
        let ran = results.len();
        results.extend(tasks[ran..].iter().map(|task| given_up(unstarted(task), ran - 1)));
        Ok(results)
    }

    /// Starts a task alone, so that one refusal does not hold up the others.
    fn start(&self, task: &Task) -> Result<Handle, Box<Outcome>> {
        let refused = |reason, why: &str| Box::new(unstarted(task).fail(reason, format!("it did not start: {why}")));
        // One child too many would end the run, and lose the results of the others.
        let left = self.budget().unwrap_or_default();
        if left.depth == Some(0) {
            return Err(refused("depth_exceeded", "its parent may have no children"));
        } else if left.children == Some(0) {
            return Err(refused("calls_exceeded", "no more children are allowed"));
        }
        self.spawn(std::slice::from_ref(task))
            .and_then(|handles| handles.first().copied().ok_or_else(|| Error::failed("the host gave no handle")))
            .map_err(|error| refused("invalid_brief", &error.to_string()))
    }

    /// Returns a child's last result, or `None` if it has been answered and goes on.
    fn settle(&self, options: Options, handle: Handle, result: Outcome) -> Result<Option<Outcome>> {
        if result.status != Status::NeedsInput {
            return Ok(Some(Outcome { handle, ..result }));
        }
        let answers = options.answer.map_or_else(|| self.ask(&result.questions), |answer| answer(&result));
        let Err(error) = answers.and_then(|answers| self.answer(handle, &answers)) else {
            return Ok(None);
        };
        self.cancel(handle)?;
        Ok(Some(result.fail("cancelled", format!("its question was not answered: {error}"))))
    }

    /// Leaves alone what cannot be pinned yet, such as a file that an earlier step is to write.
    fn pin_for_later(&self, task: &mut Task) {
        for resource in &mut task.brief.resources {
            if resource.content.is_empty() && resource.version.is_empty() {
                let pinned = self.pin(std::slice::from_ref(resource)).unwrap_or_default().pop();
                resource.version = pinned.unwrap_or_default().version;
            }
        }
    }
}

fn feed(task: &mut Task, before: &Outcome, number: usize) -> Result<()> {
    let Outcome { status, conclusion, output, assumptions, uncertainties, truncated, .. } = before.clone();
    let artifacts: Vec<_> = before.artifacts.iter().map(|artifact| artifact.name.clone()).collect();
    let resources = &mut task.brief.resources;
    // Of two artifacts with one name the host renames the later, so these go first.
    resources.splice(0..0, artifacts.iter().map(|name| Resource::artifact(before.handle, name)));
    let findings = Findings { status, conclusion, output, assumptions, uncertainties, truncated, artifacts };
    resources.push(Resource::text(format!("result of {number}"), serde_json::to_string(&findings)?));
    Ok(())
}

fn unstarted(task: &Task) -> Outcome {
    Outcome { agent: task.agent.clone(), ..Outcome::default() }
}

fn given_up(result: Outcome, failed: usize) -> Outcome {
    result.fail("cancelled", format!("the step \"{}\" failed", failed + 1))
}
