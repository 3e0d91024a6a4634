import type { Redis, RedisOptions } from "ioredis";
import { messageOf, quote, storageError } from "../../core/errors.ts";
import { groupBy } from "../../core/group-by.ts";
import { type Endpoint, Link } from "./link.ts";

type ServerAddress = { host: string; port: number };

interface Verdict {
  /** The one that the most sentinels name, as `host:port`. */
  primary: string | undefined;
  isMajority: boolean;
  problem: string;
}

/** Finds the primary of a Sentinel set. ioredis would trust the first sentinel that answers. */
export class Sentinels {
  readonly #template: Redis;
  readonly #own: RedisOptions;
  readonly #lookupMs: number;
  readonly #links: Link[];
  readonly #dialled = new WeakMap<Redis, string>();
  #lastPrimary: string | undefined;

  constructor(template: Redis, own: RedisOptions, lookupMs: number) {
    const {
      sentinels,
      sentinelUsername: username,
      sentinelPassword: password,
      sentinelTLS: tls,
    } = template.options;
    this.#template = template;
    this.#own = { ...own, sentinels: undefined };
    this.#lookupMs = lookupMs;
    this.#links = (sentinels ?? []).map(
      ({ host = "127.0.0.1", port = 26379, family = template.options.family }) => {
        const options = { ...this.#own, host, port, family, username, password, tls, db: 0 };
        return new Link(async () => template.duplicate(options));
      },
    );
  }

  /** With no sentinel to ask, it leads to the last primary, which then needs its Redis replicas to be believed. */
  readonly endpoint: Endpoint = async () => {
    const { primary = this.#lastPrimary, problem } = await this.#poll();
    if (primary === undefined && /^(NOAUTH|WRONGPASS)/.test(problem)) {
      throw storageError(
        `A sentinel refused: ${problem}. Give the sentinels' own password as sentinelPassword`,
      );
    }
    if (primary === undefined) throw new Error(`no sentinel names a primary: ${problem}`);
    this.#lastPrimary = primary;
    const { enableTLSForSentinelMode, tls } = this.#template.options;
    const address = this.#translate(primary);
    const client = this.#template.duplicate({
      ...this.#own,
      ...address,
      tls: enableTLSForSentinelMode ? tls : undefined,
    });
    this.#dialled.set(client, primary);
    return client;
  };

  /** Whether most sentinels name the server that `client` was dialled to. */
  async name(client: Redis): Promise<boolean> {
    const { primary, isMajority } = await this.#poll();
    return isMajority && primary === this.#dialled.get(client);
  }

  close(): void {
    for (const link of this.#links) link.close();
  }

  /** Ends as soon as most agree, so that a dead sentinel costs no time. */
  #poll(): Promise<Verdict> {
    const votes: string[] = [];
    let problem = "";
    const verdict = (): Verdict => {
      const [most = []] = [...groupBy(votes, (vote) => [vote]).values()].sort((a, b) => b.length - a.length);
      return { primary: most[0], isMajority: most.length > this.#links.length / 2, problem };
    };
    return new Promise((resolve) => {
      const asking = this.#links.map(async (link) => {
        try {
          const vote = await link.call((client) => this.#ask(client), this.#lookupMs, { failFast: true });
          if (vote.counts) votes.push(vote.primary);
          else this.#lastPrimary ??= vote.primary;
          if (verdict().isMajority) resolve(verdict());
        } catch (error) {
          problem = messageOf((error as Error).cause ?? error);
        }
      });
      void Promise.all(asking).then(() => resolve(verdict()));
    });
  }

  /** One that is itself cut off from most sentinels has no vote: the host may have listed just that one. */
  async #ask(client: Redis): Promise<{ primary: string; counts: boolean }> {
    const name = this.#template.options.name as string;
    const [address, quorum] = await Promise.all([
      client.call("sentinel", "get-master-addr-by-name", name) as Promise<string[] | null>,
      client.call("sentinel", "ckquorum", name).then(String, messageOf),
    ]);
    if (!address) throw storageError(`it does not monitor ${quote(name)}`);
    return { primary: address.join(":"), counts: !quorum.startsWith("NOQUORUM") };
  }

  #translate(primary: string): ServerAddress {
    const { natMap } = this.#template.options;
    const colon = primary.lastIndexOf(":");
    const mapped = typeof natMap === "function" ? natMap(primary) : natMap?.[primary];
    return mapped ?? { host: primary.slice(0, colon), port: Number(primary.slice(colon + 1)) };
  }
}
