// The two lists of languages. A server that was restarted may have others.

import { byId } from "./elements.js";
import { readSettings, request } from "./server.js";

export const source = byId("source");
export const target = byId("target");
export const directions = new EventTarget(); // it sends "change" when the user chooses another

const notice = byId("notice");
let languages = new Map(); // by code

export const nameOf = (code) => languages.get(code)?.name ?? "Detect language";
export const isServed = (from, to) => languages.get(from)?.targets.includes(to) ?? false;
const chosen = () => `${source.value} ${target.value}`;

function offer(select, codes, wanted) {
  select.replaceChildren(...codes.map((code) => new Option(nameOf(code), code)));
  if (codes.includes(wanted)) select.value = wanted;
}

function offerTargets(wanted) {
  const sources = source.value === "auto" ? [...languages.values()] : [languages.get(source.value)];
  offer(target, [...new Set(sources.flatMap((language) => language.targets))], wanted);
  byId("text").lang = source.value === "auto" ? "" : source.value;
}

export function choose(from, to) {
  source.value = from;
  offerTargets(to);
  notice.textContent = "";
  directions.dispatchEvent(new Event("change"));
}

// Returns whether another direction had to be chosen.
export async function readDirections() {
  const [served] = await Promise.all([request("languages"), readSettings()]);
  if (JSON.stringify(served) === JSON.stringify([...languages.values()])) return false;
  const before = chosen();
  const lostName = languages.size && `${nameOf(source.value)} to ${nameOf(target.value)}`;
  languages = new Map(served.map((language) => [language.code, language]));
  const sources = served.filter((language) => language.targets.length);
  offer(source, [...sources.map((language) => language.code), "auto"], source.value);
  offerTargets(target.value);
  byId("swap").hidden = !sources.some(({ code, targets }) => targets.some((to) => isServed(to, code)));
  if (chosen() === before) return false;
  if (lostName) notice.textContent = `The server has other languages now, so “${lostName}” is gone.`;
  return true;
}

source.addEventListener("change", () => choose(source.value, target.value));
target.addEventListener("change", () => choose(source.value, target.value));
