
// The server holds every edit. The page holds only drafts: what was typed and not yet applied.
const part = (id) => document.getElementById(id);
const SCORES = { accuracy: "Accuracy", macro_f1: "Macro-F1", mse: "Mean squared error" };
const PAGE = 25;
let state, chosen = new URLSearchParams(location.hash.slice(1)).get("topic");
// By topic: its typed `name` and `examples`, and the examples that it had `before`.
const drafts = new Map(JSON.parse(sessionStorage.getItem("drafts")));

async function request(path, action) {
  const sent = action && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ ...action, version: state.version }) };
  const reply = await fetch(path, sent).catch(() => { throw new Error(action ? "The server did not answer, so this change is not confirmed." : "The server did not answer."); });
  const content = await reply.json().catch(() => ({ detail: "The server failed. Its terminal says why." }));
  if (reply.status === 409) await refresh();
  if (!reply.ok) throw new Error(content.detail);
  return content;
}

function say(text, tone) {
  Object.assign(part("status"), { textContent: text, className: tone });
}

async function refresh() {
  state = await request("state");
  part("save").close(); // What would be saved or approved must be seen first.
  part("names").close();
  await draw(chosen);
}

// Actions wait their turn, since each needs the state that the last one left. A double click is one action.
let lastAction = Promise.resolve();
const underWay = new Set();

// Shows the topic `next`, if any, once the action has succeeded, and returns whether it has.
function act(action, next) {
  const key = JSON.stringify(action);
  if (underWay.has(key)) return false;
  underWay.add(key);
  lastAction = lastAction.then(() => perform(action, next)).finally(() => underWay.delete(key));
  return lastAction;
}

async function perform(action, next) {
  const focused = document.activeElement, lastEdit = state.edits.at(-1), place = state.topics.indexOf(current());
  // While a clause is being fixed, the owner may go on to the next, or open a dialog.
  const isFix = action.kind === "fix", dialog = isFix ? null : document.querySelector("dialog[open]");
  const controls = isFix ? [] : [...document.querySelectorAll("main, nav, dialog form")];
  controls.forEach((element) => { element.inert = true; });
  say(action.kind === "save" ? "Saving…" : "Working…", "busy");
  try {
    state = await request("act", action);
    if (action.kind === "rename" || action.kind === "merge") setDraft(action.topic, null);
    // Only the name is still a draft. With nothing `before`, the examples are drawn as they now are.
    if (action.kind === "examples") setDraft(action.topic, { name: part("name").value, examples: "", before: [] });
    if (action.kind === "rename") listed = next;
    if (["examples", "merge", "restore"].includes(action.kind)) listed = null; // Other clauses are now the least sure.
    if (action.kind === "undo" && current().name !== chosen) next = state.topics[place]?.name; // It has its old name again.
    dialog?.firstChild.reset();
    dialog?.close();
    await draw(next ?? chosen);
    const said = { save: `Saved as ${state.saved}`, undo: `Undone: ${lastEdit}`, restore: `Restored ${action.to}`, discard: `Deleted ${action.to}` };
    say(`${said[action.kind] ?? state.edits.at(-1)}.`, "good");
    return true;
  } catch (error) {
    complain(error);
    if (dialog) Object.assign(dialog.querySelector(".warning"), { textContent: error.message, hidden: false });
    return false;
  } finally {
    controls.forEach((element) => { element.inert = false; });
    if (!isFix) focusOn(focused, part("name"));
  }
}

// The first of these that can take the focus.
function focusOn(...elements) {
  elements.find((element) => element?.getClientRects().length)?.focus({ preventScroll: true });
}

// The row with the focus stays where it is on the screen, whatever grows or shrinks above it.
function keepingPlace(redraw) {
  const row = document.activeElement.closest(".clause"), top = () => row?.getBoundingClientRect().top ?? 0, before = top();
  redraw();
  if (row?.isConnected) scrollBy(0, top() - before);
}

async function save() {
  const show = (step) => { part("step").textContent = step; };
  const timer = setInterval(() => request("step").then(show, () => {}), 400);
  show("Saving…");
  part("step").hidden = false;
  await act({ kind: "save", to: part("run-name").value });
  clearInterval(timer);
  part("step").hidden = true;
}

const isOther = (topic) => topic.name.toLowerCase() === "other";
const conceptsOf = (topic) => topic.concepts.filter(({ id }) => id !== null);
const options = (names) => names.map((name) => make("option", { value: name }, name));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function drawSummary() {
  const { score, answers, edits, topics } = state;
  const figure = (value) => (model.hasLabels ? `${(100 * value).toFixed(1)}%` : number(value));
  const chance = answers.may_be_chance ? "which may be chance" : "which is unlikely to be chance";
  const [better, worse] = model.hasLabels ? ["fixed", "broken"] : ["nearer", "farther off"];
  part("score").replaceChildren(`${SCORES[score.name]} on held-out texts: ${figure(score.before)}${edits.length ? ` → ${figure(score.after)}` : ""}`);
  if (answers.changed || score.before !== score.after) {
    part("score").append(make("small", { className: "soft" }, ` ${answers.fixed} ${better} and ${answers.broken} ${worse}, ${chance}`));
  }
  part("undo").ariaDisabled = !edits.length; // A disabled button would lose the focus.
  part("warnings").replaceChildren(...state.warnings.map((text) => make("p", { className: "warning warn" }, text)));
  part("progress").textContent = `${topics.filter((topic) => topic.approved).length} of ${topics.length} topics approved`;
  part("edit-count").textContent = `${counted(edits.length, "edit")}${state.is_saved ? "" : ", not saved yet"}`;
  part("edits").replaceChildren(...edits.map((text) => make("li", {}, text)));
  part("answer-count").textContent = `${answers.changed} of ${counted(answers.texts, "held-out answer")} changed`;
  part("answers").replaceChildren(...answers.examples.map(({ text, before, after }) =>
    make("li", {}, isolated(text.slice(0, 200)), " ", make("b", {}, isolated(before), " → ", isolated(after)))));
}

function drawList() {
  const hadFocus = part("topics").contains(document.activeElement);
  part("topics").replaceChildren(...state.topics.map((topic, at) => make("li", {},
    make("button", { type: "button", ariaCurrent: topic.name === chosen ? "true" : null, onclick: () => draw(topic.name) },
      isolated(topic.name), topic.approved && tag("good", "✓"), drafts.has(topic.name) && tag("warn", "typed"),
      make("span", { className: "soft" }, topic.ignore ? "ignored" : percent(state.shares[at]))))));
  const list = part("topics"), open = list.querySelector("[aria-current]");
  if (hadFocus) focusOn(open);
  list.scrollTop = Math.min(open.offsetTop, Math.max(list.scrollTop, open.offsetTop + open.offsetHeight - list.clientHeight));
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

function effectOf(effect, towards) {
  if (model.scale) return `${signed(effect, (size) => size.toFixed(2))} on the rating`;
  return [`${signed(effect, model.hasLabels ? points : number)} for `, quoted(towards)];
}

function drawTopic(topic) {
  const draft = drafts.get(topic.name);
  part("title").textContent = topic.name;
  part("examples-box").open = !isOther(topic) || topic.examples.length > 0 || Boolean(draft);
  part("name").value = draft?.name ?? topic.name;
  part("examples").value = draft ? typedExamples(draft, topic) : topic.examples.map(tidy).join("\n");
  noteTyping();
  part("examples").required = !isOther(topic);
  part("name").readOnly = part("rename-button").hidden = part("merge").hidden = isOther(topic);
  part("other-note").hidden = !isOther(topic);
  Object.assign(part("approve"), { textContent: topic.approved ? "Withdraw approval" : "Approve", className: topic.approved ? "" : "primary" });
  part("ignore").textContent = topic.ignore ? "Stop ignoring" : "Ignore";
  part("into").replaceChildren(make("option", { value: "" }, "Choose…"), ...options(state.topics.map(({ name }) => name).filter((name) => name !== topic.name)));
  const rows = conceptsOf(topic).map(({ id, leaning, frequency, effect }) => make("tr", {},
    make("th", { scope: "row" }, make("b", {}, isolated(state.names[id]))),
    make("td", { className: "n" }, percent(frequency)),
    make("td", {}, effectOf(effect, state.towards[leaning]))));
  part("concepts").tBodies[0].replaceChildren(...rows);
  part("concepts").parentElement.hidden = !rows.length;
  part("no-concepts").hidden = rows.length > 0 && !topic.ignore;
}

// The list of clauses: whose it is, its rows by id, and the texts that are ticked for a new topic.
let listed = null, lastQuery = 0;
const rows = new Map(), ticked = new Set();

// Choosing changes nothing until it is applied, since a box reports every arrow key as a choice.
function clauseRow({ text, before, after }) {
  const [topic, leaning] = ["Topic", "Leaning"].map((label) => make("select", { ariaLabel: `${label} of “${text}”` }));
  const tick = make("input", { type: "checkbox", checked: ticked.has(text), ariaLabel: `Tick “${text}”`, onchange: () => setTicked(text, tick.checked) });
  const note = make("span"), apply = make("button", { className: "primary" }, "Apply");
  const row = make("form", { className: "clause" }, tick,
    make("p", { dir: "auto" }, make("span", { className: "soft" }, before), make("mark", { className: "c0" }, marked(text)), make("span", { className: "soft" }, after), " ", note),
    make("div", {}, topic, leaning, apply));
  let now = {}, lastBox = topic;
  const changeOf = (box, key) => (box.value === now[key] ? "" : box.value);
  const isPending = () => Boolean(changeOf(topic, "topic") || changeOf(leaning, "leaning"));

  function showChoice() {
    if (!isPending() && document.activeElement === apply) focusOn(lastBox);
    row.classList.toggle("pending", isPending());
  }
  function putBack() {
    [topic.value, leaning.value] = [now.topic, now.leaning];
    showChoice();
  }
  row.onchange = ({ target }) => { lastBox = target; showChoice(); };
  row.onkeydown = (event) => {
    if (event.key === "Escape") putBack();
    if (event.key !== "Enter" || !isPending()) return;
    event.preventDefault();
    row.requestSubmit();
  };
  onSubmit(row, async () => {
    if (!isPending() || row.ariaBusy) return;
    row.ariaBusy = true;
    await act({ kind: "fix", text, to: changeOf(topic, "topic"), leaning: changeOf(leaning, "leaning") });
    row.ariaBusy = null;
    putBack();
  });
  row.update = (clause) => {
    for (const [box, key, names] of [[topic, "topic", state.topics.map(({ name }) => name)], [leaning, "leaning", state.leanings]]) {
      const selected = names.includes(changeOf(box, key)) ? box.value : clause[key];
      // Drawing the options again would close a box that is open.
      if ([...box.options].map(({ value }) => value).join("\n") !== names.join("\n")) box.replaceChildren(...options(names));
      box.value = selected;
    }
    now = clause;
    note.replaceChildren(clause.topic !== chosen ? tag("warn", ["now in ", isolated(clause.topic)]) : clause.is_corrected ? tag("good", "fixed") : "");
    showChoice();
  };
  return row;
}

// The text, with the words that are searched for in bold.
function marked(text) {
  const words = tidy(part("search").value).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", "|");
  return words ? text.split(new RegExp(`(${words})`, "iu")).map((piece, at) => (at % 2 ? make("strong", {}, piece) : piece)) : text;
}

function setTicked(text, isOn) {
  if (isOn) ticked.add(text);
  else ticked.delete(text);
  drawTicked();
}

function drawTicked() {
  part("ticked").hidden = !ticked.size;
  part("add-ticked").textContent = `Make a topic of ${counted(ticked.size, "clause")}`;
}

// Brings the rows up to date in their places, and adds `more`. With `anew`, they replace the old ones.
async function drawClauses(more, anew = false) {
  const query = ++lastQuery, search = tidy(part("search").value), leaning = part("leaning").value;
  if (anew) rows.clear();
  const asked = new URLSearchParams({ topic: chosen, search, leaning, more: rows.size ? more : PAGE, version: state.version });
  for (const id of rows.keys()) asked.append("shown", id);
  part("clauses").ariaBusy = true;
  if (!rows.size) part("clause-count").textContent = "Loading the clauses…";
  const page = await request(`clauses?${asked}`).catch((error) => {
    if (query === lastQuery) complain(error);
  });
  if (query !== lastQuery) return; // Another has been asked since.
  part("clauses").ariaBusy = null;
  if (!rows.size) part("clauses").replaceChildren();
  part("more").textContent = page ? "Show more" : "Try again";
  if (!page) {
    if (!rows.size) part("clause-count").textContent = "The clauses could not be loaded";
    part("more").hidden = false;
    return;
  }
  keepingPlace(() => drawPage(page, `${search && ` with “${search}”`}${leaning && ` leaning “${leaning}”`}`));
}

function drawPage(page, filters) {
  const added = page.clauses.filter(({ id }) => !rows.has(id)).map((clause) => rows.set(clause.id, clauseRow(clause)).get(clause.id));
  page.clauses.forEach((clause) => rows.get(clause.id).update(clause));
  part("clauses").append(...added);
  if (document.activeElement === part("more")) focusOn(added[0]?.elements[0]);
  part("clause-count").textContent = `${counted(page.total, "training clause")}${filters}`;
  part("shown").textContent = page.left ? `${(page.total - page.left).toLocaleString("en")} of ${page.total.toLocaleString("en")} are shown.` : "";
  part("more").hidden = !page.left;
  const hints = page.nouns.map((noun) => button(noun, () => { part("search").value = noun; drawClauses(PAGE, true); }));
  if (!part("nouns").contains(document.activeElement)) part("nouns").replaceChildren(...(hints.length ? ["Often named here:", ...hints] : []));
}

const current = () => state.topics.find(({ name }) => name === chosen) ?? state.topics.find(isOther) ?? state.topics[0];
const complain = (error) => say(error.message, "bad");

async function draw(name) {
  chosen = name;
  chosen = current().name;
  history.replaceState(null, "", `#${new URLSearchParams({ topic: chosen })}`);
  keepingPlace(() => {
    drawSummary();
    drawNotices();
    drawTopic(current());
  });
  const isAnother = listed !== chosen;
  if (isAnother) {
    part("search").value = "";
    part("leaning").replaceChildren(make("option", { value: "" }, "Any"), ...options(state.leanings));
    part("clauses").replaceChildren();
    ticked.clear();
    drawTicked();
  }
  listed = chosen;
  await drawClauses(0, isAnother);
}

// Each returns whether the step after it may go ahead.
const applyExamples = async () => areSame(part("examples").value, current()) || act({ kind: "examples", topic: chosen, text: part("examples").value });
const applyName = async (to = tidy(part("name").value)) => to === tidy(chosen) || act({ kind: "rename", topic: chosen, to }, to);
const applyTyped = async () => await applyExamples() && applyName();

// Text that was typed for a topic out of sight is shown, and not applied unseen.
async function applyAllTyped() {
  await lastAction;
  const unconfirmed = document.querySelector(".clause.pending button");
  if (unconfirmed) {
    unconfirmed.focus();
    say("First apply this choice, or press Escape to take it back.", "bad");
    return false;
  }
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

function onSubmit(form, handle) {
  form.onsubmit = (event) => { event.preventDefault(); handle(); };
}

onSubmit(part("rename"), applyTyped);
onSubmit(part("examples-form"), applyTyped);
onSubmit(part("merge"), async (to = part("into").value) => await applyTyped() && act({ kind: "merge", topic: chosen, to }, to));
onSubmit(part("add").firstChild, () => act({ kind: "add", to: part("new-name").value, text: part("new-examples").value }, tidy(part("new-name").value)));
onSubmit(part("save").firstChild, save);
onSubmit(part("names").firstChild, () => act({ kind: "approve" }));
part("name").oninput = part("examples").oninput = noteTyping;
part("revert").onclick = () => { setDraft(chosen, null); drawTopic(current()); };
part("approve").onclick = async ({ detail: clicks }) => {
  if (clicks > 1 || !await applyTyped()) return; // A second click would approve the next topic unseen.
  const on = !current().approved, next = state.topics.find(({ name, approved }) => !approved && name !== chosen);
  act({ kind: "approve", topic: chosen, on }, on && next ? next.name : chosen);
};
part("ignore").onclick = () => act({ kind: "ignore", topic: chosen, on: !current().ignore });
part("approve-all").onclick = async () => {
  if (!await applyAllTyped()) return;
  const names = (topic) => [...new Set(conceptsOf(topic).map(({ id }) => state.names[id]))].map(isolated);
  part("all-names").replaceChildren(...state.topics.map((topic) => make("li", {}, make("b", {}, isolated(topic.name)), ": ", joined(names(topic)))));
  openDialog("names");
};
part("undo").onclick = () => state?.edits.length && act({ kind: "undo" });
part("more").onclick = () => part("clauses").ariaBusy || drawClauses(PAGE);
part("search").oninput = part("leaning").onchange = () => drawClauses(PAGE, true);
part("open-add").onclick = () => openDialog("add");
part("add-ticked").onclick = () => {
  const word = tidy(part("search").value);
  part("new-name").value ||= word.charAt(0).toUpperCase() + word.slice(1);
  part("new-examples").value = linesOf([part("new-examples").value, ...[...ticked].map(tidy)].join("\n")).join("\n");
  openDialog("add");
};
part("open-save").onclick = async () => {
  if (!state || !await applyAllTyped()) return;
  part("run-name").value ||= state.free_name;
  openDialog("save");
};
for (const dialog of document.querySelectorAll("dialog")) dialog.querySelector(".cancel").onclick = () => dialog.close();
onbeforeunload = (event) => {
  if (drafts.size || part("new-name").value || part("new-examples").value) event.preventDefault();
};
refresh().then(() => {
  document.querySelector("main").inert = false;
  if (part("status").className === "busy") say("", "");
}, (error) => say(`${error.message} Reload the page to try again.`, "bad"));
