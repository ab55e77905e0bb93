import { getElement, hasRater, isShortcut, openRaterDialog, postJson, showError } from "./common.js";

const FOCUS_STORAGE_KEY = "tare-focused-filter";

// A filter applies once it is chosen, and keeps the focus across the page load.
function setUpFilters(form) {
  form.addEventListener("change", ({ target }) => {
    if (!target.matches("select")) return;
    sessionStorage.setItem(FOCUS_STORAGE_KEY, target.name);
    form.submit();
  });
  form.elements[sessionStorage.getItem(FOCUS_STORAGE_KEY)]?.focus();
  sessionStorage.removeItem(FOCUS_STORAGE_KEY);
}

// Selecting a third run clears the one that was selected first.
function setUpRunSelection(form) {
  let selected = [...form.querySelectorAll(":checked")].reverse();
  form.addEventListener("change", ({ target }) => {
    selected = [...selected, target].filter((checkbox) => checkbox.checked);
    if (selected.length > 2) selected.shift().checked = false;
    if (getElement("compare")) getElement("compare").disabled = selected.length !== 2;
  });
}

function setUpLabelForm(form) {
  form.addEventListener("click", ({ target }) => {
    if (!target.dataset.choice) return;
    target.parentElement.dataset.chosen = target.dataset.choice;
    for (const button of target.parentElement.children) button.ariaPressed = button === target;
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const groups = [...form.querySelectorAll(".choices")].filter(({ dataset }) => dataset.chosen);
    if (!groups.length) return showError("Choose a grade first.");
    if (!hasRater()) return openRaterDialog();
    const choices = Object.fromEntries(groups.map(({ dataset }) => [dataset.criterion, dataset.chosen]));
    const body = { key: form.dataset.keyOfItem, choices, note: form.elements.note.value };
    if ((await postJson("label", body)) !== null) location.reload();
  });
  getElement("rater-dialog").addEventListener("close", () => {
    if (hasRater() && form.querySelector('[aria-pressed="true"]')) form.requestSubmit();
  });
}

function moveRowFocus(step) {
  const links = [...document.querySelectorAll(".row-link")];
  links[Math.max(links.indexOf(document.activeElement) + step, 0)]?.focus();
}

function handleKeyDown(event) {
  if (!isShortcut(event) || event.target.matches("select, input:not([type=checkbox])")) return;
  const key = event.key.toLowerCase();
  const control = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === key);
  const search = document.querySelector('input[type="search"]');
  if (control) control.click();
  else if (key === "/" && search) search.select();
  else if (key === "j" || key === "k") moveRowFocus(key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
}

for (const [id, setUp] of [["filters", setUpFilters], ["run-selection", setUpRunSelection], ["label-form", setUpLabelForm]]) {
  if (getElement(id)) setUp(getElement(id));
}
document.addEventListener("keydown", handleKeyDown);
