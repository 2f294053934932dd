//! This agent answers a question from its notes and from what is attached.

use airlock::{Error, Result, Run};

const INSTRUCTIONS: &str =
    "Answer from the text, in one sentence. If it does not say, answer NONE.";
const NOTES: &str = "The ferry leaves at nine. A ticket costs four euros.";

airlock::agent!(answer);

fn answer(run: &Run, question: String) -> Result<String> {
    let mut text = NOTES.to_owned();
    for attached in &run.brief.resources {
        text = text + "\n\n" + &attached.content;
    }
    // The offline model, too, understands a last line of this form.
    let reply = run.prompt(INSTRUCTIONS, &format!("{text}\n\nQuestion: {question}"))?;
    if reply == "NONE" {
        return Err(Error::nothing_found("nothing was found in the notes"));
    }
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use airlock::testing::Host;
    use airlock::{Brief, Message, Resource, Status};

    use super::answer;

    #[test]
    fn the_model_sees_what_is_attached() {
        let echo = Host::new().model(|chat| Message::assistant(&chat.messages[1].content));
        let mut brief = Brief::from("When is lunch?");
        brief.resources = vec![Resource::text("menu", "Lunch is at noon.")];
        assert!(echo.run(answer, brief).conclusion.contains("noon"));
    }

    #[test]
    fn no_answer_is_empty() {
        let result = Host::new().says("NONE").run(answer, "Who is the captain?");
        assert_eq!(result.status, Status::Empty);
    }
}
