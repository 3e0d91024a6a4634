import { buffer } from "node:stream/consumers";
import { Redis } from "ioredis";
import { expect, it, onTestFinished } from "vitest";
import { asStored } from "../../src/apps/model/icons.ts";
import { RedisDataStore } from "../../src/redis/index.ts";
import { ACME, APP, appVersion, OTHER, put } from "../../src/testing/fixtures.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";
import { setUp } from "./client.ts";

const svg = (text) => ({ type: "image/svg+xml", bytes: Buffer.from(`<svg>${text}</svg>`) });
const LARGE_PNG = { type: "image/png", bytes: Buffer.alloc(256 * 1024, "\x89PNG\0", "latin1") };
const uriOf = ({ type, bytes }) => `data:${type};base64,${bytes.toString("base64")}`;

function putWith(store, id, number, icons, owner) {
  return store.putVersion({ version: asStored(appVersion(id, number), icons), icons, owner });
}

it("an icon is chosen by version and shade, and the light one stands in for a dark one", async () => {
  const { store, send, refusal } = setUp();
  await putWith(store, APP, "1.0.0", { light: LARGE_PNG });
  await putWith(store, APP, "2.0.0", { light: svg("é"), dark: svg("dark") });
  await put(store, OTHER);
  for (const [query, { type, bytes }] of [
    ["", svg("é")],
    ["dark=true", svg("dark")],
    ["version=1.0.0", LARGE_PNG],
    ["version=1.x&dark=true", LARGE_PNG],
  ]) {
    const { headers, body } = await send(`GET /apps/${APP}/icon?${query}`);
    expect([headers.get("content-type"), bytes.equals(await buffer(body))]).toEqual([type, true]);
  }
  expect(await refusal(`GET /apps/${APP}/icon?version=3.0.0`)).toBe("404 unknown_version");
  expect(await refusal(`GET /apps/${APP}/icon?dark=yes`)).toBe("400 invalid_query");
  expect(await refusal(`GET /apps/${OTHER}/icon`)).toBe("404 unknown_icon");
});

it("isolated: a tenant's icon runs no script, is hidden from others, and has an ETag", async () => {
  const { store, send } = setUp();
  await putWith(store, APP, "1.0.0", { light: svg("<script/>") }, ACME);
  const line = `GET /apps/${APP}/icon`;
  const { headers } = await send(line, { as: "acme" });
  expect(headers.get("content-security-policy")).toMatch(/^default-src 'none';.* sandbox$/);
  expect(headers.get("x-content-type-options")).toBe("nosniff");
  const again = async (as) =>
    (await send(line, { as, headers: { "if-none-match": headers.get("etag") } })).status;
  expect([await again("acme"), await again("globex")]).toEqual([304, 404]);
  await putWith(store, APP, "2.0.0", { light: svg("new") }, ACME);
  expect(await again("acme")).toBe(200);
});

it("a page has icons unless it is compact, and counts if it is asked for them", async () => {
  const { store, call } = setUp();
  await putWith(store, APP, "1.0.0", { light: LARGE_PNG, dark: svg("dark") });
  await put(store, OTHER);
  const { body } = await call("GET /apps?limit=1&counts=true");
  const { iconSvg, iconSvgDark, ...rest } = body.apps[0];
  expect([iconSvg, iconSvgDark]).toEqual([uriOf(LARGE_PNG), uriOf(svg("dark"))]);
  expect(body).toMatchObject({ total: 2, categories: { other: 2 } });
  expect((await call("GET /apps?limit=1&compact=true")).body).toEqual({
    apps: [rest],
    nextCursor: body.nextCursor,
  });
});

it("a damaged icon costs a page that icon alone, until it is back", async () => {
  const options = { url: redisUrl(), namespace: uniqueNamespace(), onError() {} };
  const [store, redis] = [await RedisDataStore.connect({ ...options, cache: false }), new Redis(options.url)];
  const replica = await RedisDataStore.connect(options);
  onTestFinished(() => Promise.all([store.close(), replica.close(), redis.quit()]));
  const { version } = await putWith(store, APP, "1.0.0", { light: svg("a"), dark: svg("dark") });
  const [key] = await redis.keys(`*${options.namespace}*icons`);
  const record = await redis.hgetBuffer(key, version.iconDigests.light);
  await redis.hset(key, version.iconDigests.light, "damaged");

  const { call, refusal } = setUp({ store: replica });
  const icons = async () =>
    (await call("GET /apps?fresh=true")).body.apps.map((app) => [app.iconSvg, app.iconSvgDark]);
  expect(await icons()).toEqual([[undefined, uriOf(svg("dark"))]]);
  expect(await refusal(`GET /apps/${APP}/icon`)).toBe("500 storage_error");
  await redis.hset(key, version.iconDigests.light, record);
  expect(await icons()).toEqual([[uriOf(svg("a")), uriOf(svg("dark"))]]);
});
