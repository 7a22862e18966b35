// What a driver knows of the `quire serve` that serve_clients_test.go runs for it.
// The test writes the server's address to standard input, and reads "restart", "release" and "done" from standard output.
import { createInterface } from 'node:readline';

const input = createInterface({ input: process.stdin });
const addresses = input[Symbol.asyncIterator]();
const nextAddress = async () => (await addresses.next()).value;

export const server = {
  url: await nextAddress(),
  headers: { Authorization: `Bearer ${process.env.QUIRE_TOKEN}` },

  // restart kills the server with SIGKILL, and starts another on the same data. Its address is new.
  async restart() {
    console.log('restart');
    server.url = await nextAddress();
  },

  // command posts to a route of Quire's own API.
  async command(path, body) {
    const response = await fetch(`${server.url}/v1/sessions/${path}`, { method: 'POST', headers: server.headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(await response.text());
  },

  // release lets the model go on with an answer that waits.
  async release() {
    console.log('release');
    await nextAddress();
  },

  // done tells the test that the driver has reached its end.
  done() {
    console.log('done');
    input.close();
  },
};
