// Translating a file, and listing its segments to review.

import { directions, readDirections, source, target } from "./directions.js";
import { byId, element, fill, number, reasonList } from "./elements.js";
import { post, Problem, request, server, settings } from "./server.js";

const LISTED_SEGMENTS = 100; // until the user asks for all
const SAMPLE_CHARACTERS = 120;

const picker = byId("file");
const status = byId("file-status");
const error = byId("file-error");
const download = byId("download");
const encoding = byId("encoding");

let latest = new AbortController();
let job = null; // the chosen file, the fields that the user added for it, and what stopped it

function reviewItem(segment) {
  const side = (title, words) =>
    element("div", {}, element("small", {}, title), element("p", { dir: "auto" }, words));
  const sides = [side("Source", segment.source), side("Translation", segment.translatedText)];
  return element(
    "li",
    {},
    element("h3", {}, segment.place),
    element("div", { className: "sides", translate: false }, ...sides),
    reasonList(Object.entries(segment.reasons)),
  );
}

function showReview(segments, count = LISTED_SEGMENTS) {
  const isCut = segments.length > count;
  fill(byId("review"), segments.slice(0, count).map(reviewItem));
  byId("review-title").textContent = isCut
    ? `The ${count} worst of ${number(segments.length)} segments to review`
    : "Segments to review, worst first";
  byId("review-title").hidden = !segments.length;
  const showAll = byId("show-all");
  showAll.hidden = !isCut;
  showAll.textContent = `Show all ${number(segments.length)}`;
  showAll.onclick = () => showReview(segments, Infinity);
}

function clear() {
  latest.abort();
  latest = new AbortController();
  URL.revokeObjectURL(download.href);
  for (const id of ["download", "anyway", "file-retry"]) byId(id).hidden = true;
  status.textContent = "";
  error.textContent = "";
  byId("file-warnings").replaceChildren();
  showReview([]);
}

// The page holds the translation itself, so its link outlives the server's copy.
async function showResult(answer, signal) {
  const path = answer.translatedFileUrl.split("/").slice(-3);
  const content = await request(path.join("/"), { signal }, (response) => response.blob());
  if (signal.aborted) return;
  download.href = URL.createObjectURL(content);
  download.download = decodeURIComponent(path[2]);
  download.textContent = `Download ${download.download}`;
  download.hidden = false;
  status.textContent = answer.summary;
  fill(byId("file-warnings"), answer.warnings.map((warning) => element("li", {}, warning)));
  showReview(answer.review);
}

function showProblem(problem, hasOtherDirection) {
  job.stoppedBy = problem.field;
  status.textContent = "";
  error.textContent = problem.message.split(" To translate it anyway")[0];
  if (problem.field === "encoding") {
    const tried = encoding.value ? encoding.selectedOptions[0].text : "UTF-8";
    error.textContent = `${job.file.name} cannot be read as ${tried}. Choose the encoding that it was saved in.`;
    byId("encoding-choice").hidden = false;
  }
  byId("anyway").hidden = problem.field !== "ignore_languages";
  byId("file-retry").hidden = !(problem.mayPass || problem.status === 404 || hasOtherDirection);
}

async function checkReadable(file) {
  if (file.size > settings.fileSizeLimit) {
    const [size, limit] = [file.size, settings.fileSizeLimit].map((bytes) => Math.ceil(bytes / 1e5) / 10);
    const remedy = "Remove its pictures, or split it into smaller files.";
    throw new Problem(`${file.name} has ${size} MB, and the limit is ${limit} MB. ${remedy}`, 400);
  }
  try {
    return await file.arrayBuffer();
  } catch {
    throw new Problem(`${file.name} is a folder, or has changed since you chose it. Choose the file again.`, 400);
  }
}

// Almost any bytes are valid in an old encoding, so only a reader can tell the right one.
function showSample(bytes) {
  const decoded = encoding.value ? new TextDecoder(encoding.value).decode(bytes) : "";
  const place = decoded.search(/[^\0-\x7f]/);
  const start = Math.max(decoded.lastIndexOf("\n", place) + 1, place - SAMPLE_CHARACTERS / 2);
  const [sample] = decoded.slice(start, start + SAMPLE_CHARACTERS).split("\n");
  const advice = ["If this looks wrong, choose another: ", element("bdi", {}, sample)];
  fill(byId("encoding-sample"), sample ? advice : []);
}

async function translate() {
  clear();
  const { signal } = latest;
  const { file, fields } = job;
  job.stoppedBy = "";
  status.textContent = `Translating ${file.name}…`;
  try {
    showSample(await checkReadable(file));
    if (!source.value) await readDirections();
    const languages = { source: source.value, target: target.value };
    const form = { file, ...languages, encoding: encoding.value, whole_review: true, ...fields };
    await showResult(await post("translate_file", form, signal), signal);
  } catch (problem) {
    // The server may have been restarted with other models since the last request.
    const hasOtherDirection = problem.status === 400 && (await readDirections().catch(() => false));
    if (!signal.aborted) showProblem(problem, hasOtherDirection);
  }
}

function takeFiles(files) {
  if (files.length > 1) error.textContent = "Drop one file at a time.";
  if (files.length !== 1) return;
  job = { file: files[0], fields: {} };
  encoding.value = "";
  byId("encoding-choice").hidden = true;
  byId("drop").scrollIntoView({ block: "nearest" });
  translate();
}

byId("choose").addEventListener("click", () => picker.click());
picker.addEventListener("change", () => {
  takeFiles(picker.files);
  picker.value = ""; // so that the same file can be chosen again
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return; // dragged text goes into the field
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") takeFiles(event.dataTransfer.files);
  });
}
byId("anyway").addEventListener("click", () => {
  job.fields.ignore_languages = true;
  translate();
});
byId("file-retry").addEventListener("click", translate);
encoding.addEventListener("change", translate);
server.addEventListener("unlocked", () => job?.stoppedBy === "api_key" && translate());
directions.addEventListener("change", () => job?.stoppedBy === "ignore_languages" && translate());
