// Signs a browser in to the review page as any named context: as the issuer would, or as Cloudflare Access would.

import { createHash, randomUUID } from "node:crypto";
import { Response } from "miniflare";

/** @import { Request } from "miniflare" */
/** @import { Description } from "./description.js" */

/** @typedef {(path: string, usual: object) => object | undefined} Discovery */

const METADATA = /\/\.well-known\/(oauth-authorization-server|openid-configuration)(\/|$)/;
/** The gate sends this path here. */
const PAGE = "/poolc-dev/sign-in";

/** @param {string} text */
const escaped = (text) => text.replace(/[^\w ]/gu, (character) => `&#${character.codePointAt(0)};`);

export class SignIn {
  /** The harness's own, once it is known. */
  origin = "";
  /** By authorization code. @type {Map<string, {name: string, challenge: string}>} */
  #granted = new Map();
  #description;
  #contexts;
  #token;

  /**
   * @param {Description} description
   * @param {Map<string, unknown>} contexts
   * @param {(name: string, claims?: Record<string, unknown>) => string} token
   */
  constructor(description, contexts, token) {
    this.#description = description;
    this.#contexts = contexts;
    this.#token = token;
  }

  /**
   * The issuer's answer to the Pool, where the request is for the issuer.
   * @param {Request} request
   * @param {Discovery} [discovery]
   */
  async asIssuer(request, discovery = (_, usual) => usual) {
    const { issuer } = this.#description.auth;
    const [url, tokenUrl] = [new URL(request.url), new URL("/poolc-dev/token", issuer)];
    if (url.origin === tokenUrl.origin && METADATA.test(url.pathname)) {
      const metadata = discovery(url.pathname, {
        issuer,
        authorization_endpoint: this.origin + PAGE,
        token_endpoint: tokenUrl.href,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
        authorization_response_iss_parameter_supported: true,
      });
      return metadata ? Response.json(metadata) : new Response(null, { status: 404 });
    }
    if (url.href !== tokenUrl.href) return undefined;
    const form = new URLSearchParams(await request.text());
    const grant = this.#granted.get(form.get("code") ?? "");
    this.#granted.delete(form.get("code") ?? "");
    const proof = createHash("sha256").update(form.get("code_verifier") ?? "");
    if (grant?.challenge !== proof.digest("base64url"))
      return Response.json({ error: "invalid_grant" }, { status: 400 });
    return Response.json({ token_type: "Bearer", access_token: this.#token(grant.name) });
  }

  /** @param {Request} request */
  page(request) {
    const query = new URL(request.url).searchParams;
    const name = query.get("context") ?? "";
    if (!this.#contexts.has(name)) return this.#choices(query);
    const { accessIssuer: iss, accessAudience: aud } = this.#description.review ?? {};
    if (iss) {
      const cookie = `CF_Authorization=${this.#token(name, { iss: iss.replace(/\/$/, ""), aud })}; Path=/; HttpOnly; SameSite=Lax`;
      const location = `/review/${/^[0-9a-f]*/.exec(query.get("plan") ?? "")}`;
      return new Response(null, { status: 303, headers: { location, "set-cookie": cookie } });
    }
    const code = randomUUID();
    this.#granted.set(code, { name, challenge: query.get("code_challenge") ?? "" });
    const answer = { code, state: query.get("state") ?? "", iss: this.#description.auth.issuer };
    const location = `/review/callback?${new URLSearchParams(answer)}`;
    return new Response(null, { status: 303, headers: { location } });
  }

  /** @param {URLSearchParams} query */
  #choices(query) {
    const links = [...this.#contexts.keys()].map((name) => {
      query.set("context", name);
      return `<li><a href="?${escaped(String(query))}">${escaped(name)}</a></li>`;
    });
    const head =
      '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Sign in</title>';
    const body = `<h1>Sign in as</h1><p>poolc dev stands in for your identity provider.</p><ul>${links.join("")}</ul>`;
    return new Response(head + body, { headers: { "content-type": "text/html; charset=utf-8" } });
  }
}
