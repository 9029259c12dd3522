// Runs on workerd, in front of the Pool.

const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const METADATA = "/.well-known/oauth-protected-resource";

/** @type {ExportedHandler<{ POOL: Fetcher, POOL_URL: string }>} */
export default {
  fetch(request, env) {
    // A web page can point a name of its own at 127.0.0.1, but it cannot hide that name.
    if (!LOOPBACK.test(request.headers.get("host") ?? "")) {
      return new Response("poolc dev answers only at 127.0.0.1 and localhost.\n", { status: 403 });
    }
    const url = new URL(request.url);
    const path = new URL(env.POOL_URL).pathname;
    if (url.pathname === "/mcp") url.pathname = path;
    else if (url.pathname === `${METADATA}/mcp`) url.pathname = path === "/" ? METADATA : METADATA + path;
    return env.POOL.fetch(new Request(url, request), { redirect: "manual" });
  },
};
