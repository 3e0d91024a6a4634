import { EventSource } from "eventsource";
import { expect, it, onTestFinished, vi } from "vitest";
import { ACME, APP, appVersion, OTHER, put } from "../../src/testing/fixtures.ts";
import { setUp } from "./client.ts";

/** Opens the stream, and gives a function that reads its next chunk. */
async function open({ send }, init) {
  const response = await send("GET /events", init);
  expect(response.headers.get("content-type")).toBe("text/event-stream");
  const reader = response.body.getReader();
  onTestFinished(() => reader.cancel());
  const read = async () => {
    const { done, value } = await reader.read();
    return done ? undefined : Buffer.from(value).toString();
  };
  return { opening: await read(), read, reader };
}

/** In one turn of the event loop, but no faster than a reader can follow. */
async function putOneByOne({ store }, count) {
  for (let index = 0; index < count; index++) await put(store, `app.n${index}`);
}

it("isolated: a stream carries the changes in the caller's scope, in order", async () => {
  const api = setUp();
  const { read } = await open(api, { as: "globex" });
  await api.store.putVersion({ version: appVersion(OTHER), owner: ACME });
  await put(api.store, APP);
  expect(await read()).toBe(`data: {"type":"registered","id":"${APP}"}\n\n`);
  await api.registry.setMaturity(APP, "beta");
  expect(await read()).toBe(`data: {"type":"overlay","id":"${APP}"}\n\n`);
  expect(await api.refusal("GET /events", { as: "nobody" })).toBe("401 unauthorized");
});

it("an idle stream gets heartbeats", async () => {
  const { read } = await open(setUp({ heartbeatMs: 5 }));
  expect([await read(), await read()]).toEqual([":\n\n", ":\n\n"]);
});

it("a client that reconnects is told that it missed changes", async () => {
  const api = setUp();
  expect((await open(api)).opening).not.toContain("reset");
  expect((await open(api, { headers: { "last-event-id": "0" } })).opening).toContain(
    'data: {"type":"reset"}',
  );
});

it("the eventsource package gets a reset when it reconnects, and no message before", async () => {
  const api = setUp();
  const connections = [];
  const source = new EventSource("http://localhost/events", {
    async fetch(_url, { headers }) {
      connections.push(new AbortController());
      const { body } = await api.send("GET /events", { headers, signal: connections.at(-1).signal });
      // So that it need not wait three seconds.
      const hurry = new TransformStream({ start: (stream) => stream.enqueue(Buffer.from("retry: 1\n\n")) });
      return new Response(body.pipeThrough(hurry), { headers: { "content-type": "text/event-stream" } });
    },
  });
  onTestFinished(() => source.close());
  const messages = [];
  source.onmessage = ({ data }) => messages.push(JSON.parse(data));
  await expect.poll(() => source.readyState).toBe(EventSource.OPEN);
  connections[0].abort();
  await expect.poll(() => messages).toEqual([{ type: "reset" }]);
});

it("a client that does not read is owed one reset, not every change", async () => {
  const api = setUp();
  const { read } = await open(api);
  await putOneByOne(api, 2000);
  let text = "";
  while (!/reset|n1999/.test(text)) text += await read();
  expect(text.split("reset")[0].match(/registered/g).length).toBeLessThan(400);
});

it("a burst reaches many streams whole, in few chunks, and a few streams at a time", async () => {
  const api = setUp();
  const streams = await Promise.all(Array.from({ length: 200 }, () => open(api)));
  let turn = 0;
  let timer = setImmediate(function count() {
    turn++;
    timer = setImmediate(count);
  });
  onTestFinished(() => clearImmediate(timer));
  const following = streams.map(async ({ read }) => {
    const chunks = [await read()];
    while (!/n1499|reset/.test(chunks.at(-1))) chunks.push(await read());
    return { chunks, turn };
  });
  await putOneByOne(api, 1500);
  const followed = await Promise.all(following);
  for (const { chunks } of followed) {
    expect(chunks.join("").match(/registered/g)).toHaveLength(1500);
    expect(chunks.length).toBeLessThan(50);
  }
  expect(new Set(followed.map((each) => each.turn)).size).toBeGreaterThan(10);
});

it.each(["cancel", "disconnect", "shutdown"])("a %s ends the stream and its watcher", async (how) => {
  const [client, server] = [new AbortController(), new AbortController()];
  const api = setUp({ signal: server.signal });
  const watch = vi.spyOn(api.registry, "watch");
  const { read, reader } = await open(api, { signal: client.signal });
  if (how === "cancel") await reader.cancel();
  else (how === "disconnect" ? client : server).abort();
  expect(await read()).toBeUndefined();
  expect((await watch.mock.results[0].value.next()).done).toBe(true);
});

it("a HEAD request starts no watcher", async () => {
  const api = setUp();
  const watch = vi.spyOn(api.registry, "watch");
  expect((await api.send("HEAD /events")).status).toBe(200);
  expect(watch).not.toHaveBeenCalled();
});
