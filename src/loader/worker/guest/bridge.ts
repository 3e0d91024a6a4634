import type { createCodec, HostCalls } from "../host-calls.ts";

export interface Bridge {
  ask<Call extends keyof HostCalls>(
    call: Call,
    ...args: Parameters<HostCalls[Call]>
  ): ReturnType<HostCalls[Call]>;
  /** Adds or replaces members as the language defines its own: writable, and not enumerable. */
  define<Target extends object>(target: Target, members: object & ThisType<Target>): void;
}

type Host = (request: string, callback: unknown) => string;

export function createBridge(host: Host, codec: ReturnType<typeof createCodec>): Bridge {
  return {
    ask(call, ...args) {
      const callback = call === "sort" ? args.pop() : undefined;
      const request = codec.encode([call, new Error().stack, ...args]);
      try {
        return codec.decode(host(request, callback)) as never;
      } catch (error) {
        // A host's error arrives as a plain Error that has only the name of its class.
        const { name, message } = error as Error;
        if (name === "TypeError") throw new TypeError(message);
        throw name === "RangeError" ? new RangeError(message) : error;
      }
    },
    define(target, members) {
      for (const [name, value] of Object.entries(members)) {
        Object.defineProperty(target, name, { value, writable: true, configurable: true });
      }
    },
  };
}
