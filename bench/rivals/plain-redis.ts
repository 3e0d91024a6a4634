import type { AppSort, Page, RegisteredApp } from "hotshelf";
import type { Redis } from "ioredis";
import { appOf, type Card, namePosition, packr } from "../data/catalog.ts";
import type { Context } from "../harness/context.ts";
import { rivalPrefix } from "../harness/redis.ts";

export const PAGE_SIZE = 50;

/** A page that starts after a member of one of the sorted sets. */
export interface PlainPage {
  sort: AppSort;
  after: string;
}

export function recentPosition({ id }: Card, index: number): string {
  return `${String(index).padStart(9, "0")}\0${id}`;
}

export function idAt(position: string): string {
  return position.slice(position.indexOf("\0") + 1);
}

export function isDescending(sort: AppSort): boolean {
  return sort === "-name" || sort === "recent";
}

/** What a host would write by hand: ioredis and msgpackr, a key per app, a sorted set for each order. */
export class PlainRedis {
  readonly #redis: Redis;
  readonly #prefix: string;

  static async connect(context: Context, redis?: Redis): Promise<PlainRedis> {
    return new PlainRedis(redis ?? (await context.redis()), rivalPrefix(context.namespace, "plain"));
  }

  private constructor(redis: Redis, prefix: string) {
    this.#redis = redis;
    this.#prefix = prefix;
  }

  appKey(id: string): string {
    return this.#prefix + id;
  }

  orderKey(sort: AppSort): string {
    return this.#prefix + (sort.endsWith("name") ? "by-name" : "by-recency");
  }

  async add(card: Card, index: number): Promise<void> {
    await Promise.all([
      this.#redis.set(this.appKey(card.id), packr.pack(appOf(card))),
      this.#redis.zadd(this.orderKey("name"), 0, namePosition(card)),
      this.#redis.zadd(this.orderKey("recent"), 0, recentPosition(card, index)),
    ]);
  }

  async get(id: string): Promise<RegisteredApp | undefined> {
    const body = await this.#redis.getBuffer(this.appKey(id));
    return body ? packr.unpack(body) : undefined;
  }

  async getMany(ids: readonly string[]): Promise<Page<RegisteredApp>> {
    const bodies = await this.#redis.mgetBuffer(ids.map((id) => this.appKey(id)));
    return { items: bodies.filter((body) => body !== null).map((body) => packr.unpack(body)) };
  }

  async page({ sort, after }: PlainPage): Promise<Page<RegisteredApp>> {
    const positions = isDescending(sort)
      ? await this.#redis.zrevrangebylex(this.orderKey(sort), `(${after}`, "-", "LIMIT", 0, PAGE_SIZE)
      : await this.#redis.zrangebylex(this.orderKey(sort), `(${after}`, "+", "LIMIT", 0, PAGE_SIZE);
    return this.getMany(positions.map(idAt));
  }
}
