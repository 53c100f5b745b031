
// The server holds every edit. The page holds only drafts: what was typed and not yet applied.
const part = (id) => document.getElementById(id);
const SCORES = { accuracy: "Accuracy", macro_f1: "Macro-F1", mse: "Mean squared error" };
let state, chosen = new URLSearchParams(location.hash.slice(1)).get("topic");
// By topic: its typed `name` and `examples`, and the examples that it had `before`.
const drafts = new Map(JSON.parse(sessionStorage.getItem("drafts")));

async function request(path, action) {
  const sent = action && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ ...action, version: state.version }) };
  const reply = await fetch(path, sent).catch(() => { throw new Error("The server did not answer."); });
  const content = await reply.json().catch(() => ({ detail: "The server failed. Its terminal says why." }));
  if (reply.status === 409) await refresh();
  if (!reply.ok) throw new Error(content.detail);
  return content;
}

function say(text, tone = "") {
  Object.assign(part("status"), { textContent: text, className: `wrap ${tone}` });
}

async function refresh() {
  state = await request("state");
  part("save").close(); // What would be saved must be seen first.
  await draw(chosen);
}

// Shows the topic `next` once the action has succeeded, and returns whether it has.
async function act(action, next = chosen) {
  const dialog = document.querySelector("dialog[open]"), focused = document.activeElement;
  const controls = [...document.querySelectorAll("main, nav .wrap:first-child, dialog form")];
  controls.forEach((element) => { element.inert = true; });
  say(action.kind === "save" ? "Saving…" : "Fitting the model again…");
  try {
    state = await request("act", action);
    if (action.kind === "rename" || action.kind === "merge") setDraft(action.topic, null);
    // Only the name is still a draft. With nothing `before`, the examples are drawn as they now are.
    if (action.kind === "examples") setDraft(action.topic, { name: part("name").value, examples: "", before: [] });
    dialog?.firstChild.reset();
    dialog?.close();
    await draw(next);
    const said = { save: `Saved as ${state.saved}`, undo: "Undone", restore: `Restored ${action.to}`, discard: `Deleted ${action.to}` };
    say(`${said[action.kind] ?? state.edits.at(-1)}.`, "good");
    return true;
  } catch (error) {
    say(error.message, "bad");
    if (dialog) Object.assign(dialog.querySelector(".warning"), { textContent: error.message, hidden: false });
    return false;
  } finally {
    controls.forEach((element) => { element.inert = false; });
    focused.focus({ preventScroll: true });
  }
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
}

function drawList() {
  part("topics").replaceChildren(...state.topics.map((topic) => make("li", {},
    make("button", { type: "button", ariaCurrent: topic.name === chosen ? "true" : null, onclick: () => draw(topic.name) },
      isolated(topic.name), topic.approved && tag("good", "✓"), drafts.has(topic.name) && tag("warn", "typed"),
      make("span", { className: "soft" }, topic.ignore ? "ignored" : percent(Math.min(share(topic), 1)))))));
}

const button = (text, onclick, more) => make("button", { type: "button", onclick, ...more }, text);
const notice = (text, detail, ...buttons) =>
  make("div", { className: "notice warn" }, make("p", {}, text), detail, make("p", { className: "controls" }, buttons));

function drawNotices() {
  part("offers").replaceChildren(...state.offers.map(({ name, edits }) => notice(
    `An earlier review left unsaved edits in ${name}.`,
    edits.length > 0 && make("details", {}, make("summary", {}, counted(edits.length, "edit")), make("ol", {}, edits.map((text) => make("li", {}, text)))),
    button("Restore them", () => act({ kind: "restore", to: name }), { className: "primary" }),
    button("Delete them", () => confirm(`Delete ${name}?`) && act({ kind: "discard", to: name })))));
  const strays = [...drafts].filter(([name]) => !state.topics.some((topic) => topic.name === name));
  part("strays").replaceChildren(...strays.map(([name, draft]) => notice(
    `The topic “${name}” is gone or renamed. You had typed this for it:`,
    make("pre", { dir: "auto" }, `${draft.name}\n${draft.examples}`),
    button("Discard this text", () => { setDraft(name, null); drawNotices(); }))));
}

const tidy = (text) => text.trim().split(/\s+/).join(" ");
const linesOf = (text) => [...new Set(text.split("\n").map(tidy).filter(Boolean))];
const areSame = (text, topic) => linesOf(text).join("\n") === topic.examples.map(tidy).join("\n");

function setDraft(name, draft) {
  if (draft) drafts.set(name, draft);
  else drafts.delete(name);
  sessionStorage.setItem("drafts", JSON.stringify([...drafts]));
}

function noteTyping() {
  const topic = current(), name = part("name").value, examples = part("examples").value;
  const isChanged = tidy(name) !== tidy(topic.name) || !areSame(examples, topic);
  setDraft(topic.name, isChanged && { name, examples, before: topic.examples.map(tidy) });
  part("revert").hidden = !isChanged;
  drawList();
}

// The typed examples, with whatever a merge, an undo or another tab has added or removed since.
function typedExamples({ examples, before }, topic) {
  if (areSame(before.join("\n"), topic)) return examples;
  const now = topic.examples.map(tidy);
  const kept = linesOf(examples).filter((line) => now.includes(line) || !before.includes(line));
  return [...new Set([...kept, ...now.filter((line) => !before.includes(line))])].join("\n");
}

function drawTopic(topic) {
  const draft = drafts.get(topic.name);
  part("name").value = draft?.name ?? topic.name;
  part("examples").value = draft ? typedExamples(draft, topic) : topic.examples.map(tidy).join("\n");
  noteTyping();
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
    select.onchange = async () => {
      if (!await act({ kind: "fix", text, [key]: select.value })) select.value = selected;
    };
    return select;
  };
  return make("div", { className: "clause" },
    make("p", { dir: "auto" }, make("span", { className: "soft" }, before), make("mark", { className: "c0" }, text),
      make("span", { className: "soft" }, after), is_corrected && [" ", tag("good", "fixed")]),
    choice("Topic", state.topics.map(({ name }) => name), chosen, "to"), choice("Leaning", state.leanings, leaning, "leaning"));
}

async function drawClauses(start) {
  const topic = chosen, { total, clauses } = await request(`clauses?${new URLSearchParams({ topic, start, version: state.version })}`);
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
  drawNotices();
  drawTopic(current());
  await drawClauses(0).catch(complain);
}

// Each returns whether the step after it may go ahead.
const applyExamples = async () => areSame(part("examples").value, current()) || act({ kind: "examples", topic: chosen, text: part("examples").value });
const applyName = async (to = tidy(part("name").value)) => to === tidy(chosen) || act({ kind: "rename", topic: chosen, to }, to);
const applyTyped = async () => await applyExamples() && applyName();

// Text that was typed for a topic out of sight is shown, and not applied unseen.
async function applyAllTyped() {
  if (!await applyTyped()) return false;
  const waiting = state.topics.find(({ name }) => drafts.has(name));
  if (!waiting) return true;
  await draw(waiting.name);
  say(`First apply or discard what you typed for “${waiting.name}”.`, "bad");
  return false;
}

function openDialog(name) {
  part(name).querySelector(".warning").hidden = true;
  part(name).showModal();
}

const onSubmit = (form, perform) => { form.onsubmit = (event) => { event.preventDefault(); perform(); }; };
onSubmit(part("rename"), applyTyped);
onSubmit(part("examples-form"), applyTyped);
onSubmit(part("merge"), async (to = part("into").value) => await applyTyped() && act({ kind: "merge", topic: chosen, to }, to));
onSubmit(part("add").firstChild, () => act({ kind: "add", to: part("new-name").value, text: part("new-examples").value }, tidy(part("new-name").value)));
onSubmit(part("save").firstChild, () => act({ kind: "save", to: part("run-name").value }));
part("name").oninput = part("examples").oninput = noteTyping;
part("revert").onclick = () => { setDraft(chosen, null); drawTopic(current()); };
part("approve").onclick = async () => {
  if (!await applyTyped()) return;
  const on = !current().approved, next = state.topics.find(({ name, approved }) => !approved && name !== chosen);
  act({ kind: "approve", topic: chosen, on }, on && next ? next.name : chosen);
};
part("ignore").onclick = () => act({ kind: "ignore", topic: chosen, on: !current().ignore });
part("approve-all").onclick = async () => await applyAllTyped() && act({ kind: "approve" });
part("undo").onclick = () => act({ kind: "undo" });
part("more").onclick = () => drawClauses(part("clauses").children.length).catch(complain);
part("open-add").onclick = () => openDialog("add");
part("open-save").onclick = async () => {
  if (!await applyAllTyped()) return;
  part("run-name").value ||= state.free_name;
  openDialog("save");
};
for (const name of ["add", "save"]) part(name).querySelector(".cancel").onclick = () => part(name).close();
onbeforeunload = (event) => {
  if (drafts.size || part("new-name").value || part("new-examples").value) event.preventDefault();
};
refresh().then(() => { document.querySelector("main").inert = false; }, complain);
