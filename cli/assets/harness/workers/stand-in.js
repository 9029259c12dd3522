// Runs on workerd, once for each runtime binding. It is a service, a Durable Object, a queue consumer and a Workflow.

import { DurableObject, WorkflowEntrypoint } from "cloudflare:workers";

/**
 * @typedef {object} Env
 * @property {string} BINDING
 * @property {string} ADAPTER
 * @property {Record<string, unknown>} REPLIES Canned data.
 * @property {Fetcher} [CONTEXTS] Answers context lookups.
 * @property {Fetcher} [REPLACEMENT] Gets everything else, in place of the echo.
 */

const PLACEHOLDER = /\{[^{}]*\}/g;

/**
 * @param {Request} request
 * @param {Env} env
 */
async function answer(request, env) {
  const contexts = request.headers.get("x-pool-purpose") === "context" ? env.CONTEXTS : undefined;
  if (!contexts && env.REPLACEMENT) return env.REPLACEMENT.fetch(request);

  const body = await bodyOf(request);
  if (!contexts) {
    const key = cannedKey(request, body, env);
    return inContract(env.ADAPTER, body, key === undefined ? echo(request, body) : env.REPLIES[key]);
  }
  const reply = await contexts.fetch(request.url, { headers: [...request.headers].filter(isEnvelope) });
  return reply.ok ? inContract(env.ADAPTER, body, await reply.json()) : reply;
}

/**
 * Of the keys that fit the operation as a route names it, the one with the most text outside its placeholders.
 * @param {Request} request
 * @param {any} body
 * @param {Env} env
 */
function cannedKey(request, body, { ADAPTER, REPLIES }) {
  const { pathname } = new URL(request.url);
  /** @type {Record<string, string>} */
  const named = {
    service_http: `${request.method} ${pathname}`,
    mcp_invoke: body?.capability,
    mcp_server: body?.params?.name,
  };
  const operation = named[ADAPTER] ?? decodeURIComponent(pathname.split("/").slice(2).join("/"));
  const fitting = Object.keys(REPLIES).filter((key) => patternOf(key).test(operation));
  return fitting.toSorted((a, b) => b.replace(PLACEHOLDER, "").length - a.replace(PLACEHOLDER, "").length)[0];
}

/** An argument's `:` arrives encoded and a route's does not, so the path is not decoded. @param {string} key */
function patternOf(key) {
  const literals = key
    .split(PLACEHOLDER)
    .map((text) =>
      text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replace(/[^!-~]+/g, (it) => `(?:${it}|${encodeURIComponent(it)})`),
    );
  return new RegExp(`^${literals.join("[^/]+")}$`);
}

/** @param {[string, string]} header */
const isEnvelope = ([name]) => name.startsWith("x-") || name.startsWith("trace");

/**
 * @param {Request} request
 * @returns {Promise<any>}
 */
async function bodyOf(request) {
  const text = new TextDecoder().decode(await request.arrayBuffer());
  if (text === "") return null;
  return request.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
}

/**
 * @param {Request} request
 * @param {unknown} body
 */
function echo(request, body) {
  const { pathname: path, search } = new URL(request.url);
  const headers = Object.fromEntries([...request.headers].filter(isEnvelope));
  return { method: request.method, path, query: search.slice(1), headers, body };
}

/**
 * Wraps a result as the adapter expects it.
 * @param {string} adapter
 * @param {any} received
 * @param {unknown} data
 */
function inContract(adapter, received, data) {
  if (adapter === "service_http") return Response.json(data);
  if (adapter !== "mcp_server") return Response.json({ success: true, data });
  if (received?.id === undefined) return new Response(null, { status: 202 });
  const content = [{ type: "text", text: JSON.stringify(data) }];
  const result = { resultType: "complete", content, structuredContent: data };
  return Response.json({ jsonrpc: "2.0", id: received.id, result });
}

/**
 * Nobody waits for the answer to a message or a Workflow, so its echo goes to the log.
 * @param {unknown} payload
 * @param {Env} env
 */
async function receive(payload, env) {
  const body = JSON.stringify(payload);
  if (!env.REPLACEMENT) return console.log(`${env.BINDING} received ${body}`);
  try {
    const reply = await env.REPLACEMENT.fetch("http://stand-in/", { method: "POST", body });
    await reply.arrayBuffer();
    if (!reply.ok) throw new Error(`status ${reply.status}`);
  } catch (error) {
    console.error(`${env.BINDING} failed on a message: ${error instanceof Error ? error.message : error}`);
    throw error;
  }
}

/** @type {ExportedHandler<Env>} */
export default {
  fetch: answer,
  async queue(batch, env) {
    await Promise.all(batch.messages.map((message) => receive(message.body, env).catch(() => message.retry())));
  },
};

/** @extends {DurableObject<Env>} */
export class StandInObject extends DurableObject {
  /** @param {Request} request */
  fetch(request) {
    return answer(request, this.env);
  }
}

/** @extends {WorkflowEntrypoint<Env>} */
export class StandInWorkflow extends WorkflowEntrypoint {
  /** @param {{ payload: unknown }} event */
  run(event) {
    return receive(event.payload, this.env);
  }
}
