import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { createApi } from "hotshelf/http";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, share } from "../harness/context.ts";
import { HttpClient } from "../harness/http-client.ts";
import { startHelper } from "../harness/processes.ts";
import { everyPage, randomPages, workingIds } from "../harness/workloads.ts";

const CONNECTIONS = 16;
const ORIGIN = "http://127.0.0.1";

export async function run(context: Context): Promise<void> {
  const helper = await startHelper(context, import.meta.url, servers);
  const ports = await helper.call("ports");
  const [api, constant] = [new HttpClient(ports.api), new HttpClient(ports.constant)];

  for (const [title, route] of [
    ["HTTP GET /apps", "pages"],
    ["HTTP GET /apps/:id", "apps"],
  ] as const) {
    await context.case(title, async (name) =>
      context.compare(name, {
        inputs: await helper.call("prepare", route),
        answer: ({ chunks }: { chunks: Buffer[] }) => Buffer.concat(chunks),
        longerTurns: 3,
        contenders: [
          { name: "hotshelf", call: (path) => api.get(path), callers: CONNECTIONS },
          {
            name: "constant bytes",
            call: (path) => constant.get(path),
            callers: CONNECTIONS,
            versus: share(0.7),
          },
        ],
        notes: [`The servers share another process, and each gets ${CONNECTIONS} connections.`],
      }),
    );
  }
  await helper.stop();
}

/** The API, and the same server sending the API's replies from memory. */
export async function servers(context: Context) {
  const { registry } = await context.replica();
  const api = createApi({ registry, authenticate: () => ({}) });
  const replies = new Map<string, { body: Uint8Array<ArrayBuffer>; headers: Record<string, string> }>();
  const constant = new Hono().get("*", ({ req }) => {
    const reply = replies.get(req.url);
    return new Response(reply?.body, { status: reply ? 200 : 404, headers: reply?.headers });
  });
  const ports = { api: await listen(api.fetch), constant: await listen(constant.fetch) };

  return {
    ports: () => ports,
    /** Warms both servers, and gives the paths to ask for. */
    async prepare(route: "pages" | "apps") {
      const pages = route === "pages" && randomPages(context, await everyPage(context, registry, "name"));
      const all = pages
        ? pages.map(({ cursor }) => `/apps?cursor=${cursor}`)
        : workingIds(context).map((id) => `/apps/${id}`);
      const paths = all.slice(0, context.settings.scale.queries);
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

async function listen(fetch: (request: Request) => Response | Promise<Response>): Promise<number> {
  const server = createServer({ keepAliveTimeout: 0 }, getRequestListener(fetch));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}
