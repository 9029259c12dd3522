// The work loop of `poolc dev`: each description that arrives replaces the one that is served.

import { createHash } from "node:crypto";
import { basename, dirname, join } from "node:path";
import { harnessWorker, workerSource } from "./bindings.js";
import { warningAbout } from "./contexts.js";
import { startHarness } from "./harness.js";
import { callLine, printable } from "./lines.js";

/** @import { Attached, Built } from "./description.js" */

const SWEEP_MS = 10_000;

/** Errors show it, and a Durable Object's folder is named after it, so it is short. @param {string} path */
function workerName(path) {
  const hash = createHash("sha256").update(path).digest("hex").slice(0, 8);
  return `${basename(path)
    .replace(/[^\w.-]/g, "_")
    .slice(-40)}-${hash}`;
}

/** @param {string} path */
function tailOf(path) {
  return { name: `tail-${workerName(path)}`, ...harnessWorker("tail.js"), bindings: { FILE: basename(path) } };
}

/**
 * @param {Attached} attached
 * @returns {import("./bindings.js").Replacement}
 */
function replacement(attached) {
  if (!("script" in attached)) return attached;
  const { path, script: contents } = attached;
  const main = workerSource("attached.js").replaceAll('"ATTACHED"', () => JSON.stringify(`./${basename(path)}`));
  return {
    name: workerName(path),
    tails: [tailOf(path).name],
    modulesRoot: dirname(path),
    modules: [
      { type: "ESModule", path: join(dirname(path), "poolc-dev"), contents: main },
      { type: "ESModule", path, contents },
    ],
  };
}

/** The bar keeps a Worker's text from looking like a call's line. @param {string} text */
function log(text) {
  for (const line of text.split("\n")) console.error(`| ${printable(line)}`);
}

/** @param {string} line */
function ownLog(line) {
  const call = callLine(line);
  if (call === undefined) log(line);
  else console.log(call);
}

/**
 * @param {Built} built
 * @param {import("./harness.js").Options} options
 */
function serve(built, options) {
  const bindings = Object.entries(built.attached).map(([binding, attached]) => [binding, replacement(attached)]);
  const paths = new Set(Object.values(built.attached).flatMap((attached) => ("path" in attached ? attached.path : [])));
  return startHarness(built, {
    ...options,
    log,
    ownLog,
    workers: [...paths].map(tailOf),
    bindings: Object.fromEntries(bindings),
  });
}

/**
 * @param {Built} built
 * @param {Awaited<ReturnType<typeof serve>>} harness
 */
function welcome({ firstContext, auth, review, wrangler, contexts }, { url, token }) {
  if (firstContext === null)
    return "Every call needs a token. Add a caller under `contexts`, then run `poolc token NAME`.";
  const server = { type: "http", url, headers: { [auth.header]: `Bearer ${token(firstContext)}` } };
  return [
    `To call it as \`${firstContext}\`, paste this into your MCP client's settings:\n`,
    JSON.stringify({ mcpServers: { [wrangler.name]: server } }),
    `\n\`poolc token CONTEXT\` gives a token for any of: ${Object.keys(contexts).join(", ")}`,
    ...(review ? [`People decide plans at ${new URL("/review", url)}`] : []),
  ].join("\n");
}

/** @param {Built} built */
const warnings = (built) => Object.keys(built.contexts).flatMap((name) => warningAbout(built, name) || []);

/**
 * @param {Built} first
 * @param {AsyncIterable<string>} later
 * @param {number} wanted The port.
 */
export async function develop(first, later, wanted) {
  let [good, harness] = [first, await serve(first, { port: wanted })];
  console.log(`The Pool is at ${harness.url}`);
  console.error(welcome(first, harness));
  for (const warning of warnings(first)) console.error(warning);
  // A sweep that meets a reload fails, and the next one does its work.
  setInterval(() => good.wrangler.d1_databases && harness.sweep().catch(() => {}), SWEEP_MS);

  const again = { port: Number(new URL(harness.url).port), replacing: harness.miniflare };
  for await (const line of later) {
    try {
      const built = JSON.parse(line);
      const known = new Set(warnings(good));
      [good, harness] = [built, await serve(built, again)];
      for (const warning of warnings(built)) if (!known.has(warning)) console.error(warning);
      console.log("Reloaded.");
    } catch (error) {
      harness = await serve(good, again);
      console.error(`error: ${error instanceof Error ? error.message : error}\nStill serving the last good build.`);
    }
  }
}
