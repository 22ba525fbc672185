import { readDirections } from "./directions.js";
import "./file.js";
import { reconnect, update } from "./text.js";

// The server may have been restarted while the user was elsewhere.
window.addEventListener("focus", async () => {
  if (await readDirections().catch(() => false)) update();
});

reconnect();
