import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { describe, expect, onTestFinished } from "vitest";
import { createEntryRegistry, EntryError, MemoryEntryStore } from "../../src/entries/index.ts";
import { RedisEntryStore } from "../../src/redis/entries/store.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";

export async function connect(options) {
  const store = await RedisEntryStore.connect(options);
  onTestFinished(() => store.close());
  return store;
}

/** Each makes an empty deployment, and gives the function that opens a store on it. */
const DEPLOYMENTS = {
  MemoryEntryStore() {
    const store = new MemoryEntryStore();
    return async () => store;
  },
  RedisEntryStore() {
    const namespace = uniqueNamespace();
    return () => connect({ url: redisUrl(), namespace });
  },
};

/** Runs `suite` on each store. Its `start(options)` gives a registry on a new deployment, and a way to add replicas. */
export function onBothStores(title, suite) {
  describe.each(Object.keys(DEPLOYMENTS))(`${title} on %s`, (name) =>
    suite(async (options = {}) => {
      const openStore = DEPLOYMENTS[name]();
      const store = await openStore();
      return {
        store,
        entries: createEntryRegistry({ store, ...options }),
        replica: async (own = options) => createEntryRegistry({ store: await openStore(), ...own }),
      };
    }),
  );
}

export const entry = (id, meta = {}, data = {}, kind = "test") => ({ id, kind, meta, data });
export const needs = (id, ...references) => entry(id, { depends_on: references });
export const ids = (list) => list.map(({ id }) => id);

export async function change(entries, build) {
  return build((await entries.snapshot()).changes()).apply();
}

export async function changeOverlay(entries, owner, build) {
  return build((await entries.overlay(owner)).changes()).apply();
}

export const creating = (list) => (changes) => list.reduce((all, item) => all.create(item), changes);
export const create = (entries, ...list) => change(entries, creating(list));
export const createInOverlay = (entries, owner, ...list) => changeOverlay(entries, owner, creating(list));

/** Expects a promise or a function to fail with `code`, and gives the error. */
export async function fails(action, code, { retryable = code === "UNAVAILABLE", naming = [] } = {}) {
  const error = await (async () => (typeof action === "function" ? action() : action))().then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(EntryError);
  expect(error, error.message).toMatchObject({ code, retryable });
  for (const text of naming) expect(error.message).toContain(text);
  return error;
}

/** A handler that logs each call as "method id" and then passes it to `react`, which may throw. */
export function recorder(react = () => {}) {
  const log = [];
  const methods = ["add", "update", "delete", "begin", "commit", "discard"].map((method) => [
    method,
    (given) => {
      const call = given ? `${method} ${given.id}` : method;
      log.push(call);
      return react(call, given);
    },
  ]);
  return { ...Object.fromEntries(methods), take: () => log.splice(0), log };
}

export const throwsOn =
  (...calls) =>
  (call) => {
    if (calls.includes(call)) throw new Error(`no ${call}`);
  };

export const isOvertaken = (error) => error.code === "CONFLICT" && error.retryable;
export const retrying = (write) =>
  write().catch((error) => (isOvertaken(error) ? retrying(write) : Promise.reject(error)));

/** Runs `work` while `entries` creates unrelated entries, back to back. */
export async function whileBusy(entries, work) {
  let isBusy = true;
  const busy = (async () => {
    while (isBusy) {
      const id = `busy:${randomUUID()}`;
      await retrying(() => create(entries, entry(id, {}, {}, "busy")));
      await setImmediate();
    }
  })();
  try {
    await work();
  } finally {
    isBusy = false;
    await busy;
  }
}
