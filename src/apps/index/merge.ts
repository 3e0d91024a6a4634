import { type Order, precedes } from "../query/order.ts";
import type { Query } from "../query/query.ts";
import type { Bucket } from "./field-index.ts";
import { Walk } from "./sorted-slots.ts";

/** The slots of disjoint buckets in a query's order, from its cursor on. */
export class Merge {
  readonly #walks: Walk[];
  readonly #order: Order;

  constructor(buckets: readonly Bucket[], { order, after }: Query) {
    this.#order = order;
    this.#walks = buckets.map(
      (bucket) => new Walk(order.byName ? bucket.byName : bucket.byRecency, order.descending, after),
    );
  }

  /** Up to `most` slots that follow each other in one bucket, so that they need no comparing; none at the end. */
  nextRun(most: number): number[] | undefined {
    let lead: Walk | undefined;
    let rival: string | undefined;
    for (const walk of this.#walks) {
      if (walk.ended) continue;
      if (!lead || precedes(this.#order, walk.position, lead.position)) {
        rival = lead?.position;
        lead = walk;
      } else if (rival === undefined || precedes(this.#order, walk.position, rival)) {
        rival = walk.position;
      }
    }
    return lead?.take(most, rival);
  }

  /** The next `count` slots, or all that are left. */
  take(count: number): number[] {
    const slots = this.nextRun(count) ?? [];
    while (slots.length < count) {
      const run = this.nextRun(count - slots.length);
      if (!run) break;
      for (const slot of run) slots.push(slot);
    }
    return slots;
  }
}
