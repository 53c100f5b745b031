"use strict";
// Draws one input with its answer and reasons. Users' strings only ever become text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const model = data.model;
const COLOURS = {{ highlights.COLOURS|length }};
const LONG_TEXT = 900, CONTEXT = 110;

function make(tag, attributes, ...children) {
  const element = Object.assign(document.createElement(tag), attributes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}
const isolated = (text) => make("bdi", {}, text);
const colour = (concept) => `c${(concept ?? 0) % COLOURS}`;
const badge = (concept) => make("b", { className: `id ${colour(concept)}` }, concept);
const tag = (tone, text) => make("span", { className: `tag ${tone}` }, text);
const percent = (share) => (share > 0.995 ? "over 99%" : share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`);
const number = (value) => value.toLocaleString("en", Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
const joined = (parts) => parts.flatMap((part, at) => (at ? ["; ", part] : [part]));

function effect(value) {
  const size = model.hasLabels ? `${Math.round(100 * Math.abs(value))} points` : number(Math.abs(value));
  return (value < 0 ? "−" : "+") + size;
}

function logitsOf(concepts, item) {
  return model.base.map((base, label) => concepts.reduce((sum, c) => sum + (item.amounts?.[c] ?? 1) * model.weights[c][label], base));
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

function spoken(said) {
  if (!said.length) return ["no label"];
  return joined(said.map(([label, value]) => make("span", {}, isolated(model.labels[label]),
    model.hasLabels ? make("span", { className: "soft" }, ` (${percent(value)})`) : `: ${number(value)}`)));
}

// Offsets count code points, as Python does. A long stretch with nothing marked can be unfolded.
function highlighted(item) {
  const characters = Array.from(item.text), paragraph = make("p", { className: "text", dir: "auto" });
  const within = (edge) => Math.min(edge, characters.length);
  const edges = [...new Set([0, characters.length, ...item.found.flatMap((f) => f.slice(1).map(within))])].sort((a, b) => a - b);
  edges.slice(1).forEach((right, at) => {
    const left = edges[at], covers = (start, end) => start <= left && right <= end;
    const over = item.found.filter(([, start, end]) => covers(start, end));
    const piece = (from, to) => characters.slice(from, to).join("");
    if (!over.length && characters.length > LONG_TEXT && right - left > 3 * CONTEXT) {
      const unfold = make("button", { type: "button", className: "unfold", ariaLabel: "Show the text left out" }, "…");
      unfold.onclick = () => unfold.replaceWith(piece(left + CONTEXT, right - CONTEXT));
      paragraph.append(piece(left, left + CONTEXT), unfold, piece(right - CONTEXT, right));
      return;
    }
    const isMarked = over.some((f) => f.some((edge, i) => i >= 3 && i % 2 && covers(edge, f[i + 1])));
    let node = isMarked ? make("strong", {}, piece(left, right)) : piece(left, right);
    for (const [concept] of over) {
      node = make("mark", { className: colour(concept) }, node);
      if (concept !== null) node.dataset.id = concept;
    }
    paragraph.append(node, ...over.filter(([c, , end]) => c !== null && end === right).map(([c]) => badge(c)));
  });
  if (item.leftOut) paragraph.append(make("i", { className: "soft" }, ` [${item.leftOut.toLocaleString("en")} more characters]`));
  return paragraph;
}

function pictured(item) {
  const [width, height] = item.size;
  const boxes = item.found.map(([concept, left, top, right, bottom]) => {
    const box = make("mark", { className: colour(concept) }, badge(concept));
    box.dataset.id = concept;
    box.style.inset = [top / height, 1 - right / width, 1 - bottom / height, left / width].map((x) => `${100 * x}%`).join(" ");
    return box;
  });
  const picture = make("span", { className: "photo" }, make("img", { src: item.photo, alt: item.text }), boxes);
  return make("div", {}, picture, make("p", { className: "soft" }, isolated(item.text)));
}

// What a concept does here: to the answer if it moves that, and else to the label that it moves most.
function effectHere(concept, on, said, item) {
  const others = [...on].filter((c) => c !== concept);
  const without = outputsOf(logitsOf(others, item));
  const changes = outputsOf(logitsOf([...others, concept], item)).map((value, label) => value - without[label]);
  const isExclusive = model.link === "softmax";
  const among = isExclusive && on.has(concept) ? [said[0][0]] : [...changes.keys()];
  const size = (label) => (isExclusive ? changes[label] : Math.abs(changes[label]));
  const label = among.reduce((best, next) => (size(next) > size(best) ? next : best));
  const note = model.hasLabels && Math.abs(changes[label]) < 0.005 && on.size > 1 ? "no further effect on " : `${effect(changes[label])} for `;
  return [on.has(concept) ? note : `would give ${note}`, isolated(model.labels[label])];
}

function switches(item, card, answer) {
  const found = [...new Set(item.found.map(([concept]) => concept))], on = new Set(found), effects = new Map();
  const list = make("div", { className: "switches" });
  const reset = make("button", { type: "button", hidden: true }, "Undo");
  const adder = make("select", { ariaLabel: "Add a concept" }, make("option", { value: "" }, "What if it also had…"));

  function update() {
    const isChanged = on.size !== found.length || found.some((c) => !on.has(c));
    const said = isChanged ? answerTo([...on], item) : item.said;
    answer.replaceChildren(isChanged ? "It would say " : "The model says ", make("b", {}, spoken(said)));
    card.classList.toggle("changed", isChanged);
    reset.hidden = !isChanged;
    effects.forEach((cell, concept) => cell.replaceChildren(...effectHere(concept, on, said, item)));
    card.querySelectorAll("mark").forEach((mark) => mark.classList.toggle("off", !on.has(Number(mark.dataset.id))));
  }

  function add(concept) {
    const { name, leaning } = model.concepts[concept], box = make("input", { type: "checkbox", checked: true });
    box.onchange = () => { on[box.checked ? "add" : "delete"](concept); update(); };
    effects.set(concept, make("span", { className: "here" }));
    const leans = leaning && make("span", { className: "soft" }, " · leans towards ", isolated(leaning));
    list.append(make("label", {}, box, make("span", {}, badge(concept), " ", isolated(name), leans), effects.get(concept)));
    on.add(concept);
  }

  // Filled only when needed, since there may be hundreds of concepts for each input.
  adder.onfocus = adder.onpointerdown = () => {
    if (adder.length === 1) adder.append(...model.concepts.map(({ name }, c) => make("option", { value: c }, name)));
  };
  const button = make("button", { type: "button", hidden: true }, "Add");
  adder.onchange = () => { button.hidden = !adder.value; };
  button.onclick = () => {
    if (!effects.has(Number(adder.value))) add(Number(adder.value));
    adder.value = "";
    button.hidden = true;
    adder.focus();
    update();
  };
  reset.onclick = () => {
    const fresh = explained(item);
    card.replaceWith(fresh);
    fresh.querySelector("input, select").focus();
  };
  found.forEach(add);
  if (!found.length) list.append(make("p", { className: "soft" }, "No concept was found, so this is the model's default answer."));
  card.append(list, make("p", { className: "controls" }, adder, button, reset));
  update();
}

function explained(item) {
  const answer = make("span", { className: "answer", ariaLive: "polite" }, "The model says ", make("b", {}, spoken(item.said)));
  const given = item.truth && (model.hasLabels ? item.truth.map((label) => isolated(model.labels[label])) : item.truth.map(number));
  const [right, wrong] = model.hasLabels ? ["✓ Right", "✗ Wrong"] : ["✓ Small error", "✗ Large error"];
  const card = make("article", { className: "card item" },
    make("header", {}, answer, make("span", { className: "tags" },
      given && make("span", { className: "soft" }, "Labelled ", given.length ? joined(given) : "with nothing"),
      given && (item.wrong ? tag("bad", wrong) : tag("good", right)),
      item.suspect && tag("warn", "? The label may be wrong"),
      item.needs_review && tag("warn", "! Needs review"),
      item.unfamiliar && tag("warn", `! Unlike any training ${model.noun}`),
      item.truncated && tag("warn", "! Not read to the end"))),
    item.photo ? pictured(item) : highlighted(item));
  if (model.weights) switches(item, card, answer);
  return card;
}
