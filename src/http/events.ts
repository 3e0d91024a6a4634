import type { HonoRequest } from "hono";
import { paced } from "../core/pacer.ts";
import type { ChangeEvent, ScopeOpts } from "../index.ts";
import type { ApiSettings, Route } from "./types.ts";

const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store",
  "x-accel-buffering": "no",
};
// An id makes EventSource send Last-Event-ID when it reconnects. It is constant because a revision
// would tell a caller how much changes outside its scope. Some clients keep an id only if it comes
// with data, and the event's name keeps that from `onmessage`.
const OPENING = 'event: watching\nid: 0\ndata: {"type":"watching"}\n\n';
const HEARTBEAT = ":\n\n";
const CHUNK_LENGTH = 8192;

/** Changes in scope, as server-sent events. */
export function eventsRoute({ registry, signal: shutdown, heartbeatMs }: ApiSettings): Route {
  const open = new Set<AbortController>();
  shutdown?.addEventListener("abort", () => {
    for (const stream of open) stream.abort();
  });

  function openStream(req: HonoRequest, scope: ScopeOpts): Response {
    const ending = new AbortController();
    const changes = registry.watch({ ...scope, signal: ending.signal });
    const opening = req.header("last-event-id") === undefined ? OPENING : OPENING + frame({ type: "reset" });
    const body = eventStream(opening, changes, heartbeatMs, ending);
    open.add(ending);
    ending.signal.addEventListener("abort", () => open.delete(ending));
    req.raw.signal.addEventListener("abort", () => ending.abort(), { signal: ending.signal });
    if (shutdown?.aborted || req.raw.signal.aborted) ending.abort();
    return new Response(body, { headers: HEADERS });
  }

  // Nobody would read or cancel the body of a HEAD. After a restart, all clients come back at once.
  return ({ req }, scope) =>
    req.method === "HEAD" ? new Response(null, { headers: HEADERS }) : paced(() => openStream(req, scope));
}

/**
 * Sends the changes that are at hand as one chunk. It takes no more than that until the client has room,
 * so a slow one falls behind in the registry and gets a `reset`.
 */
function eventStream(
  opening: string,
  changes: AsyncIterable<ChangeEvent>,
  heartbeatMs: number,
  ending: AbortController,
): ReadableStream<Uint8Array> {
  let stream: ReadableStreamDefaultController<Uint8Array>;
  let unsent = opening;
  let onSent = () => {};
  let isCancelled = false;

  function send(): void {
    if (unsent === "" || ending.signal.aborted || !stream.desiredSize) return;
    const chunk = Buffer.from(unsent);
    unsent = "";
    stream.enqueue(chunk);
    onSent();
  }

  async function gather(): Promise<void> {
    for await (const change of changes) {
      // A tick comes once no promise is ready, and so no change.
      if (unsent === "") process.nextTick(send);
      unsent += frame(change);
      if (unsent.length < CHUNK_LENGTH) continue;
      await new Promise<void>((resume) => {
        onSent = resume;
        send();
      });
    }
  }

  return new ReadableStream({
    start(controller) {
      stream = controller;
      send();
      const heartbeat = setInterval(() => {
        unsent ||= HEARTBEAT;
        send();
      }, heartbeatMs).unref();
      ending.signal.addEventListener("abort", () => {
        clearInterval(heartbeat);
        if (!isCancelled) stream.close();
      });
      // A watch that fails ends the stream like any other: the client reconnects and gets a `reset`.
      const end = () => ending.abort();
      gather().then(end, end);
    },
    pull: send,
    cancel() {
      isCancelled = true;
      ending.abort();
    },
  });
}

/** All streams get the same object for one change. */
const frames = new WeakMap<ChangeEvent, string>();

function frame(change: ChangeEvent): string {
  let text = frames.get(change);
  if (text !== undefined) return text;
  text = `data: ${JSON.stringify(change)}\n\n`;
  if (Object.isFrozen(change)) frames.set(change, text);
  return text;
}
