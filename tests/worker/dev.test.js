// `poolc dev` and `poolc token`, run as a user runs them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { get } from "node:http";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startDev } from "./support/dev.js";
import { connect, rpc, startPool } from "./support/pool.js";
import { folderWith, POOLC, poolc, registryFile, ROOT, run } from "./support/poolc.js";

const MINIMAL = readFileSync(join(ROOT, "examples/minimal.yaml"), "utf8");
const tokenFor = async (registry) => (await poolc(["token", "someone", "-f", registry])).trim();

const registry = registryFile(MINIMAL);
const early = await tokenFor(registry);
const dev = await startDev(registry);
after(() => dev.stop());

test("minimal.yaml serves a call, with a token from before or after the start", async () => {
  for (const token of [early, await tokenFor(registry)]) {
    const client = await connect(dev.url, token);
    const result = await client.callTool({ name: "get_order", arguments: { id: "a b" } });
    await client.close();
    assert.ok(!result.isError, result.content[0].text);
    assert.match(result.content[0].text, /"path":"\/orders\/a%20b"/);
    assert.match(result.content[0].text, /"x-user-id":"u1"/);
  }
});

test("a token from another project is refused", async () => {
  assert.equal((await rpc(dev.url, await tokenFor(registryFile(MINIMAL)), "tools/list")).status, 401);
});

test("without a context service, the token carries the context under the registry's claim names", async (t) => {
  const claimed = registryFile(`
version: 1
pool:
  name: claimed
  url: https://claimed.example/tools
  auth:
    issuer: https://auth.example
    jwks_url: https://auth.example/keys
    claims: {tenant: org, user: email, scopes: permissions, roles: teams, tier: plan, region: geo.region}
    groups: {support: agent, leads: lead}
tiers: [free, pro]
roles: [agent, lead]
scopes: [read]
domains: [sales]
attributes: {region: {type: string}}
runtimes: {orders: {adapter: service_http, service: orders}}
capabilities:
  order.list:
    {effect: read, tier: pro, roles: agent, scopes: read, route: {to: orders GET /orders, with: {in: attributes.region}}}
tools: {list_orders: {description: List orders., capability: order.list}}
contexts:
  ann: {tenant: acme, user: ann, tier: pro, roles: agent, scopes: read, domains: sales, attributes: {region: eu}}
`);
  const pool = await startPool(claimed);
  t.after(() => pool.stop());
  const { stdout, stderr } = await run(POOLC, ["token", "ann", "-f", claimed]);
  assert.match(stderr, /no claim carries domains$/m);
  const { result } = await pool.call(stdout.trim(), "list_orders");
  const { query, headers } = result.structuredContent ?? assert.fail(result.content[0].text);
  assert.deepEqual(
    [query, headers["x-tenant-id"], headers["x-user-id"], headers["x-user-role"]],
    ["in=eu", "acme", "ann", "agent"],
  );
});

test("`token` warns of each fact that the Worker cannot see, and of no other", async () => {
  const service = "context: {route: s GET /who}";
  for (const [auth, pool, context, leftOut] of [
    ["", service, "tenant: t, workspace: w, roles: boss, domains: sales", "tenant, workspace"],
    ["claims: {tenant: org}", service, "tenant: 7, workspace: default, down: [s]", "down"],
    ["claims: {tenant: org, workspace: org}", service, "tenant: t, workspace: w", "tenant"],
    ["groups: {Staff: clerk}", "", "roles: [clerk, boss]", "roles.boss"],
    ["groups: {Staff: [clerk, boss]}", "", "roles: clerk", "roles.clerk"],
    ["groups: {Staff: [clerk, boss]}", "", "roles: [clerk, boss], domains: [], undeclared: ignore", undefined],
    ["claims: {roles: teams}", "", "tenant: default, roles: boss", undefined],
  ]) {
    const file = registryFile(`
version: 1
pool:
  name: facts
  url: https://facts.example/mcp
  auth: {issuer: "https://auth.example", jwks_url: "https://auth.example/keys", ${auth}}
  ${pool}
roles: [clerk, boss]
domains: [sales]
runtimes: {s: {adapter: service_http, service: s}}
capabilities: {a: {effect: read, route: s GET /a}}
tools: {a: {description: A tool., capability: a}}
contexts: {ann: {user: ann, ${context}}}
`);
    const { status, stderr } = await run(POOLC, ["token", "ann", "-f", file]);
    assert.deepEqual([status, /no claim carries (.*)/.exec(stderr)?.[1]], [0, leftOut], `${context}\n${stderr}`);
  }
});

test("the key is private, and git ignores it", async () => {
  const cwd = dirname(registry);
  assert.equal(statSync(join(cwd, ".poolc/dev-key.pem")).mode & 0o077, 0);
  await run("git", ["init"], { cwd });
  assert.equal((await run("git", ["status", "--porcelain"], { cwd })).stdout, "?? registry.yaml\n");
});

test("a foreign Host is refused", async () => {
  const statusFor = async (host) => {
    const [response] = await once(
      get(new URL("/.well-known/oauth-protected-resource/mcp", dev.url), { headers: { host } }),
      "response",
    );
    return response.resume().statusCode;
  };
  const hosts = ["localhost:8787", "pages.example", "127.0.0.1.pages.example"];
  assert.deepEqual(await Promise.all(hosts.map(statusFor)), [200, 403, 403]);
});

test("mistakes are named, with exit status 2", async () => {
  const oldNode = folderWith({ "bin/node": "#!/bin/sh\necho v20.1.0\n" });
  await run("chmod", ["+x", join(oldNode, "bin/node")]);
  for (const [args, env, message] of [
    [["token", "nobody"], {}, /no context `nobody`.*someone/s],
    [["dev", "--port", new URL(dev.url).port], {}, /cannot listen on 127\.0\.0\.1/],
    [["dev", "--port", "0"], { POOLC_TOOLCHAIN: oldNode }, /v20\.1\.0.*nvm install 22/s],
  ]) {
    const { status, stderr } = await run(POOLC, [...args, "-f", registry], { env });
    assert.match(stderr, message);
    assert.equal(status, 2);
  }
});

async function livingIn(group) {
  const { stdout } = await run("ps", ["-A", "-o", "pgid=,stat=,args="]);
  const rows = stdout.split("\n").map((line) => line.trim().split(/\s+/));
  return rows.filter(([pgid, state]) => Number(pgid) === group && !state.startsWith("Z")).map((row) => row[2]);
}

for (const [how, end] of Object.entries({
  "Ctrl-C": (pid) => process.kill(-pid, "SIGINT"),
  "killing poolc": (pid) => process.kill(pid, "SIGKILL"),
})) {
  test(`${how} leaves no process behind`, { timeout: 120_000 }, async (t) => {
    const { pid, closed } = await startDev(registry, { detached: true });
    assert.match((await livingIn(pid)).join(), /workerd/);
    end(pid);
    await closed;
    while ((await livingIn(pid)).length > 0) await sleep(50, undefined, { signal: t.signal });
  });
}
