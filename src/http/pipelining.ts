// Node starts on every request that a client sends ahead on one connection, and holds each reply until its turn.
import { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { paced } from "../core/pacer.ts";

/** So many requests may wait on any connection, and more while fewer than `MAX_WAITING` do in all. */
const ALLOWED_DEPTH = 16;
const MAX_WAITING = 2048;
/** Those of a closed connection stay in memory for as long as its first request is worked on. */
const LINGER_MS = 10_000;

const depths = new WeakMap<Socket, { depth: number }>();
let waiting = 0;

/**
 * Answers a request only once the replies before it have left. It needs the second argument that
 * `@hono/node-server` gives a handler, and changes nothing on other servers.
 */
export function oneAtATime<Reply extends Response | Promise<Response>>(handle: (request: Request) => Reply) {
  return (request: Request, bindings?: { outgoing?: unknown }): Reply | Promise<Response> => {
    const outgoing = bindings?.outgoing;
    if (!(outgoing instanceof ServerResponse) || outgoing.socket) return handle(request);
    return turnOf(outgoing)
      .then(() => paced(() => request))
      .then(handle);
  };
}

/** Never resolves if the connection closes first. */
function turnOf(outgoing: ServerResponse): Promise<void> {
  const { socket } = outgoing.req;
  return new Promise((resolve) => {
    if (socket.destroyed) return;
    const line = depths.get(socket) ?? newLine(socket);
    if (line.depth >= ALLOWED_DEPTH && waiting >= MAX_WAITING) return cutOff(socket);
    line.depth++;
    waiting++;
    outgoing.once("socket", () => {
      if (socket.destroyed) return;
      line.depth--;
      waiting--;
      resolve();
    });
  });
}

function newLine(socket: Socket) {
  const line = { depth: 0 };
  depths.set(socket, line);
  const release = () => {
    waiting -= line.depth;
  };
  socket.once("close", () => setTimeout(release, LINGER_MS).unref());
  return line;
}

function cutOff(socket: Socket & { parser?: { onIncoming: unknown } }): void {
  // Otherwise Node makes a request of all that it has read, 2,000 at a time. It has no public way to stop.
  if (socket.parser) socket.parser.onIncoming = () => -1;
  socket.destroy();
}
