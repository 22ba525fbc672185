// Translating what is typed.

import { choose, directions, isServed, nameOf, readDirections, source, target } from "./directions.js";
import { byId, element, fill, number, reasonList } from "./elements.js";
import { post, Problem, server, settings } from "./server.js";

const CLEAR_CONFIDENCE = 99;
const CLEAR_CHARACTERS = 30; // the language of a shorter text is often mistaken

const text = byId("text");
const translation = byId("translation");
const status = byId("status");
const swap = byId("swap");
const copy = byId("copy");

let latest = new AbortController(); // any change aborts it, so that its answer is never shown
let shown = {}; // the answer that is on the page
let isConnected = false;
let swapped = null; // what the last swap put in the field, and what it replaced
let setAside = []; // typed texts that a swap replaced, newest first

const sourceCode = () => (source.value === "auto" ? shown.detectedLanguage?.language : source.value);

function translatedLines({ translatedText, flaggedLines = [] }) {
  const lines = translatedText ? translatedText.split("\n") : [];
  const reasons = lines.map(() => []);
  for (const flagged of flaggedLines) reasons[flagged.line - 1].push(...Object.entries(flagged.reasons));
  return lines.map((line, place) => {
    const words = element("div", { className: "line", dir: "auto" }, line || element("br"));
    if (!reasons[place].length) return words;
    const label = element("small", { dir: "ltr", lang: "en" }, `Line ${number(place + 1)}`);
    const note = element("div", { className: "note" }, lines.length > 1 ? label : "", reasonList(reasons[place]));
    return element("div", { className: "flagged" }, words, note);
  });
}

function flagSummary({ translatedText = "" }) {
  const flagged = translation.querySelectorAll(".flagged").length;
  const lines = translatedText.split("\n").filter((line) => line.trim()).length;
  if (!flagged || lines < 2) return "";
  return `${number(flagged)} of ${number(lines)} lines may be wrong. Each is marked.`;
}

function languageNote({ detectedLanguage: detected }) {
  if (!detected) return "";
  if (detected.language === target.value) return `This text is in ${nameOf(target.value)} already.`;
  return `${detected.confidence >= 50 ? "Detected" : "Guessed"}: ${nameOf(detected.language)}`;
}

function show(answer = {}, problem = null) {
  shown = answer;
  fill(translation, translatedLines(answer));
  translation.lang = target.value;
  translation.ariaBusy = "false";
  status.textContent = languageNote(answer);
  byId("flag-summary").textContent = flagSummary(answer);
  byId("error").textContent = problem?.message ?? "";
  byId("retry").hidden = !problem?.mayPass;
  copy.disabled = !answer.translatedText;
  swap.disabled = !isServed(target.value, sourceCode());
}

async function noteAnotherLanguage(q, signal) {
  if (source.value === "auto" || q.length < CLEAR_CHARACTERS) return;
  const [best] = await post("detect", { q }, signal).catch(() => []);
  if (!signal.aborted && best?.confidence >= CLEAR_CONFIDENCE && best.language !== source.value) {
    status.textContent = `This text seems to be in ${nameOf(best.language)}, not ${nameOf(source.value)}.`;
  }
}

function answerFor(q, signal) {
  if (!q.trim()) return {};
  if ([...q].length > settings.charLimit) {
    const limit = `This text is longer than the limit of ${number(settings.charLimit)} characters.`;
    throw new Problem(`${limit} Save it as a file, and translate that below.`, 400);
  }
  return post("translate", { q, source: source.value, target: target.value, flagged_lines: true }, signal);
}

async function translate(signal) {
  const q = text.value;
  try {
    if (!isConnected) await readDirections();
    isConnected = true;
    const answer = await answerFor(q, signal);
    if (signal.aborted) return;
    show(answer);
    noteAnotherLanguage(q, signal);
  } catch (problem) {
    if (signal.aborted) return;
    if (problem.mayPass) isConnected = false;
    // The server may have been restarted with other models since the last request.
    if (problem.status === 400 && (await readDirections().catch(() => false))) update();
    else if (!signal.aborted) show({}, problem);
  }
}

// While the user types on, the last translation is greyed. Any other change removes it.
export function update({ isTyping = false, pause = 0 } = {}) {
  latest.abort();
  latest = new AbortController();
  const { signal } = latest;
  const hasText = Boolean(text.value.trim());
  if (!isTyping || !hasText) show();
  if (hasText) {
    translation.ariaBusy = "true";
    copy.disabled = true;
    status.textContent = "Translating…";
  }
  setTimeout(() => signal.aborted || translate(signal), pause);
}

export function reconnect() {
  isConnected = false;
  update();
}

// Swapping

const isAsSwapped = () => text.value === swapped?.inserted;

// A text that was typed is kept in a list, and one click brings it back.
function replaceText(next) {
  const current = { text: text.value, source: source.value, target: target.value };
  const isTyped = current.text.trim() && !isAsSwapped();
  const others = setAside.filter((earlier) => ![current.text, next.text].includes(earlier.text));
  setAside = isTyped && current.text !== next.text ? [current, ...others] : others;
  fill(byId("set-aside"), setAside.map(setAsideItem));
  text.value = next.text;
  swapped = null;
  if (next.source === "auto" || isServed(next.source, next.target)) choose(next.source, next.target);
  else update();
  return current;
}

function setAsideItem(earlier) {
  const button = element("button", { type: "button", onclick: () => replaceText(earlier) }, "Bring back");
  return element("li", {}, button, element("bdi", {}, earlier.text.slice(0, 200)));
}

swap.addEventListener("click", () => {
  const reversed = { source: target.value, target: sourceCode() };
  if (isAsSwapped() && swapped.replaced.target === source.value) {
    replaceText({ ...reversed, text: swapped.replaced.text });
  } else if (copy.disabled) {
    choose(reversed.source, reversed.target);
  } else {
    const replaced = replaceText({ ...reversed, text: shown.translatedText });
    swapped = { inserted: text.value, replaced };
  }
});

text.addEventListener("input", (event) => {
  update({ isTyping: !/Paste|Drop|history/.test(event.inputType), pause: settings.frontendTimeout });
});
document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey)) return;
  if (event.key === "Enter") reconnect();
  if (event.key === "z" && isAsSwapped() && event.target !== byId("key")) {
    event.preventDefault();
    replaceText(swapped.replaced);
  }
});
copy.addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(shown.translatedText);
    status.textContent = "Copied.";
  } catch {
    // Browsers give the clipboard only to pages on HTTPS or on their own machine.
    getSelection().selectAllChildren(translation);
    status.textContent = document.execCommand("copy") ? "Copied." : "Press Ctrl+C to copy.";
  }
});
byId("retry").addEventListener("click", reconnect);
directions.addEventListener("change", () => update());
server.addEventListener("unlocked", () => update());
