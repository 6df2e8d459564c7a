/** Serves one publish's traces from R2, and nothing else that the bucket holds. */

const TRACE = /^\/DATA_FOLDER\/traces\/\d+(\.\d+)?\.json$/;

/**
 * @typedef {object} Bindings
 * @property {{get(key: string): Promise<{body: ReadableStream} | null>}} [TRACES]
 * @property {{fetch(request: Request): Promise<Response>}} ASSETS
 */

export default {
  /**
   * @param {Request} request
   * @param {Bindings} env
   */
  async fetch(request, env) {
    const { pathname } = new URL(request.url);
    if (!TRACE.test(pathname)) return env.ASSETS.fetch(request);
    if (!["GET", "HEAD"].includes(request.method)) return new Response(null, { status: 405 });
    if (!env.TRACES) return new Response("The R2 bucket is not bound.", { status: 503 });
    const object = await env.TRACES.get(`PROJECT${pathname}`);
    if (!object) return new Response("Not found.", { status: 404 });
    const headers = {
      "Content-Type": "application/json",
      "X-Content-Type-Options": "nosniff",
      "Cache-Control": "private, max-age=86400",
    };
    return new Response(object.body, { headers });
  },
};
