import type { ChangeEvent } from "../index.ts";
import type { ApiSettings, Route } from "./types.ts";

const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store",
  "x-accel-buffering": "no",
};
// An id makes EventSource send Last-Event-ID when it reconnects. It is constant because a revision
// would tell a caller how much changes outside its scope.
const OPENING = ": watching\nid: 0\n\n";
const HEARTBEAT = ":\n\n";

/** Changes in scope, as server-sent events. */
export function eventsRoute({ registry, signal: shutdown, heartbeatMs }: ApiSettings): Route {
  const open = new Set<AbortController>();
  shutdown?.addEventListener("abort", () => {
    for (const stream of open) stream.abort();
  });

  return ({ req }, scope) => {
    // Nobody would read or cancel the body.
    if (req.method === "HEAD") return new Response(null, { headers: HEADERS });
    const ending = new AbortController();
    const changes = registry.watch({ ...scope, signal: ending.signal });
    const opening = req.header("last-event-id") === undefined ? OPENING : OPENING + frame({ type: "reset" });
    const body = eventStream(opening, changes, heartbeatMs, ending);
    open.add(ending);
    ending.signal.addEventListener("abort", () => open.delete(ending));
    req.raw.signal.addEventListener("abort", () => ending.abort(), { signal: ending.signal });
    if (shutdown?.aborted || req.raw.signal.aborted) ending.abort();
    return new Response(body, { headers: HEADERS });
  };
}

/** Takes a change only when the client has room for it, so a slow one falls behind in the registry and gets a `reset`. */
function eventStream(
  opening: string,
  changes: AsyncIterator<ChangeEvent>,
  heartbeatMs: number,
  ending: AbortController,
): ReadableStream<Uint8Array> {
  let isCancelled = false;
  return new ReadableStream({
    start(stream) {
      stream.enqueue(Buffer.from(opening));
      const heartbeat = setInterval(() => {
        if (stream.desiredSize) stream.enqueue(Buffer.from(HEARTBEAT));
      }, heartbeatMs).unref();
      ending.signal.addEventListener("abort", () => {
        clearInterval(heartbeat);
        if (!isCancelled) stream.close();
      });
    },
    async pull(stream) {
      // A watch that fails ends the stream like any other: the client reconnects and gets a `reset`.
      const next = await changes.next().catch(() => undefined);
      if (!next || next.done) ending.abort();
      else if (!ending.signal.aborted) stream.enqueue(Buffer.from(frame(next.value)));
    },
    cancel() {
      isCancelled = true;
      ending.abort();
    },
  });
}

function frame(change: ChangeEvent): string {
  return `data: ${JSON.stringify(change)}\n\n`;
}
