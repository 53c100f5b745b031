
const field = document.getElementById("text"), status = document.getElementById("status"), shown = document.getElementById("items");
const token = document.getElementById("token"), offered = document.getElementById("examples");
let latest = 0, timer;

function itemOf(text, record) {
  const values = record.probabilities ?? record.prediction;
  const labels = record.probabilities ? [record.prediction].flat() : model.labels;
  const present = (record.concepts ?? []).filter((concept) => concept.present);
  const places = record.spans ?? present.flatMap(({ id, ...concept }) => (concept.excerpts ?? [concept]).map((place) => ({ ...place, id })));
  const edges = (place) => [place, place.sentence ?? place, ...(place.marked ?? [])].flatMap((part) => [part.start, part.end]);
  return {
    ...record,
    text,
    amounts: Object.fromEntries(present.map(({ id, amount }) => [id, amount])),
    said: labels.map((name) => [model.labels.indexOf(name), values[name]]),
    found: [...places].sort((a, b) => (b.strength ?? 0) - (a.strength ?? 0)).map((place) => [place.id ?? null, ...edges(place)]),
  };
}

// Where colours stand for leanings. Otherwise each concept has its own, which its row shows.
function key(item) {
  const used = new Map(item.found.filter(([c]) => model.concepts[c]?.topic).map(([c]) => [model.concepts[c].towards, c]));
  const entries = [...used].map(([towards, c]) => make("span", {}, swatch(c), "speaks for ", quoted(towards)));
  return used.size ? make("p", { className: "key soft" }, entries,
    make("span", {}, "The strongest reasons are shaded, and unmarked words did not count.")) : "";
}

async function request(route, options) {
  const headers = { "Content-Type": "application/json", ...(token?.value && { Authorization: `Bearer ${token.value.trim()}` }) };
  const reply = await fetch(route, { headers, ...options }).catch(() => null);
  const content = await reply?.json().catch(() => null);
  if (!content) throw new Error("The server did not answer.");
  if (!reply.ok) throw new Error(reply.status === 401 ? "Enter the server's token first." : content.detail);
  return content;
}

function example(text) {
  return make("button", { type: "button", onclick: () => { field.value = text; ask(); } }, isolated(shortened(Array.from(text), 90)));
}

// The page comes without the model, which may need the token.
async function loadModel() {
  if (model.labels) return;
  const { model: described, examples } = await request("model");
  Object.assign(model, described);
  offered.replaceChildren(make("span", { className: "soft" }, "Or try:"), ...examples.map(example));
  offered.hidden = !examples.length;
}

async function explain(text) {
  await loadModel();
  const { records } = await request("predict", { method: "POST", body: JSON.stringify({ texts: [text] }) });
  const item = itemOf(text, records[0]), card = explained(item);
  card.querySelector(".text").after(key(item));
  return { card };
}

async function ask() {
  clearTimeout(timer);
  const text = field.value, turn = ++latest;
  status.textContent = "Working…";
  shown.ariaBusy = "true";
  const { card = "", problem = "" } = text.trim()
    ? await explain(text).catch((error) => ({ problem: error.message }))
    : { problem: "Type or paste a text first." };
  if (turn !== latest) return; // A later text is on its way.
  status.textContent = problem;
  shown.ariaBusy = "false";
  shown.replaceChildren(card);
}

document.getElementById("ask").addEventListener("submit", (event) => { event.preventDefault(); ask(); });
field.addEventListener("input", () => { clearTimeout(timer); timer = setTimeout(ask, 300); });
const loadQuietly = () => loadModel().catch(() => {}); // Asking tries again, and shows the cause.
if (token) token.addEventListener("change", loadQuietly);
else loadQuietly();
