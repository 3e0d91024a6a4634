import { once } from "node:events";
import { createServer } from "node:http";
import { Header } from "tar";
import { onTestFinished } from "vitest";

export function tarEntry({ text = "", ...fields }) {
  const header = new Header({ type: "File", size: text.length, mode: 0o644, ...fields });
  header.encode();
  const body = Buffer.alloc(Math.ceil(text.length / 512) * 512);
  body.write(text);
  return Buffer.concat([header.block, body]);
}

/** The URL of a server on loopback that lasts until the test ends. */
export async function listen(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}
