// Every URL is relative to the page, so the API may be mounted anywhere.
import { h } from "./dom.js";
import { refused, token } from "./token.js";

// patience bounds the wait for the start of an answer, so that a click does not take effect minutes later.
const patience = 20_000;

function failure(status, body, sent, isCommand) {
  let detail = `The server answered ${status}.`;
  try {
    detail = JSON.parse(body).detail ?? detail;
  } catch {
    // It is a proxy's page.
  }
  if (status === 401) refused(sent, isCommand);
  if (status === 401 && isCommand) detail = "That was not done. Sign in, and try again.";
  return Object.assign(new Error(detail), { status });
}

// isLasting says that asking again would get the same answer.
export const isLasting = (error) => [400, 401, 403, 404, 410, 501].includes(error.status);

// request never repeats anything: after a sign-in, the user decides again.
export async function request(path, { headers, signal, ...options } = {}) {
  const sent = token(), isCommand = Boolean(options.method), late = new AbortController();
  const timer = setTimeout(() => late.abort(), patience);
  let response;
  try {
    response = await fetch(path, {
      ...options, signal: AbortSignal.any([late.signal, signal].filter(Boolean)), headers: { ...headers, ...(sent && { Authorization: `Bearer ${sent}` }) },
    });
  } catch (cause) {
    throw new Error(isCommand ? "The server did not answer, so that may not have been done." : "The server cannot be reached.", { cause });
  } finally {
    clearTimeout(timer);
  }
  if (response.ok) return response;
  throw failure(response.status, await response.text(), sent, isCommand);
}

export const json = async (path, options) => (await request(path, options)).json();

export async function lines(path, options) {
  const text = await (await request(path, options)).text();
  return text.split("\n").filter(Boolean);
}

export function sessionPath(id) {
  if (id === "." || id === "..") throw Object.assign(new Error(`A browser cannot put the id "${id}" in a path.`), { status: 400 });
  return `v1/sessions/${encodeURIComponent(id)}`;
}

// upload uses XMLHttpRequest, because fetch does not say how much it has sent.
export const upload = (path, file, signal, onProgress) => new Promise((resolve, reject) => {
  const sent = token(), call = new XMLHttpRequest();
  call.open("POST", path);
  if (sent) call.setRequestHeader("Authorization", `Bearer ${sent}`);
  call.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 0);
  call.onloadend = () => {
    if (call.status === 201) resolve(call.responseText);
    else if (call.status) reject(failure(call.status, call.responseText, sent, true));
    else reject(new Error("The upload broke off. The file may be over the server's limit."));
  };
  signal.addEventListener("abort", () => call.abort());
  call.send(file);
}).then(JSON.parse);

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
