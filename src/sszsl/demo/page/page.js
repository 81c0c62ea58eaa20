import { Board } from "./board.js";

const MAX_FILE = 32 << 20, TYPING_PAUSE = 350;
const $ = (id) => document.getElementById(id);
const board = new Board($("canvas"), guess);
let latest = 0, typing;

// Strings become text nodes, and so never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function ask(path, body) {
  const request = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    return await (await fetch(path, request)).json();
  } catch {
    return { error: "The server does not answer. Is sszsl demo still running?" };
  }
}

async function guess() {
  const number = ++latest, { sketch } = board;
  $("undo").disabled = !board.canUndo;
  $("clear").disabled = $("teach").disabled = !sketch;
  const labels = $("labels").value.split(/[,\n]/).map((label) => label.trim()).filter(Boolean);
  const answer = sketch ? await ask("guess", { sketch, labels }) : {};
  if (number === latest) show(answer);
}

function show({ predictions = [], matches = [], error = "" }) {
  $("error").textContent = error;
  $("guesses").replaceChildren(...predictions.map(({ label, score }) => {
    const percent = `${Math.round(100 * score)}%`;
    const row = element("li", { title: label }, element("span", { className: "label" }, label), element("span", {}, percent));
    row.style.setProperty("--score", percent);
    return row;
  }));
  $("matches").replaceChildren(...matches.map(({ name, photo }) => {
    const picture = element("img", photo ? { src: photo, alt: "" } : { alt: "" });
    return element("li", { title: name }, element("figure", {}, picture, element("figcaption", {}, name)));
  }));
}

function showTaught(labels = []) {
  $("taught").textContent = labels.length ? `Taught: ${labels.join(", ")}` : "";
}

async function open(file) {
  if (!file) return;
  try {
    if (file.size > MAX_FILE) throw new Error(`it is over ${MAX_FILE >> 20} MB, which is the limit.`);
    await board.open(file);
  } catch (error) {
    $("error").textContent = `${file.name} cannot be opened: ${error.message}`;
  }
}

$("undo").onclick = () => board.undo();
$("clear").onclick = () => board.clear();
$("open").onclick = () => $("file").click();
$("file").onchange = ({ target }) => open(target.files[0]).then(() => { target.value = ""; });
$("labels").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(guess, TYPING_PAUSE);
};
$("teaching").onsubmit = async (event) => {
  event.preventDefault();
  const { taught, error } = await ask("teach", { sketch: board.sketch, label: $("lesson").value });
  if (error) return void ($("error").textContent = error);
  showTaught(taught);
  guess();
};
document.onkeydown = (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && !event.target.matches("input, textarea")) board.undo();
};
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") open(event.dataTransfer.files[0]);
  });
}

const { photos = null, taught } = await ask("state");
$("gallery").hidden = photos === null;
showTaught(taught);
