// A written context, split into what a token says and what the context service says.

/** @import { Context, Description } from "./description.js" */

/** The identity is the token's, which has no tenant or workspace unless a claim is named for it. */
const IDENTITY = ["tenant", "workspace", "user", "scopes"];
const BEYOND_A_SERVICE = [...IDENTITY, "down"];

/**
 * The claims of a token for this context, under the names that `pool.auth` gives them.
 * Contexts may share an identity, so `client_id` says which one is meant.
 * @param {Description} description
 * @param {string} name
 * @param {Context} context
 * @returns {Record<string, unknown>}
 */
export function claimsOf({ auth }, name, context) {
  const named = auth.claims;
  const user = String(context.user ?? name);
  const roles = [context.roles ?? []].flat();
  /** @type {[string | undefined, unknown][]} */
  const claims = [
    ["sub", user],
    ["client_id", name],
    [named.user, user],
    [named.tenant, String(context.tenant ?? "default")],
    [named.workspace, String(context.workspace ?? "default")],
    [named.installation, context.installation?.id?.toString()],
    [named.scopes ?? "scope", [context.scopes ?? []].flat().join(" ")],
    auth.groups.length > 0 ? [named.roles ?? "groups", groupsWithin(auth.groups, roles)] : [named.roles, roles],
    [named.tier, context.tier],
  ];
  for (const [attribute, claim] of auth.attributeClaims) claims.push([claim, context.attributes?.[attribute]]);
  return Object.fromEntries(claims.filter(([claim, value]) => claim !== undefined && value !== undefined));
}

/**
 * A warning if the Worker would take a context for another caller than `explain` does.
 * @param {Description} description
 * @param {string} name
 */
export function warningAbout(description, name) {
  const leftOut = factsLeftOut(description, name).join(", ");
  return leftOut && `warning: the Worker sees only part of the context \`${name}\`: no claim carries ${leftOut}`;
}

/**
 * The facts of a context that neither its token nor the context service tells the Worker.
 * @param {Description} description
 * @param {string} name
 */
function factsLeftOut(description, name) {
  const { auth, contextBindings, contexts } = description;
  const claims = claimsOf(description, name, contexts[name]);
  /** @param {string | undefined} claim */
  const read = (claim) => claim && claims[claim];
  const held = [read(auth.claims.roles ?? (auth.groups.length > 0 ? "groups" : undefined)) ?? []].flat();
  const claimed = factsOf({
    tenant: read(auth.claims.tenant) ?? "default",
    workspace: read(auth.claims.workspace) ?? "default",
    user: read(auth.claims.user ?? "sub"),
    tier: read(auth.claims.tier),
    roles:
      auth.groups.length > 0 ? auth.groups.filter(([group]) => held.includes(group)).map(([, role]) => role) : held,
    attributes: Object.fromEntries(auth.attributeClaims.map(([attribute, claim]) => [attribute, read(claim)])),
  });
  const { scopes: _alwaysCarried, undeclared: _noFact, ...written } = contexts[name];
  return [...factsOf(written)]
    .filter(([fact]) => contextBindings.length === 0 || BEYOND_A_SERVICE.includes(fact))
    .filter(([fact, value]) => String(claimed.get(fact)) !== String(value))
    .map(([fact]) => fact);
}

/**
 * Each role and each attribute is a fact of its own, and an empty value is none.
 * @param {Record<string, unknown>} context
 * @returns {Map<string, unknown>}
 */
function factsOf({ roles, attributes, ...others }) {
  /** @param {unknown} value */
  const isEmpty = (value) => typeof value === "object" && Object.keys(value ?? {}).length === 0;
  const facts = new Map(Object.entries(others).filter(([, value]) => !isEmpty(value)));
  for (const role of [roles ?? []].flat()) facts.set(`roles.${role}`, true);
  for (const [name, value] of Object.entries(attributes ?? {})) facts.set(`attributes.${name}`, value);
  return facts;
}

/**
 * The provider's groups that give none but these roles.
 * @param {[string, string][]} groups
 * @param {string[]} roles
 */
function groupsWithin(groups, roles) {
  const tooWide = new Set(groups.filter(([, role]) => !roles.includes(role)).map(([group]) => group));
  return [...new Set(groups.map(([group]) => group))].filter((group) => !tooWide.has(group));
}

/**
 * The context service's reply. A person may leave an empty list out, and a service may not.
 * @param {Description} description
 * @param {Context} context
 */
export function replyOf({ marketplace }, context) {
  const empty = { roles: [], domains: [], entity_types: [], connectors: {}, ...(marketplace && { published: [] }) };
  const given = Object.entries(context).filter(([key, value]) => value !== null && !IDENTITY.includes(key));
  return { ...empty, ...Object.fromEntries(given) };
}
