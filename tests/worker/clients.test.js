// The official clients against one Pool. Each checks results against the listed schemas by itself.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { RESULTS, startConformancePool } from "./support/conformance-pool.js";
import { ROOT, run } from "./support/poolc.js";

const PYTHON = join(ROOT, "target/python/bin/python");

const pool = await startConformancePool();
after(() => pool.stop());
const token = pool.token("someone");

async function listAndCall(client) {
  return {
    listed: await client.listTools(),
    total: await client.callTool({ name: "total", arguments: { a: 2, b: 3 } }),
    invalid: await client.callTool({ name: "total", arguments: { a: "two", b: 3 } }),
    mixed: await client.callTool({ name: "test_multiple_content_types" }),
  };
}

function check({ listed, total, invalid, mixed }) {
  assert.deepEqual(listed.tools.map(({ name }) => name).toSorted(), [...Object.keys(RESULTS), "total"].toSorted());
  assert.deepEqual(total.structuredContent, { sum: 5 });
  assert.equal(invalid.isError, true);
  assert.match(invalid.content[0].text, /^invalid_arguments: /);
  assert.deepEqual(mixed.content, RESULTS.test_multiple_content_types.content);
}

test("the TypeScript client 1.x lists and calls", async (t) => {
  const client = new Client({ name: "poolc-tests", version: "0" });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const transport = new StreamableHTTPClientTransport(new URL(pool.url), { requestInit });
  await client.connect(transport);
  t.after(() => client.close());
  assert.equal(transport.protocolVersion, "2025-11-25");
  check(await listAndCall(client));
});

for (const [revision, mode] of [
  ["2026-07-28", "auto"],
  ["2025-11-25", "legacy"],
]) {
  test(`the TypeScript client 2.x lists and calls over ${revision}`, async (t) => {
    const client = await pool.connect(token, revision);
    t.after(() => client.close());
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    check(await listAndCall(client));
  });

  test(`the Python client lists and calls over ${revision}`, async () => {
    const { status, stdout, stderr } = await run(PYTHON, [
      "tests/worker/clients/list_and_call.py",
      pool.url,
      token,
      mode,
    ]);
    assert.equal(status, 0, stderr || "`make test-worker` installs the Python client");
    const seen = JSON.parse(stdout);
    assert.equal(seen.revision, revision);
    check(seen);
  });
}
