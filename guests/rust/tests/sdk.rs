//! The SDK against its fake host. The conformance suite holds it to the wire format.

use std::num::NonZeroUsize;
use std::time::Duration;

use airlock::testing::Host;
use airlock::{Brief, Code, Error, Failure, Handle, Json, Limits, Options, Outcome, Result, Run, Status, Task, json};
use serde::Deserialize;

fn message(result: &Outcome) -> &str {
    result.failure.as_ref().map_or("", |failure| &failure.message)
}

/// Has the agent "worker" fail on the goal "fail", ask on "ask", and else repeat what it was told.
fn team() -> Host {
    Host::new().agent("worker", |task| match (task.brief.goal.as_str(), &task.brief.facts[..]) {
        ("fail", _) => Outcome {
            failure: Some(Failure { reason: "agent_failed".into(), ..Failure::default() }),
            ..Outcome::default()
        },
        ("ask", []) => Outcome { questions: vec!["Which?".into()], ..Outcome::default() },
        (goal, facts) => Outcome::new(format!("{goal}{}", facts.concat())),
    })
}

fn tasks(goals: &[&str]) -> Vec<Task> {
    goals.iter().map(|&goal| Task::new("worker", goal)).collect()
}

/// Returns each child's conclusion, or the reason for its failure.
fn ends(host: &Host, shape: impl FnOnce(&Run) -> Result<Vec<Outcome>>) -> String {
    let end = |result: Outcome| result.failure.map_or(result.conclusion, |failure| failure.reason);
    let result = host.run(|run, ()| Ok(shape(run)?.into_iter().map(end).collect::<Vec<_>>().join(" ")), "lead");
    assert!(result.ok(), "{result:?}");
    result.conclusion
}

#[test]
fn input_is_typed() {
    #[derive(Deserialize)]
    struct Sum {
        numbers: Vec<i64>,
    }
    let sum = |_: &Run, input: Sum| Ok(Json(input.numbers.iter().sum::<i64>()));
    let brief = Brief { input: Some(json!({"numbers": [1, 2]})), ..Brief::default() };
    assert_eq!(Host::new().run(sum, brief).output, Some(json!(3)));
    assert_eq!(message(&Host::new().run(sum, "add")), "the brief's input: missing field `numbers`");
    assert_eq!(Host::new().run(|_, input: Option<Sum>| Ok(Json(input.is_none())), "add").output, Some(json!(true)));
}

#[test]
fn an_error_keeps_the_checkpoint_and_the_evidence() {
    let agent = |run: &Run, goal: String| {
        run.cite("a.md", "words");
        run.checkpoint("half")?;
        Ok(Json(goal.parse::<u8>()?))
    };
    let result = Host::new().run(agent, "many");
    assert_eq!(
        (result.conclusion.as_str(), result.evidence.len(), message(&result)),
        ("half", 1, "invalid digit found in string")
    );
}

#[test]
fn the_fake_refuses_and_ends_runs() {
    let denied =
        Host::new().run(|run, ()| Ok(Json(run.tool("Read", ()).unwrap_err().code() == Some(&Code::Denied))), "go");
    assert_eq!(denied.output, Some(json!(true)));
    assert_eq!(
        message(&Host::new().run(|run, goal: String| run.prompt("", &goal), "go")),
        "the fake host has no model"
    );
    let asking = Host::new().run(|run, ()| run.ask(&["Which?"]).map(Json), "go");
    assert_eq!((asking.status, asking.questions), (Status::NeedsInput, vec!["Which?".into()]));
}

#[test]
#[should_panic = "a bug"]
fn a_panic_reaches_the_test() {
    Host::new().run(|_, ()| -> Result<String> { panic!("a bug") }, "go");
}

#[test]
fn bulk_is_cut_between_characters() {
    let (host, bulk) = (Host::new(), "€".repeat(200_000));
    let agent = |run: &Run, ()| {
        run.save("bulk", &bulk)?;
        Ok(run.read(Handle::OWN, "bulk", 3, Some(7))?.text)
    };
    assert_eq!(host.run(agent, "go").conclusion, "€€");
    assert_eq!((host.requests("save").len(), host.artifact("bulk")), (3, Some(bulk)));
}

#[test]
fn timeouts_are_read_in_every_unit() {
    for (text, nanos) in
        [("0s", 0), ("7ns", 7), ("1.5µs", 1500), ("2ms", 2_000_000), ("1h2m3.000000004s", 3_723_000_000_004)]
    {
        let limits: Limits = serde_json::from_value(json!({"timeout": text})).unwrap();
        assert_eq!(limits.timeout, Some(Duration::from_nanos(nanos)), "{text}");
    }
    assert!(serde_json::from_value::<Limits>(json!({"timeout": "3 days"})).is_err());
}

#[test]
fn parallel_gives_a_result_for_every_task() {
    let mut mixed = tasks(&["a", "fail", "ask"]);
    mixed.insert(1, Task::new("stranger", "b"));
    let host = team().answers(|_| "ed".into());
    assert_eq!(ends(&host, |run| run.parallel(Options::default(), &mixed)), "a invalid_brief agent_failed asked");

    let unanswered = Options { answer: Some(&|_| Err(Error::failed("no idea"))), ..Options::default() };
    assert_eq!(ends(&team(), |run| run.parallel(unanswered, &tasks(&["ask", "b"]))), "cancelled b");

    let spent = team().budget(Limits { children: Some(0), ..Limits::default() });
    assert_eq!(ends(&spent, |run| run.parallel(Options::default(), &tasks(&["a"]))), "calls_exceeded");
}

#[test]
fn fail_fast_starts_no_more_and_keeps_what_had_ended() {
    let (host, options) = (team(), Options { limit: NonZeroUsize::new(2), fail_fast: true, answer: None });
    assert_eq!(ends(&host, |run| run.parallel(options, &tasks(&["fail", "b", "c"]))), "agent_failed b cancelled");
    assert_eq!((host.requests("spawn").len(), host.requests("cancel").len()), (2, 1));
}

#[test]
fn parallel_leaves_other_children_to_wait() {
    let shape = |run: &Run| {
        run.spawn(&tasks(&["early"]))?;
        let mut results = run.parallel(Options::default(), &tasks(&["late"]))?;
        results.push(run.wait()?.1);
        Ok(results)
    };
    assert_eq!(ends(&team(), shape), "late early");
}

#[test]
fn a_chain_feeds_each_step_and_stops_at_a_failure() {
    let host = team().with_artifact("worker", "notes", "text");
    assert_eq!(
        ends(&host, |run| run.chain(Options::default(), &tasks(&["a", "fail", "c"]))),
        "a agent_failed cancelled"
    );
    let findings = r#"{"status":"done","conclusion":"a","artifacts":["notes"]}"#;
    assert_eq!(
        host.requests("spawn")[1]["tasks"][0]["brief"]["resources"],
        json!([{"name": "notes", "artifact": true, "handle": 1}, {"name": "result of 1", "content": findings}])
    );
}
