// Runs the action that a POST names. It is no sandbox: see docs/guides/run-an-action.md.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createRegistry } from "hotshelf";
import { RedisDataStore } from "hotshelf/redis";
import { createRunner } from "./run-action.mjs";

const { REDIS_URL, HOTSHELF_NAMESPACE, CONNECTIONS_FILE, PORT = "8090" } = process.env;

// Put your secret store here.
const connections = CONNECTIONS_FILE ? JSON.parse(readFileSync(CONNECTIONS_FILE, "utf8")) : [];
const findConnection = (tenant, app) =>
  connections.find((each) => each.tenant === tenant && each.app === app);

const store = await RedisDataStore.connect({ url: REDIS_URL, namespace: HOTSHELF_NAMESPACE });
const runAction = createRunner({ registry: createRegistry({ store }), findConnection });

const server = createServer(async (request, response) => {
  response.setHeader("content-type", "application/json");
  try {
    // A page in a browser can reach loopback too.
    if (request.headers.origin) throw new Error("Requests from a browser are refused.");
    response.end(JSON.stringify(await runAction(await json(request))));
  } catch (error) {
    response.statusCode = error?.retryable ? 503 : 422;
    response.end(JSON.stringify({ error: error?.message ?? String(error) }));
  }
});
server.listen(Number(PORT), "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));

// A promise that one app forgets must not end the runs of all others.
process.on("unhandledRejection", () => console.error("An app left a rejected promise unhandled."));
process.once("SIGTERM", () => server.close(() => store.close()));
