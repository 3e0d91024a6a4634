import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { type Api, createApi } from "hotshelf/http";
import { type Card, versionOf } from "../data/catalog.ts";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, type Replica, share } from "../harness/context.ts";
import { HttpClient } from "../harness/http-client.ts";
import { startHelper } from "../harness/processes.ts";
import { runAlone } from "../harness/race.ts";
import { everyPage, randomPages, workingIds } from "../harness/workloads.ts";

const CONNECTIONS = 16;
/** The constant server holds every page whole, and one with icons takes a third of a megabyte. */
const APPS_WITH_ICONS = 1000;
/** About the sizes of the public apps' icons, a twentieth each: median 1.2 KB, mean 4.4 KB. A sixth also have a dark one. */
const ICON_BYTES = [
  380, 540, 630, 720, 830, 890, 950, 1020, 1090, 1190, 1330, 1580, 1840, 2100, 2510, 3270, 4300, 5800, 9660,
  48_000,
];
const PROFILE_MS = 3000;
const ORIGIN = "http://127.0.0.1";

type Route = "pages" | "apps" | "icons" | "compact";

export async function run(context: Context): Promise<void> {
  const helper = await startHelper(context, import.meta.url, servers);
  const ports = await helper.call("ports");
  const [api, constant] = [new HttpClient(ports.api), new HttpClient(ports.constant)];

  const compare = (route: Route, target?: number) => async (name: string) => {
    const inputs = await helper.call("prepare", route);
    const contenders = [
      { name: "hotshelf", call: (path: string) => api.get(path), callers: CONNECTIONS },
      {
        name: "constant bytes",
        call: (path: string) => constant.get(path),
        callers: CONNECTIONS,
        versus: share(target),
      },
    ] as const;
    await context.compare(name, {
      inputs,
      answer: ({ chunks }: { chunks: Buffer[] }) => Buffer.concat(chunks),
      longerTurns: 3,
      contenders: [...contenders],
      notes: [
        `The servers share another process, and each gets ${CONNECTIONS} connections.`,
        `The cases with icons have a catalog of at most ${APPS_WITH_ICONS} apps.`,
      ],
    });
    if (!context.settings.profileDir) return;
    await Promise.all([
      helper.call("profile", `${name} server`),
      runAlone(contenders[0], inputs, PROFILE_MS),
    ]);
  };
  await context.case("HTTP GET /apps", compare("pages", 0.7));
  await context.case("HTTP GET /apps/:id", compare("apps", 0.7));
  await context.extra("HTTP GET /apps, with icons", compare("icons"));
  await context.extra("HTTP GET /apps, with icons, compact", compare("compact"));
  await helper.stop();
}

/** The API, and the same server sending the API's replies from memory. */
export async function servers(context: Context) {
  const plain = await context.replica();
  let withIcons: Replica | undefined;
  let api: Api;
  const replies = new Map<string, { body: Uint8Array<ArrayBuffer>; headers: Record<string, string> }>();
  const constant = new Hono().get("*", ({ req }) => {
    const reply = replies.get(req.url);
    return new Response(reply?.body, { status: reply ? 200 : 404, headers: reply?.headers });
  });
  const ports = {
    api: await listen((request) => api.fetch(request)),
    constant: await listen(constant.fetch),
  };

  async function workloadOf(route: Route) {
    if (route === "apps") return { ...plain, all: workingIds(context).map((id) => `/apps/${id}`) };
    const own = route === "pages" ? context : context.at(Math.min(context.apps, APPS_WITH_ICONS));
    if (route !== "pages") withIcons ??= await seedWithIcons(context, own.catalog.cards);
    const { registry } = (route !== "pages" && withIcons) || plain;
    const pages = randomPages(own, await everyPage(own, registry, "name"));
    const rest = route === "compact" ? "&compact=true" : "";
    return { registry, all: pages.map(({ cursor }) => `/apps?cursor=${cursor}${rest}`) };
  }

  return {
    ports: () => ports,
    profile: (name: string) => context.profile(name, () => setTimeout(PROFILE_MS)),
    /** Warms both servers, and gives the paths to ask for. */
    async prepare(route: Route) {
      const { registry, all } = await workloadOf(route);
      api = createApi({ registry, authenticate: () => ({}) });
      const paths = all.slice(0, context.settings.scale.queries);
      replies.clear();
      await forEachConcurrently(paths, async (path) => {
        const response = await api.fetch(new Request(ORIGIN + path));
        const headers = Object.fromEntries(response.headers);
        replies.set(ORIGIN + path, { body: new Uint8Array(await response.arrayBuffer()), headers });
      });
      globalThis.gc?.();
      return paths;
    },
  };
}

async function seedWithIcons(context: Context, cards: Card[]): Promise<Replica> {
  const { random, namespace } = context;
  const replica = await context.replica({ namespace: `${namespace}-icons` });
  const icon = () => ({ type: "image/png", bytes: randomBytes(random.pick(ICON_BYTES)) });
  await forEachConcurrently(cards, (card) =>
    replica.store.putVersion({
      version: versionOf(card),
      icons: { light: icon(), dark: random.below(6) === 0 ? icon() : undefined },
    }),
  );
  return replica;
}

async function listen(fetch: (request: Request) => Response | Promise<Response>): Promise<number> {
  const server = createServer({ keepAliveTimeout: 0 }, getRequestListener(fetch));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}
