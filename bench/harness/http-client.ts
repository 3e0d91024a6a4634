import { once } from "node:events";
import { connect, type Socket } from "node:net";

/**
 * Keep-alive GETs on loopback, with as little work as can be. Node's own client costs more than the
 * server does, and would make any two servers look alike.
 */
export class HttpClient {
  readonly #port: number;
  readonly #idle: Socket[] = [];

  constructor(port: number) {
    this.#port = port;
  }

  /** The body, in the pieces that it came in. */
  async get(path: string): Promise<{ length: number; chunks: Buffer[] }> {
    const socket = this.#idle.pop() ?? (await this.#connect());
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let length = Number.NaN;
      let received = 0;
      const ended = () => reject(new Error(`The server hung up on GET ${path}.`));
      const read = (chunk: Buffer) => {
        let body = chunk;
        if (chunks.length === 0) {
          const headEnd = chunk.indexOf("\r\n\r\n");
          const head = chunk.toString("latin1", 0, headEnd);
          length = Number(/^HTTP\/1.1 200 .*content-length: (\d+)/is.exec(head)?.[1]);
          if (Number.isNaN(length)) return reject(new Error(`GET ${path} gave: ${head}`));
          body = chunk.subarray(headEnd + 4);
        }
        chunks.push(body);
        received += body.length;
        if (received < length) return;
        this.#idle.push(socket.off("data", read).off("end", ended));
        resolve({ length, chunks });
      };
      socket.on("data", read).on("end", ended).write(`GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n`);
    });
  }

  async #connect(): Promise<Socket> {
    const socket = connect({ port: this.#port, host: "127.0.0.1", noDelay: true });
    await once(socket, "connect");
    return socket;
  }
}
