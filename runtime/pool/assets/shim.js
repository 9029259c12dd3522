// @ts-check
// The Worker's main module. It drives one Rust future for each request and performs its I/O. It holds no policy.
import { WorkerEntrypoint } from "cloudflare:workers";
import module from "./pool.wasm";

/**
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {(length: number) => number} pool_open
 * @property {(capacity: number) => number} pool_input
 * @property {(task: number, length: number) => number} pool_start
 * @property {(task: number, operation: number, status: number, length: number) => number} pool_resume
 * @property {(task: number) => void} pool_abandon
 *
 * @typedef {Record<string, string>} HeaderMap
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 * @typedef {{kind: "reply", status: number, headers: HeaderMap} | {kind: "log"} | {kind: "tenant", name: string}} Notice
 * @typedef {{binding: string | null, object: string | null, method: string, url: string, headers: HeaderMap}} Target
 * @typedef {{kind: "fetch", limit: number, session: boolean} & Target} Fetch
 * @typedef {{kind: "operate", operation: keyof typeof OPERATIONS, binding: string, key: string, seconds: number}} Operate
 * @typedef {{kind: "verify", algorithm: {name: string, hash?: string}, key: string, split: number}} Verify
 * @typedef {{kind: "body", limit: number}} Read
 * @typedef {{timeout: number} & (Fetch | Operate | Verify | Read | {kind: "digest"} | {kind: "sleep"})} Effect
 * @typedef {{status: number, chunks: Uint8Array[]}} Outcome
 *
 * @typedef {object} Pending An effect under way.
 * @property {number} operation
 * @property {number} deadline
 * @property {() => void} [stop]
 * @property {Outcome} [verdict] What stands if the body never comes: a status that says no.
 * @property {boolean} [isVital] Whether it is a write's reply, without which the write would be left unknown.
 *
 * @typedef {Record<string, any>} Env
 */

/** @type {(status: number) => Outcome} */
const bare = (status) => ({ status, chunks: [] });
const [UNBOUND, TIMEOUT, TOO_LARGE, BUSY, BROKEN] = [bare(-1), bare(-2), bare(-3), bare(-4), bare(-5)];

// An isolate has 128 MB, and wasm memory never shrinks.
const MIB = 1 << 20;
const BYTES_IN_FLIGHT = 16 * MIB;
const TENANT_SHARE = 12 * MIB;
/** A request that holds no more than this may go on up to twice those budgets, so that large ones cannot starve it. */
const SMALL = 64 << 10;
const SWOLLEN = 32 * MIB;
/** How long past its last deadline a request is taken to have been cancelled by the runtime. */
const GRACE_MS = 5000;
/** Timers are costly, so a request has one. It is set no further off than this, and most requests end before it. */
const TICK_MS = 1000;
const MAX_KEYS = 64;
/** The buffers for a body of unknown length. */
const [FIRST_READ, LARGEST_READ] = [8 << 10, 128 << 10];
const NOTHING = new Uint8Array();

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** A Worker may make 1,000 KV operations in one invocation. */
const KV_OPERATIONS = 900;
/** A queue prints its message again, and `1e20` then takes 21 bytes. One this short fits all the same. */
const SAFE_MESSAGE = 16_000;

/** Keeps a number's text, and so the size that was checked. @type {(...given: any[]) => unknown} */
const asWritten = (_, value, { source }) =>
  typeof value === "number" ? /** @type {any} */ (JSON).rawJSON(source) : value;

/**
 * What can be done with a binding that is not a service. Each resolves to its result, if it has one.
 * @satisfies {Record<string, (binding: any, effect: {key: string, seconds: number}, text: string) => Promise<unknown>>}
 */
const OPERATIONS = {
  get: (/** @type {KVNamespace} */ kv, { key }) => kv.get(key),
  put: (/** @type {KVNamespace} */ kv, { key, seconds }, value) => kv.put(key, value, { expirationTtl: seconds }),
  async forget(/** @type {KVNamespace} */ kv, { key: prefix }) {
    // Keys that were deleted or have expired can leave a page short, or empty.
    for (let left = KV_OPERATIONS, cursor = ""; left > 1;) {
      const page = await kv.list({ prefix, limit: left - 1, cursor: cursor || null });
      await Promise.all(page.keys.map(({ name }) => kv.delete(name)));
      if (page.list_complete) return true;
      [left, cursor] = [left - 1 - page.keys.length, page.cursor];
    }
    return false;
  },
  send: async (/** @type {Queue} */ queue, _, json) =>
    void (await queue.send(JSON.parse(json, json.length > SAFE_MESSAGE ? asWritten : undefined))),
  start: async (/** @type {Workflow} */ flow, { key: id }, json) =>
    void (await flow.create({ id, params: JSON.parse(json) })),
  limit: async (/** @type {RateLimit} */ limiter, { key }) => (await limiter.limit({ key })).success,
  async sql(/** @type {D1Database} */ database, _, json) {
    /** @type {[string, unknown[]][]} */
    const statements = JSON.parse(json);
    const outcomes = await database.batch(statements.map(([sql, values]) => database.prepare(sql).bind(...values)));
    return JSON.stringify(outcomes.map(({ results }) => results));
  },
  secret: async (/** @type {string} */ text) => text,
};

/** What JSON may leave bare, and could steer a terminal or reorder a line. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\p{Bidi_Control}]/gu;

/** The same JSON, with those as escapes. @param {string} json */
const printable = (json) => json.replace(UNPRINTABLE, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`);

let entropy = NOTHING;

/** Drawn for many requests at once, and each handed out once. @param {number} length */
function randomBytes(length) {
  if (entropy.length < length) entropy = crypto.getRandomValues(new Uint8Array(length + 4096));
  const taken = entropy.subarray(0, length);
  entropy = entropy.subarray(length);
  return taken;
}

/** One instance of the wasm module. */
class Core {
  /** @param {Env} env */
  constructor(env) {
    const shim = {
      now: () => Date.now(),
      /** @type {(address: number, length: number) => void} */
      random: (address, length) => void this.bytes(address, length).set(randomBytes(length)),
    };
    this.wasm = /** @type {Exports} */ (/** @type {unknown} */ (new WebAssembly.Instance(module, { shim }).exports));
    const bindings = Object.keys(env).toSorted().join("\n");
    /** @type {string[]} */
    this.headers = this.output(this.wasm.pool_open(this.write(bindings)));
    this.size = this.wasm.memory.buffer.byteLength;
    // A large registry's tables are not swelling.
    this.maxSize = this.size + SWOLLEN;
  }

  /** A view that lasts until the next call into the module. @param {number} address @param {number} length */
  bytes(address, length) {
    return new Uint8Array(this.wasm.memory.buffer, address >>> 0, length);
  }

  /** @param {number} length */
  input(length) {
    return this.bytes(this.wasm.pool_input(length), length);
  }

  /** Returns how many bytes it took. @param {string} text */
  write(text) {
    return encoder.encodeInto(text, this.input(3 * text.length)).written;
  }

  /** @param {number} span */
  output(span) {
    const [address, length] = new Uint32Array(this.wasm.memory.buffer, span >>> 0, 2);
    return JSON.parse(decoder.decode(this.bytes(address, length)));
  }
}

/** The instance that new requests get. @type {Core | undefined} */
let current;
/** @type {Set<Job>} */
const jobs = new Set();
/** Imported keys, never a promise of one. @type {Map<string, CryptoKey>} */
const keys = new Map();
let lastId = 0;
let bytesInFlight = 0;
/** @type {Map<string, number>} */
const bytesByTenant = new Map();
let nextSweep = 0;

/** One request. It stays on the instance that it started on, and only its own outcomes ever reach its task. */
class Job {
  /**
   * @param {Request} request
   * @param {Env} env
   * @param {(response: Response) => void} reply
   * @param {() => void} done
   */
  constructor(request, env, reply, done) {
    this.core = current ??= new Core(env);
    this.id = lastId = (lastId + 1) >>> 0;
    this.request = request;
    this.env = env;
    this.reply = reply;
    this.done = done;
    this.replied = false;
    /** @type {Set<Pending>} */
    this.waiting = new Set();
    /** @type {ReturnType<typeof setTimeout> | null} */
    this.timer = null;
    this.alarm = Infinity;
    this.hasFetched = false;
    this.held = 0;
    this.tenant = "";
    this.overdue = 0;
    jobs.add(this);
  }

  /** @param {string} entry */
  start(entry) {
    const { core, request } = this;
    const { headers } = request;
    let head = `${entry}\n${request.method}\n${request.url}`;
    for (const name of core.headers) {
      const value = headers.get(name);
      if (value !== null) head += `\n${name}\n${value}`;
    }
    this.step(() => core.wasm.pool_start(this.id, core.write(head)));
  }

  /** Only an effect's first outcome counts. @param {Pending} pending @param {Outcome} outcome */
  resume(pending, outcome) {
    if (!this.waiting.delete(pending)) return;
    if (outcome.status < 0) pending.stop?.();
    const { status, chunks } = outcome.status < 0 ? (pending.verdict ?? outcome) : outcome;
    this.step(() => {
      const input = this.core.input(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
      let length = 0;
      for (const chunk of chunks) {
        input.set(chunk, length);
        length += chunk.length;
      }
      return this.core.wasm.pool_resume(this.id, pending.operation, status, length);
    });
  }

  /** Runs the task until it must wait, and starts what it asked for. @param {() => number} enter */
  step(enter) {
    if (!jobs.has(this)) return;
    const { core } = this;
    try {
      /** @type {[number, Notice | Effect, number, number][]} */
      const posted = core.output(enter());
      for (const [operation, head, address, length] of posted) {
        // Whatever needs these bytes after this turn must copy them.
        const body = length === 0 ? null : core.bytes(address, length);
        if (head.kind === "log") console.log(printable(decoder.decode(body ?? undefined)));
        else if (head.kind === "reply") this.answer(new Response(body, head));
        else if (head.kind === "tenant") this.chargeTo(head.name);
        else this.launch(operation, head, body);
      }
      // Parsed JSON can take many times the room of its text.
      const size = core.wasm.memory.buffer.byteLength;
      this.hold(size - core.size);
      core.size = size;
      if (size > core.maxSize) this.retire("swollen");
      if (this.waiting.size > 0) return;
    } catch (error) {
      this.retire(String(error));
    }
    if (!this.replied) {
      const problem = { error: "server_error", error_description: "The server failed on this request." };
      this.answer(Response.json(problem, { status: 500 }));
    }
    clearTimeout(this.timer);
    this.release();
    this.done();
  }

  /** @param {Response} response */
  answer(response) {
    this.replied = true;
    this.reply(response);
  }

  /** Later requests get a new instance. Those under way finish on this one. @param {string} detail */
  retire(detail) {
    if (current !== this.core) return;
    current = undefined;
    console.error(JSON.stringify({ event: "instance_retired", detail }));
  }

  /** Every effect ends by its deadline. @param {number} operation @param {Effect} effect @param {Bytes | null} body */
  launch(operation, effect, body) {
    const now = Date.now();
    const pending = { operation, deadline: now + effect.timeout };
    this.waiting.add(pending);
    this.overdue = Math.max(this.overdue, pending.deadline + GRACE_MS);
    this.wakeBy(pending.deadline, now);
    this.perform(effect, body, pending)?.then(
      (outcome) => this.resume(pending, outcome),
      () => this.resume(pending, BROKEN),
    );
  }

  /** @param {number} deadline @param {number} now */
  wakeBy(deadline, now) {
    if (deadline >= this.alarm) return;
    if (this.timer !== null) clearTimeout(this.timer);
    this.alarm = Math.min(deadline, now + TICK_MS);
    this.timer = setTimeout(() => this.wake(), this.alarm - now);
  }

  wake() {
    const now = Math.max(Date.now(), this.alarm);
    [this.timer, this.alarm] = [null, Infinity];
    for (const pending of this.waiting) {
      if (pending.deadline <= now) this.resume(pending, TIMEOUT);
      else if (jobs.has(this)) this.wakeBy(pending.deadline, now);
    }
  }

  /** @param {Effect} effect @param {Bytes | null} body @param {Pending} pending */
  perform(effect, body, pending) {
    switch (effect.kind) {
      case "body":
        return this.receive(effect.limit, pending);
      case "fetch":
        return this.fetch(effect, body?.slice() ?? null, pending);
      case "operate":
        return this.operate(effect, body);
      case "verify":
        return verify(effect, body?.slice() ?? NOTHING);
      case "digest":
        return digest(body ?? NOTHING);
      case "sleep":
        return undefined;
    }
  }

  /** @param {Fetch} effect @param {Bytes | null} body @param {Pending} pending */
  async fetch({ binding, object, url, method, headers, limit, session }, body, pending) {
    const bound = binding === null ? globalThis : this.env[binding];
    const target = object === null ? bound : bound?.getByName?.(object);
    if (typeof target?.fetch !== "function") return UNBOUND;
    // A signal is costly, and the runtime cancels what a request leaves open. Only several would use up its connections.
    const abort = this.hasFetched ? new AbortController() : null;
    this.hasFetched = true;
    pending.stop = () => abort?.abort();
    /** @type {Response} */
    const response = await target.fetch(url, { method, headers, body, signal: abort?.signal, redirect: "manual" });
    const { status } = response;
    const first = session ? [encoder.encode(`${response.headers.get("mcp-session-id") ?? ""}\n`)] : [];
    if (status >= 300) pending.verdict = { status, chunks: first };
    pending.isVital = "x-idempotency-key" in headers;
    const outcome = await this.read(response, status, limit, pending);
    return session ? { ...outcome, chunks: [...first, ...outcome.chunks] } : outcome;
  }

  /** @param {Operate} effect @param {Bytes | null} body @returns {Promise<Outcome>} */
  async operate(effect, body) {
    const binding = this.env[effect.binding];
    if (binding === undefined) return UNBOUND;
    const result = await OPERATIONS[effect.operation](binding, effect, decoder.decode(body ?? undefined));
    return { status: 0, chunks: result === undefined || result === null ? [] : [encoder.encode(String(result))] };
  }

  /**
   * The request's body. HTTP holds it to its declared length, so it can be read in one piece.
   * @param {number} limit @param {Pending} pending
   * @returns {Promise<Outcome>}
   */
  async receive(limit, pending) {
    const declared = Number(this.request.headers.get("content-length"));
    if (!(declared > 0)) return this.read(this.request, 0, limit, pending);
    const refusal = this.admit(declared, declared, limit, pending);
    if (refusal) return refusal;
    const whole = await this.request.bytes();
    return whole.length > limit ? TOO_LARGE : { status: 0, chunks: [whole] };
  }

  /**
   * A body, unless it is over its limit or the isolate's budget.
   * @param {Request | Response} message @param {number} status @param {number} limit @param {Pending} pending
   * @returns {Promise<Outcome>}
   */
  async read({ body, headers }, status, limit, pending) {
    if (body === null) return bare(status);
    // A declared length is reserved at once, so that of many large bodies some get through whole.
    let reserved = Math.max(Number(headers.get("content-length")) || 0, 0);
    const early = this.admit(reserved, reserved, limit, pending);
    if (early) return early;
    const chunks = [];
    const reader = body.getReader({ mode: "byob" });
    for (let length = 0; ;) {
      // Each read is costly, so it waits for a full buffer. Only the body's end leaves one short.
      const wanted = reserved > length ? reserved - length + 1 : Math.min(FIRST_READ + length, LARGEST_READ);
      const room = Math.min(wanted, limit + 1 - length);
      const { value = NOTHING } = await reader.readAtLeast(room, new Uint8Array(room));
      length += value.length;
      const refusal = this.admit(Math.max(length - reserved, 0), length, limit, pending);
      if (refusal) return refusal;
      reserved = Math.max(reserved, length);
      chunks.push(value);
      if (value.length < room) return { status, chunks };
    }
  }

  /** @param {number} more @param {number} total @param {number} limit @param {Pending} pending */
  admit(more, total, limit, pending) {
    if (!jobs.has(this) || !this.waiting.has(pending)) return TIMEOUT;
    if (total > limit) return TOO_LARGE;
    const scale = this.held + more > SMALL && !pending.isVital ? 1 : 2;
    // Refusing a short reply would waste a large request's work, and free its room no sooner.
    const isFinishing = total <= SMALL && this.held > SMALL;
    // Alone, a request always fits.
    const [others, ofTenant] = [bytesInFlight - this.held, (bytesByTenant.get(this.tenant) ?? 0) - this.held];
    const isOverShare = ofTenant > SMALL && ofTenant + this.held + more > scale * TENANT_SHARE;
    if (more > 0 && !isFinishing && (others >= scale * BYTES_IN_FLIGHT || isOverShare)) return BUSY;
    this.hold(more);
    return undefined;
  }

  /** @param {string} tenant */
  chargeTo(tenant) {
    const { held } = this;
    this.hold(-held);
    this.tenant = tenant;
    this.hold(held);
  }

  /** @param {number} bytes */
  hold(bytes) {
    if (bytes === 0) return;
    this.held += bytes;
    bytesInFlight += bytes;
    const ofTenant = (bytesByTenant.get(this.tenant) ?? 0) + bytes;
    if (ofTenant > 0) bytesByTenant.set(this.tenant, ofTenant);
    else bytesByTenant.delete(this.tenant);
  }

  release() {
    jobs.delete(this);
    this.hold(-this.held);
  }
}

/** @param {Verify} effect @param {Bytes} body @returns {Promise<Outcome>} */
async function verify({ algorithm, key, split }, body) {
  const name = `${algorithm.name} ${algorithm.hash} ${key}`;
  try {
    const imported =
      keys.get(name) ?? (await crypto.subtle.importKey("jwk", JSON.parse(key), algorithm, false, ["verify"]));
    if (keys.size >= MAX_KEYS) keys.clear();
    keys.set(name, imported);
    return bare(Number(await crypto.subtle.verify(algorithm, imported, body.subarray(split), body.subarray(0, split))));
  } catch {
    // WebCrypto throws on a key or a signature of the wrong shape.
    return bare(0);
  }
}

/** @param {Bytes} body @returns {Promise<Outcome>} */
async function digest(body) {
  return { status: 0, chunks: [new Uint8Array(await crypto.subtle.digest("SHA-256", body))] };
}

/** The runtime cancels a request 30 s after its client left, timers included, and tells nobody. */
function sweep() {
  const now = Date.now();
  if (now < nextSweep) return;
  nextSweep = now + GRACE_MS;
  for (const job of jobs) {
    if (now < job.overdue) continue;
    job.release();
    job.core.wasm.pool_abandon(job.id);
  }
}

/**
 * @param {string} entry @param {Request} request @param {Env} env
 * @param {{waitUntil: (work: Promise<unknown>) => void}} context
 * @returns {Promise<Response>}
 */
function serve(entry, request, env, context) {
  sweep();
  return new Promise((reply, fail) => {
    // The work goes on if the client leaves, so that each task ends and frees what it holds.
    context.waitUntil(new Promise((done) => new Job(request, env, reply, () => done(null)).start(entry)).catch(fail));
  });
}

export default {
  /** @type {(request: Request, env: Env, context: Parameters<typeof serve>[3]) => Promise<Response>} */
  fetch: (request, env, context) => serve("public", request, env, context),
  /** @type {(trigger: unknown, env: Env, context: Parameters<typeof serve>[3]) => Promise<void>} */
  async scheduled(_, env, context) {
    const { ok } = await serve("scheduled", new Request("https://pool.internal/"), env, context);
    if (!ok) throw new Error("the sweep could not reach the database");
  },
};

/** Readiness in full, cache invalidation and plan operations. Only a service binding that names it reaches it. */
export class Internal extends WorkerEntrypoint {
  /** @param {Request} request */
  fetch(request) {
    return serve("internal", request, this.env, this.ctx);
  }
}
