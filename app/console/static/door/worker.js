// After a power cut, a tablet may start before the server. The browser's own error page would
// stay for ever, so this service worker replaces it with a page that loads again.

import { NOTICES } from "./static/door/words.js";

const [TITLE, DETAIL] = NOTICES.server;
const WAITING_PAGE = `<!doctype html><html lang="en"><meta charset="utf-8"><title>${TITLE}</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="dark">
<meta http-equiv="refresh" content="5"><h1>${TITLE}</h1><p>${DETAIL}</p>`;

async function load(request) {
  const response = await fetch(request).catch(() => null);
  if (response && response.status < 500) return response;
  return new Response(WAITING_PAGE, { headers: { "content-type": "text/html" } });
}

addEventListener("install", () => skipWaiting());
addEventListener("fetch", (event) => {
  if (event.request.mode === "navigate") event.respondWith(load(event.request));
});
