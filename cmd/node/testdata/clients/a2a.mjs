// The official A2A client, over each of the two bindings that the card offers.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { SendMessageRequest, TaskState } from '@a2a-js/sdk';
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { server } from './server.mjs';

const { TASK_STATE_COMPLETED: completed, TASK_STATE_FAILED: failed, TASK_STATE_CANCELED: canceled, TASK_STATE_INPUT_REQUIRED: asks } = TaskState;

const fetchImpl = (url, init) => fetch(url, { ...init, headers: { ...Object.fromEntries(new Headers(init?.headers)), ...server.headers } });
const contents = (parts, kind) => parts.filter(part => part.content.$case === kind).map(part => part.content.value);

// View is what a client makes of a task's events.
class View {
  artifacts = new Map();
  // data has the data parts of every status so far.
  data = [];

  get text() {
    return [...this.artifacts.values()].join('');
  }

  load(task) {
    this.id = task.id;
    this.status = task.status;
    this.artifacts = new Map(task.artifacts.map(artifact => [artifact.artifactId, contents(artifact.parts, 'text').join('')]));
    return this;
  }

  // follow reads a stream to its end, or until isEnough says so of the text.
  async follow(stream, isEnough = () => false) {
    let count = 0;
    for await (const { payload: { $case: kind, value } } of stream) {
      assert.equal(kind === 'task', count++ === 0, 'a stream is a task, and then its updates');
      if (kind === 'task') {
        this.load(value);
      } else if (kind === 'statusUpdate') {
        this.status = value.status;
        this.data.push(...contents(value.status.message?.parts ?? [], 'data'));
      } else {
        const { artifactId, parts } = value.artifact;
        assert.ok(!value.append || this.artifacts.has(artifactId));
        this.artifacts.set(artifactId, (value.append ? this.artifacts.get(artifactId) : '') + contents(parts, 'text').join(''));
      }
      if (await isEnough(this.text)) break;
    }
    return this;
  }
}

async function converse(name, Transport) {
  const factory = new ClientFactory({ cardResolver: new DefaultAgentCardResolver(), transports: [new Transport({ fetchImpl })] });
  const connect = () => factory.createFromUrl(`${server.url}/v1/a2a/`);
  let client = await connect();
  const request = (parts, taskId) => SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), contextId: name, taskId, role: 'ROLE_USER', parts } });

  async function send(message) {
    const view = await new View().follow(client.sendMessageStream(message));
    const stored = new View().load(await client.getTask({ id: view.id }));
    assert.deepEqual([stored.status.state, stored.text], [view.status.state, view.text], 'GetTask agrees with the stream');
    return view;
  }
  const say = text => send(request([{ text }]));
  function answer(view, data) {
    assert.equal(view.status.state, asks);
    return send(request([{ data: { callId: view.data.at(-1).callId, ...data } }], view.id));
  }
  function expect(view, state, text) {
    assert.equal(view.status.state, state);
    assert.match(view.text, text);
  }

  const priced = await say('call price {"item":"tea"}');
  expect(priced, completed, /tea costs 3/);
  assert.deepEqual(priced.data.map(data => data.arguments ?? data.result), [{ item: 'tea' }, 'tea costs 3']);

  expect(await answer(await say(`call order {"item":"${name}"}`), { approved: true }), completed, /ordered/);
  expect(await answer(await say('call order {"item":"gin"}'), { approved: false, reason: 'Too early.' }), completed, /denied\. Too early\./);

  const locating = await say('call locate {}');
  assert.equal(locating.data.at(-1).client, true);
  expect(await answer(locating, { result: { city: 'Porto' } }), completed, /Porto/);

  expect(await send(request([{ text: 'read this' }, { raw: btoa('two figs'), filename: 'list.txt' }])), completed, /two figs/);

  const failure = await say('fail');
  expect(failure, failed, /^$/);
  assert.deepEqual(contents(failure.status.message.parts, 'text'), ['internal: the server failed']);

  const half = text => text === 'Half an answer,';
  const stopped = await new View().follow(client.sendMessageStream(request([{ text: `stall ${name} for good` }])), half);
  expect(new View().load(await client.cancelTask({ id: stopped.id })), canceled, /^Half an answer,$/);

  // The server is killed in mid-answer. The next one asks the model again, and is held in the middle of that answer.
  const whole = new RegExp(`^The whole answer about ${name} wait\\.$`);
  const message = request([{ text: `stall ${name} wait` }]);
  const view = await new View().follow(client.sendMessageStream(message), half);
  await server.restart();
  client = await connect();
  const release = text => text === 'The whole' && server.release();
  expect(await view.follow(client.resubscribeTask({ id: view.id }), release), completed, whole);
  expect(await send(message), completed, whole);

  const { tasks } = await client.listTasks({ contextId: name, status: TaskState.TASK_STATE_UNSPECIFIED });
  assert.deepEqual(tasks.map(task => task.status.state), [completed, canceled, failed, ...Array(5).fill(completed)]);
  assert.deepEqual(tasks[0].history.map(row => contents(row.parts, 'text')[0]), [`stall ${name} wait`, view.text]);
}

await converse('rpc', JsonRpcTransportFactory);
await converse('rest', RestTransportFactory);
server.done();
