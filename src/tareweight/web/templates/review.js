import { getElement, hasRater, isShortcut, openRaterDialog, postJson, readSetting, showError, writeSetting } from "./common.js";

const CLIENT_ID_STORAGE_KEY = "tare-client-id";
// A letter that follows a shortcut within this time shows that the rater is typing a sentence.
const SHORTCUT_DELAY_MS = 200;
const NOTE_SAVE_DELAY_MS = 300;

const content = getElement("content");
const clientId = readSetting(CLIENT_ID_STORAGE_KEY) || crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
writeSetting(CLIENT_ID_STORAGE_KEY, clientId);

let ignoreQuota = false;
let isWaiting = false;
let historySearch = "";
let criterionIndex = 0;
let typedText = "";
let shortcutTimer = null;
let noteTimer = null;

const listGroups = () => [...content.querySelectorAll(".choices")];
const getKeys = (control) => control.dataset.keys.split(" ");

function postAction(action, fields) {
  const { ticket } = getElement("task")?.dataset ?? {};
  const common = { mode: content.dataset.mode, client_id: clientId, ignore_quota: ignoreQuota, search: historySearch };
  return postJson("action", { action, ticket, note: getElement("note")?.value, ...common, ...fields });
}

function updateBusyState() {
  content.ariaBusy = isWaiting || shortcutTimer !== null;
}

async function sendAction(action, fields = {}) {
  // A key that is pressed before the next item is displayed would grade an unseen item.
  if (isWaiting) return;
  isWaiting = true;
  updateBusyState();
  ignoreQuota ||= action === "more";
  await saveNote();
  const html = await postAction(action, fields);
  if (html !== null) replaceContent(html);
  isWaiting = false;
  updateBusyState();
}

async function saveNote() {
  if (noteTimer === null) return;
  clearTimeout(noteTimer);
  noteTimer = null;
  await postAction("note");
}

function scheduleNoteSave() {
  clearTimeout(noteTimer);
  noteTimer = setTimeout(saveNote, NOTE_SAVE_DELAY_MS);
}

function replaceContent(html) {
  content.innerHTML = html;
  window.scrollTo(0, 0);
  selectCriterion(0);
  content.focus({ preventScroll: true });
  // Show the last turns of a long conversation, since they precede the question.
  const history = content.querySelector(".history .scroller");
  if (history) history.scrollTop = history.scrollHeight;
}

function selectCriterion(selectedIndex) {
  criterionIndex = selectedIndex;
  setTypedText("");
  listGroups().forEach((group, index) => (group.hidden = index !== selectedIndex));
  for (const selector of [".rubric", ".step"]) {
    content.querySelectorAll(selector).forEach((element, index) => (element.ariaCurrent = index === selectedIndex));
  }
  const rubrics = content.querySelector(".rubrics");
  if (rubrics) rubrics.scrollTop = rubrics.children[selectedIndex].offsetTop - rubrics.children[0].offsetTop;
}

// Grades the current criterion, and saves the item once the last one is graded and none is missing.
function chooseGrade(choice) {
  if (isWaiting) return;
  const groups = listGroups();
  const group = groups[criterionIndex];
  group.dataset.chosen = choice;
  for (const button of group.children) button.ariaPressed = button.dataset.choice === choice;
  content.querySelectorAll(".step b")[criterionIndex]?.replaceChildren(choice);
  const nextIndex = criterionIndex + 1 < groups.length ? criterionIndex + 1 : groups.findIndex((other) => !other.dataset.chosen);
  if (nextIndex >= 0) {
    selectCriterion(nextIndex);
    return content.focus({ preventScroll: true });
  }
  const choices = Object.fromEntries(groups.map(({ dataset }) => [dataset.criterion, dataset.chosen]));
  sendAction(getElement("task").dataset.submitAction, { choices });
}

function listControls() {
  return [...document.querySelectorAll("[data-keys]")].filter((control) => !control.closest("[hidden]"));
}

function findControl(text) {
  return listControls().find((control) => getKeys(control).includes(text.toLowerCase()));
}

// Whether `text` may be the start of a longer score, as 1 is of 10.
function isIncompleteScore(text) {
  const group = listGroups()[criterionIndex];
  if (!group || !/^-?[\d.,]*$/.test(text)) return false;
  const hasLongerKey = [...group.children].flatMap(getKeys).some((key) => key !== text && key.startsWith(text));
  return hasLongerKey || "anyNumber" in group.dataset;
}

function setTypedText(text) {
  clearTimeout(shortcutTimer);
  shortcutTimer = null;
  typedText = text;
  const output = getElement("typed-score");
  if (output) {
    output.textContent = text;
    output.hidden = !text || !isIncompleteScore(text);
  }
  for (const control of listControls()) control.classList.toggle("pending", control === findControl(text));
  updateBusyState();
}

function applyTypedText() {
  const text = typedText;
  setTypedText("");
  const control = findControl(text);
  if (control) control.click();
  else chooseGrade(text.replace(",", "."));
}

function appendToNote(text) {
  setTypedText("");
  const note = getElement("note");
  note.focus();
  note.value += note.value && text ? ` ${text}` : text;
  note.setSelectionRange(note.value.length, note.value.length);
  if (text) scheduleNoteSave();
}

function handleCharacter(character) {
  const nextGroup = listGroups()[criterionIndex + 1];
  const isNextGrade = nextGroup && [...nextGroup.children].flatMap(getKeys).some((key) => key[0] === character.toLowerCase());
  if (shortcutTimer !== null && isNextGrade && findControl(typedText).dataset.choice) applyTypedText();
  const text = typedText + character;
  if (isIncompleteScore(text)) return setTypedText(text);
  if (findControl(text)) {
    setTypedText(text);
    shortcutTimer = setTimeout(applyTypedText, SHORTCUT_DELAY_MS);
    return updateBusyState();
  }
  if (/^[\d.,-]+$/.test(text)) {
    setTypedText("");
    return showError(`${text} is not a grade on this scale.`);
  }
  appendToNote(text.toLowerCase() === "n" ? "" : text);
}

// Returns whether the key was handled.
function handleShortcut(event) {
  const key = event.key.toLowerCase();
  if (key.length === 1 && getElement("task") && (key !== " " || typedText)) {
    if (!event.repeat && !isWaiting) handleCharacter(event.key);
  } else if (typedText && ["enter", "backspace", "escape"].includes(key)) {
    if (key === "enter") applyTypedText();
    else setTypedText(key === "backspace" ? typedText.slice(0, -1) : "");
  } else if (key === "backspace" && criterionIndex > 0) {
    selectCriterion(criterionIndex - 1);
  } else {
    const control = findControl(key);
    const isNative = key === "enter" ? event.target.matches("a, button, summary") : event.shiftKey && key.startsWith("arrow");
    if (!control || isNative) return false;
    if (!event.repeat) control.click();
  }
  return true;
}

function handleKeyDown(event) {
  if (!isShortcut(event)) return;
  if (!event.target.matches("input")) {
    if (handleShortcut(event)) event.preventDefault();
  } else if (event.key === "Enter" && event.target.id === "history-search") {
    historySearch = event.target.value;
    sendAction("history");
  } else if (event.key === "Enter" || event.key === "Escape") {
    content.focus({ preventScroll: true });
  }
}

function handleClick(event) {
  const { action, ticket, choice, step } = event.target.closest("button")?.dataset ?? {};
  // The second click of a double click would apply to the next item.
  if (event.detail > 1) return;
  if (choice) chooseGrade(choice);
  else if (step) selectCriterion(Number(step));
  else if (action) sendAction(action, ticket ? { ticket } : {});
}

function startReview() {
  if (hasRater()) sendAction("open");
  else openRaterDialog();
}

getElement("rater-dialog").addEventListener("close", startReview);
content.addEventListener("input", (event) => event.target.id === "note" && scheduleNoteSave());
window.addEventListener("beforeunload", saveNote);
document.addEventListener("visibilitychange", saveNote);
document.addEventListener("click", handleClick);
document.addEventListener("keydown", handleKeyDown);

startReview();
