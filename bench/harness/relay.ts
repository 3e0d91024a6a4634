import { startProxy } from "../../test/support/proxy.ts";
import type { Context } from "./context.ts";
import { startHelper } from "./processes.ts";

/** A proxy to the context's Redis, in a process of its own, so that a busy reader does not hold up its timers. */
export function startRelay(context: Context) {
  return startHelper(context, import.meta.url, relay);
}

export async function relay({ settings }: Context) {
  const proxy = await startProxy(Number(new URL(settings.url).port));
  return {
    address: () => ({ url: proxy.url, port: proxy.port }),
    // It delays requests and replies alike.
    delay: (roundTripMs: number) => proxy.delay(roundTripMs / 2),
  };
}
