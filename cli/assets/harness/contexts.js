// A written context, split into what a token says and what the context service says.

/** @import { Context, Description } from "./description.js" */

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
 * The facts of a context that the Worker never learns, since no context service tells it and no claim can.
 * @param {Description} description
 * @param {Context} context
 */
export function factsLeftOut({ auth, contextBindings }, context) {
  if (contextBindings.length > 0) return [];
  const carried = ["user", "scopes", "attributes", ...Object.keys(auth.claims)];
  if (auth.groups.length > 0) carried.push("roles");
  carried.push(...auth.attributeClaims.map(([attribute]) => `attributes.${attribute}`));
  const facts = [...Object.keys(context), ...Object.keys(context.attributes ?? {}).map((name) => `attributes.${name}`)];
  return facts.filter((fact) => !carried.includes(fact));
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
  // The identity is the token's, which has no tenant or workspace unless a claim is named for it.
  const fromToken = ["tenant", "workspace", "user", "scopes"];
  const given = Object.entries(context).filter(([key, value]) => value !== null && !fromToken.includes(key));
  return { ...empty, ...Object.fromEntries(given) };
}
