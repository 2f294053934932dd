// This agent answers a question from its notes and from what is attached.

import { Outcome, finish, prompt, start } from "./airlock";

const instructions = "Answer from the text, in one sentence. If it does not say, answer NONE.";
const notes = "The ferry leaves at nine. A ticket costs four euros.";

export function run(): void {
  const brief = start().brief;
  let text = notes;
  for (let i = 0; i < brief.resources.length; i++) {
    text += "\n\n" + brief.resources[i].content;
  }
  // The offline model, too, understands a last line of this form.
  const reply = prompt(instructions, `${text}\n\nQuestion: ${brief.goal}`);
  finish(reply == "NONE" ? new Outcome("nothing was found in the notes", "empty") : new Outcome(reply));
}
