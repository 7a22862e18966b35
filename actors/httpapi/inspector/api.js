// Every URL is relative to the page, so the API may be mounted anywhere.
import { ask, h } from "./dom.js";

const tokenKey = `quire-token ${location.pathname}`;
let asking, declined = false;

// takeToken moves a token out of the address, where it would stay in the history.
export function takeToken() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (!fragment.has("token")) return;
  sessionStorage.setItem(tokenKey, fragment.get("token"));
  declined = false;
  fragment.delete("token");
  history.replaceState(null, "", `#${fragment}`);
}

export async function signIn(text = "It is in QUIRE_TOKEN, or was printed when the server started.") {
  const token = (await ask({ title: "Bearer token", text, ok: "Sign in", value: "", type: "password" }))?.trim();
  if (token && !/^[!-~]+$/.test(token)) return signIn("A token holds only printable ASCII, without spaces.");
  if (token) sessionStorage.setItem(tokenKey, token);
  declined = !token;
}

export async function request(path, { headers, ...options } = {}) {
  for (;;) {
    const token = sessionStorage.getItem(tokenKey);
    const response = await fetch(path, { ...options, headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) } });
    if (response.ok) return response;
    const problem = await response.json().catch(() => ({}));
    if (response.status !== 401 || declined) {
      throw Object.assign(new Error(problem.detail ?? `The server answered ${response.status}.`), { status: response.status });
    }
    if (token === sessionStorage.getItem(tokenKey)) {
      await (asking ??= signIn(token ? "That token was refused." : undefined).finally(() => (asking = null)));
    }
  }
}

export const json = async (path, options) => (await request(path, options)).json();

export async function rows(path, options) {
  const text = await (await request(path, options)).text();
  return text.split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

export function sessionPath(id) {
  if (id === "." || id === "..") throw Object.assign(new Error(`A browser cannot put the id "${id}" in a path.`), { status: 400 });
  return `v1/sessions/${encodeURIComponent(id)}`;
}

// events reads the stream with fetch, because EventSource cannot send a token.
export async function* events(path, cursor, signal, onOpen) {
  const response = await request(path, { signal, headers: { "Last-Event-ID": cursor } });
  onOpen();
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    let partial = "";
    for (let chunk; !(chunk = await reader.read()).done; ) {
      const lines = chunk.value.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop();
      for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

// withObjectURL types the bytes so that the browser will not run them, even from the page's own origin.
export async function withObjectURL(path, use) {
  const url = URL.createObjectURL(new Blob([await (await request(path)).blob()], { type: "application/octet-stream" }));
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
  use(url);
}

export const download = (path, name) => withObjectURL(path, (href) => h("a", { href, download: name }).click());

export const randomID = (length) =>
  Array.from(crypto.getRandomValues(new Uint8Array(length / 2)), (byte) => byte.toString(16).padStart(2, "0")).join("");
