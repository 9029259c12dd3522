// The Worker on workerd and `poolc eval` give the same answer to the same generated calls.

import assert from "node:assert/strict";
import { test } from "node:test";
import { startPool } from "./support/pool.js";
import { poolc, REFERENCE } from "./support/poolc.js";
import { Random } from "./support/random.js";

const CALLS = 1600;
const AT_ONCE = 10;

/** The runtimes whose reads are followed to the downstream, and their bindings. */
const BINDINGS = {
  spine_reader: "SPINE",
  continuity_store: "CONTINUITY",
  task_scheduler: "TASK_MANAGEMENT",
  integration_manager: "INTEGRATION_MANAGEMENT",
  provider_manager: "PROVIDER_MANAGEMENT",
};

/** A Worker that answers with its own name. The reply suits wrapped and plain contracts alike. */
const answering = (runtime) => ({
  modules: true,
  script: `export default { fetch: () => Response.json({ success: true, data: { servedBy: "stub-${runtime}" } }) }`,
});

/** The widest named context with a few things taken away. A tenant of its own keeps it clear of rate limits. */
function generateContext(random, full, tenant) {
  const sometimes = (usual, ...others) => (random.percent(6) ? random.pick(others) : usual);
  const most = (names) => random.subset(names, 92);
  const state = () => (random.percent(60) ? "connected" : random.pick(["syncing", "syncing", "degraded", "pending"]));
  return {
    ...full,
    tenant,
    tier: random.percent(70) ? full.tier : random.pick(["free", "starter", "pro"]),
    roles: random.subset(["viewer", "member", "manager", "admin"], 50),
    scopes: most(full.scopes),
    domains: random.subset(full.domains, 70),
    entity_types: most(full.entity_types),
    published: most(full.published),
    connectors: Object.fromEntries(most(full.published).map((name) => [name, state()])),
    attributes: sometimes({ ...full.attributes, change_freeze: random.percent(40) }, { region: "eu" }, {}),
    installation: {
      ...full.installation,
      ...sometimes({}, { state: "suspended" }, { consented: false }, { capabilities: ["record.*"] }),
    },
  };
}

/** Each tool or action with the schema of its input, as `tools/list` gives them. */
function targetsOf({ name, inputSchema }) {
  const actions = inputSchema.properties?.action?.enum;
  if (!actions) return [{ tool: name, schema: inputSchema }];
  const inputs = inputSchema.properties.input.anyOf;
  return actions.map((action, at) => ({ tool: name, action, schema: inputs[at] }));
}

function generateCall(random, tools, context) {
  const { tool, action, schema } = random.pick(random.pick(tools));
  const args = { ...random.instance(schema) };
  if (random.percent(2))
    return { tool: action ? tool : "no_such_tool", action: action && "no_such_action", args, context };
  return { tool, action, args, context };
}

/** Who served the call, or the code of its error. */
async function askWorker(pool, { tool, action, args, context }) {
  const reply = await pool.call(pool.token(context), tool, action ? { action, input: args } : args);
  if (reply.status === 403 && reply.headers.get("www-authenticate").includes("insufficient_scope"))
    return "scope_missing";
  assert.equal(reply.status, 200, reply.text);
  return (reply.error?.data ?? reply.result._meta)["poolc/reason"] ?? reply.text.match(/"servedBy":"stub-(\w+)"/)?.[1];
}

test("the Worker and poolc eval agree on reads and denials", async (t) => {
  const bindings = Object.fromEntries(Object.entries(BINDINGS).map(([runtime, name]) => [name, answering(runtime)]));
  const pool = await startPool(REFERENCE, { bindings });
  t.after(() => pool.stop());

  const random = new Random("agreement");
  const tools = (await pool.rpc(pool.token("admin"), "tools/list")).result.tools.map(targetsOf);
  const contextFor = (at) => generateContext(random, pool.built.contexts.admin, `tenant-${at}`);
  const calls = Array.from({ length: CALLS }, (_, at) => generateCall(random, tools, contextFor(at)));
  const input = calls.map((call) => JSON.stringify(call)).join("\n");
  const decisions = (await poolc(["eval"], { input }))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.equal(decisions.length, CALLS);

  const reasons = new Set(decisions.map(({ reason }) => reason).filter(Boolean));
  const agreed = { reads: 0, denials: 0, others: 0 };
  const waiting = calls.entries();
  const work = async () => {
    for (const [at, call] of waiting) {
      const { decision, reason, route } = decisions[at];
      const answer = await askWorker(pool, call);
      const detail = `the Worker said ${answer}, and eval ${JSON.stringify(decisions[at])}, to ${JSON.stringify(call)}`;
      const expected = reason ?? (decision === "read" && route?.runtime in BINDINGS ? route.runtime : undefined);
      if (expected) assert.equal(answer, expected, detail);
      else assert.ok(!reasons.has(answer), detail);
      agreed[reason ? "denials" : expected ? "reads" : "others"] += 1;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  t.diagnostic(`${JSON.stringify(agreed)}, denied for ${[...reasons].join(", ")}`);
  assert.ok(agreed.reads >= 300 && agreed.reads + agreed.denials >= 1000, JSON.stringify(agreed));
  assert.ok(reasons.size >= 13, [...reasons].join());
});
