// The memory that the Pool's isolate holds, from a heap snapshot. Taking one collects the garbage first.

import { once } from "node:events";

/** Resolves to `{objects, buffers}` in bytes. The wasm memory is among the buffers. Needs the option `inspect`. */
export async function heapOf(pool) {
  const socket = new WebSocket(new URL("/core:user:pool", await pool.miniflare.getInspectorURL()));
  const { promise, resolve, reject } = Promise.withResolvers();
  let json = "";
  socket.addEventListener("close", () => reject(new Error("the inspector hung up")));
  socket.addEventListener("open", () =>
    socket.send(JSON.stringify({ id: 1, method: "HeapProfiler.takeHeapSnapshot" })),
  );
  socket.addEventListener("message", ({ data }) => {
    const { id, method, params } = JSON.parse(data);
    if (method === "HeapProfiler.addHeapSnapshotChunk") json += params.chunk;
    if (id === 1) resolve();
  });
  await promise;
  socket.close();
  await once(socket, "close");

  const { snapshot, nodes, strings } = JSON.parse(json);
  const fields = snapshot.meta.node_fields;
  const [name, size] = [fields.indexOf("name"), fields.indexOf("self_size")];
  const bytes = { objects: 0, buffers: 0 };
  for (let at = 0; at < nodes.length; at += fields.length) {
    bytes[strings[nodes[at + name]] === "system / JSArrayBufferData" ? "buffers" : "objects"] += nodes[at + size];
  }
  return bytes;
}
