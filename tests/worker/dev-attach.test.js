// What `poolc dev` makes of attached Workers and replies, and of contexts that a token cannot carry.

import assert from "node:assert/strict";
import { test } from "node:test";
import { startDev } from "./support/dev.js";
import { eventually } from "./support/plans.js";
import { rpc } from "./support/pool.js";
import { folderWith, POOLC, poolc, run } from "./support/poolc.js";

const REGISTRY = `
version: 1
pool:
  name: attached
  url: https://attached.example/mcp
  auth: {issuer: "https://auth.example", jwks_url: "https://auth.example/keys"}
  plans: {database: DB, review: {client_id: page}}
  audit: {runtime: audit}
runtimes:
  ships: {adapter: service_http, service: ships}
  own: {adapter: service_http, service: own}
  agent: {adapter: agent_runtime, service: agent, class: Planner}
  audit: {adapter: queue_publish, queue: audit}
  labels: {adapter: queue_publish, queue: shared}
  notes: {adapter: queue_publish, queue: shared}
  onboard: {adapter: workflow_start, workflow: onboard, class: Onboard, service: flows}
x-read: &read {effect: read, input: {type: object, required: [id], properties: {id: {type: string}}}}
x-write: &write {<<: *read, effect: write, mode: auto, reconcile: false}
capabilities:
  ship: {<<: *read, route: "ships GET /ships/{id}"}
  track: {<<: *read, route: "ships GET /ships/{id}:track"}
  file: {<<: *read, route: "ships GET /files/v{id}"}
  own: {<<: *read, route: "own GET /{id}"}
  ask: {<<: *read, route: agent ask}
  label: {<<: *write, route: labels label}
  note: {<<: *write, route: notes note}
  onboard: {<<: *write, route: onboard}
tools:
${["ship", "track", "file", "own", "ask", "label", "note", "onboard"]
  .map((name) => `  ${name}: {description: A tool., capability: ${name}}`)
  .join("\n")}
contexts: {someone: {user: u1}, trial: {user: u2, tenant: trial}}
`;
const REPLIES = {
  "GET /files/{name}": "any file",
  "GET /files/v{id}": "version",
  "GET /files/v1.0": null,
  "GET /ships/{id}": "ship",
  "GET /ships/{id}:track": "track",
  "GET /ships/é": "accent",
};
const EVENT = { type: "call", registry: "r", user: "impostor", time: 0, attempts: [], duration_ms: 1 };
const WORKER = `import { WorkflowEntrypoint } from "cloudflare:workers";
export class Onboard extends WorkflowEntrypoint { async run({ payload }, step) {
  if (payload.args.id === "step") await step.do("first", () => { throw new Error("in a step"); });
  await step.sleep("nap", 1); throw new Error("in a run " + await step.do("sum", async () => 1 + 1)); } }
export default {
  queue({ messages }) { console.log("consumed " + messages.map((it) => it.body.args.id)); throw new Error("in a consumer"); },
  fetch({ url }) { if (url.endsWith("/throw")) throw new Error("in a fetch");
    if (url.endsWith("/text")) throw "a bare text";
    const event = ${JSON.stringify(JSON.stringify(EVENT))};
    for (const line of [event, "AUDIT received " + event, event + " " + event, '{"type":"call","registry":1}']) console.log(line);
    console.log("one\\n00:00:00  impostor  own  read");
    return Response.json({}); } };`;
const DEEP = `${"folder/".repeat(30)}planner é.js`;
const PLANNER = `export class Planner { async fetch(request) {
  if ((await request.json()).args.id === "throw") throw new Error("in an object");
  return Response.json({ success: true, data: { planned: true } }); } }`;
const cwd = folderWith({
  "registry.yaml": REGISTRY,
  "ships.json": JSON.stringify(REPLIES),
  "own.js": WORKER,
  "broken.js": "export default {",
  [DEEP]: PLANNER,
});
const attach = (...targets) => targets.flatMap((target) => ["--attach", target]);
const token = (await poolc(["token", "someone"], { cwd })).trim();

async function served(t, ...targets) {
  const dev = await startDev("registry.yaml", { cwd }, attach(...targets));
  t.after(() => dev.stop());
  return {
    output: dev.output,
    shows: (pattern) => eventually(() => pattern.test(dev.output()), pattern),
    call: async (name, id) => (await rpc(dev.url, token, "tools/call", { name, arguments: { id } })).result,
  };
}

test("the most specific canned reply is given, even a null", async (t) => {
  const { call } = await served(t, "ships=ships.json");
  for (const [tool, id, expected] of [
    ["ship", "7", "ship"],
    ["track", "7", "track"],
    ["ship", "7:track", "ship"],
    ["ship", "é", "accent"],
    ["file", "1x0", "version"],
    ["file", "1.0", null],
  ]) {
    assert.deepEqual(JSON.parse((await call(tool, id)).content[0].text), expected, `${tool} ${id}`);
  }
});

test("a Worker's output is shown, and never as an event of the Pool", async (t) => {
  const { call, shows, output } = await served(t, "own=own.js");
  await call("own", "log");
  await shows(/^[\d:]{8} {2}u1 {2}own {2}read {2}-> own/m);
  assert.deepEqual(
    output()
      .match(/^.*impostor/gm)
      .map((line) => line.slice(0, 2)),
    Array(4).fill("| "),
  );
});

test("a Worker's exception is shown with its place", async (t) => {
  const { call, shows } = await served(t, "own=own.js", "labels=own.js", "onboard=own.js");
  for (const [tool, id, expected] of [
    ["own", "throw", /Error: in a fetch\n.*own\.js:7:/],
    ["own", "text", /own\.js.*a bare text/],
    ["label", "a", /Error: in a consumer\n.*own\.js:6:/],
    ["onboard", "run", /Error: in a run 2\n.*own\.js:4:/],
    ["onboard", "step", /Error: in a step\n.*own\.js:3:/],
  ]) {
    await call(tool, id);
    await shows(expected);
  }
});

test("a Worker may have a long path, and errors give its file's name", async (t) => {
  const { call, shows } = await served(t, `agent=${DEEP}`);
  assert.deepEqual((await call("ask", "a")).structuredContent, { planned: true });
  await call("ask", "throw");
  await shows(/planner é\.js.*Error: in an object/);
  const { stderr } = await run(POOLC, ["dev", "--port", "0", ...attach("own=broken.js")], { cwd });
  assert.match(stderr, /SyntaxError.*broken\.js/s);
  assert.doesNotMatch(stderr, /[\da-f]{40}/);
});

for (const runtime of ["labels", "notes"]) {
  test(`what is attached to ${runtime} consumes the whole of a shared queue`, async (t) => {
    const { call, shows } = await served(t, `${runtime}=own.js`);
    for (const tool of ["label", "note"]) {
      await call(tool, tool);
      await shows(new RegExp(`consumed .*${tool}`));
    }
  });
}

test("an attachment that would have no effect is refused", async () => {
  for (const [targets, message] of [
    [["labels=own.js", "notes=broken.js"], /`labels` and `notes`/],
    [["own=own.js", "own=ships.json"], /`own` and `own`/],
    [["labels=ships.json"], /`labels` gives no reply/],
    [["onboard=ships.json"], /`onboard` gives no reply/],
  ]) {
    const { status, stderr } = await run(POOLC, ["dev", "--describe", ...attach(...targets)], { cwd });
    assert.match(stderr, message);
    assert.equal(status, 2);
  }
  await poolc(["dev", "--describe", ...attach("labels=own.js", "notes=own.js")], { cwd });
});

test("dev warns of a context that the Worker sees in part", async (t) => {
  const { shows, output } = await served(t);
  await shows(/^warning: .*`trial`.*no claim carries tenant$/m);
  assert.doesNotMatch(output(), /warning: .*`someone`/);
});
