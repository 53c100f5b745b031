
// The table under an input: how its reasons add up to the answer, with a switch for each.
const STEPS = 50, MOST_COLUMNS = 5;
const hundredths = (value) => value.toFixed(2);
const amountOf = (concept, item) => item.amounts?.[concept] ?? 1;

function logitsOf(concepts, item) {
  return model.base.map((base, label) => concepts.reduce((sum, c) => sum + amountOf(c, item) * model.weights[c][label], base));
}

function outputsOf(logits) {
  if (model.link !== "softmax") return model.link ? logits.map((x) => 1 / (1 + Math.exp(-x))) : logits;
  const top = Math.max(...logits), odds = logits.map((x) => Math.exp(x - top));
  const total = odds.reduce((a, b) => a + b);
  return odds.map((x) => x / total);
}

// Each predicted label with its probability, or each column with its value.
function answerTo(concepts, item) {
  const logits = logitsOf(concepts, item), all = outputsOf(logits).map((value, label) => [label, value]);
  if (model.link === "softmax") return [all[logits.indexOf(Math.max(...logits))]];
  return model.hasLabels ? all.filter(([label]) => logits[label] > model.thresholds[label]) : all;
}

// What the reasons are added up for: the mean rating, the answer's chances, or the values.
function columnsOf(said, logits) {
  if (model.scale) {
    const measure = (at) => outputsOf(at).reduce((sum, chance, label) => sum + chance * model.scale.values[label], 0);
    return [{ title: ["Rating, ", isolated(model.scale.ends)], measure, level: hundredths, change: hundredths }];
  }
  const labels = said.length ? said.map(([label]) => label) : [logits.indexOf(Math.max(...logits))];
  return labels.slice(0, MOST_COLUMNS).map((label) => ({
    measure: (at) => outputsOf(at)[label],
    ...(model.hasLabels
      ? { title: ["Chance of ", quoted(model.labels[label])], level: percent, change: points }
      : { title: [isolated(model.labels[label])], level: number, change: number }),
  }));
}

// Lets all reasons grow together from nothing, and credits each with the change that it causes on
// the way (Aumann-Shapley). The shares then add up to the whole change, in any order.
function shareOf(concept, logits, item, measure) {
  let share = 0;
  for (let step = 0.5; step < STEPS; step++) {
    const nudged = (by) => model.base.map((base, label) =>
      base + (step * (logits[label] - base) + by * amountOf(concept, item) * model.weights[concept][label]) / STEPS);
    share += measure(nudged(0.5)) - measure(nudged(-0.5));
  }
  return share;
}

// Calls `onChange` with the answer that the switches give, or with null if they stand as found.
function reasons(item, card, onChange) {
  const found = [...new Set([...item.found].sort((a, b) => a[1] - b[1]).map(([concept]) => concept))], on = new Set(found), rows = new Map();
  const row = (...title) => make("tr", {}, make("th", { scope: "row" }, ...title));
  const head = make("tr", {}, make("th", {}, "Reason")), start = row("Without any reason"), total = row("With these reasons");
  const body = make("tbody", {}, start), note = make("span", { className: "soft", role: "status" });
  const adder = make("select", { ariaLabel: "Add a concept" }, make("option", { value: "" }, "What if it also had…"));
  const add = make("button", { type: "button" }, "Add"), undo = make("button", { type: "button" }, "Undo");

  function update() {
    const isChanged = on.size !== found.length || found.some((c) => !on.has(c));
    const said = isChanged ? answerTo([...on], item) : item.said, logits = logitsOf([...on], item);
    const columns = columnsOf(said, logits);
    // The first cell stays, since it may hold the focus.
    const fill = (line, cell, content) => {
      [...line.cells].slice(1).forEach((old) => old.remove());
      line.append(...columns.map((column) => make(cell, { className: "n" }, content(column))));
    };
    fill(head, "th", ({ title }) => title);
    fill(start, "td", ({ level, measure }) => level(measure(model.base)));
    fill(total, "td", ({ level, measure }) => level(measure(logits)));
    rows.forEach((line, concept) => {
      line.querySelector("input").checked = on.has(concept);
      fill(line, "td", ({ change, measure }) => (on.has(concept) ? signed(shareOf(concept, logits, item, measure), change) : "off"));
    });
    card.querySelectorAll("[data-id]").forEach((mark) => mark.classList.toggle("off", !on.has(Number(mark.dataset.id))));
    undo.hidden = !isChanged;
    note.textContent = "";
    onChange(isChanged ? said : null);
  }

  function list(concept) {
    const box = make("input", { type: "checkbox" });
    box.onchange = () => { on[box.checked ? "add" : "delete"](concept); update(); };
    rows.set(concept, body.appendChild(row(make("label", {}, box, make("span", {}, named(concept))))));
  }

  // Filled only when needed, since there may be hundreds of concepts for each input.
  adder.onfocus = adder.onpointerdown = () => {
    if (adder.length === 1) adder.append(...model.concepts.map(({ title }, c) => make("option", { value: c }, title)));
  };
  add.onclick = () => {
    const concept = Number(adder.value);
    if (!adder.value || on.has(concept)) {
      note.textContent = adder.value ? "It has that concept already." : "First choose a concept from the list.";
      return;
    }
    if (!rows.has(concept)) list(concept);
    on.add(concept);
    adder.value = "";
    update();
  };
  undo.onclick = () => {
    on.clear();
    rows.forEach((line, concept) => (found.includes(concept) ? on.add(concept) : rows.delete(concept) && line.remove()));
    add.focus();
    update();
  };
  found.forEach(list);
  card.append(make("table", { className: "reasons" }, make("thead", {}, head), body, make("tfoot", {}, total)),
    make("p", { className: "controls" }, adder, add, undo, note));
  update();
}
