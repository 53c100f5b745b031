
const field = document.getElementById("text"), status = document.getElementById("status");
let latest = 0, timer;

function itemOf(text, record) {
  const values = record.probabilities ?? record.prediction;
  const named = record.probabilities ? [record.prediction].flat() : model.labels;
  const present = (record.concepts ?? []).filter((concept) => concept.present);
  const places = record.spans ?? present.flatMap(({ id, ...concept }) => (concept.excerpts ?? [concept]).map((place) => ({ ...place, id })));
  return {
    ...record,
    text,
    amounts: Object.fromEntries(present.map(({ id, amount }) => [id, amount])),
    said: named.map((name) => [model.labels.indexOf(name), values[name]]),
    found: places.map((place) => [place.id ?? null, ...[place, ...(place.marked ?? [])].flatMap((part) => [part.start, part.end])]),
  };
}

async function ask() {
  clearTimeout(timer);
  const text = field.value, turn = ++latest;
  let card = "", problem = "";
  try {
    if (text.trim()) {
      const headers = { "Content-Type": "application/json" };
      const reply = await fetch("predict", { method: "POST", headers, body: JSON.stringify({ texts: [text] }) });
      const content = await reply.json();
      if (reply.ok) card = explained(itemOf(text, content.records[0]));
      else problem = content.detail;
    }
  } catch {
    problem = "The server did not answer.";
  }
  if (turn !== latest) return; // A later text is on its way.
  status.textContent = problem;
  document.getElementById("items").replaceChildren(card);
}

document.getElementById("ask").addEventListener("submit", (event) => { event.preventDefault(); ask(); });
field.addEventListener("input", () => { clearTimeout(timer); timer = setTimeout(ask, 300); });
