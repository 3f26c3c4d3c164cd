// Asks one row at a time, and moves on only once the server has saved the answer.

import { Choices } from "./choices.js";
import { showEarlier } from "./earlier.js";
import { showBetweenRounds, showPlan } from "./plan.js";
import { byId, showParts, showRemaining, showResults, showRow } from "./views.js";

const PRELOADED_ROWS = 3;
const NO_SERVER = "The server does not answer. Start `labelfold review` again, then try once more.";
// The server picks among this many rows, which is more than people can hold at once.
const OFFERED_ROWS = 100;
const WAIT_MILLISECONDS = 2000;
const ROUND_WAIT_MILLISECONDS = 250;
const STEP_MILLISECONDS = 1000;
const YEAR_SECONDS = 365 * 24 * 3600;

// Answers belong to the browser, so they can be undone after a reload. A row is held by one tab.
const reviewer = nameIn("localStorage", document.cookie.match(/(?:^|; )labelfold=([0-9a-z]{1,32})/)?.[1]);
// Unlike the storage, a cookie is still there if the server comes back on another port.
document.cookie = `labelfold=${reviewer}; max-age=${YEAR_SECONDS}; samesite=strict`;
const tab = nameIn("sessionStorage");

let sheet, choices;
// The row on the screen, if it can be answered.
let current = null;
// While an action runs, keys are ignored, since they would answer a row that nobody has seen.
let busy = false;
// The rows that this reviewer has answered, the latest last. Null until the server has replied.
let answered = null;
// The part of the sheet that the reviewer wants first, such as the suspects.
let firstPart = null;
let skipped = new Set();
let loading = new Map();
let waitTimer;

function nameIn(storage, name = `r${crypto.randomUUID().slice(-12)}`) {
  try {
    return (window[storage].labelfold ??= name);
  } catch {
    return name; // The browser is set to store nothing.
  }
}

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
  const closeUp = sheet.question.close_up;
  if (row.picture && closeUp) images.push(loadImage(`${address}?close_up=true`, closeUp));
  return Promise.all(images).then((pictures) => ({ pictures }), (error) => ({ pictures: [], error }));
}

function showSection(name) {
  for (const id of ["question", "finished", "waiting", "between", "earlier", "results"]) byId(id).hidden = id !== name;
  byId("controls").hidden = name === "results" || name === "earlier";
  byId("mine").textContent = name === "earlier" ? "Back" : "My answers";
  if (name !== "question") byId("parts").hidden = true;
}

function openRows() {
  const open = sheet.rows.filter((row) => !sheet.answers[row.key]);
  if (sheet.words) showPlan(sheet);
  else showRemaining(open, sheet.rows.length);
  return open.sort((a, b) => (b.part === firstPart) - (a.part === firstPart));
}

async function take(rows) {
  const keys = rows.slice(0, OFFERED_ROWS).map((row) => row.key);
  // The reply has everyone's answers too.
  Object.assign(sheet, await post("take", { config: sheet.config, reviewer, tab, keys }));
  const byKey = new Map([...(sheet.earlier ?? []), ...sheet.rows].map((row) => [row.key, row]));
  answered ??= sheet.own.flatMap((key) => byKey.get(key) ?? []);
  answered = answered.filter((row) => sheet.own.includes(row.key));
  return rows.find((row) => row.key === sheet.taken);
}

async function takeNext() {
  while (true) {
    const open = openRows();
    if (open.every((row) => skipped.has(row))) skipped.clear();
    const row = await take(open.filter((row) => !skipped.has(row)));
    if (sheet.latest !== sheet.run) {
      // A round has ended, or someone else has updated.
      start(await (await request("sheet")).json());
    } else if (row || openRows().length === open.length) {
      return row;
    }
  }
}

// Shows the next free row, or else one whose answer was undone or is to be changed.
async function showNext(again) {
  clearTimeout(waitTimer);
  if (again) await take([again]);
  const row = again ?? (await takeNext());
  const open = openRows();
  const later = open.filter((other) => !skipped.has(other) && other.key !== row?.key);
  const coming = (row ? [row, ...later] : []).slice(0, PRELOADED_ROWS);
  loading = new Map(coming.map((other) => [other, loading.get(other) ?? loadPictures(other)]));
  if (!row && (open.length || sheet.plan)) lookAgainSoon();

  let { pictures, error } = (await loading.get(row)) ?? {};
  // The server may have been down when it was preloaded.
  if (error) ({ pictures, error } = await loadPictures(row));
  if (row) showRow(sheet, row, pictures);
  if (error) showProblem(`The picture can't be shown. ${error.message}`);
  current = error ? null : row;
  showParts(open, row?.part, choosePart);
  if (row) showSection("question");
  else if (sheet.plan) showSection("between");
  else showSection(open.length ? "waiting" : "finished");
  if (!row && sheet.plan) showBetweenRounds(sheet, open.length);
  choices.reset(Boolean(current));
  byId("unsure").disabled = byId("none").disabled = !current;
  byId("undo").disabled = !answered.length || Boolean(row?.answer);
  byId("skip").hidden = !error && !row?.answer;
  byId("skip").onclick = () =>
    act("", () => {
      skipped.add(row);
      return showNext();
    });
}

function isRoundRunning() {
  return ["running", "reporting"].includes(sheet?.plan?.state);
}

function lookAgainSoon() {
  waitTimer = setTimeout(lookAgain, isRoundRunning() ? ROUND_WAIT_MILLISECONDS : WAIT_MILLISECONDS);
}

// While the reviewer waits for a run, says how far it is.
async function showStep() {
  const isWaiting = byId("update").disabled || (!byId("between").hidden && isRoundRunning());
  // If the server is gone, the request that is waited for says so.
  const progress = isWaiting && (await request("progress").then((reply) => reply.json(), () => null));
  byId("step").textContent = progress ? `Now: ${progress.step}` : "";
  byId("step").hidden = !progress;
}

function lookAgain() {
  if (byId("waiting").hidden && byId("between").hidden) return;
  lookAgainSoon();
  // Another try would wipe a message that is still to be read, unless it only waits for the server.
  const isServerGone = byId("problem").textContent.endsWith(NO_SERVER);
  if (byId("problem").hidden || isServerGone) act("No row can be shown.", showNext);
}

async function save(row, answer) {
  const { id, key, why } = row;
  Object.assign(sheet, await post("answer", { config: sheet.config, reviewer, id, key, why, answer }));
  answered = answered.filter((other) => other.key !== key);
  // Undo would erase a changed answer, where a person expects the old one back.
  if (answer && !row.answer) answered.push(row);
}

async function showNextAfterSaving(undone) {
  await showNext(undone).catch((error) => showProblem(`Saved, but no row can be shown. ${error.message}`));
}

function choose(answer) {
  if (!current) return;
  act("Not saved.", async () => {
    // Else Enter would press Undo again, where it should update.
    byId("undo").blur();
    await save(current, answer);
    byId("saved").textContent = `Saved “${answer}”.`;
    if (current.answer) await listEarlier(0).catch((error) => showProblem(`Saved, but not listed. ${error.message}`));
    else await showNextAfterSaving();
  });
}

function choosePart(part) {
  act("No row can be shown.", async () => {
    firstPart = part;
    // The tab lets go of its row, which the server would otherwise give it again.
    await take([]);
    await showNext();
  });
}

async function listEarlier(skip) {
  const listed = await post("earlier", { config: sheet.config, reviewer, skip });
  showEarlier(listed, skip, (row) => act("The row can't be shown.", () => showNext(row)));
  showSection("earlier");
}

function undo() {
  act("Not undone.", async () => {
    const row = answered.at(-1);
    const answer = sheet.answers[row.key];
    await save(row, "");
    byId("saved").textContent = answer ? `Took back “${answer}”.` : "";
    await showNextAfterSaving(row);
  });
}

function start(latest) {
  // An earlier sheet's row can't be shown under other columns, so it can't be undone either.
  if (JSON.stringify(sheet?.columns) !== JSON.stringify(latest.columns)) answered = null;
  sheet = latest;
  choices = new Choices(sheet, choose);
  skipped = new Set();
  byId("none").hidden = !sheet.none;
  byId("saved").textContent ||= `Answers go to ${sheet.file}`;
}

function update() {
  if (sheet?.plan) {
    act("No round can be started.", async () => {
      start(await post("update", {}));
      await showNext();
    });
    return;
  }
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
byId("mine").onclick = () => {
  // Else Enter would press it again.
  byId("mine").blur();
  if (byId("earlier").hidden) act("Your answers can't be listed.", () => listEarlier(0));
  else act("No row can be shown.", showNext);
};
byId("more").onclick = () => act("Your answers can't be listed.", () => listEarlier(byId("earlier-list").children.length));
byId("undo").onclick = (event) => {
  if (event.detail) byId("undo").blur();
  // The second click of a double click would take back a second answer.
  if (event.detail < 2) undo();
};
byId("unsure").onclick = (event) => event.detail > 1 || choose("?");
byId("none").onclick = (event) => event.detail > 1 || choose(sheet.none);
byId("continue").onclick = () => act("", showNext);

document.addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (byId("controls").hidden || event.repeat || event.isComposing || isShortcut) return;
  const button = { "?": "unsure", "!": "none", ArrowLeft: "undo", ArrowRight: "skip" }[event.key];
  if (button && !byId("search").value) {
    event.preventDefault();
    if (!byId(button).hidden) byId(button).click();
  } else if (event.key === "Enter" && event.target === document.body && !byId("finished").hidden) {
    update();
  } else {
    choices.press(event);
  }
});

setInterval(showStep, STEP_MILLISECONDS);

act("The sheet can't be shown.", async () => {
  start(await (await request("sheet")).json());
  await showNext();
});
