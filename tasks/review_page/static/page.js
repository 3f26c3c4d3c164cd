// Asks one row at a time, and moves on only once the server has saved the answer.

import { Choices } from "./choices.js";
import { byId, showRemaining, showResults, showRow } from "./views.js";

const PRELOADED_ROWS = 3;
const NO_SERVER = "The server does not answer. Start `labelfold review` again, then try once more.";

let sheet, choices;
// The row on the screen, if it can be answered.
let current = null;
// Keys are ignored meanwhile, since they would answer a row that nobody has seen.
let busy = false;
// The rows that the page has answers for, the latest last.
let answered = [];
let skipped = new Set();
let loading = new Map();

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error(NO_SERVER);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function post(address, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(address, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

async function act(failure, action) {
  if (busy) return;
  document.body.ariaBusy = busy = true;
  try {
    showProblem("");
    await action();
  } catch (error) {
    showProblem(`${failure} ${error.message}`);
  }
  document.body.ariaBusy = busy = false;
}

function loadImage(src, alt) {
  const image = Object.assign(new Image(), { src, alt });
  return new Promise((resolve, reject) => {
    image.onload = () => resolve(image);
    // An image element doesn't tell why it failed, so the server is asked.
    image.onerror = () => request(src).then(() => reject(new Error("Reload the page.")), reject);
  });
}

function loadPictures(row) {
  const address = `picture/${row.key}`;
  const images = row.picture ? [loadImage(address, "The picture")] : [];
  if (row.picture && sheet.boxes) images.push(loadImage(`${address}?close_up=true`, "The box from close up"));
  return Promise.all(images).then((pictures) => ({ pictures }), (error) => ({ pictures: [], error }));
}

function showSection(name) {
  for (const id of ["question", "finished", "results"]) byId(id).hidden = id !== name;
  byId("controls").hidden = name === "results";
}

function openRows() {
  const open = sheet.rows.filter((row) => !sheet.answers[row.key]);
  showRemaining(open, sheet.rows.length);
  return open;
}

async function showNext(first) {
  const open = openRows();
  if (open.every((row) => skipped.has(row))) skipped.clear();
  const coming = open.filter((row) => !skipped.has(row) && row !== first).slice(0, PRELOADED_ROWS);
  if (first) coming.unshift(first);
  loading = new Map(coming.map((row) => [row, loading.get(row) ?? loadPictures(row)]));

  const [row] = coming;
  let { pictures, error } = (await loading.get(row)) ?? {};
  // The server may have been down when it was preloaded.
  if (error) ({ pictures, error } = await loadPictures(row));
  if (row) showRow(sheet, row, pictures);
  if (error) showProblem(`The picture can't be shown. ${error.message}`);
  current = error ? null : row;
  showSection(row ? "question" : "finished");
  choices.reset(Boolean(current));
  byId("unsure").disabled = !current;
  byId("undo").disabled = !answered.length;
  byId("skip").hidden = !error;
  byId("skip").onclick = () => act("", () => (skipped.add(row), showNext()));
}

async function save(row, answer) {
  // The reply has other tabs' answers too.
  Object.assign(sheet, await post("answer", { config: sheet.config, id: row.id, key: row.key, answer }));
  answered = answered.filter((other) => other !== row);
  if (answer) answered.push(row);
}

function choose(answer) {
  if (!current) return;
  act("Not saved.", async () => {
    await save(current, answer);
    byId("saved").textContent = `Saved “${answer}”.`;
    await showNext();
  });
}

function undo() {
  act("Not undone.", async () => {
    const row = answered.at(-1);
    const answer = sheet.answers[row.key];
    await save(row, "");
    byId("saved").textContent = answer ? `Took back “${answer}”.` : "";
    await showNext(row);
  });
}

function start(latest) {
  sheet = latest;
  choices = new Choices(sheet, choose);
  const rows = new Map(sheet.rows.map((row) => [row.key, row]));
  answered = Object.keys(sheet.answers).flatMap((key) => rows.get(key) ?? []);
  skipped = new Set();
  byId("saved").textContent = `Answers go to ${sheet.file}`;
}

function update() {
  act("The run stopped. Your answers are kept.", async () => {
    const before = sheet;
    Object.assign(byId("update"), { textContent: "Updating…", disabled: true });
    try {
      start(await post("update", {}));
    } finally {
      Object.assign(byId("update"), { textContent: "Update", disabled: false });
    }
    showResults(before ?? sheet, sheet);
    showSection("results");
    byId("continue").hidden = !openRows().length;
    byId("continue").focus();
  });
}

byId("update").onclick = update;
byId("undo").onclick = undo;
byId("unsure").onclick = (event) => event.detail > 1 || choose("?");
byId("continue").onclick = () => act("", showNext);

document.addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (byId("controls").hidden || event.repeat || event.isComposing || isShortcut) return;
  const button = { "?": "unsure", ArrowLeft: "undo", ArrowRight: "skip" }[event.key];
  if (button && !byId("search").value) {
    event.preventDefault();
    if (!byId(button).hidden) byId(button).click();
  } else if (event.key === "Enter" && event.target === document.body && !byId("finished").hidden) {
    update();
  } else {
    choices.press(event);
  }
});

act("The sheet can't be shown.", async () => {
  start(await (await request("sheet")).json());
  await showNext();
});
