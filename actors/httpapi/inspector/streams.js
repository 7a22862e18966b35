// A browser has six connections to a server for all of its tabs, and an event stream holds one for good.
// So only the visible tabs that were used last have a stream. The others poll.
import { randomID } from "./ids.js";

const maxStreams = 3;
const self = randomID(16);
const channel = new BroadcastChannel("quire-streams");
const usedSince = new Set(); // the tabs that have been used since this one
let period = new AbortController();
let isEntitled = false;

function review() {
  const was = isEntitled;
  isEntitled = !document.hidden && usedSince.size < maxStreams;
  if (isEntitled === was) return;
  const ended = period;
  period = new AbortController();
  ended.abort();
}

// streamRight says whether this tab may have a stream. Its signal is aborted when that changes.
export const streamRight = () => ({ isEntitled, signal: period.signal });

export function claimStream() {
  usedSince.clear();
  channel.postMessage({ tab: self, isInUse: !document.hidden });
  review();
}

channel.onmessage = ({ data }) => {
  if (data.isInUse) usedSince.add(data.tab);
  else usedSince.delete(data.tab);
  review();
};
for (const use of ["focus", "pointerdown", "keydown", "visibilitychange"]) addEventListener(use, claimStream);
