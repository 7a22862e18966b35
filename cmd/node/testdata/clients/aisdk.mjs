// A conversation through the AI SDK's chat client, which is what useChat wraps.
import assert from 'node:assert/strict';
import { setTimeout as tick } from 'node:timers/promises';
import * as ai from 'ai';
import { server } from './server.mjs';

const request = (path, init) => fetch(`${server.url}/v1/aisdk${path}`, { headers: server.headers, ...init });
const history = async id => (await request(`/${id}/messages`)).json();

// Page is a chat as a page sets it up. Its messages are copies, as React's are.
class Page extends ai.AbstractChat {
  posts = 0;
  ranInPage = [];

  constructor(id, messages = []) {
    super({
      id,
      transport: new ai.DefaultChatTransport({
        api: '',
        fetch: (path, init) => {
          if (init.method === 'POST') this.posts++;
          return request(path, { ...init, headers: { ...init.headers, ...server.headers } });
        },
      }),
      sendAutomaticallyWhen: chat =>
        ai.lastAssistantMessageIsCompleteWithApprovalResponses(chat) || ai.lastAssistantMessageIsCompleteWithToolCalls(chat),
      onToolCall: ({ toolCall }) => void this.ranInPage.push(toolCall),
      state: {
        status: 'ready',
        messages,
        snapshot: value => structuredClone(value),
        pushMessage(message) { this.messages = this.messages.concat(structuredClone(message)); },
        popMessage() { this.messages = this.messages.toSpliced(-1); },
        replaceMessage(at, message) { this.messages = this.messages.toSpliced(at, 1, structuredClone(message)); },
      },
    });
  }

  get text() { return textOf(this.lastMessage); }
  get call() { return this.lastMessage.parts.findLast(ai.isToolUIPart); }

  async until(holds) {
    do {
      await tick();
      assert.ifError(this.error);
    } while (!holds());
  }

  // answered waits for the one request that the client makes by itself after an answer.
  async answered(answer) {
    const posts = this.posts;
    await answer();
    await this.until(() => this.posts > posts && this.status === 'ready');
    assert.equal(this.posts, posts + 1);
  }

  // matchesTheLog holds what was streamed equal to what a reload gives.
  async matchesTheLog() {
    const stored = await ai.validateUIMessages({ messages: await history(this.id) });
    const plain = messages => JSON.parse(JSON.stringify(messages, (key, value) => (key === 'approval' ? undefined : value)));
    assert.deepEqual(plain(this.messages), plain(stored));
  }
}

const textOf = message => message.parts.map(part => (part.type === 'text' ? part.text : '')).join('');

let page = new Page('shop');

// A server's tool.
await page.sendMessage({ text: 'call price {"item":"tea"}' });
assert.equal(page.call.state, 'output-available');
assert.deepEqual(page.call.input, { item: 'tea' });
assert.match(page.text, /tea costs 3/);
assert.equal(page.posts, 1);

// An approval that outlasts the server and the page, and one that is denied.
await page.sendMessage({ text: 'call order {"item":"tea"}' });
assert.equal(page.call.state, 'approval-requested');
await server.restart();
await page.matchesTheLog();
page = new Page('shop', await history('shop'));
await page.answered(() => page.addToolApprovalResponse({ id: page.call.approval.id, approved: true }));
assert.equal(page.call.output, 'ordered tea');
await page.sendMessage({ text: 'call order {"item":"gin"}' });
await page.answered(() => page.addToolApprovalResponse({ id: page.call.approval.id, approved: false, reason: 'Too dear.' }));
assert.equal(page.call.state, 'output-denied');
assert.match(page.text, /Too dear/);

// A tool that runs in the page, and only that one.
await page.sendMessage({ text: 'call locate {}' });
assert.deepEqual(page.ranInPage.map(call => call.toolName), ['locate']);
await page.answered(() => page.addToolOutput({ tool: 'locate', toolCallId: page.call.toolCallId, output: { city: 'Porto' } }));
assert.match(page.text, /Porto/);

// A failure, whose cause is not the user's to see.
await page.sendMessage({ text: 'fail' });
assert.equal(page.error.message, 'the server failed');

// A cancel keeps what was shown.
let sent = page.sendMessage({ text: 'stall figs' });
await page.until(() => page.text === 'Half an answer,');
assert.equal((await request('/shop/cancel', { method: 'POST' })).status, 204);
await sent;
assert.equal(page.lastMessage.metadata.error.kind, 'cancelled');
await page.matchesTheLog();

// The server dies in mid-answer. The next one begins the answer again, and waits for the page to be back.
sent = page.sendMessage({ text: 'stall plums, then wait' });
await page.until(() => page.text === 'Half an answer,');
await server.restart();
await sent;
assert.equal(page.status, 'error');
page.clearError();
const resumed = page.resumeStream();
await page.until(() => page.text === 'The whole');
await server.release();
await resumed;
assert.equal(page.text, 'The whole answer about plums, then wait.');
await page.matchesTheLog();
assert.equal((await request('/shop/stream')).status, 204);

// A reply that is tried again replaces the first try. Reasoning is not shown.
sent = page.sendMessage({ text: 'stumble' });
await page.until(() => page.text === 'Falling');
await server.release();
await sent;
assert.deepEqual(page.lastMessage.parts.map(part => part.text ?? part.type), ['step-start', 'Upright.']);

// A file, a regeneration, an edit, and a message instead of an approval.
page = new Page('edits');
const file = { type: 'file', mediaType: 'text/plain', filename: 'list.txt', url: `data:text/plain;base64,${btoa('two figs')}` };
await page.sendMessage({ text: 'read this', files: [file] });
page = new Page('edits', await history('edits'));
const [stored] = page.messages[0].parts;
assert.equal(await (await fetch(server.url + stored.url, { headers: server.headers })).text(), 'two figs');
const first = page.lastMessage.id;
await page.regenerate();
assert.notEqual(page.lastMessage.id, first);
await page.sendMessage({ text: 'now this', files: [stored], messageId: page.messages[0].id });
assert.match(page.text, /now this/);
await page.matchesTheLog();
await page.sendMessage({ text: 'call order {"item":"rum"}' });
await page.sendMessage({ text: 'never mind' });
assert.equal(page.text, 'heard: never mind');

// A subagent's approval, alone and then beside one of the turn's own. The client sends once it has both answers.
const ask = task => `ask ${JSON.stringify({ task })}`;
const asking = () => page.lastMessage.parts.filter(part => part.state === 'approval-requested');
const outputs = () => page.lastMessage.parts.filter(ai.isToolUIPart).map(part => part.output ?? part.state);
page = new Page('team');
await page.sendMessage({ text: `call ${ask('call order {"item":"jam"}')}` });
await page.matchesTheLog();
await page.answered(() => page.addToolApprovalResponse({ id: page.call.approval.id, approved: true }));
assert.match(outputs()[0], /ordered jam/);
await page.sendMessage({ text: `call order {"item":"ale"} & ${ask('call order {"item":"rye"}')}` });
while (asking().length) { // the subagent may ask with the turn, or after it
  await page.answered(async () => {
    for (const { approval } of asking()) await page.addToolApprovalResponse({ id: approval.id, approved: false });
  });
}
assert.match(outputs().join(), /^output-denied,heard: Not run.*,output-denied$/);

// An approval beside a subagent that is still at work.
await page.sendMessage({ text: `call order {"item":"oil"} & ${ask('dawdle')}` });
await page.answered(async () => {
  await page.addToolApprovalResponse({ id: asking()[0].approval.id, approved: true });
  await page.until(() => outputs()[0] === 'ordered oil');
  await server.release();
});
assert.deepEqual(outputs(), ['ordered oil', 'One moment.']);

// A subagent's call that the page runs is not posted again, though the turn ends in that step.
await page.sendMessage({ text: `call ${ask('call locate {}')} & ${ask('stall pears')}` });
await page.answered(async () => {
  await page.addToolOutput({ tool: 'locate', toolCallId: page.call.toolCallId, output: 'Porto' });
  await page.until(() => /Porto/.test(outputs()[0]));
  await request('/team/cancel', { method: 'POST' });
});
assert.equal(ai.lastAssistantMessageIsCompleteWithToolCalls(page), false);

// What the host adds: a cited reply, and a message that steers a turn.
await server.command('host/import', [{ $kind: 'assistant', id: 'cited', content: 'So they say.', citations: [{ url: 'https://example.com/tea' }] }]);
page = new Page('host', await history('host'));
await page.matchesTheLog();
assert.equal(page.lastMessage.parts.at(-1).type, 'source-url');
sent = page.sendMessage({ text: 'dawdle' });
await page.until(() => page.text === 'One');
await server.command('host/steer', { text: 'ramble' });
await server.release();
await sent;
assert.ifError(page.error);
assert.deepEqual(page.lastMessage.parts.map(part => part.text ?? part.type), ['step-start', 'One moment.', 'steering-message', 'step-start', 'And so on']);

server.done();
