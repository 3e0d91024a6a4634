import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { startNode } from "../support/child.ts";

export const requestFor = (path: string) => `GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n`;

/** A connection that reads nothing until it is resumed. */
export async function openPaused(url: string): Promise<Socket> {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").pause();
  await once(socket, "connect");
  // The server may cut it off.
  return socket.on("error", () => {});
}

/** Reads a connection until `wanted` comes. Rejects if it closes first. */
export function readUntil(socket: Socket, wanted: RegExp, onText = (_text: string) => {}): Promise<void> {
  return new Promise((resolve, reject) => {
    let tail = "";
    socket.on("close", () => reject(new Error(`The connection closed before ${wanted} came.`)));
    socket.setEncoding("latin1").on("data", (text: string) => {
      onText(text);
      if (wanted.test(tail + text)) resolve();
      tail = (tail + text).slice(-100);
    });
    socket.resume();
  });
}

/** Asks for `url` again and again from a process of its own, whose timing the other clients do not disturb. */
export async function startProbe(url: string) {
  const probe = startNode(
    `const get = () => fetch(${JSON.stringify(url)}).then(async (reply) => (await reply.arrayBuffer(), reply.ok));
    await get();
    console.log("warm");
    const result = { gets: 0, failedGets: 0, worstGetMs: 0 };
    process.stdin.resume();
    for (; !process.stdin.readableEnded; result.gets++) {
      const start = performance.now();
      if (!(await get().catch(() => false))) result.failedGets++;
      result.worstGetMs = Math.max(result.worstGetMs, Math.round(performance.now() - start));
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    console.log(JSON.stringify(result));`,
    { timeoutMs: 0 },
  );
  await probe.nextLine();
  return async (): Promise<{ gets: number; failedGets: number; worstGetMs: number }> => {
    probe.child.stdin.end();
    return JSON.parse(await probe.nextLine());
  };
}
