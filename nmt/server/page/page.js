const PAUSE_MILLISECONDS = 250; // in typing, before the text is sent

const [source, target, text, translation, flags, status, error, swap, copy, key, keyForm] =
  "source target text translation flags status error swap copy key key-form"
    .split(" ")
    .map((id) => document.getElementById(id));

const languages = new Map(); // by code
let latest = new AbortController(); // any change aborts it, so that its answer is never shown
let detected = null;

// The paths are relative, so that the page also works under a proxy's prefix.
async function call(path, options) {
  let response, answer;
  try {
    response = await fetch(path, options);
    answer = await response.json();
  } catch {
    throw new Error("The server does not answer. Press Ctrl+Enter to try again.");
  }
  if (!response.ok) throw new Error(answer.error, { cause: response.status });
  return answer;
}

function offer(select, codes, wanted = select.value) {
  const name = (code) => languages.get(code)?.name ?? "Detect language";
  select.replaceChildren(...codes.map((code) => new Option(name(code), code)));
  if (codes.includes(wanted)) select.value = wanted;
}

function offerTargets(wanted) {
  const sources = source.value === "auto" ? [...languages.values()] : [languages.get(source.value)];
  offer(target, [...new Set(sources.flatMap((each) => each.targets))], wanted);
  text.lang = source.value === "auto" ? "" : source.value;
}

const sourceCode = () => (source.value === "auto" ? detected : source.value);

// A reason quotes words of the text, which may run from right to left.
function flagItem(name, reason) {
  const [item, label] = ["li", "b"].map((tag) => document.createElement(tag));
  label.textContent = name;
  item.append(label, " ");
  reason.split(/(?<=“)([^”]+)(?=”)/).forEach((part, n) => {
    item.appendChild(document.createElement(n % 2 ? "bdi" : "span")).textContent = part;
  });
  return item;
}

function show(answer = {}, problem = "") {
  detected = answer.detectedLanguage?.language ?? null;
  translation.textContent = answer.translatedText ?? "";
  translation.lang = target.value;
  translation.ariaBusy = "false";
  flags.replaceChildren(...(answer.flags ?? []).map((name) => flagItem(name, answer.reasons[name])));
  const how = answer.detectedLanguage?.confidence >= 50 ? "Detected" : "Guessed";
  status.textContent = detected ? `${how}: ${languages.get(detected).name}` : "";
  error.textContent = problem;
  copy.disabled = !translation.textContent;
  swap.disabled = !languages.get(target.value)?.targets.includes(sourceCode());
}

async function translate(signal) {
  const fields = { q: text.value, source: source.value, target: target.value, api_key: key.value };
  const headers = { "Content-Type": "application/json" };
  try {
    const body = JSON.stringify(fields);
    const answer = await call("translate", { method: "POST", headers, body, signal });
    if (signal.aborted) return;
    if (keyForm.contains(document.activeElement)) text.focus();
    keyForm.hidden = true;
    show(answer);
  } catch (problem) {
    if (signal.aborted) return;
    // The focus stays where it is, or the rest of a sentence would be typed into the key.
    if (problem.cause === 403) keyForm.hidden = false;
    const needsKey = problem.cause === 403 && !key.value;
    show({}, needsKey ? "This server needs an API key. Enter it above." : problem.message);
  }
}

// While the user types on, the last translation is greyed. Any other change removes it.
function update({ isTyping = false, pause = 0 } = {}) {
  latest.abort();
  const { signal } = (latest = new AbortController());
  if (!languages.size) return void start();
  if (!text.value.trim()) return show();
  if (!isTyping) show();
  flags.replaceChildren();
  translation.ariaBusy = "true";
  copy.disabled = true;
  status.textContent = "Translating…";
  setTimeout(() => signal.aborted || translate(signal), pause);
}

async function start() {
  try {
    for (const each of await call("languages")) languages.set(each.code, each);
  } catch (problem) {
    return show({}, problem.message);
  }
  const sources = [...languages.values()].filter((each) => each.targets.length);
  offer(source, [...sources.map((each) => each.code), "auto"]);
  offerTargets();
  swap.hidden = !sources.some((a) => a.targets.some((b) => languages.get(b).targets.includes(a.code)));
  update();
}

text.addEventListener("input", (event) => {
  update({ isTyping: !/Paste|Drop|history/.test(event.inputType), pause: PAUSE_MILLISECONDS });
});
source.addEventListener("change", () => {
  offerTargets();
  update();
});
target.addEventListener("change", () => update());
keyForm.addEventListener("submit", (event) => {
  event.preventDefault();
  update();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) update();
});
swap.addEventListener("click", () => {
  const from = sourceCode();
  if (!copy.disabled) text.value = translation.textContent;
  source.value = target.value;
  offerTargets(from);
  update();
});
copy.addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(translation.textContent);
    status.textContent = "Copied.";
  } catch {
    // Browsers give the clipboard only to pages on HTTPS or on their own machine.
    getSelection().selectAllChildren(translation);
    status.textContent = document.execCommand("copy") ? "Copied." : "Press Ctrl+C to copy.";
  }
});

const [file, choose, fileStatus, fileError, download, anyway, review] =
  "file choose file-status file-error download anyway review"
    .split(" ")
    .map((id) => document.getElementById(id));
let upload = new AbortController();

function reviewItem(segment) {
  const [item, place, original, result, reasons] = ["li", "small", "p", "p", "ul"].map((tag) =>
    document.createElement(tag),
  );
  place.textContent = segment.place;
  original.textContent = segment.source;
  result.textContent = segment.translatedText;
  original.dir = result.dir = "auto";
  reasons.append(...Object.entries(segment.reasons).map(([name, reason]) => flagItem(name, reason)));
  item.append(place, original, result, reasons);
  return item;
}

async function translateFile(chosen, more = {}) {
  upload.abort();
  const { signal } = (upload = new AbortController());
  const body = new FormData();
  const fields = { file: chosen, source: source.value, target: target.value, api_key: key.value };
  for (const [name, value] of Object.entries({ ...fields, ...more })) body.append(name, value);
  download.hidden = anyway.hidden = true;
  fileError.textContent = "";
  fileStatus.textContent = `Translating ${chosen.name}…`;
  review.replaceChildren();
  try {
    const answer = await call("translate_file", { method: "POST", body, signal });
    const path = answer.translatedFileUrl.split("/").slice(-3);
    download.href = path.join("/");
    download.textContent = `Download ${decodeURIComponent(path[2])}`;
    download.hidden = false;
    fileStatus.textContent = `${answer.summary} The link works for ${answer.keptSeconds / 60} minutes.`;
    review.replaceChildren(...answer.review.map(reviewItem));
  } catch (problem) {
    if (signal.aborted) return;
    if (problem.cause === 403) keyForm.hidden = false;
    const [cause, remedy] = problem.message.split(" To translate it anyway");
    fileStatus.textContent = "";
    fileError.textContent = problem.cause ? cause : "The server does not answer, or the file cannot be read.";
    anyway.hidden = !remedy;
    anyway.onclick = () => translateFile(chosen, { ignore_languages: "true" });
  }
}

function takeFiles(files) {
  if (files.length === 1) translateFile(files[0]);
  if (files.length > 1) fileError.textContent = "Drop one file at a time.";
}

choose.addEventListener("click", () => file.click());
file.addEventListener("change", () => {
  takeFiles(file.files);
  file.value = ""; // so that the same file can be chosen again
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return; // dragged text goes into the field
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") takeFiles(event.dataTransfer.files);
  });
}

start();
