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

/**
 * @param {Request} request
 * @param {Env} env
 */
async function answer(request, env) {
  const contexts = request.headers.get("x-pool-purpose") === "context" ? env.CONTEXTS : undefined;
  if (!contexts && env.REPLACEMENT) return env.REPLACEMENT.fetch(request);

  const body = await bodyOf(request);
  if (!contexts) return inContract(env.ADAPTER, body, canned(request, body, env) ?? echo(request, body));
  const reply = await contexts.fetch(request.url, { headers: [...request.headers].filter(isEnvelope) });
  return reply.ok ? inContract(env.ADAPTER, body, await reply.json()) : reply;
}

/**
 * By the operation as a route names it, in which `{name}` stands for any one segment.
 * @param {Request} request
 * @param {any} body
 * @param {Env} env
 */
function canned(request, body, { ADAPTER, REPLIES }) {
  const { pathname } = new URL(request.url);
  /** @type {Record<string, string>} */
  const named = {
    service_http: `${request.method} ${pathname}`,
    mcp_invoke: body?.capability,
    mcp_server: body?.params?.name,
  };
  const operation = named[ADAPTER] ?? decodeURIComponent(pathname.split("/").slice(2).join("/"));
  const segments = operation.split("/");
  const fits = (/** @type {string[]} */ parts) =>
    parts.length === segments.length && parts.every((part, at) => part === segments[at] || part.startsWith("{"));
  return REPLIES[
    Object.hasOwn(REPLIES, operation) ? operation : (Object.keys(REPLIES).find((key) => fits(key.split("/"))) ?? "")
  ];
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
