// Stands between the Pool and an outside service, and holds that service's credential.
// Whoever reaches this Worker uses the credential: give it no route and no workers.dev address.

import description from "./api.json";

/**
 * @typedef {{UPSTREAM: string, CREDENTIAL?: string}} Env
 * @typedef {{name: string, in: "body" | "whole" | "query" | "header", style: string}} Field
 * @typedef {{media: "json" | "form" | "multipart" | "text", type: string}} BodyKind
 * @typedef {{method: string, query: string, fields: [string, Field][], body: BodyKind | null}} Recipe
 * @typedef {{in: string, name: string, scheme?: string}} Credential
 * @typedef {{url: URL, method: string, headers: Headers, body?: BodyInit}} Outgoing
 */

const api = /** @type {{adapter: string, credential: Credential | null, recipes: [string, Recipe][]}} */ (description);
const recipes = new Map(api.recipes);
const isMcp = api.adapter === "mcp_server";

/** The Pool's other headers say who is calling, which is not the outside service's business. */
const PASSED_ON = /^(accept|content-type|mcp-.*)$/;
const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];

export default {
  /** @type {(request: Request, env: Env) => Promise<Response>} */
  async fetch(request, env) {
    const upstream = new URL(env.UPSTREAM);
    if (upstream.protocol !== "https:" && !LOOPBACK.includes(upstream.hostname)) {
      return refusal("the egress Worker's UPSTREAM must be an https URL");
    }
    if (api.credential && env.CREDENTIAL === undefined) return refusal("the egress Worker has no CREDENTIAL");
    let outgoing;
    try {
      outgoing = await (isMcp ? toServer(request, upstream) : toApi(request, upstream));
    } catch {
      return refusal("the egress Worker cannot build this request");
    }
    if (!outgoing.headers.has("user-agent")) outgoing.headers.set("user-agent", "poolc-egress");
    const secrets = api.credential && env.CREDENTIAL ? authorize(outgoing, api.credential, env.CREDENTIAL) : [];
    const { url, ...options } = outgoing;
    // A redirect could take the credential to another host.
    return reply(await fetch(url, { ...options, redirect: "manual" }), secrets);
  },
};

/** A 4xx tells the Pool that nothing was sent. @param {string} message */
function refusal(message) {
  return Response.json({ message }, { status: 424 });
}

/** @param {Request} request */
function passedOn(request) {
  return new Headers([...request.headers].filter(([name]) => PASSED_ON.test(name)));
}

/** @type {(request: Request, url: URL) => Promise<Outgoing>} */
async function toServer(request, url) {
  const outgoing = { url, method: request.method, headers: passedOn(request) };
  if (request.method !== "POST") return outgoing;
  /** @type {{params?: {_meta?: Record<string, unknown>}}} */
  const message = await request.json();
  delete message.params?.["_meta"]?.["poolc/context"];
  return { ...outgoing, body: JSON.stringify(message) };
}

/** A path that starts with `/@NAME` names a recipe. @type {(request: Request, url: URL) => Promise<Outgoing>} */
async function toApi(request, url) {
  const { pathname, search } = new URL(request.url);
  const [, name, path = pathname] = /^\/@([^/]*)(.*)$/.exec(pathname) ?? [];
  url.pathname = url.pathname.replace(/\/$/, "") + path;
  if (name === undefined) {
    url.search = search;
    const body = (await request.text()) || undefined;
    return { url, method: request.method, headers: passedOn(request), body };
  }
  const recipe = recipes.get(name);
  if (!recipe) throw new Error("unknown recipe");
  return rebuilt(recipe, url, await request.json());
}

/** @type {(recipe: Recipe, url: URL, args: Record<string, unknown>) => Outgoing} */
function rebuilt({ method, query, fields, body: kind }, url, args) {
  const placed = new Map(fields);
  const headers = new Headers({ accept: "application/json, */*;q=0.5" });
  /** @type {[string, unknown, string][]} */
  const members = [];
  /** @type {[string, string][]} */
  const parameters = [];
  let whole;
  for (const [argument, value] of Object.entries(args)) {
    const field = placed.get(argument) ?? { name: argument, in: "body", style: "repeat" };
    if (field.in === "body") members.push([field.name, value, field.style]);
    else if (field.in === "whole") whole = value;
    else if (field.in === "header") headers.set(field.name, asText(value));
    else for (const pair of pairs(field.name, value, field.style)) parameters.push(pair);
  }
  // An object's members become parameters, and must not stand in for another parameter or for the method.
  const spread = fields.filter(([, field]) => field.style === "spread").map(([argument]) => args[argument]);
  const reserved = new Set(["_method", ...new URLSearchParams(query).keys()]);
  for (const [, field] of fields) if (field.in === "query" && field.style !== "spread") reserved.add(field.name);
  if (spread.some((value) => Object.keys(value ?? {}).some((key) => reserved.has(key)))) throw new Error("reserved");
  url.search = [query, encoded(parameters)].filter(Boolean).join("&");
  if (!kind) return { url, method, headers };
  if (kind.media !== "multipart") headers.set("content-type", kind.type);
  return { url, method, headers, body: bodyOf(kind, members, whole) };
}

/** @type {(kind: BodyKind, members: [string, unknown, string][], whole: unknown) => BodyInit} */
function bodyOf({ media }, members, whole) {
  if (media === "text") return asText(whole);
  if (media === "json") return JSON.stringify(whole === undefined ? Object.fromEntries(members) : whole);
  const all = members.flatMap((member) => pairs(...member));
  if (media === "form") return encoded(all);
  const form = new FormData();
  for (const [name, value] of all) form.append(name, value);
  return form;
}

/** @type {(name: string, value: unknown, style: string) => [string, string][]} */
function pairs(name, value, style) {
  if (value === null) return [];
  if (typeof value !== "object" || style === "json") return [[name, asText(value)]];
  const members = Object.entries(value ?? {});
  if (style === "brackets") return members.flatMap(([key, member]) => pairs(`${name}[${key}]`, member, style));
  if (Array.isArray(value)) return value.flatMap((item) => pairs(name, item, "json"));
  return style === "spread"
    ? members.flatMap(([key, member]) => pairs(key, member, "repeat"))
    : [[name, asText(value)]];
}

/** @param {unknown} value */
function asText(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** @param {[string, string][]} all */
function encoded(all) {
  return all.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");
}

/**
 * Adds the credential, and returns the forms in which a reply could repeat it.
 * @type {(outgoing: Outgoing, credential: Credential, secret: string) => string[]}
 */
function authorize({ url, headers }, { in: place, name, scheme }, secret) {
  const token = scheme === "Basic" ? btoa(String.fromCharCode(...new TextEncoder().encode(secret))) : secret;
  if (place === "query") url.searchParams.set(name, token);
  else if (place === "cookie") headers.set("cookie", `${name}=${token}`);
  else headers.set(name, scheme ? `${scheme} ${token}` : token);
  return [secret, token, encodeURIComponent(token)];
}

/** The Pool takes JSON, so an API's other replies are wrapped. @type {(response: Response, secrets: string[]) => Promise<Response>} */
async function reply(response, secrets) {
  const { status } = response;
  const headers = new Headers([...response.headers].filter(([name]) => PASSED_ON.test(name)));
  const type = headers.get("content-type") ?? "";
  if (type && !/json|xml|yaml|^text\//.test(type) && response.body && status !== 204) {
    await response.body.cancel();
    return Response.json({ content_type: type }, { status });
  }
  const text = secrets.reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), await response.text());
  if (!text || isMcp || type.includes("json")) return new Response(text || null, { status, headers });
  return Response.json(response.ok ? { text } : { message: text }, { status });
}
