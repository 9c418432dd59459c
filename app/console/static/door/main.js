// The door page: it is paired once, and then reads until an admin revokes its key.

import { askForPairing } from "./pairing.js";
import { Reader } from "./reader.js";
import { Server } from "./server.js";
import { keepScreenAwake } from "./wake-lock.js";

try {
  localStorage.removeItem("lintel-door"); // release 0.2.1 kept the door's key here
} catch {
  // A browser that blocks storage has no such key.
}
// The page works without the worker, so a browser may refuse it.
navigator.serviceWorker?.register("door-worker.js", { scope: "door", type: "module" }).catch(() => {});
keepScreenAwake();

const server = new Server();
for (;;) {
  await new Reader(server).run();
  await askForPairing(server);
}
