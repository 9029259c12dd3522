// What a workerd process costs before any side is in it.

export default { fetch: () => Response.json({}) };
