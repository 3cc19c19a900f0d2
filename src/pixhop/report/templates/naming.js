"use strict";
const $ = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const { questions, classes, file, key } = JSON.parse($("task").textContent);
const field = $("name");

// Names outlive a reload where the browser allows storage.
function stored(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

const names = stored((storage) => JSON.parse(storage.getItem(key))) ?? questions.map(() => "");
let at = Math.max(0, names.indexOf(""));
let unsaved = false;

const suggestion = () => questions[at].guess || names[at - 1] || "";
const known = () =>
  [...new Set([...classes, ...names])].filter(Boolean).sort((a, b) => a.localeCompare(b, undefined, { numeric: true }));

function completion() {
  const typed = field.value.trim();
  if (!typed) return undefined;
  return known().find((name) => name === typed) ?? known().find((name) => name.toLowerCase().startsWith(typed.toLowerCase()));
}

// Gives the present picture this name, and moves to another.
function go(to, name = field.value) {
  unsaved ||= names[at] !== name.trim();
  names[at] = name.trim();
  stored((storage) => storage.setItem(key, JSON.stringify(names)));
  at = Math.min(Math.max(to, 0), questions.length - 1);
  draw();
}

function draw() {
  const question = questions[at];
  const count = names.filter(Boolean).length;
  $("picture").src = question.picture;
  $("path").textContent = `${at + 1}. ${question.path}`;
  $("neighbours").replaceChildren(...question.neighbours.map((src) => make("img", { src, alt: "" })));
  $("status").textContent = count < names.length ? `${count} of ${names.length} named` : `All ${count} are named`;
  [...$("all").children].forEach((tile, index) => {
    tile.lastChild.textContent = names[index];
    tile.setAttribute("aria-current", index === at);
  });
  field.value = names[at];
  field.placeholder = suggestion();
  field.focus();
  field.select();
  drawKnown();
}

function drawKnown() {
  const offered = completion();
  const chip = (name) =>
    make("button", { textContent: name, className: name === offered ? "offered" : "", onclick: () => go(at + 1, name) });
  $("known").replaceChildren(...known().map(chip));
}

// Quoted, and with an apostrophe before what a spreadsheet would run as a formula.
const cell = (text) => `"${(/^'*[=+\-@]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

function save() {
  go(at);
  const lines = questions.map((question, index) => `${question.cell},${cell(names[index])}\n`);
  const href = URL.createObjectURL(new Blob(["\ufeffpath,label\n", ...lines], { type: "text/csv" }));
  make("a", { href, download: file }).click();
  unsaved = false;
}

field.oninput = drawKnown;
field.onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter") go(at + 1, field.value.trim() || suggestion());
  else if (event.key === "Tab" && !event.shiftKey && completion() && field.value !== names[at]) go(at + 1, completion());
  else if (event.key === "ArrowDown") go(at + 1);
  else if (event.key === "ArrowUp") go(at - 1);
  else return;
  event.preventDefault();
};
document.onkeydown = (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s") {
    event.preventDefault();
    save();
  }
};
$("save").onclick = save;
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

questions.forEach((question, index) => {
  const tile = make("button", { tabIndex: -1, onclick: () => go(index) });
  tile.append(make("img", { src: question.picture, alt: `Picture ${index + 1}` }), make("span"));
  $("all").append(tile);
});
draw();
