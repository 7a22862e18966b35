// The files of a draft. Each is {name, size}, with share while it is uploaded, and then attachment or error.
import { sessionPath, upload } from "./api.js";

const maxFiles = 100; // the server's limit for a message

// One file is sent at a time, as a browser has few connections to a server.
let queue = Promise.resolve();

export function addFiles(draft, chosen) {
  if (draft.files.length + chosen.length > maxFiles) throw new Error(`A message can have ${maxFiles} files.`);
  for (const content of chosen) {
    const file = { name: content.name, size: content.size, share: 0, removal: new AbortController() };
    queue = queue.then(() => send(draft, file, content));
    file.settled = Promise.race([queue, new Promise((resolve) => file.removal.signal.addEventListener("abort", resolve))]);
    draft.files.push(file);
  }
  draft.save();
}

async function send(draft, file, content) {
  const { signal } = file.removal;
  if (signal.aborted) return;
  const onProgress = (share) => {
    file.share = share;
    draft.onChange();
  };
  try {
    const path = `${sessionPath(draft.session)}/attachments?${new URLSearchParams({ filename: file.name })}`;
    file.attachment = await upload(path, content, signal, onProgress);
  } catch (error) {
    file.error = error.message;
  }
  if (!signal.aborted) draft.save();
}

export function removeFile(draft, file) {
  file.removal?.abort();
  draft.files = draft.files.filter((other) => other !== file);
  draft.save();
}

// uploadedFiles waits for the files that the draft has now, and returns those that it still has then.
export async function uploadedFiles(draft) {
  const chosen = [...draft.files];
  await Promise.all(chosen.map((file) => file.settled));
  const kept = chosen.filter((file) => draft.files.includes(file));
  const failed = kept.find((file) => file.error);
  if (failed) throw new Error(`Nothing was sent, as ${failed.name} is not uploaded. Remove it, or attach it again.`);
  return kept;
}
