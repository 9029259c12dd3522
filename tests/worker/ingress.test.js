// What the Pool turns away at the door, and what it tells a client that needs a token.

import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { after, test } from "node:test";
import { ISSUER, library, POOL_URL } from "./support/library.js";
import { REVISIONS, rpcRequest, startPool } from "./support/pool.js";

const MIB = 1 << 20;
const METADATA = "/.well-known/oauth-protected-resource";
const POINTER = `resource_metadata="https://mcp.library.example${METADATA}/mcp"`;

let reached = 0;
async function API(received) {
  await received.arrayBuffer();
  reached++;
  return Response.json({});
}
const pool = await startPool(library(), { bindings: { API } });
after(() => pool.stop());

const token = pool.issuer.sign({ sub: "u1", scope: "books:read" });
const good = rpcRequest(token, "tools/call", { name: "whoami", arguments: { note: 0 } });
const withNote = (json) => good.body.replace('"note":0', `"note":${json}`);
const ofSize = (bytes) => withNote(`"${"x".repeat(bytes - good.body.length - 1)}"`);
// The message, `params` and `arguments` are the first three levels.
const ofDepth = (depth) => withNote("[".repeat(depth - 3) + "]".repeat(depth - 3));

function send({ headers, ...changes }) {
  return fetch(pool.url, { ...good, ...changes, headers: { ...good.headers, connection: "close", ...headers } });
}

for (const [what, changes, status, says] of [
  ["a batch", { body: `[${good.body}]` }, 400, /Batches/],
  ["a call without an id", { body: good.body.replace('"id":1,', "") }, 400, /must have an `id`/],
  ["plain text", { headers: { "content-type": "text/plain" } }, 415, /application\/json/],
  ["a type that only starts like JSON's", { headers: { "content-type": "application/json-seq" } }, 415, /UTF-8/],
  ["another charset", { headers: { "content-type": "application/json; charset=utf-16" } }, 415, /UTF-8/],
  ["a body that is not UTF-8", { body: Buffer.from(withNote('"\xff"'), "latin1") }, 400, /not UTF-8/],
  ["a repeated key", { body: withNote('1,"note":2') }, 400, /-32700/],
  ["a repeated key behind an escape", { body: withNote('{"a":1,"\\u0061":2}') }, 400, /-32700/],
  ["text after the message", { body: good.body + good.body }, 400, /-32700/],
  ["nesting of 65", { body: ofDepth(65) }, 400, /-32700/],
  ["nesting of 100,000", { body: ofDepth(100_000) }, 400, /-32700/],
  ["a foreign Origin", { headers: { origin: "https://app.library.example.other.example" } }, 403, /origin_refused/],
  ["an opaque Origin", { headers: { origin: "null" } }, 403, /origin_refused/],
  ["a pair of tokens", { headers: { authorization: `Bearer ${token}, Bearer ${token}` } }, 400, /exactly one/],
  ["GET", { method: "GET", body: undefined }, 405, /Only POST/],
]) {
  test(`${what} gets ${status} and reaches no downstream`, async () => {
    const before = reached;
    const response = await send(changes);
    assert.match(await response.text(), says);
    assert.deepEqual([response.status, reached], [status, before]);
  });
}

// Neither request is ever finished, so the refusal cannot have waited for the rest.
for (const [what, length, sent] of [
  ["a declared length", { "content-length": 4 * MIB + 1 }, "{"],
  ["a chunked body", {}, ofSize(4 * MIB + 1)],
]) {
  test(`${what} one byte over 4 MiB gets 413`, async () => {
    const outgoing = request(pool.url, { method: "POST", headers: { ...good.headers, ...length } });
    outgoing.on("error", () => {}).write(sent);
    const [response] = await once(outgoing, "response");
    outgoing.destroy();
    assert.equal(response.statusCode, 413);
  });
}

for (const [what, changes] of Object.entries({
  "nesting of 64": { body: ofDepth(64) },
  "a body of 4 MiB": { body: ofSize(4 * MIB) },
  "a stated UTF-8 charset": { headers: { "content-type": 'Application/JSON; charset="UTF-8"' } },
  "the Pool's own Origin": { headers: { origin: new URL(POOL_URL).origin } },
  "a listed Origin": { headers: { origin: "https://app.library.example" } },
})) {
  test(`${what} is served`, async () => {
    const before = reached;
    const response = await send(changes);
    assert.equal(reached, before + 1, await response.text());
    assert.equal(response.headers.get("access-control-allow-origin"), changes.headers?.origin ?? null);
  });
}

test("a notification is accepted, and arguments that are no object are a protocol error", async () => {
  for (const revision of REVISIONS) {
    const body = JSON.stringify({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 1 } });
    const accepted = await send({ body, headers: { "mcp-protocol-version": revision } });
    assert.deepEqual([accepted.status, await accepted.text()], [202, ""]);
    for (const args of [[], "note", 0]) {
      const { error, text } = await pool.call(token, "whoami", args, { revision });
      assert.equal(error?.code, -32602, text);
    }
  }
});

test("a client without a token is led to the RFC 9728 metadata", async () => {
  const { status, headers } = await fetch(`${pool.url}?access_token=${token}`, rpcRequest(undefined, "tools/list"));
  assert.deepEqual([status, headers.get("www-authenticate")], [401, `Bearer ${POINTER}`]);
  for (const path of [METADATA, `${METADATA}/mcp`]) {
    assert.deepEqual(await (await fetch(new URL(path, pool.url))).json(), {
      resource: POOL_URL,
      resource_name: "library",
      authorization_servers: [ISSUER],
      bearer_methods_supported: ["header"],
      scopes_supported: ["books:read", "loans:read"],
    });
  }
});

test("a missing scope gets a 403 challenge, and a token with the scopes it names is served", async () => {
  const before = reached;
  const { status, headers } = await pool.call(token, "list_loans");
  const scope = "books:read loans:read";
  assert.equal(headers.get("www-authenticate"), `Bearer error="insufficient_scope", scope="${scope}", ${POINTER}`);
  assert.deepEqual([status, reached], [403, before]);
  await pool.call(pool.issuer.sign({ sub: "u1", scope }), "list_loans");
  assert.equal(reached, before + 1);
});
