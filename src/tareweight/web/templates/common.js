export const getElement = (id) => document.getElementById(id);

const raterDialog = getElement("rater-dialog");
const defaultRater = raterDialog?.dataset.defaultRater;
// The key includes the server's default, so that a new --rater overrides a name that was entered earlier.
const RATER_STORAGE_KEY = `tare-rater:${defaultRater}`;
let rater = readSetting(RATER_STORAGE_KEY) || defaultRater;

// Both functions tolerate a browser in which localStorage is disabled.
export function readSetting(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

export function writeSetting(key, value) {
  try {
    localStorage.setItem(key, value);
  } catch {}
}

export function showError(message) {
  getElement("error").textContent = message;
  getElement("error").hidden = !message;
}

// Resolves to the text of the response, or to null after showing an error.
export async function postJson(path, fields) {
  const body = JSON.stringify({ rater, ...fields });
  try {
    const response = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body, keepalive: true });
    const text = await response.text();
    showError(response.ok ? "" : text);
    return response.ok ? text : null;
  } catch {
    showError("The server is unreachable, so the action was not saved. Start it again, and repeat the action.");
    return null;
  }
}

export function toggleRawText() {
  getElement("raw-toggle").ariaPressed = document.body.classList.toggle("raw-text");
}

export function isShortcut(event) {
  return !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing || raterDialog?.open);
}

export function hasRater() {
  return Boolean(rater);
}

export function openRaterDialog() {
  getElement("rater-input").value = rater;
  raterDialog.showModal();
  getElement("rater-input").select();
}

function submitRaterDialog() {
  const name = getElement("rater-input").value.trim();
  if (!name) return getElement("rater-input").reportValidity();
  rater = name;
  writeSetting(RATER_STORAGE_KEY, name);
  showRater();
  raterDialog.close();
}

function showRater() {
  getElement("rater").textContent = rater;
  getElement("rater").hidden = !rater;
}

if (raterDialog) {
  showRater();
  getElement("rater").addEventListener("click", openRaterDialog);
  getElement("rater-submit").addEventListener("click", submitRaterDialog);
  raterDialog.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    submitRaterDialog();
  });
}
getElement("raw-toggle")?.addEventListener("click", toggleRawText);
