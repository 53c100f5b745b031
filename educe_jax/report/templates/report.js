
// The filters live in the address, after the #, so that a view can be shared.
const PAGE = 20, FIRST_CONCEPTS = 10;
const byId = (id) => document.getElementById(id);
const form = byId("filters"), fields = [...form.elements].filter((field) => field.name);
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const searchable = data.items.map((item) => folded(item.text));
let matching = [];

function passes(item, at, wanted, words) {
  const [low, high] = (wanted.sure || "").split("-");
  return words.every((word) => searchable[at].includes(word))
    && { "": true, mistakes: item.wrong, right: !item.wrong, suspects: item.suspect }[wanted.show]
    && (!wanted.truth || item.truth.includes(Number(wanted.truth)))
    && (!wanted.said || item.said.some(([label]) => label === Number(wanted.said)))
    && (!wanted.sure || (100 * item.sure >= low && 100 * item.sure < high))
    && (!wanted.concept || (wanted.concept === "none" ? !item.found.length : item.found.some(([c]) => c === Number(wanted.concept))));
}

function showMore() {
  const shown = byId("items").children.length;
  byId("items").append(...matching.slice(shown, shown + (shown ? 5 : 1) * PAGE).map(explained));
  byId("more").hidden = byId("items").children.length === matching.length;
}

function filter() {
  const wanted = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  const words = folded(wanted.q).split(/\s+/).filter(Boolean);
  matching = data.items.filter((item, at) => passes(item, at, wanted, words));
  if (wanted.show === "suspects") matching.sort((a, b) => a.suspect - b.suspect);
  byId("count").textContent = `${matching.length.toLocaleString("en")} of ${data.items.length.toLocaleString("en")} ${model.noun}s match.`;
  byId("items").replaceChildren();
  showMore();
}

function writeAddress() {
  const set = fields.filter((field) => field.value).map((field) => [field.name, field.value]);
  history.replaceState(null, "", `#${new URLSearchParams(set)}`);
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
  filter();
  if (fields.some((field) => field.value)) visit(byId("explore"));
}

function listConcepts() {
  const search = byId("concept-search"), button = byId("all-concepts");
  let isWhole = !search;
  const cards = [...document.querySelectorAll(".concept")];
  const update = () => {
    const word = folded(search?.value ?? "").trim();
    cards.forEach((card, at) => card.classList.toggle("folded", word ? !folded(card.textContent).includes(word) : !isWhole && at >= FIRST_CONCEPTS));
    button.hidden = isWhole || Boolean(word);
  };
  button.onclick = () => { isWhole = true; update(); cards[FIRST_CONCEPTS].querySelector("a")?.focus(); };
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
