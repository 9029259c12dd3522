// Bodies around the sizes at which the Worker changes how it reads or hashes them.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, test } from "node:test";
import { library } from "./support/library.js";
import { eventually } from "./support/plans.js";
import { rpcRequest, startPool } from "./support/pool.js";

const KIB = 1 << 10;
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** JSON text of exactly this length, in which a lost or repeated piece shows. */
const textOf = (length) =>
  `"${Array.from({ length }, (_, at) => at)
    .join()
    .slice(0, length - 2)}"`;
const inPieces = (text) => ReadableStream.from(text.match(/.{1,3000}/g).map((piece) => Buffer.from(piece)));

let answer;
async function API(received) {
  await received.arrayBuffer();
  return new Response(answer);
}
const pool = await startPool(library(), { bindings: { API } });
after(() => pool.stop());
const token = pool.issuer.sign({ sub: "u1", scope: "books:read" });

for (const length of [8, 24, 248].flatMap((size) => [size * KIB - 1, size * KIB, size * KIB + 1])) {
  test(`${length} bytes arrive whole and are hashed, with a declared length or without`, async () => {
    const text = textOf(length);
    const args = { note: JSON.parse(textOf(length - '{"note":}'.length)) };
    const request = rpcRequest(token, "tools/call", { name: "whoami", arguments: args });
    for (const form of [String, inPieces]) {
      answer = form(text);
      const response = await fetch(pool.url, { ...request, body: form(request.body), duplex: "half" });
      const { content, _meta: meta } = (await response.json()).result;
      assert.deepEqual([content[0].text, meta["poolc/evidence"].sha256], [text, sha256(text)]);
      const event = await eventually(() => pool.logs.find((line) => line.includes(meta["poolc/correlationId"])));
      assert.equal(JSON.parse(event).input.sha256, sha256(JSON.stringify(args)));
    }
  });
}

test("correlation ids do not repeat, over several draws of random bytes", async () => {
  const ids = new Set();
  for (let sent = 0; sent < 400; sent++) ids.add((await pool.rpc(token, "tools/list")).headers.get("x-correlation-id"));
  assert.equal(ids.size, 400);
});
