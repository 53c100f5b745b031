
// The server holds every edit, so the page only ever draws what it is told.
const part = (id) => document.getElementById(id);
const SCORES = { accuracy: "Accuracy", macro_f1: "Macro-F1", mse: "Mean squared error" };
let state, chosen = new URLSearchParams(location.hash.slice(1)).get("topic");

async function request(path, action) {
  const sent = action && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(action) };
  const reply = await fetch(path, sent).catch(() => { throw new Error("The server did not answer."); });
  const content = await reply.json();
  if (!reply.ok) throw new Error(content.detail);
  return content;
}

function say(text, tone = "") {
  Object.assign(part("status"), { textContent: text, className: `wrap ${tone}` });
}

// Shows the topic `next` once the action has succeeded.
async function act(action, next = chosen) {
  const dialog = document.querySelector("dialog[open]"), focused = document.activeElement;
  const controls = [...document.querySelectorAll("main, nav .wrap:first-child, dialog form")];
  controls.forEach((element) => { element.inert = true; });
  say(action.kind === "save" ? "Saving…" : "Fitting the model again…");
  try {
    state = await request("act", action);
    dialog?.close();
    await draw(next);
    say(state.saved ? `Saved as ${state.saved}.` : action.kind === "undo" ? "Undone." : `${state.edits.at(-1)}.`, "good");
  } catch (error) {
    say(error.message, "bad");
    if (dialog) Object.assign(dialog.querySelector(".warning"), { textContent: error.message, hidden: false });
  }
  controls.forEach((element) => { element.inert = false; });
  focused.focus({ preventScroll: true });
}

const share = (topic) => topic.concepts.reduce((sum, concept) => sum + (concept.frequency ?? 0), 0);
const isOther = (topic) => topic.name.toLowerCase() === "other";
const options = (names, selected) => names.map((name) => make("option", { value: name, selected: name === selected }, name));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function drawSummary() {
  const { score, answers, edits, topics } = state;
  const figure = (value) => (model.hasLabels ? `${(100 * value).toFixed(1)}%` : number(value));
  part("score").textContent = `${SCORES[score.name]} on held-out texts: ${figure(score.before)}${edits.length ? ` → ${figure(score.after)}` : ""}`;
  part("undo").disabled = !edits.length;
  part("warnings").replaceChildren(...state.warnings.map((text) => make("p", { className: "warning warn" }, text)));
  part("progress").textContent = `${topics.filter((topic) => topic.approved).length} of ${topics.length} topics approved`;
  part("edit-count").textContent = `${counted(edits.length, "edit")}${state.is_saved ? "" : ", not saved yet"}`;
  part("edits").replaceChildren(...edits.map((text) => make("li", {}, text)));
  part("answer-count").textContent = `${answers.changed} of ${counted(answers.texts, "held-out answer")} changed`;
  part("answers").replaceChildren(...answers.examples.map(({ text, before, after }) =>
    make("li", {}, isolated(text.slice(0, 200)), " ", make("b", {}, isolated(before), " → ", isolated(after)))));
  part("topics").replaceChildren(...topics.map((topic) => make("li", {},
    make("button", { type: "button", ariaCurrent: topic.name === chosen ? "true" : null, onclick: () => draw(topic.name) },
      isolated(topic.name), topic.approved && tag("good", "✓"),
      make("span", { className: "soft" }, topic.ignore ? "ignored" : percent(Math.min(share(topic), 1)))))));
}

function drawTopic(topic) {
  part("name").value = topic.name;
  part("examples").value = topic.examples.join("\n");
  part("examples").required = !isOther(topic);
  part("name").readOnly = part("rename-button").hidden = part("merge").hidden = isOther(topic);
  part("other-note").hidden = !isOther(topic);
  Object.assign(part("approve"), { textContent: topic.approved ? "Withdraw approval" : "Approve", className: topic.approved ? "" : "primary" });
  part("ignore").textContent = topic.ignore ? "Stop ignoring" : "Ignore";
  part("into").replaceChildren(make("option", { value: "" }, "Choose…"), ...options(state.topics.map(({ name }) => name).filter((name) => name !== topic.name)));
  const concepts = topic.concepts.filter(({ id }) => id !== null).map(({ leaning, frequency, effect }) =>
    make("li", {}, make("b", {}, isolated(leaning)), `: in ${percent(frequency)} of texts. One typical clause gives `,
      `${signed(effect, model.hasLabels ? points : number)} for `, quoted(state.towards[leaning]), "."));
  part("concepts").replaceChildren(...(concepts.length ? concepts : [make("li", { className: "soft" }, "Its clauses are never a reason.")]));
}

function clauseRow({ text, before, after, leaning, is_corrected }) {
  const choice = (label, names, selected, key) => {
    const select = make("select", { ariaLabel: `${label} of “${text}”` }, options(names, selected));
    select.onchange = () => act({ kind: "fix", text, [key]: select.value });
    return select;
  };
  return make("div", { className: "clause" },
    make("p", { dir: "auto" }, make("span", { className: "soft" }, before), make("mark", { className: "c0" }, text),
      make("span", { className: "soft" }, after), is_corrected && [" ", tag("good", "fixed")]),
    choice("Topic", state.topics.map(({ name }) => name), chosen, "to"), choice("Leaning", state.leanings, leaning, "leaning"));
}

async function drawClauses(start) {
  const topic = chosen, { total, clauses } = await request(`clauses?${new URLSearchParams({ topic, start })}`);
  if (topic !== chosen) return; // Another has been chosen since.
  part("clauses")[start ? "append" : "replaceChildren"](...clauses.map(clauseRow));
  part("clause-count").textContent = counted(total, "training clause");
  part("more").hidden = start + clauses.length >= total;
}

const current = () => state.topics.find(({ name }) => name === chosen) ?? state.topics[0];
const complain = (error) => say(error.message, "bad");

async function draw(name) {
  chosen = name;
  chosen = current().name;
  history.replaceState(null, "", `#${new URLSearchParams({ topic: chosen })}`);
  drawSummary();
  drawTopic(current());
  await drawClauses(0).catch(complain);
}

const tidy = (name) => name.trim().split(/\s+/).join(" ");
const onSubmit = (form, perform) => { form.onsubmit = (event) => { event.preventDefault(); perform(); }; };
onSubmit(part("rename"), () => act({ kind: "rename", topic: chosen, to: part("name").value }, tidy(part("name").value)));
onSubmit(part("examples-form"), () => act({ kind: "examples", topic: chosen, text: part("examples").value }));
onSubmit(part("merge"), () => act({ kind: "merge", topic: chosen, to: part("into").value }, part("into").value));
onSubmit(part("add").firstChild, () => act({ kind: "add", to: part("new-name").value, text: part("new-examples").value }, tidy(part("new-name").value)));
onSubmit(part("save").firstChild, () => act({ kind: "save", to: part("run-name").value }));
part("approve").onclick = () => {
  const on = !current().approved, next = state.topics.find(({ name, approved }) => !approved && name !== chosen);
  act({ kind: "approve", topic: chosen, on }, on && next ? next.name : chosen);
};
part("ignore").onclick = () => act({ kind: "ignore", topic: chosen, on: !current().ignore });
part("approve-all").onclick = () => act({ kind: "approve" });
part("undo").onclick = () => act({ kind: "undo" });
part("more").onclick = () => drawClauses(part("clauses").children.length).catch(complain);
for (const name of ["add", "save"]) {
  part(name).querySelector(".cancel").onclick = () => part(name).close();
  part(`open-${name}`).onclick = () => {
    part(name).firstChild.reset();
    part(name).querySelector(".warning").hidden = true;
    part("run-name").value = state.free_name;
    part(name).showModal();
  };
}
request("state").then((found) => { state = found; return draw(chosen); }).catch(complain);
