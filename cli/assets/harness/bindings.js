// Turns the bindings of a Wrangler configuration into Miniflare's, with a Worker at the far end of each.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";

/** @import { V4FetchHandler, V4WorkerOptions, V4WorkerOptionsShape } from "miniflare" */
/** @import { Description } from "./description.js" */

/**
 * What takes the place of a binding's stand-in.
 * - A function gets each request. A queue's messages and a Workflow's payload arrive as JSON in a POST.
 * - `server` is the origin of a local server, which gets the same.
 * - A Worker is bound as the registry says: as the service, the queue's consumer, or the home of the class.
 *   In place of KV, D1 or a rate limit it is bound as a service, whose RPC methods play that API.
 * - `replies` has the stand-in answer with canned data, by operation.
 * - `null` leaves the binding out.
 * @typedef {V4FetchHandler | V4WorkerOptions | {server: string} | {replies: Record<string, any>} | null} Replacement
 */

/** workerd has one log for all Workers. This starts the lines of the Pool and its stand-ins, and no other knows it. */
export const OWN_MARK = randomUUID();

/** On the script's first line, so that a stack's line numbers hold. @param {string} script */
export const withMarkedLog = (script) =>
  `{ const { log } = console; console.log = (line) => log("${OWN_MARK}" + line); } ${script}`;

/** @param {string} file */
export const workerSource = (file) => readFileSync(new URL(`workers/${file}`, import.meta.url), "utf8");

/**
 * One of the harness's own Workers.
 * @param {string} file
 */
export function harnessWorker(file) {
  return { modules: true, script: withMarkedLog(workerSource(file)) };
}

export class Wiring {
  /** The Pool's bindings. @satisfies {V4WorkerOptionsShape} */
  pool = {
    serviceBindings: /** @type {NonNullable<V4WorkerOptionsShape["serviceBindings"]>} */ ({}),
    queueProducers: /** @type {Record<string, string>} */ ({}),
    workflows: /** @type {NonNullable<V4WorkerOptionsShape["workflows"]>} */ ({}),
    durableObjects: /** @type {NonNullable<V4WorkerOptionsShape["durableObjects"]>} */ ({}),
    kvNamespaces: /** @type {Record<string, string>} */ ({}),
    d1Databases: /** @type {string[]} */ ([]),
    ratelimits: /** @type {NonNullable<V4WorkerOptionsShape["ratelimits"]>} */ ({}),
  };
  /** The Workers behind them, by name. @type {Map<string, V4WorkerOptions>} */
  workers = new Map();

  #description;
  #replacements;
  #contexts;
  /** @type {Set<string>} */
  #declared = new Set();

  /**
   * @param {Description} description
   * @param {Record<string, Replacement>} replacements
   * @param {V4FetchHandler | null} contexts Answers context lookups ahead of whatever is bound.
   */
  constructor(description, replacements, contexts) {
    this.#description = description;
    this.#replacements = new Map(Object.entries(replacements));
    this.#contexts = contexts;

    const config = description.wrangler;
    for (const { binding } of config.services ?? []) if (this.#keeps(binding)) this.#service(binding);
    for (const { binding, queue } of config.queues?.producers ?? []) {
      if (this.#keeps(binding)) this.#queue(binding, queue);
    }
    for (const { binding, name, class_name } of config.workflows ?? []) {
      if (this.#keeps(binding)) this.pool.workflows[binding] = { name, ...this.#workflow(binding, name, class_name) };
    }
    for (const { name, class_name } of config.durable_objects?.bindings ?? []) {
      if (this.#keeps(name)) this.pool.durableObjects[name] = this.#durableObject(name, class_name);
    }
    for (const { binding } of config.kv_namespaces ?? []) {
      // A new one at each reload, since the contexts that it caches may have changed.
      if (this.#keepsResource(binding)) this.pool.kvNamespaces[binding] = randomUUID();
    }
    for (const { binding } of config.d1_databases ?? []) {
      if (this.#keepsResource(binding)) this.pool.d1Databases.push(binding);
    }
    for (const { name, ...limit } of config.ratelimits ?? []) {
      if (this.#keepsResource(name)) this.pool.ratelimits[name] = limit;
    }

    const unknown = Object.keys(replacements).filter((binding) => !this.#declared.has(binding));
    if (unknown.length > 0) throw new Error(`the Pool has no binding ${unknown.join(", ")}`);
  }

  /** @param {string} binding */
  #keeps(binding) {
    this.#declared.add(binding);
    return this.#replacements.get(binding) !== null;
  }

  /** @param {string} binding */
  #keepsResource(binding) {
    if (!this.#keeps(binding)) return false;
    const replacement = this.#target(binding);
    if (replacement) this.pool.serviceBindings[binding] = replacement;
    return !replacement;
  }

  /** @param {string} binding */
  #service(binding) {
    const direct = !this.#servesContexts(binding) && this.#target(binding);
    this.pool.serviceBindings[binding] = direct || this.#standIn(binding);
  }

  /**
   * @param {string} binding
   * @param {string} queue
   */
  #queue(binding, queue) {
    const consumed = Object.values(this.pool.queueProducers).includes(queue);
    this.pool.queueProducers[binding] = queue;
    if (consumed) return;
    const consumer = this.#ownWorker(binding) ?? this.#standIn(binding);
    this.#extend(consumer, "queueConsumers", { [queue]: { maxBatchTimeout: 0 } });
  }

  /**
   * @param {string} binding
   * @param {string} name
   * @param {string} declaredClass
   */
  #workflow(binding, name, declaredClass) {
    const { scriptName, className } = this.#home(binding, declaredClass, "StandInWorkflow");
    this.#extend(scriptName, "workflows", { [binding]: { name, className } });
    return { scriptName, className };
  }

  /**
   * @param {string} binding
   * @param {string} declaredClass
   */
  #durableObject(binding, declaredClass) {
    const { scriptName, className } = this.#home(binding, declaredClass, "StandInObject");
    this.#extend(scriptName, "durableObjects", { [binding]: { className, useSQLite: true } });
    return { scriptName, className, useSQLite: true };
  }

  /**
   * The Worker that defines a binding's class.
   * @param {string} binding
   * @param {string} declaredClass
   * @param {string} standInClass
   */
  #home(binding, declaredClass, standInClass) {
    const own = this.#ownWorker(binding);
    return { scriptName: own ?? this.#standIn(binding), className: own ? declaredClass : standInClass };
  }

  /**
   * @param {string} name
   * @param {"durableObjects" | "queueConsumers" | "workflows"} key
   * @param {object} entries
   */
  #extend(name, key, entries) {
    const worker = /** @type {V4WorkerOptions} */ (this.workers.get(name));
    this.workers.set(name, { ...worker, [key]: { ...entries, ...worker[key] } });
  }

  /** @param {string} binding */
  #servesContexts(binding) {
    return this.#contexts !== null && this.#description.contextBindings.includes(binding);
  }

  /**
   * The binding's replacement, as a service binding names it.
   * @param {string} binding
   */
  #target(binding) {
    const replacement = this.#replacements.get(binding);
    if (typeof replacement === "function") return replacement;
    if (!replacement || !("server" in replacement)) return this.#ownWorker(binding);
    // workerd makes the connection itself, so that each end sees the other break off.
    const { host, hostname, port } = new URL(String(replacement.server));
    const http = { injectRequestHeaders: [{ name: "Host", value: host }] };
    return { external: { address: `${hostname}:${port || 80}`, http } };
  }

  /**
   * Adds the Worker that replaces a binding, if one does. Bindings share a Worker by giving it one `name`.
   * @param {string} binding
   */
  #ownWorker(binding) {
    const worker = this.#replacements.get(binding);
    if (!worker || typeof worker === "function" || "replies" in worker || "server" in worker) return undefined;
    const name = worker.name ?? `own-${binding}`;
    if (!this.workers.has(name)) this.workers.set(name, { ...worker, name });
    return name;
  }

  /** @param {string} binding */
  #standIn(binding) {
    const name = `stand-in-${binding}`;
    const replacement = this.#target(binding);
    const contexts = this.#servesContexts(binding) && this.#contexts;
    const given = this.#replacements.get(binding);
    /** @type {any} */
    const replies = given && "replies" in given ? given.replies : {};
    this.workers.set(name, {
      name,
      ...harnessWorker("stand-in.js"),
      bindings: { BINDING: binding, ADAPTER: this.#description.adapters[binding], REPLIES: replies },
      serviceBindings: { ...(replacement && { REPLACEMENT: replacement }), ...(contexts && { CONTEXTS: contexts }) },
    });
    return name;
  }
}
