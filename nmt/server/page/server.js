// Requests to the server, and its key. The paths are relative, so a proxy may add a prefix.

import { byId } from "./elements.js";

const keyForm = byId("key-form");
const keyField = byId("key");
const keyError = byId("key-error");
let key = "";

export const settings = {};
export const server = new EventTarget(); // it sends "unlocked" when it has accepted a key

// Without a status, the server was not reached.
export class Problem extends Error {
  constructor(message, status = 0, field = "") {
    super(message);
    Object.assign(this, { status, field });
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export async function request(path, options, read = (response) => response.json()) {
  let response;
  let answer;
  try {
    response = await fetch(path, options);
    answer = await (response.ok ? read(response) : response.json());
  } catch {
    // A proxy's errors are not in JSON.
    if (response?.status === 413) throw new Problem("This is too large for the server.", 413);
    throw new Problem("The server does not answer.");
  }
  if (response.ok) return answer;
  throw new Problem(answer.error ?? "The server does not answer.", response.status, answer.field);
}

function send(path, fields, signal) {
  if (fields.file) {
    const body = new FormData();
    for (const [name, value] of Object.entries(fields)) body.append(name, value);
    return request(path, { method: "POST", body, signal });
  }
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(fields), signal });
}

export async function post(path, fields, signal) {
  try {
    return await send(path, { ...fields, api_key: key }, signal);
  } catch (problem) {
    if (problem.status !== 403 || !problem.message.includes("key")) throw problem;
    // The focus stays where it is, or the rest of a sentence would be typed into the key.
    keyForm.hidden = false;
    throw new Problem("This server needs an API key. Enter it above, and this goes on.", 403, "api_key");
  }
}

export async function readSettings() {
  Object.assign(settings, await request("frontend/settings"));
  if (!settings.keyRequired) keyForm.hidden = true;
  if (settings.keyRequired && !key && keyForm.hidden) {
    keyForm.hidden = false;
    if (!byId("text").value) keyField.focus();
  }
}

keyForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  const entered = keyField.value;
  keyError.textContent = "";
  try {
    await send("detect", { q: "", api_key: entered });
  } catch (problem) {
    keyError.textContent = problem.status === 403 ? "This key is wrong." : problem.message;
    return;
  }
  key = entered;
  keyField.value = "";
  keyForm.hidden = true;
  byId("text").focus({ preventScroll: true });
  server.dispatchEvent(new Event("unlocked"));
});
