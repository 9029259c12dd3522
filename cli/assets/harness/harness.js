// Runs a built Pool on a local workerd. `poolc dev` and the Worker's tests both start it here.

import { convertV4MiniflareOptions, Miniflare, Response } from "miniflare";
import { harnessWorker, Wiring } from "./bindings.js";
import { claimsOf, replyOf } from "./contexts.js";
import { Issuer } from "./issuer.js";

/** @import { V4FetchHandler, V4WorkerOptions } from "miniflare" */
/** @import { Built, Context } from "./description.js" */

const HOST = "127.0.0.1";

/**
 * @typedef {object} Options
 * @property {number} [port] Any free one by default.
 * @property {Record<string, import("./bindings.js").Replacement>} [bindings] By binding name.
 * @property {V4FetchHandler | null} [context] Answers context lookups with a bare context, in place of the named
 *   ones. With `null` they reach whatever is bound, like any other request.
 * @property {V4FetchHandler} [jwks] Answers `jwks_url`, in place of the development key.
 * @property {V4WorkerOptions[]} [workers] Further Workers, such as one that binds an entry point of `pool`.
 * @property {boolean} [inspect] Opens workerd's inspector, at `miniflare.getInspectorURL()`.
 * @property {(line: string) => void} [log] Gets what the Workers log.
 */

/**
 * @param {Built} built
 * @param {Options} [options]
 */
export async function startHarness(built, options = {}) {
  const { port = 0, log = console.error } = options;
  const issuer = new Issuer(built);
  const contexts = new Map(Object.entries(built.contexts));

  /** @type {V4FetchHandler} */
  const namedContext = (request) => {
    const context = contexts.get(decodeURIComponent(request.headers.get("x-client-id") ?? ""));
    return context ? Response.json(replyOf(built, context)) : new Response("no such context", { status: 404 });
  };

  /** Every Worker's global `fetch` ends here, so none reaches the network. @type {V4FetchHandler} */
  const outboundService = (request, miniflare) => {
    if (request.url === new URL(built.auth.jwksUrl).href) {
      return options.jwks ? options.jwks(request, miniflare) : Response.json({ keys: [issuer.jwk] });
    }
    log(`refused a request to ${new URL(request.url).origin}: nothing leaves this machine`);
    return new Response("poolc dev makes no outside requests", { status: 502 });
  };

  const wiring = new Wiring(
    built,
    options.bindings ?? {},
    options.context === undefined ? namedContext : options.context,
  );
  /** @type {V4WorkerOptions[]} */
  const workers = [
    {
      name: "gate",
      ...harnessWorker("gate.js"),
      bindings: { POOL_URL: built.url },
      serviceBindings: { POOL: "pool" },
      // Miniflare's own entry point obeys headers that pick any Worker, so the gate gets a socket to itself.
      unsafeDirectSockets: [{ host: HOST, port }],
    },
    {
      name: "pool",
      modulesRoot: "/",
      modules: [
        { type: "ESModule", path: "/shim.js", contents: built.shim },
        { type: "CompiledWasm", path: "/pool.wasm", contents: Buffer.from(built.wasm, "base64") },
      ],
      ...wiring.pool,
    },
    ...wiring.workers.values(),
    ...(options.workers ?? []),
  ];
  const compatibilityDate = built.wrangler.compatibility_date;
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      host: HOST,
      cf: false,
      ...(options.inspect && { inspectorHost: HOST, inspectorPort: 0 }),
      handleStructuredLogs: ({ message }) => log(message),
      workers: workers.map((worker) => ({ compatibilityDate, ...worker, outboundService })),
    }),
  );
  const origin = await miniflare.unsafeGetDirectURL("gate").catch(async (error) => {
    await miniflare.dispose().catch(() => {});
    throw error;
  });

  return {
    url: new URL("/mcp", origin).href,
    miniflare,
    issuer,
    /** The context service's contexts by name. A change shows in the next lookup. */
    contexts,
    /**
     * A token for a named context, or for one given here. `claims` overrides what it says.
     * @param {string | Context} context
     * @param {Record<string, unknown>} [claims]
     */
    token(context, claims = {}) {
      const name = typeof context === "string" ? context : `unnamed-${contexts.size}`;
      if (typeof context !== "string") contexts.set(name, context);
      const known = contexts.get(name);
      if (!known) throw new Error(`the registry has no context ${name}`);
      return issuer.sign({ ...claimsOf(built, name, known), ...claims });
    },
    stop: () => miniflare.dispose(),
  };
}
