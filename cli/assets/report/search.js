// Filters the report by words, and its access table by role.

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const role = /** @type {HTMLSelectElement} */ (document.getElementById("role"));
const matches = /** @type {HTMLOutputElement} */ (document.getElementById("matches"));
const entries = [...document.querySelectorAll(".entry")].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
}));

/** @type {(row: Element, id: string) => boolean} */
const isFor = (row, id) => (row.getAttribute("data-roles") ?? id).split(" ").includes(id);

search.addEventListener("input", () => {
  const words = search.value.toLowerCase().split(/\s+/);
  const found = entries.filter(
    ({ element, text }) => !element.classList.toggle("hidden", !words.every((word) => text.includes(word))),
  );
  matches.value = search.value ? `${found.length} of ${entries.length} entries` : "";
});

role.addEventListener("change", () => {
  for (const { children } of document.querySelectorAll("#outcomes tbody")) {
    const rows = [...children];
    const id = rows.some((row) => isFor(row, role.value)) ? role.value : "others";
    for (const row of rows) row.classList.toggle("other-role", role.value ? !isFor(row, id) : false);
  }
});
