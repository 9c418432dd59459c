// Calling the server.

const TIMEOUT_MS = 30_000;

export const me = { role: null, name: "", csrf_token: "" };
export const isAdmin = () => me.role === "admin";
export const mayEnrol = () => isAdmin() || me.role === "enroller";

export class Problem extends Error {
  constructor(problem) {
    super(problem.detail);
    Object.assign(this, problem);
  }
}

/** `body` is FormData, or anything for JSON. */
export async function send(method, path, body, headers = {}, timeoutMs = TIMEOUT_MS) {
  const isJson = body !== undefined && !(body instanceof FormData);
  if (isJson) headers["content-type"] = "application/json";
  const request = { method, headers, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(path, { ...request, signal: AbortSignal.timeout(timeoutMs) }).catch(() => {
    throw new Problem({ code: "unreachable", detail: "The server cannot be reached. Check the network, and try again." });
  });
  const answer = await response.json().catch(() => undefined);
  if (response.status === 204 || (response.ok && answer !== undefined)) return answer;
  const retryAfterS = Number(response.headers.get("retry-after"));
  throw new Problem({ code: "unreachable", detail: `The server answered ${response.status}.`, ...answer, retryAfterS });
}

/** With the `etag` of what the page shows, the call is refused if that has changed since. */
export async function api(method, path, body, etag) {
  try {
    return await send(method, `v1/${path}`, body, { "x-csrf-token": me.csrf_token, ...(etag && { "if-match": etag }) });
  } catch (problem) {
    if (problem.status === 401) dispatchEvent(new Event("signed-out"));
    throw problem;
  }
}

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));
export const get = (path, values = {}) => api("GET", `${path}?${query(values)}`);
export const list = async (path) => (await get(path)).items;

/** An array becomes a repeated field, and what is empty is left out. */
export function multipart(values) {
  const data = new FormData();
  for (const [name, value] of Object.entries(values)) {
    for (const one of [value].flat()) if (one) data.append(name, one);
  }
  return data;
}
