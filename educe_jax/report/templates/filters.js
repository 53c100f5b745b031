const form = document.getElementById("filters");
const articles = document.querySelectorAll("#samples article");
const menus = [...form.querySelectorAll("select")];

// Each menu is named after the attribute of an article that lists what it holds.
function matches(article) {
  const holds = ({ name, value }) => !value || article.dataset[name].split(" ").includes(value);
  return menus.every(holds) && (!form.elements.mistakes.checked || "mistake" in article.dataset);
}

function update() {
  for (const article of articles) article.hidden = !matches(article);
  const concept = form.elements.concept?.value;
  for (const mark of document.querySelectorAll("mark[data-id]")) {
    mark.classList.toggle("muted", Boolean(concept) && mark.dataset.id !== concept);
  }
  form.elements.shown.value = [...articles].filter((article) => !article.hidden).length;
}

for (const link of document.querySelectorAll("a[data-show]")) {
  link.addEventListener("click", () => {
    form.reset();
    form.elements.concept.value = link.dataset.show;
    update();
  });
}
form.addEventListener("change", update);
addEventListener("pageshow", update); // A browser may restore the menus on a reload.
form.hidden = false;
