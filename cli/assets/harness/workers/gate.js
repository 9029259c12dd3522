// Runs on workerd, in front of the Pool.

const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const SIGN_IN = "/poolc-dev/sign-in";
const METADATA = "/.well-known/oauth-protected-resource";

/** @type {ExportedHandler<{ POOL: Fetcher, POOL_URL: string, SIGN_IN: Fetcher, BEHIND_ACCESS: boolean }>} */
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
    const passed = new Request(url, request);
    if (env.BEHIND_ACCESS && /^\/review(\/|$)/.test(url.pathname)) {
      const assertion = /(?:^|; )CF_Authorization=([^;]+)/.exec(request.headers.get("cookie") ?? "")?.[1];
      if (!assertion) return Response.redirect(`${url.origin}${SIGN_IN}?plan=${url.pathname.split("/")[2] ?? ""}`, 303);
      passed.headers.set("cf-access-jwt-assertion", assertion);
    }
    return (url.pathname === SIGN_IN ? env.SIGN_IN : env.POOL).fetch(passed, { redirect: "manual" });
  },
};
