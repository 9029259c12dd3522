// Runs a built Pool on a local workerd. `poolc dev` and the Worker's tests both start it here.

import { convertV4MiniflareOptions, Miniflare, Response } from "miniflare";
import { harnessWorker, OWN_MARK, Wiring, withMarkedLog } from "./bindings.js";
import { claimsOf, replyOf } from "./contexts.js";
import { migrate } from "./database.js";
import { Issuer } from "./issuer.js";
import { SignIn } from "./sign-in.js";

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
 * @property {import("./sign-in.js").Discovery} [discovery] Gives the issuer's metadata at a path, if it has any there.
 * @property {V4WorkerOptions[]} [workers] Further Workers, such as one that binds an entry point of `pool`.
 * @property {string} [persist] A folder that keeps D1 and the other stores from one run to the next.
 * @property {Miniflare} [replacing] A running one to take over, with its stores but for KV.
 * @property {boolean} [inspect] Opens workerd's inspector, at `miniflare.getInspectorURL()`.
 * @property {(line: string) => void} [log] Gets what the Workers log.
 * @property {(line: string) => void} [ownLog] Gets the lines of the Pool and its stand-ins, in place of `log`.
 */

/**
 * @param {Built} built
 * @param {Options} [options]
 */
export async function startHarness(built, options = {}) {
  const { port = 0, log = console.error, ownLog = log } = options;
  const issuer = new Issuer(built);
  const contexts = new Map(Object.entries(built.contexts));

  /** @type {V4FetchHandler} */
  const namedContext = (request) => {
    const context = contexts.get(decodeURIComponent(request.headers.get("x-client-id") ?? ""));
    return context ? Response.json(replyOf(built, context)) : new Response("no such context", { status: 404 });
  };

  /**
   * A token for a named context, or for one given here. `claims` overrides what it says.
   * @param {string | Context} context
   * @param {Record<string, unknown>} [claims]
   */
  function token(context, claims = {}) {
    const name = typeof context === "string" ? context : `unnamed-${contexts.size}`;
    if (typeof context !== "string") contexts.set(name, context);
    const known = contexts.get(name);
    if (!known) throw new Error(`the registry has no context ${name}`);
    return issuer.sign({ ...claimsOf(built, name, known), ...claims });
  }
  const signIn = new SignIn(built, contexts, token);
  const { accessIssuer, secretBinding } = built.review ?? {};
  const keyUrls = [
    built.auth.jwksUrl,
    ...(accessIssuer ? [`${accessIssuer.replace(/\/$/, "")}/cdn-cgi/access/certs`] : []),
  ];

  /** Every Worker's global `fetch` ends here, so none reaches the network. @type {V4FetchHandler} */
  const outboundService = async (request, miniflare) => {
    if (keyUrls.some((url) => request.url === new URL(url).href)) {
      return options.jwks ? options.jwks(request, miniflare) : Response.json({ keys: [issuer.jwk] });
    }
    const issued = await signIn.asIssuer(request, options.discovery);
    if (issued) return issued;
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
      bindings: { POOL_URL: built.url, BEHIND_ACCESS: Boolean(accessIssuer) },
      serviceBindings: { POOL: "pool", SIGN_IN: (request) => signIn.page(request) },
      // Miniflare's own entry point obeys headers that pick any Worker, so the gate gets a socket to itself.
      unsafeDirectSockets: [{ host: HOST, port }],
    },
    {
      name: "pool",
      modulesRoot: "/",
      modules: [
        { type: "ESModule", path: "/shim.js", contents: withMarkedLog(built.shim) },
        { type: "CompiledWasm", path: "/pool.wasm", contents: Buffer.from(built.wasm, "base64") },
      ],
      bindings: secretBinding ? { [secretBinding]: "development" } : {},
      ...wiring.pool,
    },
    ...wiring.workers.values(),
    ...(options.workers ?? []),
  ];
  const compatibilityDate = built.wrangler.compatibility_date;
  const configuration = convertV4MiniflareOptions({
    host: HOST,
    cf: false,
    resourcePersistencePath: options.persist,
    ...(options.inspect && { inspectorHost: HOST, inspectorPort: 0 }),
    handleStructuredLogs: ({ message }) =>
      message.startsWith(OWN_MARK) ? ownLog(message.slice(OWN_MARK.length)) : log(message),
    workers: workers.map((worker) => ({ compatibilityDate, ...worker, outboundService })),
  });
  const miniflare = options.replacing ?? new Miniflare(configuration);
  async function ready() {
    await options.replacing?.setOptions(configuration);
    const [database] = wiring.pool.d1Databases;
    if (database) await migrate(await miniflare.getD1Database(database, "pool"), built.migrations);
    return (await miniflare.unsafeGetDirectURL("gate")).origin;
  }
  signIn.origin = await ready().catch(async (error) => {
    if (!options.replacing) await miniflare.dispose().catch(() => {});
    throw error;
  });

  return {
    url: `${signIn.origin}/mcp`,
    miniflare,
    issuer,
    /** The context service's contexts by name. A change shows in the next lookup. */
    contexts,
    token,
    /** Fires the cron trigger. */
    sweep: async () => (await miniflare.getWorker("pool")).scheduled(),
    stop: () => miniflare.dispose(),
  };
}
