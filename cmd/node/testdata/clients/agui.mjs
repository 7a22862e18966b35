// A conversation through AG-UI's HttpAgent, which is what CopilotKit uses.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import { server } from './server.mjs';

// The client only warns of an event or a key that it does not know.
const warnings = [];
console.warn = warning => warnings.push(warning);

class Page extends HttpAgent {
  constructor(threadId) {
    super({ threadId, url: '', headers: server.headers });
  }

  get text() { return this.messages.at(-1).content; }
  get results() { return this.messages.filter(message => message.role === 'tool').map(message => message.content); }

  // go returns a run's last event. Each function in `at` is called when the text of that name has come.
  async go({ at = {}, ...parameters } = {}) {
    this.url = `${server.url}/v1/agui`;
    let last;
    await this.runAgent(parameters, {
      onEvent: async ({ event }) => {
        last = event;
        await at[event.delta]?.();
      },
    });
    return last;
  }

  say(content, parameters) {
    this.addMessage({ id: randomUUID(), role: 'user', content });
    return this.go(parameters);
  }

  decide(approved) {
    return this.go({ resume: this.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: 'resolved', payload: { approved } })) });
  }

  // matchesTheLog holds what was streamed equal to what a new page is given.
  async matchesTheLog() {
    const fresh = new Page(this.threadId);
    await fresh.go();
    const plain = page => page.messages.map(({ id, role, content, toolCalls, toolCallId }) => [id, role, content ?? '', toolCalls, toolCallId]);
    assert.deepEqual(plain(this), plain(fresh));
    return fresh;
  }
}

let page = new Page('shop');

// A server's tool.
let end = await page.say('call price {"item":"tea"}');
assert.deepEqual(end.outcome, { type: 'success' });
assert.deepEqual(page.results, ['tea costs 3']);
await page.matchesTheLog();

// An approval that outlasts the server and the page, and one that is denied.
end = await page.say('call order {"item":"tea"}');
assert.equal(end.outcome.type, 'interrupt');
await server.restart();
page = new Page('shop');
await page.go();
await page.decide(true);
assert.equal(page.results.at(-1), 'ordered tea');
await page.say('call order {"item":"gin"}');
await page.decide(false);
assert.match(page.results.at(-1), /denied/);

// Tools that run in the page: one that the server knows, and one that the page declares.
const tools = [{ name: 'paint', description: 'Paint the page.', parameters: { type: 'object' } }];
for (const name of ['locate', 'paint']) {
  end = await page.say(`call ${name} {}`, { tools });
  const [toolCallId] = end.outcome.pendingToolCallIds;
  page.addMessage({ id: randomUUID(), role: 'tool', toolCallId, content: `did ${name}` });
  await page.go({ tools });
  assert.match(page.text, new RegExp(`did ${name}`));
}
assert.equal(page.results.length, 5);

// A failure, whose cause is not the user's to see.
end = await page.say('fail');
assert.deepEqual([end.type, end.message], ['RUN_ERROR', 'the server failed']);

// A cancel keeps what was shown.
const cancel = () => fetch(`${server.url}/v1/agui/shop/cancel`, { method: 'POST', headers: server.headers });
end = await page.say('stall figs', { at: { 'Half an answer,': cancel } });
assert.deepEqual([end.outcome.type, page.text], ['cancelled', 'Half an answer,']);
const reloaded = await page.matchesTheLog();
assert.deepEqual(reloaded.messages.flatMap(message => message.metadata?.error.kind ?? []), ['internal', 'cancelled']);

// The server dies in mid-answer. The next one begins the answer again, and waits for the page to be back.
let restarted;
await assert.rejects(page.say('stall plums, then wait', { at: { 'Half an answer,': () => void (restarted = server.restart()) } }));
await restarted;
assert.equal(page.text, 'Half an answer,');
await page.go({ at: { 'The whole': server.release } });
assert.equal(page.text, 'The whole answer about plums, then wait.');
await page.matchesTheLog();

// A reply that is tried again replaces the first try, and its reasoning.
page = new Page('edits');
page.setState({ colour: 'teal' });
await page.say('stumble', { at: { Falling: server.release } });
assert.deepEqual(page.messages.map(message => message.content), ['stumble', 'Second thoughts.', 'Upright.']);
assert.deepEqual((await page.matchesTheLog()).state, { colour: 'teal' });

// A file, a regeneration and an edit.
const file = { type: 'document', source: { type: 'data', value: btoa('two figs'), mimeType: 'text/plain' }, metadata: ['of the app'] };
await page.say([{ type: 'text', text: 'read this' }, file]);
assert.match(page.text, /two figs/);
const first = page.messages.at(-1).id;
page.setMessages(page.messages.slice(0, -1));
await page.go({ forwardedProps: { regenerate: true } });
assert.notEqual(page.messages.at(-1).id, first);
page.setMessages([{ ...page.messages[0], content: 'begin again' }]);
await page.go({ forwardedProps: { edit: true } });
assert.equal(page.text, 'heard: begin again');
await page.matchesTheLog();

// A page that wrote before it had the history gets that in order.
page = new Page('edits');
await page.say('late');
await page.go();
await page.matchesTheLog();

// A subagent's approval, and its call that the page runs. Only that call is left without a result.
page = new Page('team');
await page.say(`call ask ${JSON.stringify({ task: 'call order {"item":"jam"}' })}`);
await page.decide(true);
assert.match(page.text, /ordered jam/);
end = await page.say('call ask {"task":"call locate {}"}');
assert.equal(page.results.at(-1), 'This call is still running.');
page.addMessage({ id: randomUUID(), role: 'tool', toolCallId: end.outcome.pendingToolCallIds[0], content: 'Porto' });
await page.go();
assert.match(page.results.at(-1), /heard: .*Porto/s);
await page.matchesTheLog();

// A model that gives its calls the same ids again. The client would warn, and add to the earlier calls.
await page.say('call price {"item":"tea"} & ask {"task":"hello"}');
await page.say('call ask {"task":"hello"} & price {"item":"jam"}');
await page.matchesTheLog();

// What the host adds: a cited reply, and a message that steers a turn.
await server.command('host/import', [{ $kind: 'assistant', id: 'cited', content: 'So they say.', citations: [{ url: 'https://example.com/tea' }] }]);
page = new Page('host');
await page.go();
assert.equal(page.messages[0].metadata.citations[0].url, 'https://example.com/tea');
const notices = [];
page.subscribe({ onCustomEvent: ({ event }) => void notices.push(event.name) });
await page.say('dawdle', { at: { One: () => server.command('host/steer', { text: 'ramble' }).then(server.release) } });
assert.deepEqual(page.messages.map(message => message.content), ['So they say.', 'dawdle', 'One moment.', 'ramble', 'And so on']);
assert.deepEqual(notices, ['cut-short']);

assert.deepEqual(warnings, []);
server.done();
