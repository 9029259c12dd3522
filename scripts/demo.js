// Serves the reference registry with `poolc dev`, and calls it with the official MCP client.

import { startDev } from "../tests/worker/support/dev.js";
import { connect } from "../tests/worker/support/pool.js";
import { poolc, REFERENCE } from "../tests/worker/support/poolc.js";

/**
 * @param {string} url
 * @param {string} context
 * @param {"allowed" | "denied"} expected
 */
async function askForDeal(url, context, expected) {
  const token = await poolc(["token", context]);
  const client = await connect(url, token.trim());
  const { tools } = await client.listTools();
  console.log(`\n${context} connects, sees ${tools.length} tools, and asks get_context for a deal.`);

  const result = await client.callTool({
    name: "get_context",
    arguments: { entity_type: "deal", entity_id: "deal-1" },
  });
  await client.close();
  const outcome = result.isError ? "denied" : "allowed";
  console.log(`  ${outcome}: ${result.content.map((block) => (block.type === "text" ? block.text : "")).join("")}`);
  if (outcome !== expected) throw new Error(`this call should have been ${expected}`);
}

console.log("Compiling registry.yaml into a Worker. The first time takes a minute.");
const dev = await startDev(REFERENCE);
try {
  console.log(`The Pool is on workerd at ${dev.url}. Each service behind it echoes what it receives.`);
  await askForDeal(dev.url, "requester", "allowed");
  await askForDeal(dev.url, "free-viewer", "denied");
} finally {
  await dev.stop();
}
