const $ = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const { questions, earlier, applied, file, key } = JSON.parse($("task").textContent);
const pictures = [...questions, ...earlier];
const field = $("name");
const store = new NameStore(key, applied, () => {
  if (!touched) arrive(firstToName());
  else if (typed() !== nameAt(at)) arrive(at);
  else draw();
});

let at = 0;
let before = ""; // the present picture's name when we came to it
let editing = false; // whether the field was changed since
let touched = false; // whether the person has done anything yet

const nameAt = (index) => store.nameOf(pictures[index].path);
const typed = () => field.value.trim();
const firstToName = () => Math.max(0, questions.findIndex((_, index) => !nameAt(index)));

// Our guess, or else the previous name. A picture without a guess is unlike those with one, and is not offered theirs.
function suggestion() {
  if (before) return "";
  return pictures[at].guess || (at > 0 && !pictures[at - 1].guess ? nameAt(at - 1) : "");
}

// A name that is being typed is not a class yet.
function classes() {
  const others = store.paths().filter((path) => !editing || path !== pictures[at].path);
  const names = new Set([before, ...others.map((path) => store.nameOf(path))]);
  return [...names].filter(Boolean).sort((a, b) => a.localeCompare(b, undefined, { numeric: true }));
}

// 1 is not the start of 10, and the letter a is not the class A.
function completion() {
  const [start, known] = [typed().toLowerCase(), classes()];
  if (!editing || !start) return undefined;
  if (known.includes(typed())) return typed();
  if (!Number.isNaN(Number(start))) return undefined;
  return known.find((name) => name.length > 1 && name.toLowerCase().startsWith(start));
}

function arrive(index) {
  [at, before, editing] = [index, nameAt(index), false];
  const { picture, path, neighbours } = pictures[at];
  $("picture").src = picture;
  $("path").textContent = `${at + 1}. ${path}`;
  $("neighbours").replaceChildren(...neighbours.map((src) => make("img", { src, alt: "" })));
  $("caption").hidden = !neighbours.length;
  field.value = before;
  field.focus();
  field.select();
  draw();
}

function step(by) {
  arrive(Math.min(Math.max(at + by, 0), pictures.length - 1));
}

// Names the present picture and moves on, but not from the last question into the pictures that were named earlier.
function give(name) {
  store.set(pictures[at].path, name);
  step(at + 1 === questions.length ? 0 : 1);
}

function draw() {
  const [known, offered] = [classes(), completion()];
  const chip = (name) =>
    make("button", { textContent: name, className: name === offered ? "offered" : "", onclick: () => give(name) });
  $("known").replaceChildren(...known.map(chip));
  $("old").replaceChildren(...known.map((name) => new Option(name, name, false, name === nameAt(at))));
  $("rename").hidden = !known.length;
  $("clear").disabled = !nameAt(at);
  field.placeholder = suggestion();
  tiles.forEach((tile, index) => {
    if (tile.lastChild.textContent !== nameAt(index)) tile.lastChild.textContent = nameAt(index);
    tile.setAttribute("aria-current", index === at);
  });

  const count = questions.filter((_, index) => nameAt(index)).length;
  const done = count ? `All ${count} are named` : "No picture is doubtful";
  $("status").textContent = count < questions.length ? `${count} of ${questions.length} named` : done;
  const unsaved = store.countUnsaved();
  const risk = store.kept ? "" : ". This browser will forget them when the tab closes";
  $("saved").className = unsaved ? "unsaved" : "";
  if (unsaved) $("saved").textContent = `${unsaved} not saved${risk}`;
  else $("saved").textContent = store.pending().length ? "Saved, and not applied yet" : "Nothing to save";
}

// Quoted, and with an apostrophe before what a spreadsheet would run as a formula.
const cell = (text) => `"${(/^'*\s*[=+\-@]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

// The questions, and every other name that is not applied yet. A time beside an empty label clears a name.
function save() {
  store.sync();
  const lines = new Map(questions.map(({ path }) => [path, ","]));
  for (const [path, { name, time }] of store.pending()) lines.set(path, `${cell(name)},${new Date(time).toISOString()}`);
  const text = [...lines].map(([path, rest]) => `${cell(path)},${rest}\n`);
  const href = URL.createObjectURL(new Blob(["\ufeffpath,label,typed\n", ...text], { type: "text/csv" }));
  make("a", { href, download: file }).click();
  store.markSaved();
  arrive(at);
}

function onNameKey(event) {
  if (event.key === "Enter" && event.shiftKey) give(typed());
  else if (event.key === "Enter") give(completion() || typed() || suggestion());
  else if (event.key === "Tab" && !event.shiftKey && completion()) give(completion());
  else if (event.key === "ArrowDown") step(1);
  else if (event.key === "ArrowUp") step(-1);
  else return;
  event.preventDefault();
}

field.oninput = () => {
  touched = editing = true;
  store.set(pictures[at].path, typed());
  draw();
};
document.onkeydown = (event) => {
  touched = true;
  // Safari tells the Enter that ends an input method's word only by its keyCode.
  if (event.isComposing || event.keyCode === 229) return;
  const onControl = event.target.closest("form") || (event.target.closest("button") && event.key.trim().length !== 1);
  if (event.ctrlKey || event.metaKey) {
    if (event.key.toLowerCase() !== "s") return;
    event.preventDefault();
    save();
  } else if (!onControl) {
    field.focus();
    onNameKey(event);
  }
};
document.onclick = (event) => {
  touched = true;
  if (!event.target.closest("form") && getSelection().isCollapsed) field.focus({ preventScroll: true });
};
$("save").onclick = save;
$("clear").onclick = () => {
  store.set(pictures[at].path, "");
  arrive(at);
};
$("rename").onsubmit = (event) => {
  event.preventDefault();
  const [old, name] = [$("old").value, $("new").value.trim()];
  if (!name) return;
  for (const path of store.paths()) if (store.nameOf(path) === old) store.set(path, name);
  $("new").value = "";
  arrive(at);
};
// The tab's history carries the names over a reload even where storage is forbidden.
addEventListener("beforeunload", (event) => {
  history.replaceState({ key, typed: [...store.typed], unfinished: editing && pictures[at].path }, "");
  if (store.countUnsaved()) event.preventDefault();
});

const tiles = pictures.map(({ picture }, index) => {
  const tile = make("button", { tabIndex: -1, onclick: () => arrive(index) });
  tile.append(make("img", { src: picture, alt: `Picture ${index + 1}` }), make("span"));
  $(index < questions.length ? "all" : "earlier").append(tile);
  return tile;
});
const unfinished = pictures.findIndex(({ path }) => path === history.state?.unfinished);
touched = unfinished >= 0;
arrive(touched ? unfinished : firstToName());
