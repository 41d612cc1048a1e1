// The server draws every page. This sends forms, swaps the page in, and turns keys into clicks.
// All of it goes through one queue, so that keys typed ahead land on the page they were meant for.
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const FIELDS = "input:not([type=checkbox], [type=file], [type=hidden]), textarea, select";
const isField = (element) => element?.matches(FIELDS);
const isEdited = (field) => field.value !== field.defaultValue;
const queue = [];
let shown = location.pathname + location.search;
let busy = false, swapping = false, pointerUp = Promise.resolve(), fading;

function say(text, trouble = false) {
  clearTimeout(fading);
  byId("toast").textContent = text.replaceAll("`", "");
  byId("toast").className = trouble ? "trouble" : "";
  if (!trouble) fading = setTimeout(() => (byId("toast").textContent = ""), 3000 + 50 * text.length);
}

async function enqueue(job, first = false) {
  if (first) queue.unshift(job);
  else queue.push(job);
  if (busy) return;
  busy = true;
  document.body.ariaBusy = true;
  try {
    while (queue.length) await queue.shift()();
  } catch (error) {
    queue.length = 0; // what was typed ahead counted on this having worked
    const gone = "Not saved: the desk does not answer. Start grader mark again and open its link.";
    say(error instanceof TypeError ? gone : error.message, true);
  }
  busy = false;
  document.body.ariaBusy = false;
}

async function load(address, { sent = new Map(), push = true } = {}) {
  const response = await fetch(address), text = await response.text();
  if (!response.ok) throw new Error(text);
  await pointerUp; // a click that has begun must find its button still there
  const next = new DOMParser().parseFromString(text, "text/html");
  const url = new URL(response.url), same = url.pathname + url.search === shown;
  const hash = new URL(address, location).hash, focused = document.activeElement;
  const unsent = all(FIELDS).filter((it) => it.id && it.value !== (sent.get(it) ?? it.defaultValue));
  const folds = all("details[id]");
  swapping = true;
  byId("page").replaceWith(next.getElementById("page"));
  swapping = false;
  document.title = next.title;
  shown = url.pathname + url.search;
  if (same) {
    for (const field of unsent) if (byId(field.id)) byId(field.id).value = field.value;
    for (const fold of folds) byId(fold.id)?.toggleAttribute("open", fold.open);
    const again = isField(focused) && byId(focused.id);
    if (again) {
      again.focus();
      if (again.value === focused.value) again.setSelectionRange?.(focused.selectionStart, focused.selectionEnd);
    }
  } else {
    if (push) history.pushState(null, "", url + hash);
    scrollTo(0, 0);
    const target = byId(decodeURIComponent(hash.slice(1)));
    target?.scrollIntoView({ block: "center" });
    (target ?? document.querySelector("#page [autofocus]"))?.focus();
  }
  tidy();
}

async function send(form, button) {
  const data = new FormData(form, button);
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  if (form.method === "get") return load(`${address}?${new URLSearchParams(data)}`);
  // A half-written rubric item stays in its boxes until it is added.
  const fields = [...form.querySelectorAll(FIELDS)].filter((it) => !it.id.startsWith("new-") || button?.id === "add");
  const sent = new Map(fields.map((field) => [field, field.value]));
  for (const file of [...data.values()]) if (file instanceof File) data.set("modified", file.lastModified);
  if (button?.dataset.says) {
    say(button.dataset.says);
    clearTimeout(fading); // it stays until the answer comes
  }
  const response = await fetch(address, { method: "POST", body: data });
  if (!response.ok) {
    const error = new Error(await response.text());
    if (response.status === 409) await load(shown);
    throw error;
  }
  const answer = await response.json();
  say(answer.say);
  await load(answer.go || shown, { sent });
  if ("series" in form.dataset) document.querySelector("[data-series] .number")?.focus();
}

// By the time it is sent, the page may have been drawn anew: an id finds the button of that page.
function press(button, first) {
  enqueue(() => {
    const now = button.id ? byId(button.id) : button;
    return now && send(now.form, now);
  }, first);
}

function save(field, first) {
  const { id, dataset: { saves } } = field;
  enqueue(() => byId(id) && isEdited(byId(id)) && send(byId(saves).form, byId(saves)), first);
}

let replaying = false; // a key typed ahead is being played, so what it starts goes first

addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.submitter) press(event.submitter, replaying);
  else enqueue(() => send(event.target), replaying);
  document.activeElement.blur(); // keys are shortcuts again
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || link.target || link.hasAttribute("download") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  enqueue(() => load(link.href), replaying);
});
addEventListener("pointerdown", () => {
  pointerUp = new Promise((resolve) => {
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(resolve), { once: true });
    setTimeout(resolve, 1000); // a menu or a file chooser swallows both
  });
});
// A number is typed over, however its box was reached.
addEventListener("focusin", ({ target }) => target.matches(".number, #points") && target.select());
addEventListener("focusout", ({ target }) => {
  if (!swapping && target.dataset?.saves && isEdited(target)) save(target, replaying);
});
addEventListener("change", ({ target }) => "sends" in target.dataset && target.form.requestSubmit());
addEventListener("popstate", () => enqueue(() => load(location.href, { push: false })));
addEventListener("beforeunload", (event) => {
  if (queue.length || all("[data-saves]").some(isEdited)) event.preventDefault();
});

// Whether the key meant something here.
function act(key) {
  const focused = document.activeElement;
  if (isField(focused)) return actInField(focused, key);
  if (key === "Enter" && focused.matches(":is(a, button, summary, input):focus-visible")) return false;
  const target = all("[data-key]").find((it) => it.dataset.key.split(" ").includes(key));
  if (!target) return false;
  const inside = target.matches("summary") && target.parentElement.querySelector(FIELDS);
  if (isField(target)) {
    const end = target.value.length; // a comment is added to
    target.focus();
    target.setSelectionRange(target.matches("textarea") ? end : 0, end);
  } else if (inside) {
    target.parentElement.open = true; // never closed, or the digits that follow would give marks
    inside.focus();
  } else target.click();
  return true;
}

function actInField(field, key) {
  const { saves, enter, then } = field.dataset;
  if (key === "Escape" || (key === "Enter" && saves)) field.blur();
  else if (key !== "Enter") return false;
  else if (then) byId(then).focus();
  else if (enter) byId(enter).click();
  else if (field.id === "find") document.querySelector("#found tbody tr:not([hidden]) a")?.click();
  else return false;
  return true;
}

function replay(key) {
  const field = document.activeElement;
  replaying = true;
  if (!act(key) && isField(field)) {
    if (key === "Backspace") document.execCommand("delete");
    else if (key === "Enter") field.form?.querySelector("button").click();
    else if (key === "Tab") byId(field.dataset.then)?.focus();
    else if (key.length === 1) document.execCommand("insertText", false, key);
  }
  replaying = false;
}

addEventListener("keydown", (event) => {
  let { key } = event;
  const typing = isField(document.activeElement);
  if ((event.ctrlKey || event.metaKey) && key === "z" && !typing) key = "u";
  else if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Shift" || (key === "Enter" && event.shiftKey)) return;
  if (event.repeat && !typing && !key.startsWith("Arrow")) return;
  if (key.length === 1 && !typing && !event.shiftKey && !busy) key = key.toLowerCase(); // Caps Lock
  if (busy && (queue.length || !typing) && /^(.|Enter|Escape|Backspace|Tab|ArrowLeft|ArrowRight)$/.test(key)) {
    event.preventDefault();
    enqueue(() => replay(key));
  } else if (act(key)) event.preventDefault();
});

// Without accents or case, so that "muller" finds Müller.
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const wordsOf = (text) => folded(text).replace(/['’]/g, "").match(/[\p{L}\p{N}]+/gu) ?? [];

function tidy() {
  const style = { dateStyle: "medium", timeStyle: "short" };
  for (const time of all("time")) time.textContent = new Date(time.dateTime).toLocaleString([], style);
  if (byId("find")) showFound(wordsOf(byId("find").value));
}

function showFound(sought) {
  const rows = all("#found tbody tr").map((row, place) => {
    row.dataset.place ??= place;
    const words = wordsOf(row.dataset.names);
    return { row, distance: sought.reduce((sum, word) => sum + distance(word, words), 0) };
  });
  for (const { row, distance } of rows) row.hidden = distance === Infinity;
  const found = rows.filter(({ row }) => !row.hidden);
  found.sort((a, b) => a.distance - b.distance || a.row.dataset.place - b.row.dataset.place);
  document.querySelector("#found tbody")?.append(...found.map(({ row }) => row));
}

// A whole word is closest, then the start of one, then its middle.
function distance(sought, words) {
  if (words.includes(sought)) return 0;
  if (words.some((word) => word.startsWith(sought))) return 1;
  return words.some((word) => word.includes(sought)) ? 2 : Infinity;
}

addEventListener("input", ({ target }) => target.id === "find" && tidy());
tidy();

setInterval(() => {
  const { here, live } = document.querySelector("main").dataset;
  if (here) fetch(here, { method: "POST" }).catch(() => {});
  else if (live !== undefined && !busy && !document.hidden && document.activeElement === document.body) enqueue(() => load(shown));
}, 15000);
