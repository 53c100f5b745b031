"use strict";
// Draws one input with its answer and reasons. Users' strings only ever become text nodes.
// An item's `said` has each predicted label with its chance, or each column with its value.
// Its `found` has the places that counted, the strongest first. Each is a concept (null for a
// rationale) and then a box, or else ranges: the excerpt, its main sentence, and its marked words.
const data = JSON.parse(document.getElementById("data").textContent);
const model = data.model;
const LONG_TEXT = 900, CONTEXT = 110;

function make(tag, attributes, ...children) {
  const element = Object.assign(document.createElement(tag), attributes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}
// A name keeps its own direction of writing, and may break after an underscore.
const isolated = (text) => make("bdi", {}, String(text).split(/(?<=_)/).flatMap((part, at) => [at > 0 && make("wbr"), part]));
const quoted = (text) => make("q", {}, isolated(text));
const colour = (concept) => `c${model.concepts[concept]?.colour ?? 0}`;
const badge = (concept) => make("b", { className: `id ${colour(concept)}` }, `#${concept}`);
const swatch = (concept) => make("i", { className: `swatch ${colour(concept)}` });
const tag = (tone, text) => make("span", { className: `tag ${tone}` }, text);
const percent = (share) => (share > 0.995 ? "over 99%" : share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`);
const number = (value) => value.toLocaleString("en", Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
const points = (share) => `${Math.round(100 * share)} point${Math.round(100 * share) === 1 ? "" : "s"}`;
const signed = (value, format) => (value < 0 && format(-value) !== format(0) ? "−" : "+") + format(Math.abs(value));
const shortened = (characters, most) => (characters.length > most ? `${characters.slice(0, most - 1).join("").replace(/\s+\S{0,15}$/u, "")}…` : characters.join(""));
const pairs = (edges) => edges.flatMap((edge, at) => (at % 2 ? [] : [[edge, edges[at + 1]]]));
const joined = (parts) => parts.flatMap((part, at) => (at ? ["; ", part] : [part]));
const named = (concept) => [...(model.concepts[concept].topic ? [swatch(concept)] : [badge(concept), " "]), isolated(model.concepts[concept].title)];

// What follows an excerpt in the text: its topic and leaning, or else a concept's id.
function caption(concept) {
  const { topic, title } = model.concepts[concept];
  const element = topic ? make("bdi", { className: `caption ${colour(concept)}` }, title) : badge(concept);
  element.dataset.id = concept;
  return element;
}

function spoken(said) {
  if (!said.length) return ["no label"];
  return joined(said.map(([label, value]) => make("span", {}, (model.hasLabels ? quoted : isolated)(model.labels[label]),
    model.hasLabels ? make("span", { className: "soft" }, ` (${percent(value)} ${model.link === "softmax" ? "sure" : "likely"})`) : `: ${number(value)}`)));
}

// Offsets count code points, as Python does. `hits` are the ranges that a search has found.
// A long stretch with nothing marked can be unfolded.
function highlighted(item, hits) {
  const characters = Array.from(item.text), paragraph = make("p", { className: "text", dir: "auto" });
  const ranges = [[0, characters.length], ...item.found.map(([, start, end]) => [start, end]), ...hits];
  const edges = [...new Set(ranges.flat().map((edge) => Math.min(edge, characters.length)))].sort((a, b) => a - b);
  const piece = (from, to) => characters.slice(from, to).join("");
  edges.slice(1).forEach((right, at) => {
    const left = edges[at], covers = ([start, end]) => start <= left && right <= end;
    const over = item.found.filter(([, ...range]) => covers(range)), isHit = hits.some(covers);
    if (!over.length && !isHit && characters.length > LONG_TEXT && right - left > 3 * CONTEXT) {
      const unfold = make("button", { type: "button", className: "unfold", ariaLabel: "Show the text left out" }, "…");
      const rest = make("span", { tabIndex: -1 }, piece(left + CONTEXT, right - CONTEXT));
      unfold.onclick = () => { unfold.replaceWith(rest); rest.focus(); };
      paragraph.append(piece(left, left + CONTEXT), unfold, piece(right - CONTEXT, right));
      return;
    }
    let node = isHit ? make("b", { className: "hit" }, piece(left, right)) : piece(left, right);
    for (const [concept] of over) {
      node = make("mark", { className: colour(concept) }, node);
      if (concept !== null) node.dataset.id = concept;
    }
    paragraph.append(node, ...over.filter(([c, , end]) => c !== null && end === right).map(([c]) => caption(c)));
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

function demanded() {
  if (model.leastConfidence === null) return " No answer is, since that accuracy is out of its reach.";
  const whole = model.link === "softmax" ? "" : " of all its labels together";
  return ` It needs to be ${(100 * model.leastConfidence).toFixed(1)}% sure${whole}.`;
}

// An answer that should not be relied on comes second, after the cause.
function lead(item) {
  const cause = item.review_cause ?? ["no_evidence", "unfamiliar"].find((flag) => item[flag]);
  if (!cause) return ["The model says ", make("b", {}, spoken(item.said))];
  const title = cause === "no_evidence" && !item.needs_review ? "No evidence" : "Needs review";
  const why = model.doubts[cause] + (cause === "unsure" ? demanded() : "");
  return [make("b", { className: "tag large warn" }, title), ` ${why} Its guess is `, make("b", {}, spoken(item.said)), "."];
}

// `said` is the answer after switching concepts, if any were switched.
function judged(item, said) {
  if (!model.hasLabels) return tag(item.wrong ? "bad" : "good", `${said ? "Originally: " : ""}${item.wrong ? "✗ Large" : "✓ Small"} error`);
  if (!said) return item.wrong ? tag("bad", "✗ Wrong") : tag("good", "✓ Right");
  return said.map(([label]) => label).join() === item.truth.join() ? tag("good", "✓ Would be right") : tag("bad", "✗ Would be wrong");
}

function explained(item, hits = []) {
  const answer = make("span", { className: "answer", ariaLive: "polite" }), outcome = make("span", { className: "outcome" });
  const given = item.truth?.map((one) => (model.hasLabels ? quoted(model.labels[one]) : number(one)));
  const card = make("article", { className: "card item", tabIndex: -1 },
    make("header", {}, answer, make("span", { className: "tags" },
      given && [make("span", { className: "soft" }, "Labelled ", given.length ? joined(given) : "with nothing"), outcome],
      item.suspect && tag("warn", "? The label may be wrong"),
      item.truncated && tag("warn", "! Not read to the end"))),
    item.photo ? pictured(item) : highlighted(item, hits));

  function show(said) {
    answer.replaceChildren(...(said ? ["It would say ", make("b", {}, spoken(said))] : lead(item)));
    if (given) outcome.replaceChildren(judged(item, said));
    card.classList.toggle("changed", Boolean(said));
  }
  if (model.weights) reasons(item, card, show);
  else show(null);
  return card;
}
