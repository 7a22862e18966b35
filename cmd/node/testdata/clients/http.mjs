// Quire's own routes, with nothing but fetch.
import assert from 'node:assert/strict';
import { server } from './server.mjs';

const call = (path, init) => fetch(`${server.url}/v1/sessions/plain/${path}`, { headers: server.headers, ...init });

await call('messages', { method: 'POST', body: JSON.stringify({ id: '1', text: 'stall tea' }) });
const events = await call('events');
let seen = '';
for await (const text of events.body.pipeThrough(new TextDecoderStream())) {
  seen += text;
  if (seen.includes('Half an answer,')) break;
}
await server.restart();
const result = await call('result?command=1');
assert.equal((await result.json()).text, 'The whole answer about tea.');
server.done();
