// The entry of every process that the benchmark starts. See `startJob`.
import { once } from "node:events";
import { Context } from "./context.ts";
import type { Job, Message } from "./processes.ts";

const send = (message: Message) => new Promise((resolve) => process.send?.(message, resolve));

const [job] = (await once(process, "message")) as [Job];
process.on("disconnect", () => process.exit(1));

let sent: Promise<unknown> | undefined;
const context = new Context(job.settings, job.apps, (finding) => {
  sent = send({ finding });
});
const methods = await (await import(job.module))[job.name](context);
await sent;
// Exiting closes every connection, so suites need not.
if (!methods) process.exit(0);

process.on("message", async ({ name, args }: { name: string; args: unknown[] }) => {
  await send({ reply: await methods[name](...args) });
});
await send({ reply: "ready" });
