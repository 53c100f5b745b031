
// The filters live in the address, after the #, so that a view can be shared.
const PAGE = 20, FIRST_CONCEPTS = 10;
const byId = (id) => document.getElementById(id);
const form = byId("filters"), fields = [...form.elements].filter((field) => field.name);
// Case, accents, the shape of quotes and invisible characters make no difference to a search.
const folded = (text) => text.replace(/[‘’ʼ´`]/g, "'").replace(/[“”„«»]/g, '"').normalize("NFKD")
  .replace(/[\p{M}\p{Cf}]/gu, "").replace(/\p{Pd}/gu, "-").replace(/\s+/g, " ").toLowerCase().replaceAll("ς", "σ");
const searchable = data.items.map((item) => folded(item.text));
const titles = model.concepts.map(({ title, topic }) => folded(`${title} ${topic ?? ""}`));
const links = [...document.querySelectorAll("a[data-jump], a[data-filter]")];
// `matching` begins with the `holding` items, whose own text has what was searched for.
let matching = [], holding = 0, lastEdited;

// Words, parts of words, and phrases in quotes.
const termsOf = (query) => [...folded(query).matchAll(/"([^"]+)"|(\S+)/g)]
  .map(([, phrase, word]) => phrase ?? word.replace(/^['"*]+|['"*]+$/g, "")).filter(Boolean);
const holds = (text, terms) => terms.every((term) => text.includes(term));

// Where the terms stand in a text, in code points. Folding may make a character several, or none.
function hitsIn(text, terms) {
  if (!terms.length) return [];
  const parts = Array.from(text, folded), places = parts.flatMap((part, at) => Array(part.length).fill(at)), whole = parts.join("");
  return terms.flatMap((term) => {
    const pattern = new RegExp(term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", " +"), "g");
    return [...whole.matchAll(pattern)].map(({ index, 0: hit }) => [places[index], Math.max(places[index + hit.length - 1] + 1, places[index + hit.length] ?? parts.length)]);
  });
}

function passes(item, wanted) {
  const [low, high] = (wanted.sure || "").split("-");
  return { "": true, mistakes: item.wrong, right: !item.wrong, suspects: item.suspect }[wanted.show]
    && (!wanted.truth || item.truth.includes(Number(wanted.truth)))
    && (!wanted.said || item.said.some(([label]) => label === Number(wanted.said)))
    && (!wanted.sure || (100 * item.sure >= low && 100 * item.sure < high))
    && (!wanted.concept || (wanted.concept === "none" ? !item.found.length : item.found.some(([c]) => c === Number(wanted.concept))));
}

// Paper has neither the filters nor the button for more, so this says what they would show.
function describeList(shown) {
  const count = (size) => size.toLocaleString("en"), byName = matching.length - holding;
  const set = fields.filter((field) => field.value).map((field) => [`${field.dataset.title}: `, quoted(field.selectedOptions?.[0].text ?? field.value)]);
  const filters = set.length ? [" (", ...joined(set).flat(), ")"] : [];
  const split = byName ? ` Holding the words: ${count(holding)}. Having only a concept of that name: ${count(byName)}.` : "";
  const cut = shown < matching.length ? `The first ${count(shown)} of ${count(matching.length)} are shown.` : "";
  byId("count").replaceChildren(`${count(matching.length)} of ${count(data.items.length)} ${model.noun}s match`, ...filters, `.${split} ${cut}`);
  byId("cut").textContent = cut;
  byId("more").hidden = !cut;
}

function showMore() {
  const shown = byId("items").querySelectorAll(".item").length, terms = termsOf(form.elements.q.value), chosen = form.elements.concept?.value;
  const cards = matching.slice(shown, shown + (shown ? 5 : 1) * PAGE).map((item) => explained(item, hitsIn(item.text, terms)));
  byId("items").append(...cards);
  cards[holding - shown]?.before(make("h3", {}, `These ${model.noun}s lack the words, but have a concept of that name`));
  // The excerpts of the chosen concept stand out.
  if (chosen) byId("items").querySelectorAll("[data-id]").forEach((mark) => mark.classList.add(mark.dataset.id === chosen ? "chosen" : "aside"));
  if (shown) cards[0].focus();
  describeList(shown + cards.length);
}

function filter() {
  const wanted = Object.fromEntries(fields.map((field) => [field.name, field.value])), terms = termsOf(wanted.q);
  const byText = [], byName = [];
  data.items.forEach((item, at) => {
    if (!passes(item, wanted)) return;
    if (holds(searchable[at], terms)) byText.push(item);
    else if (item.found.some(([c]) => c !== null && holds(titles[c], terms))) byName.push(item);
  });
  if (wanted.show === "suspects") [byText, byName].forEach((items) => items.sort((a, b) => a.suspect - b.suspect));
  matching = [...byText, ...byName];
  holding = byText.length;
  byId("items").replaceChildren();
  showMore();
}

// Each view is a step for the Back button, but the letters of one search are a single step.
function writeAddress(event) {
  const set = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
  const isTyping = event?.target === lastEdited && lastEdited === form.elements.q;
  history[isTyping ? "replaceState" : "pushState"]({}, "", `#${new URLSearchParams(set)}`);
  lastEdited = event?.target;
  filter();
}

function visit(section) {
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

// On a step that was visited before, the browser puts the page back where it was.
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) {
    field.value = given.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  lastEdited = undefined;
  filter();
  if (history.state) links[history.state.leftBy]?.focus({ preventScroll: true });
  else if (fields.some((field) => field.value)) visit(byId("explore"));
  history.replaceState(history.state ?? {}, "");
}

// A jump to a section is a step too, and keeps the filters in the address.
function follow(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return; // For another tab or window.
  event.preventDefault();
  const link = event.currentTarget, isJump = link.hasAttribute("data-jump");
  history.replaceState({ leftBy: links.indexOf(link) }, "");
  history.pushState({}, "", isJump ? location.href : link.hash);
  if (!isJump) readAddress();
  visit(byId(isJump ? link.hash.slice(1) : "explore"));
}

function listConcepts() {
  const search = byId("concept-search"), button = byId("all-concepts");
  let isWhole = !search;
  const cards = [...document.querySelectorAll(".concept")];
  const update = () => {
    const terms = termsOf(search?.value ?? "");
    const shown = cards.filter((card, at) => (terms.length ? holds(folded(card.textContent), terms) : isWhole || at < FIRST_CONCEPTS));
    cards.forEach((card) => card.classList.toggle("folded", !shown.includes(card)));
    if (search) byId("concept-count").textContent = terms.length ? `${shown.length} of ${cards.length} concepts match.` : "";
    button.hidden = isWhole || terms.length > 0;
  };
  button.onclick = () => { isWhole = true; update(); cards[FIRST_CONCEPTS].focus(); };
  search?.addEventListener("input", update);
  update();
}

form.addEventListener("input", writeAddress);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(writeAddress));
byId("more").onclick = showMore;
links.forEach((link) => link.addEventListener("click", follow));
addEventListener("popstate", readAddress);
addEventListener("beforeprint", () => document.querySelectorAll("details:not(.item *)").forEach((part) => { part.open = true; }));
if (model.concepts.length) listConcepts();
readAddress();
