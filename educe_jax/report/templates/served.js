
const field = document.getElementById("text"), status = document.getElementById("status"), shown = document.getElementById("items");
let latest = 0, timer;

function itemOf(text, record) {
  const values = record.probabilities ?? record.prediction;
  const labels = record.probabilities ? [record.prediction].flat() : model.labels;
  const present = (record.concepts ?? []).filter((concept) => concept.present);
  const places = record.spans ?? present.flatMap(({ id, ...concept }) => (concept.excerpts ?? [concept]).map((place) => ({ ...place, id })));
  return {
    ...record,
    text,
    amounts: Object.fromEntries(present.map(({ id, amount }) => [id, amount])),
    said: labels.map((name) => [model.labels.indexOf(name), values[name]]),
    found: places.map((place) => [place.id ?? null, ...[place, ...(place.marked ?? [])].flatMap((part) => [part.start, part.end])]),
  };
}

// Where colours stand for leanings. Otherwise each concept has its own, which its row shows.
function key(item) {
  const used = new Map(item.found.filter(([c]) => model.concepts[c]?.topic).map(([c]) => [model.concepts[c].towards, c]));
  const entries = [...used].map(([towards, c]) => make("span", {}, swatch(c), "speaks for ", quoted(towards)));
  return used.size ? make("p", { className: "key soft" }, entries, make("span", {}, make("strong", {}, "Bold"), " words weigh most."),
    make("span", {}, "Unmarked clauses did not count.")) : "";
}

async function explain(text) {
  const token = document.getElementById("token")?.value;
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch("predict", { method: "POST", headers, body: JSON.stringify({ texts: [text] }) });
  const content = await reply.json();
  if (!reply.ok) return { problem: reply.status === 401 ? "Enter the server's token first." : content.detail };
  const item = itemOf(text, content.records[0]), card = explained(item);
  card.querySelector(".text").after(key(item));
  return { card };
}

async function ask() {
  clearTimeout(timer);
  const text = field.value, turn = ++latest;
  status.textContent = "Working…";
  shown.ariaBusy = "true";
  const { card = "", problem = "" } = text.trim()
    ? await explain(text).catch(() => ({ problem: "The server did not answer." }))
    : { problem: "Type or paste a text first." };
  if (turn !== latest) return; // A later text is on its way.
  status.textContent = problem;
  shown.ariaBusy = "false";
  shown.replaceChildren(card);
}

document.getElementById("ask").addEventListener("submit", (event) => { event.preventDefault(); ask(); });
field.addEventListener("input", () => { clearTimeout(timer); timer = setTimeout(ask, 300); });
for (const button of document.querySelectorAll(".examples button")) {
  button.onclick = () => { field.value = button.value; ask(); };
}
