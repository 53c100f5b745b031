
// The filters live in the address, after the #, so that a view can be shared.
const PAGE = 20, FIRST_CONCEPTS = 10;
const byId = (id) => document.getElementById(id);
const form = byId("filters"), fields = [...form.elements].filter((field) => field.name);
// Case, accents, the shape of quotes and invisible characters make no difference to a search.
const folded = (text) => text.replace(/[‘’ʼ´`]/g, "'").replace(/[“”„«»]/g, '"').normalize("NFKD")
  .replace(/[\p{M}\p{Cf}]/gu, "").replace(/\p{Pd}/gu, "-").replace(/\s+/g, " ").toLowerCase();
const searchable = data.items.map((item) => folded(item.text));
const titles = model.concepts.map(({ title, topic }) => folded(`${title} ${topic ?? ""}`));
let matching = [], lastEdited;

// Words, parts of words, and phrases in quotes.
const termsOf = (query) => [...folded(query).matchAll(/"([^"]+)"|(\S+)/g)]
  .map(([, phrase, word]) => phrase ?? word.replace(/^['"*]+|['"*]+$/g, "")).filter(Boolean);
const holds = (text, terms) => terms.every((term) => text.includes(term));

function passes(item, at, wanted, terms) {
  const [low, high] = (wanted.sure || "").split("-");
  return (holds(searchable[at], terms) || item.found.some(([c]) => c !== null && holds(titles[c], terms)))
    && { "": true, mistakes: item.wrong, right: !item.wrong, suspects: item.suspect }[wanted.show]
    && (!wanted.truth || item.truth.includes(Number(wanted.truth)))
    && (!wanted.said || item.said.some(([label]) => label === Number(wanted.said)))
    && (!wanted.sure || (100 * item.sure >= low && 100 * item.sure < high))
    && (!wanted.concept || (wanted.concept === "none" ? !item.found.length : item.found.some(([c]) => c === Number(wanted.concept))));
}

function showMore() {
  const shown = byId("items").children.length;
  const cards = matching.slice(shown, shown + (shown ? 5 : 1) * PAGE).map(explained), chosen = form.elements.concept?.value;
  byId("items").append(...cards);
  // The clauses of the chosen concept stand out.
  if (chosen) byId("items").querySelectorAll("[data-id]").forEach((mark) => mark.classList.toggle("aside", mark.dataset.id !== chosen));
  if (shown) cards[0].focus();
  byId("more").hidden = byId("items").children.length === matching.length;
}

function filter() {
  const wanted = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  const terms = termsOf(wanted.q);
  matching = data.items.filter((item, at) => passes(item, at, wanted, terms));
  if (wanted.show === "suspects") matching.sort((a, b) => a.suspect - b.suspect);
  byId("count").textContent = `${matching.length.toLocaleString("en")} of ${data.items.length.toLocaleString("en")} ${model.noun}s match.`;
  byId("items").replaceChildren();
  showMore();
}

// Each view is a step for the Back button, but the letters of one search are a single step.
function writeAddress(event) {
  const set = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
  const isTyping = event?.target === lastEdited && lastEdited === form.elements.q;
  history[isTyping ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(set)}`);
  lastEdited = event?.target;
  filter();
}

function visit(section) {
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) {
    field.value = given.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  lastEdited = undefined;
  filter();
  if (fields.some((field) => field.value) && !form.contains(document.activeElement)) visit(byId("explore"));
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
addEventListener("hashchange", readAddress);
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-jump], a[data-filter]");
  if (link?.hasAttribute("data-jump")) {
    event.preventDefault(); // Keeps the filters in the address.
    visit(byId(link.hash.slice(1)));
  } else if (link?.hash === location.hash) readAddress();
});
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => { part.open = true; }));
if (model.concepts.length) listConcepts();
readAddress();
