
// The table of an input's reasons, the strongest first, with a switch for each.
const STEPS = 50, MOST_COLUMNS = 5;
const STRONG_REASONS = 3, LISTED_REASONS = 5, SHORT_TEXT = 300, QUOTED = 140;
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

// What the reasons move: the mean rating, the answer's chances, or the values.
// The mean rating has no `level` to show, since it would stand beside the answer as a second one.
function columnsOf(said, logits) {
  if (model.scale) {
    const measure = (at) => outputsOf(at).reduce((sum, chance, label) => sum + chance * model.scale.values[label], 0);
    return [{ title: ["Moves the rating"], measure, change: (size) => `${size < 0 ? "down" : "up"} ${Math.abs(size).toFixed(2)}` }];
  }
  const labels = said.length ? said.map(([label]) => label) : [logits.indexOf(Math.max(...logits))];
  return labels.slice(0, MOST_COLUMNS).map((label) => ({
    measure: (at) => outputsOf(at)[label],
    ...(model.hasLabels
      ? { title: ["Chance of ", quoted(model.labels[label])], level: percent, change: (size) => signed(size, points) }
      : { title: [isolated(model.labels[label])], level: number, change: (size) => signed(size, number) }),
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

// The concepts found in an item, by how far they move its answer.
function strongestFirst(item) {
  const found = [...new Set(item.found.map(([concept]) => concept))], logits = logitsOf(found, item);
  const measures = columnsOf(item.said, logits).map(({ measure }) => measure);
  const sizes = new Map(found.map((c) => [c, Math.max(...measures.map((measure) => Math.abs(shareOf(c, logits, item, measure))))]));
  return found.sort((a, b) => sizes.get(b) - sizes.get(a));
}

// What a concept's name opens: what it means, and where it was found in this text.
function coverage(concept, item) {
  const { towards, is_unnamed: isUnnamed, keywords, examples } = model.concepts[concept], characters = Array.from(item.text);
  const piece = ([start, end]) => characters.slice(start, end).join("");
  const places = item.photo ? [] : item.found.filter(([c]) => c === concept).map(([, ...edges]) => pairs(edges));
  const marked = new Set(places.flatMap(([, , ...words]) => words.map(piece)).filter(Boolean));
  const line = (title, words) => words.length > 0 && make("p", {}, `${title}: `, isolated(words.join(", ")), ".");
  const quotes = (title, texts) => texts.length > 0 && make("div", {}, make("p", {}, `${title}:`),
    make("ul", { className: "excerpts" }, texts.map((text) => make("li", { dir: "auto" }, shortened(Array.from(text), 2 * QUOTED)))));
  return make("div", { className: `coverage ${colour(concept)}` },
    towards && make("p", {}, isUnnamed ? "It holds whatever fits no named topic and speaks for " : "It speaks for ", quoted(towards), "."),
    line("Its usual words", keywords),
    quotes("In this text", places.map(([excerpt]) => piece(excerpt)).filter(Boolean)),
    line("The whole wording counts, and these words add to it", [...marked]),
    quotes("Its examples", examples));
}

// Calls `onChange` with the answer that the switches give, or with null if they stand as found.
function reasons(item, card, onChange) {
  const found = strongestFirst(item), on = new Set(found), rows = new Map(), characters = Array.from(item.text);
  const isLong = !item.photo && characters.length > SHORT_TEXT;
  const row = (...title) => make("tr", {}, make("th", { scope: "row" }, ...title));
  const head = make("tr", {}, make("th", {}, found.length > 1 ? "Reasons, the strongest first" : "Reason"));
  const start = row("Without any reason"), total = row("With all its reasons"), body = make("tbody", {});
  const note = make("span", { className: "soft", role: "status" });
  const adder = make("select", { ariaLabel: "Add a concept" }, make("option", { value: "" }, "What if it also had…"));
  const add = make("button", { type: "button" }, "Add"), undo = make("button", { type: "button" }, "Undo");
  const weaker = found.length > LISTED_REASONS + 1 ? found.slice(LISTED_REASONS) : [];
  const more = make("button", { type: "button", hidden: !weaker.length }, `Show ${weaker.length} weaker reasons`);
  const marks = () => card.querySelectorAll("[data-id]");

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
    fill(start, "td", ({ level, measure }) => level?.(measure(model.base)));
    fill(total, "td", ({ level, measure }) => level?.(measure(logits)));
    rows.forEach((line, concept) => {
      line.querySelector("input").checked = on.has(concept);
      fill(line, "td", ({ change, measure }) => (on.has(concept) ? change(shareOf(concept, logits, item, measure)) : "off"));
    });
    marks().forEach((mark) => mark.classList.toggle("off", !on.has(Number(mark.dataset.id))));
    undo.hidden = !isChanged;
    note.textContent = "";
    onChange(isChanged ? said : null);
  }

  // The marks of the opened reasons stand out in the text, or else those of the strongest.
  function emphasise() {
    const opened = [...rows.keys()].filter((concept) => rows.get(concept).querySelector("details").open);
    const strong = opened.length ? opened : found.slice(0, STRONG_REASONS);
    marks().forEach((mark) => mark.classList.toggle("weak", !strong.includes(Number(mark.dataset.id))));
  }

  function list(concept) {
    const box = make("input", { type: "checkbox", ariaLabel: `Count ${model.concepts[concept].title}` });
    box.onchange = () => { on[box.checked ? "add" : "delete"](concept); update(); };
    const sentence = item.found.find(([c]) => c === concept)?.slice(3, 5);
    const quote = isLong && sentence && shortened(characters.slice(...sentence), QUOTED);
    const summary = make("summary", {}, make("span", { className: "name" }, named(concept)), quote && make("q", { dir: "auto" }, quote));
    const details = make("details", { ontoggle: emphasise }, summary, coverage(concept, item));
    rows.set(concept, body.appendChild(row(make("div", { className: "reason" }, box, details))));
  }

  function showWeaker() {
    weaker.forEach((concept) => rows.get(concept).classList.remove("folded"));
    more.hidden = true;
  }

  function open(concept) {
    if (weaker.includes(concept)) showWeaker();
    rows.get(concept).querySelector("details").open = true;
    rows.get(concept).querySelector("summary").focus();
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
  more.onclick = () => { showWeaker(); rows.get(weaker[0]).querySelector("input").focus(); };
  card.querySelectorAll(".text :is(.caption, .id)").forEach((name) => { name.onclick = () => open(Number(name.dataset.id)); });
  found.forEach(list);
  weaker.forEach((concept) => rows.get(concept).classList.add("folded"));
  const table = make("table", { className: "reasons" }, make("thead", {}, head), body, !model.scale && make("tfoot", {}, start, total));
  // A long text would push its reasons far from the answer.
  (isLong ? card.firstChild : card.lastChild).after(table, make("p", { className: "controls" }, more, adder, add, undo, note));
  emphasise();
  update();
}
